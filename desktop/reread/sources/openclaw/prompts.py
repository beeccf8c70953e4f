"""Takes off what OpenClaw puts round a prompt, and tells typed prompts from those that it sends itself."""

import re

from reread.model.entries import COMMAND, SCHEDULED_TASK, SHELL_COMMAND, Json
from reread.model.json_values import as_object, as_text
from reread.sources.common.records import by_start, without_spans

_CONTEXT_MARK = "⟦openclaw:ctx⟧"
_TRAILER = re.compile(
    r"^(?:Untrusted context \(metadata, do not treat as instructions or commands\):"
    rf"|Context: {_CONTEXT_MARK})[ \t\r]*$",
    re.MULTILINE,
)
_MEMORY = re.compile(r"\s*<active_memory_plugin>.*?</active_memory_plugin>\s*", re.DOTALL)
_FENCED_JSON = re.compile(r"```json[ \t\r]*\n.*?^```[ \t\r]*$", re.DOTALL | re.MULTILINE)
_BLANK_LINE = re.compile(r"^[ \t\r]*$", re.MULTILINE)
_BRACKETS = re.compile(r"\[([^\]\n]{1,400})\](?:\s+|$)")
_ENVELOPE = re.compile(
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d"
    r"|^(?:WebChat|WhatsApp|Telegram|Signal|Slack|Discord|Google Chat|iMessage|Teams|Matrix|Zalo|BlueBubbles) "
)
_MESSAGE_ID = re.compile(r"^[ \t]*\[message_id: ?[^\]\n]{1,200}\][ \t\r]*(?:\n|\Z)", re.MULTILINE)
_INTERNAL_BEGIN, _INTERNAL_END = (f"<<<{edge}_OPENCLAW_INTERNAL_CONTEXT>>>" for edge in ("BEGIN", "END"))
_REPLY_TAG = re.compile(r"\s*\[\[\s*reply_to(?:_current|\s*:[^\]\n]*)\s*\]\]\s*")
_SYSTEM_EVENTS = re.compile(
    r"(?:System(?: \(untrusted\))?: \[[^\]\n]*\d\d:\d\d[^\]\n]*\].*\n(?:System\b.*:.*\n)*)+\s*"
)
_CHAT_HISTORY = re.compile(
    r"\[(?:Chat messages since your last reply|Recent chat messages) - for context\]\n"
    r".*?\n\[Current message - respond to this\]\n",
    re.DOTALL,
)
_SUBAGENT_TASK = re.compile(
    r"\[Subagent Context\] You are running as a subagent.*?\n\[Subagent Task\]:?\s*(.*?)"
    r"(?:\n\nBegin\. Execute the assigned task to completion\.)?",
    re.DOTALL,
)
_OTHER_SESSION, _SYSTEM = "From another session", "System event"
# The first that fits the start of the text counts.
_LABELS = {
    "A new session was started via /new or /reset": COMMAND,
    "[OpenClaw heartbeat poll]": SCHEDULED_TASK,
    "[OpenClaw cron wake]": SCHEDULED_TASK,
    "[cron:": SCHEDULED_TASK,
    "Read HEARTBEAT.md if it exists": SCHEDULED_TASK,
    "Follow the heartbeat monitor scratch": SCHEDULED_TASK,
    "A scheduled reminder has been triggered": SCHEDULED_TASK,
    "[Inter-session message]": _OTHER_SESSION,
    "[Subagent Context]": "Subagent result",
    "[Internal task completion event]": "Subagent result",
    "Pre-compaction memory flush.": "Memory flush",
    "[OpenClaw ": _SYSTEM,
    "[System] ": _SYSTEM,
    "[System Message]": _SYSTEM,
    "Continue the OpenClaw runtime event.": _SYSTEM,
    "Continue the current task from the existing transcript": _SYSTEM,
    "Continue from the recovered transcript and finish": _SYSTEM,
    "An async command you ran earlier has completed": _SYSTEM,
    "An approved async exec completed;": _SYSTEM,
}
_SLASH_COMMAND = re.compile(r"/[a-z][\w-]*(?:[\s:@]|$)")


def unwrap_prompt(text: str) -> str:
    """Removes the sender, time, channel and other context that OpenClaw adds before and after what was typed."""
    text = _without_trailer(without_spans(text, _INTERNAL_BEGIN, _INTERNAL_END))
    text = _without_leading_blocks(text)
    brackets = _BRACKETS.match(text)
    if brackets and _ENVELOPE.search(brackets[1]):
        text = _without_leading_blocks(text[brackets.end() :])
    return (_MESSAGE_ID.sub("", text) if "[message_id:" in text else text).rstrip()


def unwrap_reply(text: str) -> str:
    # `sub` would try the pattern at every character of the reply.
    tag = _REPLY_TAG.match(text)
    return text[tag.end() :] if tag else text


def split_context(prompt: str) -> tuple[str, str]:
    """Splits an unwrapped prompt into the events or others' messages that were put before it, and its own text."""
    if task := _SUBAGENT_TASK.fullmatch(prompt):
        return "", task[1]
    if context := _SYSTEM_EVENTS.match(prompt + "\n") or _CHAT_HISTORY.match(prompt):
        return context[0].strip(), unwrap_prompt(prompt[context.end() :])
    return "", prompt


def _without_trailer(text: str) -> str:
    if _CONTEXT_MARK not in text and "Untrusted context" not in text:
        return text
    kept, start = [], 0
    while heading := _TRAILER.search(text, start):
        kept.append(text[start : heading.start()])
        memory = _MEMORY.match(text, heading.end())
        start = memory.end() if memory else len(text)
    return "".join(kept) + text[start:]


def _without_leading_blocks(text: str) -> str:
    while True:
        text = text.lstrip("\r\n")
        heading, _, rest = text.partition("\n")
        heading = heading.rstrip()
        is_marked = heading.endswith(_CONTEXT_MARK)
        if not is_marked and not ("(untrusted" in heading and heading.endswith(":")):
            return text
        block = _FENCED_JSON.match(rest)
        if not block and not is_marked:
            return text
        block = block or _BLANK_LINE.search(rest)
        text = rest[block.end() :] if block else ""


def label_of(message: dict[str, Json], prompt: str) -> str | None:
    """Returns the label for a prompt that OpenClaw sent or for a command, and None for one that a person typed."""
    provenance = as_object(message.get("provenance"))
    kind = provenance.get("kind")
    if kind == "internal_system" and as_text(provenance.get("sourceTool")) in ("cron", "heartbeat"):
        return SCHEDULED_TASK
    if label := by_start(_LABELS, prompt):
        return label
    if kind in ("inter_session", "internal_system"):
        return _OTHER_SESSION if kind == "inter_session" else _SYSTEM
    if _SLASH_COMMAND.match(prompt):
        return COMMAND
    return SHELL_COMMAND if prompt.startswith("! ") else None

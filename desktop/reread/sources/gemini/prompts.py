"""Sorts what is sent in the user's name: prompts, commands, and text from Gemini CLI, hooks and editors."""

import re
from collections.abc import Iterator

from reread.model.entries import (
    COMMAND,
    COMPACTION,
    SHELL_COMMAND,
    Divider,
    Entry,
    Image,
    Json,
    Message,
    Role,
    block_key,
)

REFERENCED_FILES = "--- Content from referenced files ---"
_SUMMARY = re.compile(r"(?:```\w*\s*|<scratchpad>.*?</scratchpad>\s*)?<state_snapshot>", re.DOTALL)
# By how they begin.
_INJECTED = {
    "<session_context>": "Session context",
    "This is the Gemini CLI. We are setting up the context": "Session context",
    "- **Workspace Directories:**": "Session context",
    "<hook_context>": "Hook",
    "Here is the user's editor context as a JSON object.": "Editor context",
    "Here is a summary of changes in the user's editor context": "Editor context",
    "Background execution update:\n": "Background command",
    "System: Please continue.": "System",
    "System: Potential loop detected.": "System",
    "[System: You ": "System",
    "User has manually exited Plan Mode. Switching to": "System",
}
_INJECTED_STARTS = tuple(_INJECTED)
_LAST_CHANCE = "You have one final chance to complete the task with a short grace period."
_CONTEXT = re.compile(r"<(session_context|hook_context)>.*?</\1>", re.DOTALL)
_SHELL = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)\n```",
    re.DOTALL,
)
_STEERING = re.compile(
    r"User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>\s*Internal", re.DOTALL
)


def is_summary(sent: str) -> bool:
    return bool(_SUMMARY.match(sent.lstrip()))


def prompt_entries(
    key: str, sent: str, typed: str, images: tuple[Image, ...], place: dict[str, Json]
) -> Iterator[Entry]:
    """`typed` is what the interface showed, if that differs. Tool results alone give nothing."""
    if is_summary(sent):
        yield Divider(**place, key=key, divider=COMPACTION, text=sent)
        return
    label, text, added_label, added = _split(sent, typed)
    if text.strip() or images:
        role: Role = "system" if label else "user"
        yield Message(**place, key=key, role=role, label=label, text=text, images=images)
        if added:
            yield Message(**place, key=block_key(key, 1), role="system", label=added_label, text=added)


def _split(sent: str, typed: str) -> tuple[str | None, str, str, str]:
    """The label and text of the message itself, and those of what came with it."""
    own, _, files = sent.partition(REFERENCED_FILES)
    context = "\n".join(match[0] for match in _CONTEXT.finditer(own)) if "_context>" in own else ""
    if context and (rest := _CONTEXT.sub("", own).strip()):
        own, typed = rest, _CONTEXT.sub("", typed).strip()
    else:
        context = ""
    opening = own.lstrip()
    if opening.startswith(_INJECTED_STARTS):
        return next(label for start, label in _INJECTED.items() if opening.startswith(start)), sent, "", ""
    if _LAST_CHANCE in opening[:300]:
        return "System", sent, "", ""
    if shell := _SHELL.fullmatch(opening):
        return SHELL_COMMAND, "!" + shell[1].replace("\\`", "`"), "Shell output", shell[2].replace("\\`", "`")
    if steering := _STEERING.match(opening):
        return None, steering[1], "", ""
    if files:
        return None, typed or own.rstrip(), "Attached files", f"{files.strip()}\n{context}".strip()
    if typed and typed.strip() != own.strip():
        return COMMAND if typed.startswith("/") else None, typed, "As sent", sent
    return None, own, "Hook" if "<hook_context>" in context else "Session context", context

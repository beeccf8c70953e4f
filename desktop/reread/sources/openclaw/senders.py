"""Tells a typed prompt from a command, and from what OpenClaw sends in the user's name."""

import re

from reread.model.entries import COMMAND, SCHEDULED_TASK, SHELL_COMMAND, Json
from reread.model.json_values import as_object, as_text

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
_STARTS = tuple(_LABELS)
_SLASH_COMMAND = re.compile(r"/[a-z][\w-]*(?:[\s:@]|$)")


def label_of(message: dict[str, Json], prompt: str) -> str | None:
    """None for a prompt that a person typed."""
    provenance = as_object(message.get("provenance"))
    kind = provenance.get("kind")
    if kind == "internal_system" and as_text(provenance.get("sourceTool")) in ("cron", "heartbeat"):
        return SCHEDULED_TASK
    if prompt.startswith(_STARTS):
        return next(label for start, label in _LABELS.items() if prompt.startswith(start))
    if kind in ("inter_session", "internal_system"):
        return _OTHER_SESSION if kind == "inter_session" else _SYSTEM
    if _SLASH_COMMAND.match(prompt):
        return COMMAND
    return SHELL_COMMAND if prompt.startswith("! ") else None

"""Entries as plain text, for the clipboard and the terminal."""

from collections.abc import Iterable

from reread.model.entries import (
    COMPACTION,
    SESSION_RESET,
    Divider,
    Entry,
    Message,
    Status,
    Thinking,
    ToolCall,
)
from reread.sources.json_values import pretty

STATUS_LABELS: dict[Status, str] = {
    "running": "Running",
    "pending": "Approval required",
    "done": "Done",
    "error": "Failed",
    "denied": "Denied",
    "skipped": "Skipped",
    "no_result": "No result",
    "undone": "Undone",
}
_DIVIDER_LABELS = {SESSION_RESET: "Session reset", COMPACTION: "Context compacted"}
_SPEAKERS = {"user": "You", "assistant": "Assistant", "system": "System"}


def heading_of(entry: Entry) -> str:
    match entry:
        case Message():
            return entry.label or _SPEAKERS[entry.role]
        case Thinking():
            return "Thinking"
        case ToolCall():
            return entry.name
        case Divider():
            return _DIVIDER_LABELS.get(entry.divider) or entry.divider.replace("-", " ").capitalize()
    return "Notice"


def request_of(call: ToolCall) -> str:
    return call.input if isinstance(call.input, str) else pretty({} if call.input is None else call.input)


def plain_text(entries: Iterable[Entry]) -> str:
    """The entries must be uncut. A call comes with its whole request and response."""
    return "\n\n".join(filter(None, map(_text_of, entries)))


def _text_of(entry: Entry) -> str:
    if not isinstance(entry, ToolCall):
        return entry.text
    response = f"\nResponse:\n{entry.text}" if entry.text else ""
    return f"{entry.name} ({STATUS_LABELS[entry.status]})\nRequest:\n{request_of(entry)}{response}"

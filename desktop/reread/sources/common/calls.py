"""Builds tool calls in the vocabulary that all sources share, and pairs them with their results."""

from dataclasses import dataclass, field

from reread.model.entries import Category, Json, RawRef, ToolCall
from reread.model.events import Patch

_SUBJECT_CHARACTERS = 300
_NAMES: dict[Category, str] = {
    "read": "read read_file readfile notebookread view ls list list_directory",
    "edit": "edit multiedit write write_file notebookedit apply_patch replace delete move",
    "run": "bash exec execute shell process bashoutput killshell killbash powershell",
    "search": "grep glob search find toolsearch memory_search",
    "web": "webfetch websearch web_fetch web_search fetch browser",
    "agent": "task agent sessions_spawn workflow",
    "plan": "todowrite todoread plan update_plan exitplanmode exit_plan_mode enterplanmode taskcreate taskupdate",
}
_CATEGORIES = {name: category for category, names in _NAMES.items() for name in names.split()}
_MAIN_ARGUMENTS = (
    *("command", "cmd", "pattern", "query", "url", "file_path", "filePath", "notebook_path", "path"),
    *("description", "label", "task", "subject", "skill", "prompt", "plan"),
)


def category_of(name: str) -> Category:
    return _CATEGORIES.get(name.lower(), "other")


def subject_of(arguments: Json) -> str:
    """The main argument; failing a known one, the first three plain ones."""
    if isinstance(arguments, str):
        return arguments[:_SUBJECT_CHARACTERS]
    if not isinstance(arguments, dict):
        return ""
    for name in _MAIN_ARGUMENTS:
        value = arguments.get(name)
        if value and isinstance(value, str):
            return value[:_SUBJECT_CHARACTERS]
    plain = [(name, value) for name, value in arguments.items() if isinstance(value, (str, int, float))]
    return ", ".join(f"{name}: {value!s:.80}" for name, value in plain[:3])


@dataclass(slots=True)
class Pairing:
    """Gives each result to the first call with its id that has none yet. Its fields are checkpoint state."""

    # Entry keys by call id.
    waiting: dict[str, list[str]] = field(default_factory=dict)
    early: dict[str, str] = field(default_factory=dict)
    # Calls of earlier turns, which wait only until their id is used again.
    overdue: dict[str, list[str]] = field(default_factory=dict)

    def call(self, call: ToolCall) -> ToolCall | Patch:
        call_id = call.call_id or ""
        if key := self.early.pop(call_id, None):
            fields = {name: getattr(call, name) for name in ("name", "category", "input", "subject", "model")}
            return Patch(key, fields, call.raw[0] if call.raw else None)
        self.overdue.pop(call_id, None)
        keys = self.waiting.setdefault(call_id, [])
        if call.key not in keys:
            keys.append(call.key)
        return call

    def result(
        self, call_id: str, key: str, fields: dict[str, Json], raw: RawRef, name: str = "Result"
    ) -> ToolCall | Patch:
        """`key` and `name` serve a result without a call, which gets a card of its own."""
        calls = self.waiting if call_id in self.waiting else self.overdue
        if keys := calls.get(call_id):
            if len(keys) == 1:
                del calls[call_id]
            return Patch(keys.pop(0), fields, raw)
        self.early[call_id] = key
        return ToolCall(key=key, at=fields.get("ended_at"), name=name, call_id=call_id, raw=(raw,), **fields)

    def start_turn(self) -> None:
        """For formats in which a result may still follow the next prompt."""
        self.overdue |= self.waiting
        self.waiting.clear()

    def give_up(self) -> None:
        """Called when a turn is over, so that an unanswered call cannot take a later call's result."""
        self.waiting.clear()
        self.early.clear()

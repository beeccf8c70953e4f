"""One line of a rollout, and the keys of its entries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from reread.files.lines import Record, unreadable_notice
from reread.model.entries import Json, Notice
from reread.model.events import Event
from reread.sources.keys import content_key
from reread.sources.unknown import unknown_record


@dataclass(slots=True)
class Keys:
    """A key hashes what was said and the prompts before it. It leaves out times, which a fork renews."""

    prompt: str = ""
    occurrences: dict[str, int] = field(default_factory=dict)

    def next(self, *words: str) -> str:
        return content_key("\n".join((self.prompt, *words)).encode(), self.occurrences)

    def start_turn(self, prompt: str) -> None:
        self.prompt, self.occurrences = prompt, {}


@dataclass(slots=True)
class CodexLine:
    record: Record
    payload: dict[str, Json]
    at: int | None
    file_name: str
    model: str | None
    keys: Keys

    def place(self, *words: str) -> dict[str, Any]:
        """The fields that every entry has, with a new key."""
        return {"key": self.keys.next(*words), "at": self.at, "raw": (self.record.raw,)}

    def unknown(
        self, value: dict[str, Json], word: str = "unknown", *, is_block: bool = False
    ) -> Sequence[Event]:
        """Counts and shows a record, item or block of an unknown type. `word` goes into its key."""
        return unknown_record(value.get("type"), value, **self.place(word), is_block=is_block)

    def unreadable(self, reason: str) -> Notice:
        record, where = self.record, f"Line {self.record.line} of {self.file_name}"
        return unreadable_notice(self.keys.next("unreadable"), where, reason, record.data, record.raw)

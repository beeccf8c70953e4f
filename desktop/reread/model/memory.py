"""Defines a memory in memory-lancedb-pro's terms. Defaults apply on reading, so what was stored is never altered."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from reread.model.entries import Json

MemoryType = Literal["knowledge", "experience"]
# Each category's type, and how the legacy column spells it.
CATEGORIES: dict[str, tuple[MemoryType, str]] = {
    "profile": ("knowledge", "fact"),
    "preferences": ("knowledge", "preference"),
    "entities": ("knowledge", "entity"),
    "patterns": ("knowledge", "other"),
    "events": ("experience", "decision"),
    "cases": ("experience", "fact"),
}
TIERS = ("core", "working", "peripheral")
_OF_COLUMN = {
    "preference": "preferences",
    "entity": "entities",
    "decision": "events",
    "fact": "cases",
    "other": "patterns",
    "reflection": "patterns",
}
_PLURALS = {
    "preference": "preferences",
    "entity": "entities",
    "event": "events",
    "case": "cases",
    "pattern": "patterns",
}
_SELF_DESCRIBING = re.compile(r"\b(my|I am|I'm|name is) \w|\w(叫我|我的|我是)\w", re.ASCII | re.IGNORECASE)
_MAPPED, _SUMMARY = "memory-reflection-mapped", "session-summary"
_SOURCES = ("manual", "auto-capture", "reflection", "dreaming-engine", _SUMMARY, "legacy")
_SOURCES_BY_TYPE = dict.fromkeys(("memory-reflection", "memory-reflection-item", _MAPPED), "reflection") | {
    _SUMMARY: _SUMMARY
}
_FIRST_MILLISECOND = 10**12


def number_in(value: Json) -> float | None:
    """Reads a finite number, which may be written as a string."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def milliseconds_in(value: Json) -> int:
    """Reads a Unix time, which is in seconds if it is small. Returns 0 for none."""
    number = max(0.0, number_in(value) or 0)
    return int(min(number * 1000 if number < _FIRST_MILLISECOND else number, 200 * _FIRST_MILLISECOND))


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    text: str
    # The legacy vocabulary.
    column: str
    scope: str | None
    importance: float
    timestamp: int
    metadata: dict[str, Json] = field(default_factory=dict)
    # For one that was made here: its conversation's row in the workspace, and its entry.
    subject: int | None = None
    key: str | None = None

    @property
    def category(self) -> str:
        if isinstance(stamp := self.metadata.get("memory_category"), str):
            return stamp
        if self.column in CATEGORIES:
            return self.column
        if self.column == "fact" or (self.column == "decision" and self.metadata.get("type") == _MAPPED):
            is_short = len(self.text.encode("utf-16-le")) < 2 * 200
            return "profile" if is_short and _SELF_DESCRIBING.search(self.text) else "cases"
        return _OF_COLUMN.get(self.column, "patterns")

    @property
    def type(self) -> MemoryType:
        stated = self.metadata.get("memory_type")
        if stated not in ("knowledge", "experience") and self.category in CATEGORIES:
            return CATEGORIES[self.category][0]
        is_episode = stated == "experience" or (
            stated != "knowledge" and self.column in ("decision", "reflection")
        )
        return "experience" if is_episode else "knowledge"

    @property
    def abstract(self) -> str:
        return self._words("l0_abstract")

    @property
    def content(self) -> str:
        return self._words("l2_content")

    @property
    def tier(self) -> str:
        return self._choice("tier", TIERS) or "working"

    @property
    def access_count(self) -> int:
        return max(0, int(number_in(self.metadata.get("access_count")) or 0))

    @property
    def confidence(self) -> float:
        stated = self.metadata.get("confidence", 0.7)
        number = 0 if stated is None else number_in(stated)
        return 0.7 if number is None else min(max(number, 0), 1)

    @property
    def last_accessed_at(self) -> int:
        return milliseconds_in(self.metadata.get("last_accessed_at")) or self.timestamp

    @property
    def state(self) -> str:
        is_summary = "state" not in self.metadata and self._source == _SUMMARY
        return self._choice("state", ("pending", "confirmed", "archived")) or (
            "archived" if is_summary else "confirmed"
        )

    @property
    def layer(self) -> str:
        if self.metadata.get("memory_layer") is not None:
            return self._choice("memory_layer", ("durable", "working", "reflection", "archive")) or "working"
        if (
            self._source in ("reflection", "dreaming-engine", _SUMMARY)
            and self.metadata.get("type") != _MAPPED
        ):
            return "reflection"
        if self.state == "archived":
            return "archive"
        category = _PLURALS.get(self.category, self.category)
        category = category if category in CATEGORIES else _OF_COLUMN.get(self.column, "")
        return "durable" if category in ("profile", "preferences", "events") else "working"

    def is_active(self, now: int) -> bool:
        since = number_in(self.metadata.get("valid_from")) or self.timestamp
        until = number_in(self.metadata.get("invalidated_at"))
        return since <= now and (not until or until < since or until > now)

    def is_expired(self, now: int) -> bool:
        return 0 < (number_in(self.metadata.get("valid_until")) or 0) <= now

    def is_in(self, wanted: str) -> bool:
        """Tells whether the memory has that category, which may be spelled in either vocabulary."""
        stamp = str(self.metadata.get("memory_category"))
        own = _PLURALS.get(stamp, stamp)
        if own not in CATEGORIES:
            own = self.column if self.column in CATEGORIES else _OF_COLUMN.get(self.column, "")
        return self.column == wanted or (own in CATEGORIES and own == _PLURALS.get(wanted, wanted))

    @property
    def _source(self) -> str:
        if "source" in self.metadata:
            return self._choice("source", _SOURCES) or "legacy"
        return _SOURCES_BY_TYPE.get(str(self.metadata.get("type")), "legacy")

    def _words(self, name: str) -> str:
        stated = self.metadata.get(name)
        return stated if isinstance(stated, str) and stated.strip() else self.text

    def _choice(self, name: str, choices: tuple[str, ...]) -> str | None:
        return next((choice for choice in choices if choice == self.metadata.get(name)), None)

"""Finds what a later segment copied from an earlier one."""

from array import array
from base64 import b64decode, b64encode

from reread.files.nodes import READ_ERRORS
from reread.model.json_values import as_text
from reread.model.tree import hash_name
from reread.sources.openclaw.cursors import cursor_for
from reread.sources.openclaw.segments import Segment

_TIME_MASK = 0xFFFF
# A prime, so that times a round number apart still differ.
_TIME_MODULUS = 65521


class EarlierRecords:
    """The ids and times in finished segments, at eight bytes a record so that a checkpoint can hold them.

    The same id with the same time is a copy. With another time it is a clash, which short ids make likely.
    """

    def __init__(self, saved: str = "") -> None:
        self._marks = {mark & ~_TIME_MASK: mark for mark in array("Q", b64decode(saved))}
        self._noted = array("Q")
        self.saved = saved

    def is_copy(self, record_id: str, at: int | None) -> bool | None:
        """False for a clash, and None for an id not met before."""
        if not self._marks:
            return None
        mark = _mark(record_id, at)
        known = self._marks.get(mark & ~_TIME_MASK)
        return None if known is None else known == mark and at is not None

    def note(self, record_id: str, at: int | None) -> None:
        self._noted.append(_mark(record_id, at))

    def finish_segment(self) -> None:
        for mark in self._noted:
            self._marks.setdefault(mark & ~_TIME_MASK, mark)
        self._noted = array("Q")

    def seal(self) -> None:
        self.saved = b64encode(array("Q", self._marks.values())).decode()


def _mark(record_id: str, at: int | None) -> int:
    return hash_name(record_id) & ~_TIME_MASK | (at or 0) % _TIME_MODULUS


def without_superseded(segments: list[Segment]) -> list[Segment]:
    """A rewind copies a whole window into a new one, which makes the old one redundant."""
    return [
        segment
        for index, segment in enumerate(segments)
        if not any(
            _holds_all(later, segment) for later in segments[index + 1 :] if may_supersede(later, segment)
        )
    ]


def may_supersede(later: Segment, earlier: Segment) -> bool:
    return (
        earlier.ending != "reset"
        and earlier.first_entry is not None
        and earlier.first_entry == later.first_entry
    )


def _holds_all(later: Segment, earlier: Segment) -> bool:
    try:
        return _records_of(earlier) <= _records_of(later)
    except READ_ERRORS:
        return False


def _records_of(segment: Segment) -> set[int]:
    """A record without an id, damage included, counts by its bytes."""
    return {
        hash_name(f"{record_id}@{record.value.get('timestamp')}")
        if (record_id := as_text(record.value.get("id")))
        else record.raw.digest
        for record in cursor_for(segment).records()
        if record.value.get("type") != "session"
    }

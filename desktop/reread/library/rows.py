"""Converts between entries and the rows that pages store: lists of an entry's kind and then its fields."""

from dataclasses import fields
from itertools import starmap
from operator import attrgetter

from reread.model.changes import FileChange, Hunk
from reread.model.entries import ENTRY_TYPES, Cut, Entry, Image, Json, Message, RawRef, ToolCall

Row = list[Json]

_NAMES = {kind: [field.name for field in fields(entry_type)] for kind, entry_type in ENTRY_TYPES.items()}
_GETTERS = {kind: attrgetter("kind", *names) for kind, names in _NAMES.items()}
INDEXES = {kind: {name: index for index, name in enumerate(names, 1)} for kind, names in _NAMES.items()}
# The fields that all kinds share come first, so they are at the same place in every row.
KEY, IMAGES, RAW, CUT = (INDEXES[Message.kind][name] for name in ("key", "images", "raw", "cut"))
_CHANGES = INDEXES[ToolCall.kind]["changes"]


# Every row has one or two, and a tuple is much quicker to serialise than a dataclass.
stored_ref = attrgetter(*(field.name for field in fields(RawRef)))


def row_of(entry: Entry) -> Row:
    row = list(_GETTERS[entry.kind](entry))
    row[RAW] = [*map(stored_ref, entry.raw)]
    return row


def entry_of(row: Row) -> Entry:
    """Builds an entry from a decoded row. It bypasses `__init__`, whose keywords would double the cost."""
    entry: Json = object.__new__(ENTRY_TYPES[row[0]])
    for name, index in INDEXES[row[0]].items():
        setattr(entry, name, row[index])
    entry.raw = tuple(starmap(RawRef, row[RAW]))
    entry.images = tuple(Image(**image) for image in row[IMAGES]) if row[IMAGES] else ()
    entry.cut = Cut(**row[CUT]) if row[CUT] else None
    if type(entry) is ToolCall:
        entry.changes = changes_of(row[_CHANGES]) if row[_CHANGES] else ()
    return entry  # type: ignore[no-any-return]


def changes_of(stored: list[Json]) -> tuple[FileChange, ...]:
    return tuple(
        FileChange(
            change["path"],
            change["kind"],
            tuple(
                Hunk(hunk["old_start"], hunk["new_start"], tuple(hunk["lines"])) for hunk in change["hunks"]
            ),
            change["previous_path"],
            change["is_reversible"],
        )
        for change in stored
    )

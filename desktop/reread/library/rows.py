"""Converts between entries and what pages store: a row of MessagePack for each."""

from collections.abc import Iterable
from itertools import starmap

from msgspec import Raw, msgpack

from reread.library.packing import compress, expand
from reread.model.changes import FileChange, Hunk
from reread.model.entries import ENTRY_TYPES, Cut, Entry, Image, Json, RawRef

Row = dict[str, Json]
_TYPES = {entry_type.__name__: entry_type for entry_type in ENTRY_TYPES.values()}


def encoded_row(entry: Entry) -> bytes:
    return msgpack.encode(entry)


def pack_page(rows: Iterable[bytes]) -> bytes:
    """Compresses rows from `encoded_row` into a page."""
    return compress(msgpack.encode([*map(Raw, rows)]))


def rows_of(page: bytes) -> list[Row]:
    # Untyped, since msgspec would refuse a whole page for one odd value that a reader has passed on.
    rows: list[Row] = msgpack.decode(expand(page))
    return rows


def entry_of(row: Row) -> Entry:
    fields = row.copy()
    entry: Json = _TYPES[fields.pop("type")](**fields)
    entry.raw = tuple(starmap(RawRef, entry.raw))
    if "images" in fields:
        entry.images = tuple(Image(**image) for image in entry.images)
    if "cut" in fields:
        entry.cut = Cut(**entry.cut)
    if "changes" in fields:
        entry.changes = changes_of(entry.changes)
    return entry  # type: ignore[no-any-return]


def changes_of(stored: list[Json]) -> tuple[FileChange, ...]:
    return tuple(FileChange(**change | {"hunks": tuple(map(_hunk_of, change["hunks"]))}) for change in stored)


def _hunk_of(stored: Json) -> Hunk:
    return Hunk(stored["old_start"], stored["new_start"], tuple(stored["lines"]))

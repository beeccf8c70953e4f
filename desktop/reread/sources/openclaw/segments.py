"""A segment is one stretch of a conversation: a file, a database window or an archive blob."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BufferedReader, BytesIO
from itertools import islice
from typing import IO, Literal

from reread.files.compressed import unpack_start
from reread.files.lines import Position, read_records
from reread.model.entries import Json
from reread.model.json_values import as_object, as_text, parse_json
from reread.model.times import parse_time
from reread.sources.openclaw.names import Ending, id_of_stem, stem_of_path
from reread.sources.pi_format.records import OPENING_RECORDS, is_entry

# `lost` is a window in cold storage whose file has gone.
Storage = Literal["file", "packed", "window", "archive-blob", "cold-blob", "lost"]
_OPENING_BYTES = 1 << 20


@dataclass(slots=True, kw_only=True)
class Segment:
    """Its fields are JSON, for a unit's plan."""

    storage: Storage
    location: str
    # Finds it inside a database: a session id or an archive's name.
    row: str = ""
    stem: str
    ending: Ending | None = None
    ended_at: int | None = None
    # The session key, where a database row gives it.
    key: str | None = None
    stamp: str
    size: int = 0
    modified: float = 0
    last_seq: int = -1
    header_id: str = ""
    started_at: int | None = None
    cwd: str | None = None
    parent_stem: str | None = None
    first_entry: str | None = None
    # A stamp for each unknown table that has rows about it.
    unknown_tables: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.header_id or id_of_stem(self.stem)

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, id_of_stem(self.stem))

    @property
    def identity(self) -> str:
        """Survives a rename. Archives can repeat one id, so the header's time is part of it."""
        name = self.header_id or self.first_entry or self.id
        return f"{name}@{self.started_at}" if self.started_at else name


def cold_event(value: dict[str, Json]) -> bytes | None:
    """The record inside a line of cold storage; empty for its other kinds of line, None for no such line."""
    if "type" in value or "kind" not in value:
        return None
    return (
        as_text(as_object(value.get("row")).get("event_json")).encode() if value["kind"] == "event" else b""
    )


def opening_of(values: Iterable[dict[str, Json]]) -> dict[str, Json] | None:
    """The fields of a `Segment` that its first records give, or None if they are not a transcript's."""
    # Lazily, since a growing file is asked again at each scan and its third record may be an image.
    records = _without_cold_wrapping(islice(values, OPENING_RECORDS))
    first = next((value for value in records if "type" in value), None)
    entries = filter(is_entry, records)
    if first and not is_entry(first):
        # Other agents write like messages after a header of their own, so ours has to follow.
        is_foreign = not ("timestamp" in first and "id" in first and ("cwd" in first or "parentId" in first))
        first = next((value for value in entries if value["type"] == "session" or not is_foreign), None)
    if first is None:
        return None
    header, first = (first, next(entries, {})) if first["type"] == "session" else ({}, first)
    return {
        "header_id": as_text(header.get("id")),
        "started_at": parse_time(header.get("timestamp")) or parse_time(first.get("timestamp")),
        "cwd": as_text(header.get("cwd")) or None,
        "parent_stem": stem_of_path(as_text(header.get("parentSession"))) or None,
        "first_entry": as_text(first.get("id")) or None,
    }


def opening_of_lines(data: bytes) -> dict[str, Json] | None:
    stream = BufferedReader(BytesIO(data[:_OPENING_BYTES]))
    records = read_records(stream, "", Position(), may_grow=True, is_whole=is_entry)
    return opening_of(record.value for record in records)


def opening_of_packed(packed: IO[bytes]) -> dict[str, Json] | None:
    data = unpack_start(packed, _OPENING_BYTES)
    return opening_of_lines(data.lstrip())


def _without_cold_wrapping(values: Iterable[dict[str, Json]]) -> Iterator[dict[str, Json]]:
    for value in values:
        data = cold_event(value)
        try:
            yield value if data is None else as_object(parse_json(data))
        except ValueError:
            continue

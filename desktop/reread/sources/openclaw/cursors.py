"""Streams a segment's records, whichever way it is stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedReader, BytesIO
from typing import IO

from reread.files.lines import Position, Record, raw_ref, read_records
from reread.files.locations import node_at
from reread.files.nodes import Unreadable
from reread.files.spools import ZSTD_MAGIC, open_zstd, read_span
from reread.model.entries import Json, RawRef
from reread.model.json_values import as_json, parse_object
from reread.sources.openclaw import database
from reread.sources.openclaw.segments import Segment, cold_event
from reread.sources.pi_format.records import is_entry


class LineCursor:
    """Reads a file or a blob. Only a plain file can be resumed."""

    def __init__(self, segment: Segment, saved: Json = None) -> None:
        self._segment = segment
        self._file = node_at(segment.location)
        self._position = Position(**saved) if saved else Position()
        self.name = segment.row or self._file.name

    @property
    def progress(self) -> int:
        """Bytes read. It moves only where reading could resume."""
        return self._position.offset

    def holds(self) -> bool:
        return self._file.is_file and self._position.holds_for(self._file)

    def save(self) -> Json:
        if self._segment.storage != "file" or self._segment.ending or not self._file.can_grow:
            return None
        self._position.seal(self._file)
        return as_json(self._position)

    def where(self, record: Record) -> str:
        return f"Line {record.line} of {self.name}"

    def records(self) -> Iterator[Record]:
        segment = self._segment
        is_plain = segment.storage == "file"
        part = "" if is_plain else f"{segment.storage}:{segment.row}"
        may_grow = is_plain and not segment.ending and self._file.can_grow
        # Taken before reading, so that whatever is appended meanwhile counts as growth.
        _ = self._file.stat
        with _open_lines(segment.location, part) as stream:
            if self._position.offset:
                stream.seek(self._position.offset)
            for record in read_records(
                stream, segment.location, self._position, may_grow=may_grow, is_whole=is_entry
            ):
                if is_plain:
                    yield record
                    continue
                raw, inner = replace(record.raw, part=part), cold_event(record.value)
                if inner is None:
                    yield replace(record, raw=raw)
                elif record.value["kind"] == "event":
                    yield _parsed(inner, record.line, raw)


class WindowCursor:
    """Reads a database window up to the event that the scan saw last."""

    def __init__(self, segment: Segment, saved: Json = None) -> None:
        self._segment, self._saved = segment, saved
        self._seq: int = saved["seq"] if saved else -1
        self.name = f"session {segment.row}"
        self.progress = 0

    def holds(self) -> bool:
        segment = self._segment
        if self._saved["stamp"] == segment.stamp:
            return True
        return segment.last_seq > self._saved["last_seq"] and bool(self._saved["digest"] == self._digest())

    def save(self) -> Json:
        segment = self._segment
        return {
            "seq": self._seq,
            "last_seq": segment.last_seq,
            "stamp": segment.stamp,
            "digest": self._digest(),
        }

    def where(self, record: Record) -> str:
        return f"Event {record.line} of {self.name}"

    def records(self) -> Iterator[Record]:
        location, session_id = self._segment.location, self._segment.row
        for seq, stored in database.events_of(location, session_id, self._seq, self._segment.last_seq):
            try:
                data = database.unpack_event(stored)
                record = _parsed(data, seq, raw_ref(location, seq, data, f"window:{session_id}"))
            except Unreadable as error:
                record = Record(
                    {}, stored, seq, raw_ref(location, seq, b"", f"window:{session_id}"), str(error)
                )
            self._seq = seq
            self.progress += len(record.data)
            yield record

    def _digest(self) -> str:
        return database.window_digest(self._segment.location, self._segment.row, self._seq)


Cursor = LineCursor | WindowCursor


def cursor_for(segment: Segment, saved: Json = None) -> Cursor:
    return WindowCursor(segment, saved) if segment.storage == "window" else LineCursor(segment, saved)


def read_raw(ref: RawRef) -> bytes:
    storage, _, row = ref.part.partition(":")
    if storage == "window":
        events = database.events_of(ref.location, row, ref.start - 1, ref.start)
        return b"".join(database.unpack_event(stored) for _, stored in events)
    with _open_lines(ref.location, ref.part) as stream:
        return read_span(stream, ref.start, ref.length)


@contextmanager
def _open_lines(location: str, part: str) -> Iterator[IO[bytes]]:
    storage, _, row = part.partition(":")
    if storage == "lost":
        raise Unreadable(f"its cold-storage file {row} is missing")
    if storage.endswith("-blob"):
        blob = database.read_blob(location, storage, row)
        stored = BytesIO(blob)
        yield open_zstd(stored, len(blob)) if blob.startswith(ZSTD_MAGIC) else BufferedReader(stored)
        return
    file = node_at(location)
    with file.open() as stream:
        yield open_zstd(stream, file.stat.size) if storage == "packed" else stream


def _parsed(data: bytes, number: int, raw: RawRef) -> Record:
    value, damage = parse_object(data)
    return Record(value, data, number, raw, damage)

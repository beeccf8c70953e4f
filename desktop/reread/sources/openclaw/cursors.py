"""Streams a segment's records, whichever way it is stored."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import BufferedReader, BytesIO
from typing import IO

from reread.files.lines import Position, Record, raw_ref, read_records
from reread.files.locations import node_at
from reread.files.nodes import Unreadable
from reread.files.spools import is_zstd, open_unpacked, open_zstd, read_span
from reread.model.entries import Json, RawRef
from reread.model.json_values import as_json, parse_object
from reread.sources.openclaw import database
from reread.sources.openclaw.segments import Segment, cold_event
from reread.sources.pi_format.recognition import is_entry


class LineCursor:
    """Reads a file or a blob. Only a plain file can be resumed."""

    def __init__(self, segment: Segment, saved: Json = None) -> None:
        self._segment = segment
        self._file = node_at(segment.location)
        self._position = Position(**saved) if saved else Position()
        self.name = segment.row or self._file.name

    @property
    def progress(self) -> int:
        """Counts the bytes read. It moves only where reading could resume."""
        return self._position.offset

    def holds(self) -> bool:
        return self._file.is_file and self._position.holds_for(self._file)

    def save(self) -> Json:
        if self._segment.storage != "file" or self._segment.ending or not self._file.can_grow:
            return None
        self._position.seal(self._file)
        return as_json(self._position)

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
            for record in read_records(stream, segment.location, self._position, is_entry, may_grow=may_grow):
                if not is_plain:
                    record.raw.part, record.name = part, f"Line {record.line} of {self.name}"
                    if (event := cold_event(record.value)) is not None:
                        if record.value["kind"] != "event":
                            continue
                        record.data, (record.value, record.damage) = event, parse_object(event)
                yield record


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
        last, stamp = self._segment.last_seq, self._segment.stamp
        return {"seq": self._seq, "last_seq": last, "stamp": stamp, "digest": self._digest()}

    def records(self) -> Iterator[Record]:
        location, session_id = self._segment.location, self._segment.row
        for seq, stored in database.events_of(location, session_id, self._seq, self._segment.last_seq):
            try:
                value, damage = parse_object(data := database.unpack_event(stored))
            except Unreadable as error:
                value, damage, data = {}, str(error), b""
            raw = raw_ref(location, seq, data, f"window:{session_id}")
            record = Record(value, data or stored, raw, damage, name=f"Event {seq} of {self.name}")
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


def _open_lines(location: str, part: str) -> AbstractContextManager[IO[bytes]]:
    storage, _, row = part.partition(":")
    if storage == "lost":
        raise Unreadable(f"its cold-storage file {row} is missing")
    if not storage.endswith("-blob"):
        return open_unpacked(node_at(location))
    stored = BytesIO(blob := database.read_blob(location, storage, row))
    return open_zstd(stored, len(blob)) if is_zstd(stored) else BufferedReader(stored)

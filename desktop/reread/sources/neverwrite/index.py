"""Reads NeverWrite's `index.json`, which alone says which transcript rows count, and loads those rows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import zip_longest
from typing import IO, NamedTuple

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.lines import KEPT_RECORD_BYTES, Record, records_in
from reread.files.nodes import Node, Unreadable
from reread.model import limits
from reread.model.json_values import as_text
from reread.sources.neverwrite.folder import is_row, read_object


class Slot(NamedTuple):
    """Says where one row lies in the transcript, and what its hash is."""

    offset: int
    # Includes the line end.
    length: int
    sha256: str


@dataclass(frozen=True, slots=True)
class Index:
    version: object
    slots: list[Slot]
    # False if its three lists differ in length. The offsets then decide.
    is_even: bool

    @property
    def live_bytes(self) -> int:
        return sum(slot.length for slot in self.slots)

    def digest(self, count: int) -> str:
        """Hashes the first `count` slots."""
        return xxh3_64_hexdigest(orjson.dumps(self.slots[:count], default=tuple))


def read_index(file: Node) -> Index:
    """Parses an index, or raises Unreadable."""
    fields = read_object(file)
    offsets, lengths, hashes = (fields.get(f"message_{name}") for name in ("offsets", "lengths", "hashes"))
    if not (isinstance(offsets, list) and isinstance(lengths, list) and isinstance(hashes, list)) or not all(
        type(number) is int and number >= 0 for number in (*offsets, *lengths)
    ):
        raise Unreadable(f"{file.name} is damaged: it does not list offsets, lengths and hashes")
    slots = [
        Slot(offset, length or 0, as_text(digest))
        for offset, length, digest in zip_longest(offsets, lengths, hashes)
        if offset is not None
    ]
    return Index(fields.get("version"), slots, len(offsets) == len(lengths) == len(hashes))


class RowLoader:
    """Loads the rows that an index names, also after an editor or git has shifted them."""

    def __init__(self, file: Node, stream: IO[bytes], index: Index) -> None:
        self._file, self._stream, self._index = file, stream, index
        self.line_ends_changed = False
        self.rows_moved = False

    def load(self, slot: Slot) -> Record:
        if slot.length > limits.RECORD_BYTES + 1:
            return self._parse(
                slot.offset, self._read(slot.offset, KEPT_RECORD_BYTES), limits.RECORD_TOO_LARGE
            )
        # Trying the stale offset first would mean seeking backwards, which is slow in a zip.
        if self.rows_moved and (place := self._places.get(slot)):
            return self._parse(place[0], self._read(*place))
        data = self._read(slot.offset, slot.length)
        if not self._matches(data, slot):
            # Old builds stored stale lengths.
            line = self._read(slot.offset, limits.RECORD_BYTES + 1, one_line=True)
            if self._matches(line, slot):
                data = line
            elif place := self._places.get(slot):
                self.rows_moved |= place[0] != slot.offset
                return self._parse(place[0], self._read(*place))
            elif not data:
                return self._parse(slot.offset, b"", "the transcript ends before it")
            elif not self._starts_a_line(slot.offset):
                return self._parse(slot.offset, data[:KEPT_RECORD_BYTES], "it is not where the index says")
            elif self._parse(slot.offset, data).damage:
                data = line
        self.line_ends_changed |= data.endswith((b"\r", b"\r\n"))
        return self._parse(slot.offset, data)

    @cached_property
    def _places(self) -> dict[Slot, tuple[int, int]]:
        """Finds where rows are now: by their hash or, failing that, by the place they had when they were compact."""
        hashes = {slot.sha256 for slot in self._index.slots}
        ranges = {slot[:2] for slot in self._index.slots}
        by_hash, by_range = {}, {}
        offset = 0
        for record in records_in(self._file, is_row, may_grow=False):
            spellings = [record.data]
            with suppress(orjson.JSONEncodeError):
                spellings += [] if record.damage else [orjson.dumps(record.value)]
            place, length = (record.raw.start, record.raw.length), len(spellings[-1]) + 1
            for digest in hashes.intersection(sha256(spelling).hexdigest() for spelling in spellings):
                by_hash[digest] = place
            if (offset, length) in ranges:
                by_range[offset, length] = place
            offset += length
        self.line_ends_changed |= self._read(0, limits.RECORD_BYTES, one_line=True).endswith(b"\r\n")
        places = ((slot, by_hash.get(slot.sha256) or by_range.get(slot[:2])) for slot in self._index.slots)
        return {slot: place for slot, place in places if place}

    def _matches(self, data: bytes, slot: Slot) -> bool:
        return sha256(data.rstrip()).hexdigest() == slot.sha256

    def _starts_a_line(self, offset: int) -> bool:
        return offset == 0 or self._read(offset - 1, 1) == b"\n"

    def _read(self, offset: int, length: int, *, one_line: bool = False) -> bytes:
        if offset >= self._file.stat.size:
            return b""
        self._stream.seek(offset)
        return self._stream.readline(length) if one_line else self._stream.read(length)

    def _parse(self, start: int, data: bytes, damage: str | None = None) -> Record:
        start = min(start, self._file.stat.size)
        return Record.parsed(self._file.location, start, data if damage else data.rstrip(), damage)

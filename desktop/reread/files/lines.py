"""Streams the records of JSON Lines, steps over damage, and resumes where it stopped."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from typing import IO

import orjson
from xxhash import xxh3_64, xxh3_64_intdigest

from reread.files.nodes import Node
from reread.model import limits
from reread.model.entries import Json, Notice, RawRef
from reread.model.json_values import NOT_JSON, is_text_nested_too_deeply, parse_json, parse_object, try_parse
from reread.model.structs import Struct

# A reader offers a checkpoint about this often, which bounds memory and how long a batch overruns.
CHECKPOINT_BYTES = 4 << 20
CUT_SHORT = "the file is cut short there, and the rest is missing"
_LATER_PART = re.compile(rb'[^{].*":')
# How much of an unreadable or unknown record its notice keeps.
KEPT_RECORD_BYTES = 1 << 16
_SALVAGE_ATTEMPTS = 200
_SALVAGE_BYTES = 64 << 20
_SAMPLES, _SAMPLE_BYTES = 16, 4096
_LINE_END = ord("\n")
_PADDING = b"\0 \t\r\n"
# Tells a record that is glued to the end of a broken one from an object that is nested inside that one.
IsWhole = Callable[[dict[str, Json]], bool]


class Record(Struct):
    """Holds one JSON value with the bytes that it came from; or, if `damage` gives a reason, bytes that are not one."""

    # From JSON Lines it is always an object, which is empty if the line is damaged.
    value: Json
    data: bytes
    raw: RawRef
    damage: str | None = None
    line: int = 0
    # What a notice calls it, such as "Message 4 of chat.json", if not by its line.
    name: str = ""

    @staticmethod
    def parsed(location: str, start: int, data: bytes, damage: str | None = None) -> "Record":
        """Parses the bytes from that place in a file, unless they are already known to be damaged."""
        value, damage = (None, damage) if damage else try_parse(data)
        return Record(value, data, raw_ref(location, start, data), damage)

    @property
    def where(self) -> str:
        return self.name or f"Line {self.line} of {os.path.basename(self.raw.location)}"  # noqa: PTH119

    def notice(self, key: str, reason: str = "", where: str = "", at: int | None = None) -> Notice:
        """Makes the notice that the record could not be read, because of its damage or else for `reason`."""
        reason = self.damage or reason or "it has the wrong shape"
        reason = limits.NESTED_TOO_DEEPLY if is_text_nested_too_deeply(self.data) else reason
        text = f"{where or self.where} could not be read: {reason}."
        kept = self.data[:KEPT_RECORD_BYTES].decode(errors="replace").replace("\0", "")
        raw = (self.raw,) if self.raw.location else ()
        return Notice(key=key, at=at, raw=raw, tone="unreadable", text=text, record=kept)


@dataclass(slots=True)
class Position:
    """Says how far a file has been read, and enough of what it looked like to tell growth from a rewrite."""

    offset: int = 0
    lines: int = 0
    size: int = 0
    stamp: str = ""
    identity: int = 0
    digest: int = 0

    def seal(self, file: Node) -> None:
        """Notes how the file looks now."""
        self.size, self.stamp, self.identity = file.stat.size, file.stat.stamp, file.stat.identity
        self.digest = sample_digest(file, self.offset)

    def holds_for(self, file: Node) -> bool:
        """Tells whether the file has at most grown since `seal`, so that reading can go on from here."""
        if file.stat.stamp == self.stamp:
            return True
        has_grown = file.stat.identity == self.identity and file.stat.size > self.size
        return has_grown and sample_digest(file, self.offset) == self.digest


def sample_digest(file: Node, length: int) -> int:
    """Hashes a file's head, its tail and even steps between, so that the cost does not follow its size."""
    digest = xxh3_64()
    size = min(length, _SAMPLE_BYTES)
    with file.open() as stream:
        unbuffered = getattr(stream, "raw", stream)
        for step in range(_SAMPLES):
            unbuffered.seek((length - size) * step // (_SAMPLES - 1))
            digest.update(unbuffered.read(size))
    return digest.intdigest()


def raw_ref(location: str, start: int, data: bytes, part: str = "") -> RawRef:
    return RawRef(location, start, len(data), xxh3_64_intdigest(data), part)


def read_records(
    stream: IO[bytes], location: str, position: Position, is_whole: IsWhole, *, may_grow: bool
) -> Iterator[Record]:
    """Reads on from `position`, where the stream must stand.

    The position moves past a line just before that line's last record is yielded: checkpoint when it has moved.
    """
    while line := stream.readline(limits.RECORD_BYTES + 2):
        start, number = position.offset, position.lines + 1
        length, line_ends = len(line), int(line[-1] == _LINE_END)
        if length > limits.RECORD_BYTES + 1:
            line = line[:KEPT_RECORD_BYTES]
            while not line_ends and (rest := stream.readline(1 << 20)):
                length, line_ends = length + len(rest), int(rest.endswith(b"\n"))
            damaged = Record({}, line, raw_ref(location, start, line), limits.RECORD_TOO_LARGE, number)
            records, is_ended = [damaged], bool(line_ends)
        elif type(value := _parsed_strictly(data := line.rstrip())) is dict:
            # The quick way, which serves nearly every line.
            position.offset, position.lines = start + length, position.lines + line_ends
            yield Record(value, data, raw_ref(location, start, data), None, number)
            continue
        else:
            is_ended = bool(line_ends)
            if length < 8 and line.removeprefix(BOM_UTF8).rstrip() == b"{":
                line, is_ended = _indented_record(stream, line)
                length, line_ends = len(line), line.count(b"\n")
            records = [
                Record(value, data, raw_ref(location, start + begin, data), damage, number)
                for begin, data, value, damage in _salvage(line, is_whole)
            ]
        if may_grow and not is_ended and any(record.damage for record in records):
            return
        if records and records[-1].damage == NOT_JSON and not is_ended:
            records[-1].damage = CUT_SHORT
        elif records and records[0].damage == NOT_JSON and number == 1 and _LATER_PART.match(line):
            records[0].damage = "the start of the file is cut off"
        yield from records[:-1]
        position.offset, position.lines = start + length, position.lines + line_ends
        yield from records[-1:]


def records_in(file: Node | bytes, is_whole: IsWhole, *, may_grow: bool = True) -> Iterator[Record]:
    """Reads all records of a file, or of bytes that came from one. See `read_records`."""
    with BufferedReader(BytesIO(file)) if isinstance(file, bytes) else file.open() as stream:
        location = "" if isinstance(file, bytes) else file.location
        yield from read_records(stream, location, Position(), is_whole, may_grow=may_grow)


def _indented_record(stream: IO[bytes], opening: bytes) -> tuple[bytes, bool]:
    """Reads a record that a formatter has put on many lines, and tells whether its end was reached."""
    record = bytearray(opening)
    while len(record) <= limits.RECORD_BYTES:
        peek = getattr(stream, "peek", None)
        # A lone brace left by a crash is followed by the next record, not by its own fields.
        if peek and peek(1)[:1] == b"{":
            break
        line = stream.readline(limits.RECORD_BYTES)
        record += line
        if not line:
            return bytes(record), False
        if line.rstrip() == b"}":
            break
    return bytes(record), True


def _parsed_strictly(data: bytes) -> Json:
    try:
        return data and orjson.loads(data)
    except orjson.JSONDecodeError:
        return None


def _salvage(line: bytes, is_whole: IsWhole) -> Iterator[tuple[int, bytes, Json, str | None]]:
    """Splits an irregular line into whole records and damage, each with its offset, bytes, value and reason."""
    end = len(line.rstrip(_PADDING))
    begin = len(BOM_UTF8) if line.startswith(BOM_UTF8) else 0
    while True:
        padded_from, begin = begin, len(line) - len(line[begin:].lstrip(_PADDING))
        if b"\0" in line[padded_from:begin]:
            yield padded_from, line[padded_from:begin], {}, "a crash left it filled with NUL bytes"
        if begin >= end:
            return
        value, damage = parse_object(line[begin:end])
        if damage != NOT_JSON:
            yield begin, line[begin:end], value, damage
            begin = end
        elif first_end := _end_of_first_object(line, begin):
            yield begin, line[begin:first_end], parse_json(line[begin:first_end]), None
            begin = first_end
        else:
            break
    suffix = begin
    for _ in range(min(_SALVAGE_ATTEMPTS, 2 + _SALVAGE_BYTES // len(line))):
        suffix = line.find(b'{"', suffix + 1)
        if suffix < 0:
            break
        value, damage = parse_object(line[suffix:end])
        if not damage and is_whole(value):
            is_record = b"{" in line[begin:suffix]
            yield begin, line[begin:suffix], {}, "a crash cut it short" if is_record else NOT_JSON
            yield suffix, line[suffix:end], value, None
            return
    yield begin, line[begin:end], {}, NOT_JSON


def _end_of_first_object(line: bytes, begin: int) -> int | None:
    if not line.startswith(b"{", begin):
        return None
    try:
        # Latin-1 keeps character offsets equal to byte offsets.
        _, end = json.JSONDecoder().raw_decode(line.decode("latin-1"), begin)
        parse_json(line[begin:end])
    except (ValueError, RecursionError):
        return None
    return end

"""Reads the start of a file, by which its format is recognised."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from copy import copy
from itertools import islice, tee

from reread.files.lines import records_in
from reread.files.nodes import Node
from reread.model.entries import Json

_HEAD_BYTES = 1 << 16
_HEAD_RECORDS = 200
_LONG_HEAD_BYTES = 16 << 20


class Head:
    """Holds the first bytes of a file, by which sources recognise it."""

    def __init__(self, file: Node) -> None:
        self.file = file
        with file.open() as stream:
            self.data = data = stream.read(_HEAD_BYTES).removeprefix(BOM_UTF8)
        self.is_json = data.lstrip(b"\0 \t\r\n")[:1] in (b"{", b"[") or ".jsonl" in file.name.lower()
        (self._records,) = tee(_first_records(file, data) if self.is_json else (), 1)

    def records(self) -> Iterator[dict[str, Json]]:
        """Yields the first JSON Lines records. Each is parsed when the first source asks for it, and only then."""
        return copy(self._records)


def _first_records(file: Node, data: bytes) -> Iterator[dict[str, Json]]:
    count = 0
    for value in _records_of(data):
        count += 1
        yield value
    # One long record, such as a prompt with an image, may fill the head. A document on one line holds none.
    may_hold_more = data.count(b"\n") <= _HEAD_RECORDS and (b"\n" in data or not data.startswith(b"["))
    if count < _HEAD_RECORDS and file.stat.size > _HEAD_BYTES and may_hold_more:
        with file.open() as stream:
            data = stream.read(_LONG_HEAD_BYTES)
        yield from islice(_records_of(data), count, None)


def _records_of(data: bytes) -> Iterator[dict[str, Json]]:
    records = islice(records_in(data, lambda value: "type" in value), _HEAD_RECORDS)
    return (record.value for record in records if not record.damage)

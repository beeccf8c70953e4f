"""Reads the start of a file, by which its format is recognised."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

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
            self.data = stream.read(_HEAD_BYTES).removeprefix(BOM_UTF8)

    @cached_property
    def is_json(self) -> bool:
        return self.data.lstrip(b"\0 \t\r\n")[:1] in (b"{", b"[") or ".jsonl" in self.file.name.lower()

    def records(self) -> Iterator[dict[str, Json]]:
        """Yields the first JSON Lines records, which are parsed only as far as they are asked for."""
        if not self.is_json:
            return
        count = 0
        for value in self._records_of(self.data):
            count += 1
            yield value
        if (
            count < _HEAD_RECORDS
            and self.file.stat.size > _HEAD_BYTES
            and self.data.count(b"\n") <= _HEAD_RECORDS
        ):
            with self.file.open() as stream:
                yield from list(self._records_of(stream.read(_LONG_HEAD_BYTES)))[count:]

    def _records_of(self, data: bytes) -> Iterator[dict[str, Json]]:
        records = islice(records_in(data, lambda value: "type" in value), _HEAD_RECORDS)
        return (record.value for record in records if not record.damage)

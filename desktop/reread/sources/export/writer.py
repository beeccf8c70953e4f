"""Streams conversations in the export format, an entry to a line."""

from collections.abc import Iterable
from typing import IO, NamedTuple

import orjson

from reread.model.entries import Json
from reread.model.json_form import EXPORT_FORMAT, EXPORT_VERSION


class Forms(NamedTuple):
    """One conversation, in the spelling of `model.json_form`."""

    head: dict[str, Json]
    entries: Iterable[dict[str, Json]]
    usage_calls: Iterable[dict[str, Json]]


def write_json(out: IO[bytes], conversations: Iterable[Forms]) -> None:
    out.write(_opened({"format": EXPORT_FORMAT, "version": EXPORT_VERSION}) + b',"conversations":[')
    for number, forms in enumerate(conversations):
        out.write((b",\n" if number else b"\n") + _opened(forms.head))
        write_array(out, "entries", forms.entries)
        write_array(out, "usage_calls", forms.usage_calls)
        out.write(b"}")
    out.write(b"\n]}\n")


def write_array(out: IO[bytes], name: str, values: Iterable[Json]) -> None:
    """Adds a field to an object that is still open."""
    out.write(b',"%s":[' % name.encode())
    separator = b"\n"
    for value in values:
        out.write(separator)
        out.write(orjson.dumps(value))
        separator = b",\n"
    out.write(b"]")


def _opened(fields: dict[str, Json]) -> bytes:
    return orjson.dumps(fields)[:-1]

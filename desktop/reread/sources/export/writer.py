"""Streams conversations in the export format, an entry to a line."""

from collections.abc import Iterable
from itertools import chain
from typing import IO, NamedTuple

import orjson

from reread.files.json_writer import Serialised, write_array
from reread.model.entries import Json
from reread.model.json_form import EXPORT_FORMAT, EXPORT_VERSION


class Forms(NamedTuple):
    """Holds one conversation, in the spelling of `model.json_form`."""

    head: dict[str, Json]
    entries: Iterable[Json]
    usage_calls: Iterable[dict[str, Json]]


def write_json(out: IO[bytes], conversations: Iterable[Forms]) -> None:
    out.write(_opened({"format": EXPORT_FORMAT, "version": EXPORT_VERSION}) + b',"conversations":[')
    for number, forms in enumerate(conversations):
        out.write((b",\n" if number else b"\n") + _opened(forms.head))
        write_array(out, "entries", forms.entries)
        write_array(out, "usage_calls", forms.usage_calls)
        out.write(b"}")
    out.write(b"\n]}\n")


def parsed(forms: Forms) -> Forms:
    """Returns the same conversation with no entry left serialised."""
    runs = (
        orjson.loads(b"[%b]" % each.data) if type(each) is Serialised else [each] for each in forms.entries
    )
    return forms._replace(entries=chain.from_iterable(runs))


def _opened(fields: dict[str, Json]) -> bytes:
    return orjson.dumps(fields)[:-1]

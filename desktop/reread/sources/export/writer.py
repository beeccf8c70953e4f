"""Streams conversations in the export format, an entry to a line."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import IO, NamedTuple

import orjson

from reread.model.entries import Json
from reread.model.json_form import EXPORT_FORMAT, EXPORT_VERSION

_RUN_BYTES = 1 << 20


class Serialised(NamedTuple):
    """Stands for a run of values, a line each, as `write_array` spells them."""

    data: bytes


class Forms(NamedTuple):
    """One conversation, in the spelling of `model.json_form`."""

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


def write_array(out: IO[bytes], name: str, values: Iterable[Json]) -> None:
    """Adds a field to an object that is still open. Another thread writes each run while the next is made."""

    def write(separator: bytes, run: Serialised) -> None:
        out.write(separator)
        out.write(run.data)

    with ThreadPoolExecutor(1, "writer") as thread:
        writing: Future[object] = thread.submit(out.write, b',"%s":[' % name.encode())
        for number, run in enumerate(serialised(values)):
            writing.result()
            writing = thread.submit(write, b",\n" if number else b"\n", run)
        writing.result()
    out.write(b"]")


def serialised(values: Iterable[Json]) -> Iterator[Serialised]:
    """The values must all be serialised already, or none."""
    lines, size = [], 0
    for value in values:
        if type(value) is Serialised:
            yield value
            continue
        lines.append(line := orjson.dumps(value))
        if (size := size + len(line)) > _RUN_BYTES:
            yield Serialised(b",\n".join(lines))
            lines, size = [], 0
    if lines:
        yield Serialised(b",\n".join(lines))


def parsed(forms: Forms) -> Forms:
    """With no entry left serialised."""
    runs = (
        orjson.loads(b"[%b]" % each.data) if type(each) is Serialised else [each] for each in forms.entries
    )
    return forms._replace(entries=chain.from_iterable(runs))


def _opened(fields: dict[str, Json]) -> bytes:
    return orjson.dumps(fields)[:-1]

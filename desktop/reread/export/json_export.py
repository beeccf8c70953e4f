"""Streams conversations as JSON, an entry to a line."""

from collections.abc import Callable, Iterable
from typing import IO

import orjson

from reread.model.entries import Json
from reread.model.json_form import (
    EXPORT_FORMAT,
    EXPORT_VERSION,
    conversation_json,
    entry_json,
    note_json,
    usage_call_json,
)
from reread.model.usage import UsageCall
from reread.reading.transcript import Transcript

_ENTRIES_PER_REPORT = 256


def write_json(
    out: IO[bytes],
    conversations: Iterable[tuple[Transcript, Iterable[UsageCall]]],
    advance: Callable[[int], None],
) -> None:
    """`advance` is told how many more entries are done, and may raise to stop."""
    out.write(_opened({"format": EXPORT_FORMAT, "version": EXPORT_VERSION}) + b',"conversations":[')
    for number, (transcript, usage_calls) in enumerate(conversations):
        head = conversation_json(transcript.conversation) | {
            "notes": [note_json(n) for n in transcript.notes]
        }
        out.write((b",\n" if number else b"\n") + _opened(head))
        write_array(out, "entries", _entries(transcript, advance))
        write_array(out, "usage_calls", map(usage_call_json, usage_calls))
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


def _entries(transcript: Transcript, advance: Callable[[int], None]) -> Iterable[Json]:
    count = len(transcript.outline)
    for position, entry in transcript.entries(range(count)):
        yield entry_json(transcript.whole(entry), position + 1)
        if (position + 1) % _ENTRIES_PER_REPORT == 0:
            advance(_ENTRIES_PER_REPORT)
    advance(count % _ENTRIES_PER_REPORT)

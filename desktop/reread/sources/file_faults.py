"""Finds what a reader passes over in silence: a cut end, another encoding, and times in an unknown spelling."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

from reread.files.head import Head
from reread.files.lines import CUT_SHORT
from reread.files.nodes import Node
from reread.files.spools import chunks_of
from reread.model import limits
from reread.model.entries import Notice
from reread.model.json_values import parse_json
from reread.model.times import parse_time

_TIME = re.compile(rb'"(?:timestamp|ts|create_time|created_at)"\s*:\s*"([^"\\]*\d[^"\\]*)"')
_TAIL_BYTES = 1 << 16


def cut_notice(file: Node) -> Notice | None:
    """Readers wait for the rest of a last line that is half written, since the file may still grow."""
    if not (file.can_grow and file.stat.size) or not (last := _unended_line(file)) or _is_json(last):
        return None
    # The last line of one large document is no record.
    if not (last.lstrip().startswith(b"{") and any(Head(file).records())):
        return None
    return Notice(
        key="file:cut",
        tone="unreadable",
        text=f"The last line of {file.name} could not be read: {CUT_SHORT}.",
    )


def spelling_notices(file: Node) -> Iterator[Notice]:
    head = Head(file)
    if not head.data.lstrip().startswith((b"{", b"[")):
        return
    if not _is_utf8(file):
        text = f"{file.name} is not UTF-8, so some characters show as \ufffd. Save it again as UTF-8."
        yield Notice(key="file:encoding", tone="unreadable", text=text)
    times = [time.decode(errors="replace") for time in _TIME.findall(head.data)]
    if times and not any(map(parse_time, times)):
        text = f"The times in {file.name}, such as “{times[0]:.40}”, are left out: Reread reads dates as 2026-05-27."
        yield Notice(key="file:times", tone="unreadable", text=text)


def _unended_line(file: Node) -> bytes:
    length = _TAIL_BYTES
    with file.open() as stream:
        while True:
            stream.seek(max(0, file.stat.size - length))
            _, line_end, last = stream.read(length).rpartition(b"\n")
            if line_end or length >= min(file.stat.size, limits.RECORD_BYTES):
                return last.strip(b"\0 \t\r") if line_end else b""
            length *= 8


def _is_json(data: bytes) -> bool:
    with suppress(ValueError):
        parse_json(data)
        return True
    return False


def _is_utf8(file: Node) -> bool:
    """Bytes outside any string are damage, which a reader reports. A character that a cut has split does not count."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    for chunk in chunks_of(file.open()):
        try:
            decoder.decode(chunk)
        except UnicodeDecodeError as error:
            if b'"' in error.object[: error.start].rpartition(b"\n")[2]:
                return False
            decoder.reset()
    return True

"""Reports what readers pass over in silence: a cut end, another encoding, or history in an unknown format."""

import codecs
import re
from collections.abc import Iterator, Sequence

from reread.files.head import Head
from reread.files.lines import CUT_SHORT
from reread.files.nodes import READ_ERRORS, DiskNode, Node
from reread.files.spools import chunks_of
from reread.model import limits
from reread.model.conversation import Problem
from reread.model.entries import Notice
from reread.model.json_values import parse_object
from reread.model.times import parse_time
from reread.sources.source import Source

_TIME = re.compile(rb'"(?:timestamp|ts|create_time|created_at)"\s*:\s*"([^"\\]*\d[^"\\]*)"')
_TAIL_BYTES = 1 << 16
_DATA_FILE = re.compile(r"\.(?:jsonl|ndjson|db|sqlite3?|zst|gz|pb|bin)$")
_ADVICE = "a newer Reread may read it"


def cut_notice(file: Node) -> Notice | None:
    """Returns a notice if the last line is half written. Readers wait for its rest, since the file may grow."""
    last = _unended_line(file) if file.can_grow and file.stat.size else b""
    if not last or parse_object(last)[1] is None:
        return None
    # The last line of one large document is no record.
    if not (last.lstrip().startswith(b"{") and any(Head(file).records())):
        return None
    text = f"The last line of {file.name} could not be read: {CUT_SHORT}."
    return Notice(key="file:cut", tone="unreadable", text=text)


def spelling_notices(file: Node) -> Iterator[Notice]:
    """Yields a notice if the file is not UTF-8, and one if its times cannot be read."""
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


def unread_history(
    folder: str, source: Source, passed_over: Sequence[str], *, has_units: bool
) -> Iterator[Problem]:
    """Yields Problems for history in an agent's usual folder, among the files that no source recognised."""
    files = [file for file in map(DiskNode, passed_over) if file.is_file and file.stat.size]
    named = list(filter(source.is_history_file, files))
    for file in filter(_has_a_whole_record, named):
        yield Problem(file.location, f"it is not in a {source.label} format that Reread knows; {_ADVICE}")
    if not (has_units or named) and (data := [file for file in files if _DATA_FILE.search(file.name)]):
        reason = f"it holds data, such as {data[0].name}, in no {source.label} format that Reread knows"
        yield Problem(folder, f"{reason}; {_ADVICE}")


def _has_a_whole_record(file: Node) -> bool:
    """Tells whether a file has got past its first line, before which it is not yet a problem."""
    try:
        head = Head(file)
        return not head.is_json or b"\n" in head.data.lstrip() or any(head.records())
    except READ_ERRORS:
        return False

"""Undoes what people do to a transcript before they send it, one step at a time.

A file that is in UTF-16, has a greeting or a code fence round it, is quoted in a mail, is gathered into an array, or is
joined with another, is opened as a folder with the plain file or files in it.
"""

import codecs
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial

from reread.files.head import Head
from reread.files.json_stream import CutShort, JsonStream
from reread.files.members import Archive, member_at, spooled_member
from reread.files.nodes import Node
from reread.files.spools import Spool, chunks_of
from reread.model import limits

# Ends data whose rest is missing as half a record, so that its reader says so.
CUT_MARK = b'{"'
_PART_NAME = re.compile(r"bytes (\d+)-(\d+)\.jsonl!?")
_ARRAY_OF_RECORDS = re.compile(rb'\s*\[\s*\{\s*"')
_START_OF_JSON = re.compile(rb'^[ \t>]*(?:\[\s*)?\{\s*"', re.MULTILINE)
_QUOTATION_MARKS = re.compile(rb"\A(?:> ?)+")
_SET_APART = re.compile(rb"```|[:.!,]\s*$|\n\s*\n")
_LINE_OF_JSON = re.compile(rb'\s*(?:[{}\]"]|\[\s*(?:[\[\]{"]|$)|(?:[-\d.eE+]+|true|false|null),?\s*$)|.*":')

# The start and stop of each session in a joined file.
Spans = tuple[tuple[int, int], ...]


def is_wrapped(head: Head) -> bool:
    """Tells whether the file is in UTF-16 or UTF-32, or has words above its records."""
    return _wide_encoding(head) is not None or _has_greeting(head)


def is_array(head: Head) -> bool:
    return _ARRAY_OF_RECORDS.match(head.data) is not None


def spans_named(names: list[str]) -> Spans:
    """Reads back the byte ranges that `open_resaved` puts in the names of a joined file's parts."""
    return tuple((int(match[1]), int(match[2])) for match in map(_PART_NAME.fullmatch, names) if match)


def open_resaved(file: Node, spans: Spans) -> Archive:
    """Gives the plain form of the file; or, if it is plain already, the parts that `spans` mark out."""
    head = Head(file)
    if encoding := _wide_encoding(head):
        plain = partial(_as_utf8, file, encoding)
    elif _has_greeting(head):
        plain = partial(_without_words, file)
    elif is_array(head):
        plain = partial(_as_lines, file)
    else:
        parts = {f"bytes {start}-{stop}.jsonl": member_at(file, start, stop - start) for start, stop in spans}
        return Archive(file, parts)
    return Archive(file, {file.name: spooled_member(file, Spool(plain, file.packed_size))})


def _wide_encoding(head: Head) -> str | None:
    encoding = json.detect_encoding(head.data)
    # Without a byte-order mark, zero bytes prove nothing unless JSON opens there.
    is_certain = encoding in ("utf-16", "utf-32") or head.data[:4].strip(b"\0")[:1] in (b"{", b"[")
    is_wide = not encoding.startswith("utf-8") and is_certain
    return encoding if is_wide and '"' in head.data[:4096].decode(encoding, "ignore") else None


def _has_greeting(head: Head) -> bool:
    """Tells whether words stand above the records. A document that merely quotes a record has mostly words."""
    start = _START_OF_JSON.search(head.data)
    above = head.data[: start.start()] if start else b""
    lines_above = [line for line in above.splitlines() if line.strip()]
    if b"\0" in above or any(map(_LINE_OF_JSON.match, lines_above)):
        return False
    # In a file that is named as JSON Lines, a stray line is damage.
    has_words = lines_above and (".jsonl" not in head.file.name.lower() or _SET_APART.search(above))
    is_quoted_in_a_mail = start and b">" in start[0]
    if not (has_words or is_quoted_in_a_mail):
        return False
    return 2 * sum(len(line) for line in head.data.splitlines() if _LINE_OF_JSON.match(line)) > len(head.data)


def _as_utf8(file: Node, encoding: str) -> Iterator[bytes]:
    return (text.encode() for text in codecs.iterdecode(chunks_of(file.open()), encoding, "replace"))


def _without_words(file: Node) -> Iterator[bytes]:
    with file.open() as stream:
        is_kept = is_continued = False
        while line := stream.readline(limits.RECORD_BYTES):
            line = line if is_continued else _QUOTATION_MARKS.sub(b"", line)
            is_kept = is_kept if is_continued else bool(_LINE_OF_JSON.match(line.removeprefix(BOM_UTF8)))
            is_continued = not line.endswith(b"\n")
            if is_kept:
                yield line


def _as_lines(file: Node) -> Iterator[bytes]:
    with JsonStream(file) as stream:
        try:
            for _ in stream.items():
                # No string holds a raw line break, so only layout goes.
                yield b"".join(stream.take().data.splitlines()) + b"\n"
        except CutShort:
            yield CUT_MARK

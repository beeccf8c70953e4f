"""What detectors share. They read UTF-8 bytes with RE2, whose time is linear in the text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import re2

# RE2 comes without annotations.
Pattern = Any
Match = Any

# A backslash-n or a colour code ends in a letter, and yet a word may start after it.
ESCAPE = r"\\[nrtbf]|\\u[0-9a-fA-F]{4}|\[[0-9;]*m"
WORD_START = rf"(?:^|[^A-Za-z0-9]|{ESCAPE})"
# Each level of JSON inside JSON adds backslashes.
QUOTE = r"""\\*["'`]"""
BLANK = r"(?:[ \t]|\\+t)"
# Parts the strings of one value, so that no match runs from one into the next.
SEPARATOR = "\0"
_CUT_MARKS = (SEPARATOR.encode(), "…".encode(), b"...")
_MEMORY = 256 << 20


class Hit(NamedTuple):
    start: int
    end: int
    kind: str
    label: str
    value: str


@dataclass(frozen=True, slots=True)
class Detector:
    # Matches the serialised JSON of any value in whose text `find` finds something.
    hint: str
    find: Callable[[bytes], Iterable[Hit]]
    # Whether `find` also works on the serialised JSON, which spares taking the value apart.
    reads_json: bool = False


class Hints:
    """Tells in one pass which of many patterns match."""

    def __init__(self, patterns: Iterable[str], *, unicode: bool = False) -> None:
        self._set = re2.Set.SearchSet(_options(unicode))
        for pattern in patterns:
            self._set.Add(pattern.encode())
        self._set.Compile()

    def matching(self, data: bytes) -> list[int]:
        return self._set.Match(data) or []


def compiled(pattern: str, *, unicode: bool = False, groups: bool = True) -> Pattern:
    options = _options(unicode)
    options.never_capture = not groups
    return re2.compile(pattern.encode(), options)


def hit_of(match: Match, kind: str, label: str) -> Hit:
    """The value is the match's first group."""
    start, end = match.span(1)
    return Hit(start, end, kind, label, decoded(match.group(1)))


def is_cut_at(text: bytes, position: int) -> bool:
    return text.startswith(_CUT_MARKS, position)


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def decoded(data: bytes) -> str:
    return data.decode(errors="ignore")


def _options(unicode: bool) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.UTF8 if unicode else re2.Options.Encoding.LATIN1
    options.max_mem = _MEMORY
    options.log_errors = False
    return options

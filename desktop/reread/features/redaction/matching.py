"""Provides the types and regex helpers that detectors share. Whole texts are searched with RE2, in linear time."""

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
# Parts the strings of one value, so that no match runs from one into the next.
SEPARATOR = "\0"
_CUT_MARKS = (SEPARATOR, "…", "...")
_MEMORY = 256 << 20


class Hit(NamedTuple):
    start: int
    end: int
    kind: str
    label: str
    value: str


@dataclass(frozen=True, slots=True)
class Detector:
    # Matches any text in which `find` finds something.
    hint: str
    find: Callable[[str], Iterable[Hit]]


class Hints:
    """Tells in one pass which of many patterns match."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._set = re2.Set.SearchSet(_options())
        for pattern in patterns:
            self._set.Add(pattern)
        self._set.Compile()

    def matching(self, text: str) -> list[int]:
        return self._set.Match(encoded(text)) or []


class Prefilter:
    """Tells which of many complex patterns match, by first searching for their literal parts."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._filter = re2.Filter()
        for pattern in patterns:
            self._filter.Add(pattern, _options())
        self._filter.Compile()

    def matching(self, text: str) -> list[int]:
        return self._filter.Match(encoded(text)) or []


def any_of(*patterns: str) -> str:
    """Joins patterns as alternatives, without putting a group around them."""
    return "|".join(patterns)


def compiled(pattern: str | bytes, *, groups: bool = True) -> Pattern:
    options = _options()
    options.never_capture = not groups
    return re2.compile(pattern, options)


def hit_of(match: Match, kind: str, label: str) -> Hit:
    """Makes a hit from the first group of a match."""
    start, end = match.span(1)
    return Hit(start, end, kind, label, match.group(1))


def is_cut_at(text: str, position: int) -> bool:
    return text.startswith(_CUT_MARKS, position)


def text_before(text: str, position: int, most: int) -> str:
    """Returns up to `most` characters before the position, on the same line."""
    return text[max(0, position - most) : position].rpartition("\n")[2].rpartition(SEPARATOR)[2]


def text_after(text: str, position: int, most: int) -> str:
    """Returns up to `most` characters from the position on, on the same line."""
    return text[position : position + most].partition("\n")[0].partition(SEPARATOR)[0].removesuffix("\r")


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _options() -> Any:
    options = re2.Options()
    options.max_mem = _MEMORY
    options.log_errors = False
    return options

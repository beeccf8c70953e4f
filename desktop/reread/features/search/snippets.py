"""Cuts a one-line snippet from the text around a match, and marks the matches in it."""

import re
from dataclasses import dataclass

_BEFORE, _LENGTH = 36, 180
_BLANKS = re.compile(r"\s+")


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str
    marks: tuple[tuple[int, int], ...]


def snippet_at(text: str, offset: int, pattern: re.Pattern[str] | None) -> Snippet:
    start = max(0, offset - _BEFORE)
    if start and (gap := _BLANKS.search(text, start, offset)):
        start = gap.end()
    window = text[start : start + 4 * _LENGTH]
    line = _BLANKS.sub(" ", window).strip()
    is_cut = len(line) > _LENGTH or start + len(window) < len(text)
    line = f"{'…' if start else ''}{line[:_LENGTH]}{'…' if is_cut else ''}"
    return Snippet(line, tuple(match.span() for match in pattern.finditer(line)) if pattern else ())

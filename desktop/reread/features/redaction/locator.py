"""Finds known values in text: in any case and spelling, and also where they were cut short."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import ahocorasick
import re2

from reread.features.redaction.matching import Hints, decoded, encoded
from reread.features.redaction.passwords import is_password_place
from reread.features.redaction.spellings import spellings

# The least that is taken for the start of a value that was cut short.
_STEM = 6
# Titles and subjects are cut at these lengths, not always with an ellipsis.
_CUT_LENGTHS = (120, 300)
_CUT_MARK = re.compile(r"…|\.\.\.")
_ESCAPE_AT_END = re.compile(r"(?:\\[nrtbf]|\\u[0-9a-f]{4}|%(?:25)?[0-9a-f]{2}|\[[0-9;]*m)\Z")
_NOT_IN_FOLDER_NAMES = re.compile(r"[^A-Za-z0-9]")
# Values shorter than this count only as whole words.
_ANYWHERE_FROM = {"word": 4, "pattern": 1, "user": sys.maxsize}
_ANYWHERE_BY_DEFAULT = 10
# From here on, scripts mostly have no spaces between words.
_UNSPACED = "\u0e00"


class Place(NamedTuple):
    start: int
    end: int
    # Which of the values it is.
    number: int


class _Needle(NamedTuple):
    number: int
    spelling: str
    is_word: bool
    is_common: bool


class Locator:
    def __init__(self, values: Sequence[tuple[str, str]]) -> None:
        """Takes the kind and the text of each value."""
        needles: dict[str, list[_Needle]] = {}
        for number, (kind, value) in enumerate(values):
            for needle in _needles(number, kind, value):
                needles.setdefault(_folded(needle.spelling), []).append(needle)
        stems = {key[:_STEM] for key in needles}
        self._longest = max(map(len, needles), default=0)
        self._automaton = ahocorasick.Automaton()
        for key in stems | needles.keys():
            self._automaton.add_word(key, (len(key), needles.get(key, [])))
        self._automaton.make_automaton()
        # RE2 passes over text that holds nothing several times faster than the automaton.
        choices = "|".join(decoded(re2.escape(encoded(stem))).replace("i", "[iİı]") for stem in sorted(stems))
        self._stems = Hints([f"(?i){choices}"], unicode=True) if stems else None

    def might_hold(self, text: str) -> bool:
        return self._stems is not None and bool(self._stems.matching(encoded(text)))

    def places(self, text: str, *, is_password: bool = False) -> list[Place]:
        """In order, and without those that lie within another. They may still overlap."""
        if not self.might_hold(text):
            return []
        folded = _folded(text)
        whole, cut = [], []
        for last, (length, needles) in self._automaton.iter(folded):
            start, end = last + 1 - length, last + 1
            fitting = needles and [
                needle for needle in needles if _fits(needle, text, folded, start, end, is_password)
            ]
            if fitting:
                best = next(
                    (needle for needle in fitting if text.startswith(needle.spelling, start)), fitting[0]
                )
                whole.append(Place(start, end, best.number))
            if length == _STEM and (place := self._cut_short(folded, start)):
                cut.append(place)
        places: list[Place] = []
        for place in sorted(whole + cut, key=lambda place: (place.start, -place.end)):
            if not places or place.end > places[-1].end:
                places.append(place)
        return places

    def _cut_short(self, folded: str, start: int) -> Place | None:
        mark = _CUT_MARK.search(folded, start + _STEM, start + self._longest + 3)
        end = mark.start() if mark else len(folded)
        if end - start >= self._longest or not _starts_word(folded, start):
            return None
        piece = folded[start:end]
        # Any text may end in a word with which some value starts.
        if piece.isalpha() and not mark and len(folded) not in _CUT_LENGTHS:
            return None
        for _length, needles in self._automaton.values(piece):
            for needle in needles:
                if not needle.is_common and len(needle.spelling) > len(piece):
                    return Place(start, end, needle.number)
        return None


def _needles(number: int, kind: str, value: str) -> Iterator[_Needle]:
    parts = value.split("\n") if kind == "private-key" else [value]
    if kind == "user" and value.isascii():
        parts.append(_NOT_IN_FOLDER_NAMES.sub("-", value))
    if kind in ("card", "bank"):
        parts.append(_NOT_IN_FOLDER_NAMES.sub("", value))
    for part in filter(None, parts):
        is_word = len(part) < _ANYWHERE_FROM.get(kind, _ANYWHERE_BY_DEFAULT)
        is_common = kind in ("password", "api-key") and _is_common(part)
        for spelling in spellings(part):
            yield _Needle(number, spelling, is_word or is_common, is_common)


def _is_common(password: str) -> bool:
    """Whether it may well be an ordinary word or number elsewhere."""
    is_word = password.isascii() and password.isalpha() and (password[1:].islower() or password.isupper())
    return len(password) < 5 or (is_word and len(password) < 13) or (password.isdigit() and len(password) < 7)


def _fits(needle: _Needle, text: str, folded: str, start: int, end: int, is_password: bool) -> bool:
    if not needle.is_word or (is_password and end - start == len(text)):
        return True
    if _are_joined(folded, end):
        return False
    if not needle.is_common and _starts_word(folded, start):
        return True
    return text.startswith(needle.spelling, start) and is_password_place(text[max(0, start - 200) : start])


def _starts_word(text: str, start: int) -> bool:
    return not _are_joined(text, start) or _ESCAPE_AT_END.search(text, max(0, start - 16), start) is not None


def _are_joined(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1] if position else ""
    return len(pair) == 2 and pair.isalnum() and max(pair) < _UNSPACED


def _folded(text: str) -> str:
    """In lower case, with every character where it was."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ")

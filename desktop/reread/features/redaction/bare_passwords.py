"""Finds passwords that have no name beside them by their form: `Walnut2024!`, or a dozen random characters."""

import re
from collections.abc import Iterator

from reread.features.redaction.matching import Detector, Hit, compiled, spans_of, text_before
from reread.features.redaction.random_strings import is_identifier_at
from reread.features.redaction.values import looks_like_password
from reread.features.redaction.vocabulary import is_known, is_random, pieces_of

_CHARACTER = r"[\w!@#$%&*^?+-]"
# It counts only within a longer run, since short hexadecimal numbers such as 0x00A1 have it too.
_DIGIT_THEN_CAPITAL = r"\d[a-z]{0,3}[A-Z]"
_CANDIDATE = (
    r"[A-Z][a-z]{3,}(?:[-_.]?[A-Z][a-z]+)*(?:\d+[!@#$%&*?]|[!@#$%&*]\d)|[A-Z][a-z]+-[A-Z][a-z]+\d\d"
    rf"|{_DIGIT_THEN_CAPITAL}{_CHARACTER}{{4}}|{_CHARACTER}{{4}}{_DIGIT_THEN_CAPITAL}"
    r"|[A-Z]\d+[a-z]|[a-z][A-Z]{1,3}\d|[a-z][A-Z]{1,3}[a-z]{1,2}[A-Z]{1,3}[a-z]{1,2}[A-Z]"
)
_CANDIDATES = compiled(_CANDIDATE, groups=False)
_RUN = re.compile(f"{_CHARACTER}*", re.ASCII)
_CHOSEN = re.compile(
    r"[A-Z][a-z]{3,}(?:[-_.]?[A-Z][a-z]+)*(?:\d{2,}[!@#$%&*]+|[!@$%&*]\d{2,})|[A-Z][a-z]+-[A-Z][a-z]+\d\d"
)
_EDGES = " \t\n\r\0\"'`"


def _find(text: str) -> Iterator[Hit]:
    done = 0
    for position, _ in spans_of(_CANDIDATES, text):
        if position < done:
            continue
        start = position - len(_run_at(text_before(text, position, 33)[::-1], 0))
        value = _run_at(text, start)
        end = done = start + len(value)
        # With an escaped space it is a URL's query, which is read again once it is decoded.
        if not 8 <= len(value) <= 32 or "%20" in value or text[start - 1 : start] not in f"{_EDGES}=:,[":
            continue
        is_alone = text[end : end + 1] in f"{_EDGES},;]" or text[end : end + 2] in (". ", ".\0", ".\n")
        if (
            is_alone
            and (_CHOSEN.fullmatch(value) or _is_drawn(value))
            and not is_identifier_at(text, start, value)
        ):
            yield Hit(start, end, "password", "Password", value)


def _run_at(text: str, start: int) -> str:
    match = _RUN.match(text, start)
    return match[0] if match else ""


def _is_drawn(value: str) -> bool:
    pieces = pieces_of(value)
    is_mixed = min(sum(map(str.isupper, value)), sum(map(str.islower, value))) >= 2
    is_choppy = len(value) >= 12 and len(pieces) * 2.5 >= sum(map(len, pieces)) and value.count("-") < 2
    has_word = any(len(piece) > 3 and is_known(piece) for piece in pieces)
    return is_mixed and is_choppy and not has_word and is_random(value) and looks_like_password(value)


DETECTORS = (Detector(_CANDIDATE, _find),)

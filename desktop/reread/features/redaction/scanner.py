"""Collects the secrets and personal data of many JSON values.

One pass over a value's serialised JSON tells which detectors could find anything. Only those read its text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from urllib.parse import unquote_to_bytes

import orjson
import re2

from reread.features.redaction import keys, passwords, private_keys
from reread.features.redaction.findings import SECRET_KINDS, Finding
from reread.features.redaction.locator import Locator
from reread.features.redaction.matching import (
    SEPARATOR,
    Detector,
    Hints,
    Hit,
    Pattern,
    compiled,
    decoded,
    encoded,
    is_cut_at,
)
from reread.features.redaction.spellings import spellings
from reread.model.entries import Json
from reread.model.errors import RereadError

_CONTEXT = 40
_PERCENT = "%(?:2[0256BbFf]|3[AaDd]|40|5[Cc]|0[Aa])"
_URL_ENCODED = compiled(rf"""[^\s\x00"'<>&?\\]*{_PERCENT}[^\s\x00"'<>&\\]*""")
_CASELESS_KINDS = ("email", "user", "word")


@dataclass(slots=True)
class _Sighting:
    hit: Hit
    before: str
    after: str
    count: int = 0
    is_always_cut: bool = True


class Scanner:
    def __init__(
        self, words: Sequence[str] = (), patterns: Sequence[str] = (), *, secrets_only: bool = False
    ) -> None:
        self._patterns = [_users_pattern(pattern) for pattern in patterns]
        self._words = [word.strip() for word in words if word.strip()]
        self._word_locator = Locator([("word", word) for word in self._words])
        self._detectors, self._hints = _detectors(secrets_only)
        self._sightings: dict[str, _Sighting] = {}

    def scan(self, value: Json) -> None:
        try:
            data = orjson.dumps(value)
        except orjson.JSONEncodeError:
            self._scan_text(value, list(range(len(self._detectors) + 1)))
            return
        hinted = self._hints.matching(data)
        if self._words or self._patterns or (hinted and not self._count_if_all_known(data, hinted)):
            self._scan_text(value, hinted)

    def _count_if_all_known(self, data: bytes, hinted: list[int]) -> bool:
        """Half of all entries hold nothing but the same home folder again."""
        number = hinted[0]
        if len(hinted) > 1 or number == len(self._detectors) or not self._detectors[number].reads_json:
            return False
        identities = [_identity(hit) for hit in self._detectors[number].find(data)]
        if not self._sightings.keys() >= set(identities):
            return False
        for identity in identities:
            self._sightings[identity].count += 1
        return True

    def _scan_text(self, value: Json, hinted: list[int]) -> None:
        strings: list[str] = []
        named: list[tuple[str, int]] = []
        _gather(value, strings, named)
        joined = SEPARATOR.join(strings) + SEPARATOR
        text = encoded(joined)
        hits = list(self._detected(text, hinted))
        if named:
            hits += _named_hits(strings, named)
        if self._words:
            hits += self._word_hits(joined)
        if self._patterns:
            hits += self._pattern_hits(strings)
        self._note(hits, text)

    def findings(self) -> list[Finding]:
        numbers: dict[str, int] = {}
        findings = []
        for sighting in self._without_cut_copies():
            _start, _end, kind, label, value = sighting.hit
            numbers[kind] = numbers.get(kind, 0) + 1
            placeholder = f"[{kind}-{numbers[kind]}]"
            context = sighting.before, sighting.after
            findings.append(
                Finding(kind, label, value, placeholder, sighting.count, *context, kind in SECRET_KINDS)
            )
        return findings

    def _detected(self, text: bytes, hinted: list[int], depth: int = 0) -> Iterator[Hit]:
        for number in sorted(hinted):
            if number < len(self._detectors):
                yield from self._detectors[number].find(text)
            elif depth < 2:
                yield from self._url_encoded(text, depth)

    def _url_encoded(self, text: bytes, depth: int) -> Iterator[Hit]:
        for match in _URL_ENCODED.finditer(text):
            written = match.group()
            # A form writes a space as a plus sign, and a URL does not.
            is_form = b"PRIVATE+KEY" in written
            plain = unquote_to_bytes(written.replace(b"+", b" ") if is_form else written)
            plain = text[match.start() - 1 : match.start()] + plain + text[match.end() : match.end() + 1]
            for hit in self._detected(plain, self._hints.matching(plain), depth + 1):
                yield _as_written(hit, decoded(written), match.start())

    def _word_hits(self, joined: str) -> Iterator[Hit]:
        position = offset = 0
        for start, end, number in self._word_locator.places(joined):
            offset += len(encoded(joined[position:start]))
            position = start
            yield Hit(
                offset, offset + len(encoded(joined[start:end])), "word", "Your word", self._words[number]
            )

    def _pattern_hits(self, strings: list[str]) -> Iterator[Hit]:
        offset = 0
        for data in map(encoded, strings):
            for pattern, hints in self._patterns:
                for match in pattern.finditer(data) if hints.matching(data) else ():
                    if value := decoded(match.group()).strip():
                        yield Hit(
                            offset + match.start(), offset + match.end(), "pattern", "Your pattern", value
                        )
            offset += len(data) + 1

    def _note(self, hits: list[Hit], text: bytes) -> None:
        counted = set()
        # A URL-encoded secret is found as written and then decoded, and the decoded one covers both.
        values = {(hit.start, hit.end, hit.kind): hit.value for hit in hits}
        hits = [hit for hit in hits if hit.value == values[hit.start, hit.end, hit.kind]]
        for hit in sorted(hits, key=lambda hit: hit.start):
            identity = _identity(hit)
            if (hit.start, identity) in counted:
                continue
            counted.add((hit.start, identity))
            sighting = self._sightings.get(identity)
            if sighting is None:
                before = _shown(text[max(0, hit.start - 4 * _CONTEXT) : hit.start])[-_CONTEXT:]
                after = _shown(text[hit.end : hit.end + 4 * _CONTEXT].removesuffix(b"\0"))[:_CONTEXT]
                sighting = self._sightings[identity] = _Sighting(hit, before, after)
            sighting.count += 1
            sighting.is_always_cut = sighting.is_always_cut and is_cut_at(text, hit.end)

    def _without_cut_copies(self) -> list[_Sighting]:
        """The start of a key in a title is that key, and is replaced with it."""
        tokens = sorted(
            value for value, seen in self._sightings.items() if seen.hit.kind in ("api-key", "jwt")
        )
        copies = {
            short
            for short, long in pairwise(tokens)
            if long.startswith(short) and self._sightings[short].is_always_cut and not short.isalpha()
        }
        return [sighting for identity, sighting in self._sightings.items() if identity not in copies]


def suspect_lines(lines: bytes) -> list[bytes]:
    """Of lines of serialised JSON, all in which a scan could find a credential. RE2 lets go of the GIL."""
    suspects, done = [], -1
    for match in _any_secret_hint().finditer(lines):
        start, end = match.span()
        if end > done:
            start = max(done, lines.rfind(b"\n", 0, start)) + 1
            done = found if (found := lines.find(b"\n", end)) >= 0 else len(lines)
            suspects += lines[start:done].split(b"\n")
    return suspects


@cache
def _any_secret_hint() -> Pattern:
    hints = [*(detector.hint for detector in _detectors(True)[0]), _PERCENT]
    return compiled("|".join(f"(?:{hint})" for hint in hints), groups=False)


@cache
def _detectors(secrets_only: bool) -> tuple[tuple[Detector, ...], Hints]:
    """The last hint belongs to no detector: it tells of URL-encoded text."""
    detectors: tuple[Detector, ...] = (*private_keys.DETECTORS, *keys.DETECTORS, *passwords.DETECTORS)
    if not secrets_only:
        # Loaded late, since the tables of phone numbers are large.
        from reread.features.redaction import personal

        detectors += personal.DETECTORS
    return detectors, Hints([*(detector.hint for detector in detectors), _PERCENT])


def _users_pattern(pattern: str) -> tuple[Pattern, Hints]:
    try:
        return compiled(f"(?m){pattern}", unicode=True), Hints([f"(?m){pattern}"], unicode=True)
    except re2.error as error:
        reason = error.args[0]
        reason = decoded(reason) if isinstance(reason, bytes) else reason
        raise RereadError(
            f"The pattern {pattern} cannot be used: {reason.replace('(?m)', '')}. "
            "Saved patterns are in Preferences > Redaction."
        ) from error


def _gather(value: Json, strings: list[str], named: list[tuple[str, int]], name: Json = None) -> None:
    """Lists the value's text in order, and the places in that list of what stands under a secret's name."""
    if isinstance(value, dict):
        for key, item in value.items():
            strings.append(key)
            if isinstance(item, str) and not (key == "value" or passwords.names_a_secret(key)):
                strings.append(item)
            elif item is not None:
                _gather(item, strings, named, value.get("name", value.get("key")) if key == "value" else key)
    elif isinstance(value, list | tuple):
        # The lines of a diff, unless one of them may be an option.
        if set(map(type, value)) == {str} and f"{SEPARATOR}--" not in SEPARATOR.join(["", *value]):
            strings += value
            return
        flag = None
        for item in value:
            _gather(item, strings, named, flag)
            flag = item if isinstance(item, str) and item.startswith("--") else None
    elif isinstance(value, str | int) and not isinstance(value, bool):
        if isinstance(name, str) and passwords.names_a_secret(name):
            named.append((name, len(strings)))
        strings.append(str(value))


def _named_hits(strings: list[str], named: list[tuple[str, int]]) -> Iterator[Hit]:
    offsets = [0, *accumulate(len(encoded(string)) + 1 for string in strings)]
    for name, number in named:
        if kind := passwords.kind_under(name, strings[number]):
            yield Hit(offsets[number], offsets[number + 1] - 1, *kind, strings[number])


def _as_written(hit: Hit, written: str, offset: int) -> Hit:
    """Places a hit in the encoded text. If no known spelling of it is there, all that text stands for it."""
    folded = written.lower()
    starts = []
    for line in hit.value.split("\n"):
        found = [(folded.find(spelling.lower()), len(spelling)) for spelling in sorted(spellings(line))]
        if not (found := [(start, length) for start, length in found if start >= 0]):
            return hit._replace(start=offset, end=offset + len(encoded(written)), value=written)
        starts.append(found[0])
    return hit._replace(start=offset + starts[0][0], end=offset + sum(starts[-1]))


def _identity(hit: Hit) -> str:
    return hit.value.lower() if hit.kind in _CASELESS_KINDS else hit.value


def _shown(data: bytes) -> str:
    return decoded(data).replace(SEPARATOR, " ")

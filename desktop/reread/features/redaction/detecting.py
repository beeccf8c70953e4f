"""Runs all detectors over one text, both as it is written and after decoding it."""

import re
from collections.abc import Iterator
from functools import cache

from reread.features.redaction import (
    bare_passwords,
    decoding,
    idioms,
    keys,
    named,
    nearby,
    private_keys,
    random_strings,
    tables,
)
from reread.features.redaction.fields import all_fields
from reread.features.redaction.findings import SECRET_KINDS
from reread.features.redaction.matching import SEPARATOR, Detector, Hit, Prefilter

_DEEPEST = 3
_VAGUE_LABELS = ("Random string", "Secret or token", "Password", "Key")
_LOGIN = re.compile(r"[\w.@-]{2,}:(\S{4,})\n?")


def hits_in(text: str, *, secrets_only: bool, depth: int = 0) -> list[Hit]:
    """Returns every hit in a text that ends in `SEPARATOR`. Of hits in one place, the more specific is first."""
    detectors, hints = _detectors(secrets_only)
    hinted = sorted(hints.matching(text))
    hits = [hit for number in hinted if number < len(detectors) for hit in detectors[number].find(text)]
    if depth < _DEEPEST and len(detectors) in hinted:
        plain = decoding.Unescaped(text)
        decoded = hits_in(plain.text, secrets_only=secrets_only, depth=depth + 1)
        hits = [*map(plain.as_written, decoded), *hits]
    if depth < _DEEPEST and len(detectors) + 1 in hinted:
        hits += _in_base64(text, depth)
    # A private key is replaced line by line, which no other reading of its lines may hinder.
    for key in [hit for hit in hits if hit.kind == "private-key"]:
        hits = [hit for hit in hits if hit.kind == key.kind or hit.end <= key.start or hit.start >= key.end]
    return hits


def without_repeats(hits: list[Hit]) -> Iterator[Hit]:
    """Yields the hits in order of position, dropping those that a longer hit already covers."""
    covered = {True: 0, False: 0}
    distinct = {(hit.start, hit.end, hit.kind): hit for hit in reversed(hits)}
    kept = [hit for hit in hits if distinct[hit.start, hit.end, hit.kind] is hit]
    for hit in sorted(kept, key=lambda hit: (hit.start, -hit.end)):
        is_own = hit.kind in ("word", "pattern")
        # A key inside a longer value may also stand alone elsewhere.
        is_key = hit.kind in SECRET_KINDS and hit.label not in _VAGUE_LABELS
        if (
            is_own
            or hit.kind == "private-key"
            or hit.end > covered[False]
            or (is_key and hit.end > covered[True])
        ):
            yield hit
        if not is_own:
            covered[False] = max(covered[False], hit.end)
            covered[True] = max(covered[True], hit.end if is_key else 0)


def _in_base64(text: str, depth: int) -> Iterator[Hit]:
    for start, end, plain in decoding.base64_texts(text):
        if _LOGIN.fullmatch(plain) or hits_in(plain + SEPARATOR, secrets_only=True, depth=depth + 1):
            yield Hit(start, end, "api-key", "Secret in base64", text[start:end])


@cache
def _detectors(secrets_only: bool) -> tuple[tuple[Detector, ...], Prefilter]:
    """Returns the detectors and a prefilter of their hints, followed by the hints for escapes and base64."""
    fields = all_fields(secrets_only=secrets_only)
    detectors: tuple[Detector, ...] = (*private_keys.DETECTORS, *keys.DETECTORS, *idioms.DETECTORS)
    detectors += (
        named.detector(fields),
        *tables.detectors(fields),
        *nearby.DETECTORS,
        *random_strings.DETECTORS,
        *bare_passwords.DETECTORS,
    )
    if not secrets_only:
        # Loaded late, since the tables of phone numbers are large.
        from reread.features.redaction import homes, people, personal

        detectors += (*personal.DETECTORS, *homes.DETECTORS, *people.DETECTORS)
    return detectors, Prefilter([*(each.hint for each in detectors), decoding.ESCAPED, decoding.BASE64_HINT])

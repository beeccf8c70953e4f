"""Finds private keys by their lines of base64.

Line numbers, a diff's signs, quotes and escapes may lie between the lines, and either end may be cut off.
So a key is a chain of long, random runs that lies next to a BEGIN or END line, or that opens as keys do.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reread.features.redaction.matching import Detector, Hit, compiled, is_cut_at

_TITLE = "[A-Z0-9 +]*PRIVATE KEY"
# PKCS #1, PKCS #8, SEC 1, Ed25519 and OpenSSH keys, and a whole PEM file in base64.
_OPENING = (
    "MII[A-Za-z0-9+/]{3}IBAAK[BC]|MII[A-Za-z0-9+/]{3}IBADANBgkq|MHcCAQEEI|MIGHAgEAMBMG|MC4CAQAwBQYDK2V"
    "|b3BlbnNzaC1rZXktdjE[A]|LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklWQVRF|FQyBQUklW|PUEVOU1NI)"
)
_PUTTY = "Private-Lines: [0-9]"
_BEGINS = compiled(f"BEGIN[ +]{_TITLE}|{_PUTTY}")
_ENDS = compiled(f"END[ +]{_TITLE}|Private-MAC: ")
_STATIC_KEYS = compiled(r"Static key V1-+\s+([0-9a-f]{32}(?:\s+[0-9a-f]{32})*)")
_OPENS = compiled(_OPENING)
# These three cannot backtrack, and `re` is the quicker for many small matches.
_LINE_BREAK = re.compile(r"(?<!\\)\\++[nrt]")
_RUN = re.compile(r"[A-Za-z0-9/](?:[A-Za-z0-9+/]|\\++/)*+={0,2}")
_CAPITAL = re.compile(r"[A-Z]")
_NAME = compiled("[a-z]*(?:[A-Z][a-z]{2,})+|[A-Z]+=?")
_FULL_LINE = 60
_LONG_RUN = 32
_SHORT_RUN = 8
# Room for a path in front of each line, as grep prints it, or for the headers of an encrypted key.
_WIDEST_GAP = 240


class _Run(NamedTuple):
    start: int
    end: int
    data: str


def _find(written: str) -> Iterator[Hit]:
    text = _LINE_BREAK.sub(lambda escape: " " * len(escape[0]), written)
    for chain in _chains(text):
        before = text[max(0, chain[0].start - _WIDEST_GAP) : chain[0].start]
        after = text[chain[-1].end : chain[-1].end + _WIDEST_GAP]
        begun = _BEGINS.search(before[max(before.rfind("--END"), before.rfind("--BEGIN"), 0) :])
        ended = None if "--BEGIN" in after.partition("END ")[0] else _ENDS.search(after)
        if begun or ended or _OPENS.match(chain[0].data):
            last = _last_line(text, chain[-1].end, ended.start() if ended else None)
            runs = [*chain, last] if last else chain
            value = "\n".join(run.data.replace("\\", "") for run in runs)
            yield Hit(runs[0].start, runs[-1].end, "private-key", "Private key", value)


def _chains(text: str) -> Iterator[list[_Run]]:
    chain: list[_Run] = []
    for match in _RUN.finditer(text):
        run = _Run(*match.span(), match[0])
        is_whole_line = len(run.data) >= _LONG_RUN
        is_padded_or_cut = run.data.endswith("=") or is_cut_at(text, run.end)
        if not (is_whole_line or (len(run.data) >= _SHORT_RUN and is_padded_or_cut)) or not _is_random(
            run.data
        ):
            continue
        if chain and (run.start - chain[-1].end > _WIDEST_GAP or "----" in text[chain[-1].end : run.start]):
            yield chain
            chain = []
        chain.append(run)
    if chain:
        yield chain


def _last_line(text: str, start: int, distance_to_end: int | None) -> _Run | None:
    """Finds the short last line of a key, which only its position distinguishes from a word."""
    limit = start + (_WIDEST_GAP if distance_to_end is None else distance_to_end)
    runs = [_Run(*match.span(), match[0]) for match in _RUN.finditer(text, start, limit)]
    runs = [run for run in runs if not run.data.isdigit()]
    if distance_to_end is None:
        runs = [run for run in runs[:1] if len(run.data) >= _SHORT_RUN or run.data.endswith("=")]
        return next((run for run in runs if _is_random(run.data)), None)
    # What stands in front of every line is there twice.
    return next((run for run in runs if len(run.data) > 2 and text.count(run.data, start, limit) == 1), None)


def _is_random(run: str) -> bool:
    """Tells base64, which is two fifths capitals, from a path, a hash or a name."""
    capitals = len(_CAPITAL.findall(run))
    if len(run) >= _FULL_LINE:
        return capitals * 9 >= len(run)
    return capitals * 6 >= len(run) and not _NAME.fullmatch(run)


def _find_static(text: str) -> Iterator[Hit]:
    for match in _STATIC_KEYS.finditer(text):
        yield Hit(
            match.start(1), match.end(1), "private-key", "Private key", "\n".join(match.group(1).split())
        )


DETECTORS = (Detector(f"PRIVATE KEY|{_PUTTY}|{_OPENING}", _find), Detector("Static key V1", _find_static))

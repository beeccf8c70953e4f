"""What a tool call did to files, in one shape for every source."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

ChangeKind = Literal["create", "edit", "delete", "move"]
_CONTEXT_LINES = 3
# SequenceMatcher is quadratic at worst; a larger change is shown as one replaced block.
_MOST_LINE_PAIRS = 4_000_000


@dataclass(frozen=True, slots=True)
class Hunk:
    """Lines start with a space, `-` or `+`. Starts count from 1, and are None when unknown."""

    old_start: int | None
    new_start: int | None
    lines: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    kind: ChangeKind
    hunks: tuple[Hunk, ...] = ()
    previous_path: str | None = None


def count_lines(changes: Iterable[FileChange]) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    signs = [line[:1] for change in changes for hunk in change.hunks for line in hunk.lines]
    return signs.count("+"), signs.count("-")


def diff_hunks(old: str, new: str, *, numbered: bool) -> tuple[Hunk, ...]:
    """`numbered` says that both texts are whole files, so that line numbers are true."""
    before, after = _lines(old), _lines(new)
    if before == after:
        return ()
    if len(before) * len(after) > _MOST_LINE_PAIRS or set(before).isdisjoint(after):
        start = 1 if numbered else None
        return (Hunk(start, start, (*_signed("-", before), *_signed("+", after))),)
    hunks = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES):
        lines: list[str] = []
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                lines += _signed(" ", before[old_from:old_to])
            else:
                lines += _signed("-", before[old_from:old_to]) + _signed("+", after[new_from:new_to])
        old_start, new_start = (group[0][1] + 1, group[0][3] + 1) if numbered else (None, None)
        hunks.append(Hunk(old_start, new_start, tuple(lines)))
    return tuple(hunks)


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _signed(sign: str, lines: list[str]) -> list[str]:
    return [sign + line for line in lines]

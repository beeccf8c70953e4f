"""Describes what a tool call did to files, in one shape for every source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from reread.model.structs import FrozenStruct

ChangeKind = Literal["edit", "create", "delete", "move"]
_OPPOSITES: dict[ChangeKind, ChangeKind] = {"create": "delete", "delete": "create"}
_CONTEXT_LINES = 3
_GIST_CHARACTERS = 60
# SequenceMatcher is quadratic at worst; a larger change is shown as one replaced block.
_MOST_LINE_PAIRS = 4_000_000
# Past this many lines, difflib may pass over very common ones, or it would take minutes.
_EXHAUSTIVE_LINES = 3000
_ENDED_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Hunk(FrozenStruct, frozen=True):
    """Lines start with a space, `-` or `+`. Starts count from 1, and are None when unknown."""

    old_start: int | None
    new_start: int | None
    lines: tuple[str, ...]


class FileChange(FrozenStruct, frozen=True):
    path: str
    kind: ChangeKind
    hunks: tuple[Hunk, ...] = ()
    previous_path: str | None = None
    # False if too little was recorded to take it back.
    is_reversible: bool = True


@dataclass(frozen=True, slots=True)
class ExactTexts:
    """Holds the texts for undoing or replaying a change. A change's own hunks are only for show."""

    # The whole file, where that was recorded; None also where there was no file.
    before: str | None = None
    after: str | None = None
    # Failing that, the (old, new) fragments in the order in which they were replaced.
    swaps: tuple[tuple[str, str], ...] = ()
    # Lines that the file must hold, blanks aside, for those fragments to be trusted.
    witnesses: tuple[tuple[str, ...], ...] = ()
    # True if `before` and `after` may be only a part of the file.
    may_be_partial: bool = False
    # `swaps` without the lines around it, for when those have changed since.
    narrower_swaps: tuple[tuple[str, str], ...] = ()
    # The file's last line, if it had no line end until the fragments were replaced.
    unended_line: str | None = None
    # The diff as it was applied, where that was recorded. These hunks' lines keep their line ends.
    hunks: tuple[Hunk, ...] = ()
    # What the file has, for an agent that records LF regardless and keeps the file's own; else "recorded".
    line_ends: Literal["recorded", "unknown", "crlf", "mixed"] = "recorded"


def texts_of_hunks(change: FileChange) -> ExactTexts:
    """Takes the texts for undoing a change from its hunks, where those are the very lines that were written."""
    swaps = tuple((side_of(hunk, "-"), side_of(hunk, "+")) for hunk in change.hunks)
    if change.kind == "create":
        return ExactTexts(after="".join(new for _, new in swaps))
    if change.kind == "delete":
        return ExactTexts(before="".join(old for old, _ in swaps) if swaps else None)
    # Each starts at a line's start, so the line break before it is part of it.
    return ExactTexts(swaps=tuple((f"\n{old}", f"\n{new}" if new else "") for old, new in swaps))


def inverted(change: FileChange) -> FileChange:
    """Returns the change that takes this one back."""
    signs = {"+": "-", "-": "+"}
    hunks = tuple(
        Hunk(hunk.new_start, hunk.old_start, tuple(signs.get(row[:1], " ") + row[1:] for row in hunk.lines))
        for hunk in change.hunks
    )
    if change.kind == "move" and change.previous_path:
        return FileChange(change.previous_path, "move", hunks, change.path)
    return FileChange(change.path, _OPPOSITES.get(change.kind, "edit"), hunks)


def side_of(hunk: Hunk, sign: str) -> str:
    """Returns a hunk's text before the change for the sign `-`, and after it for `+`."""
    return "".join(f"{line[1:]}\n" for line in hunk.lines if line[:1] in (sign, " ", ""))


def count_lines(changes: Iterable[FileChange]) -> tuple[int, int]:
    """Returns how many lines were added, and how many removed."""
    signs = [line[:1] for change in changes for hunk in change.hunks for line in hunk.lines]
    return signs.count("+"), signs.count("-")


def gist(changes: Iterable[FileChange]) -> str:
    """Returns the first line that was added, or else removed, by which like edits can be told apart."""
    lines = [line for change in changes for hunk in change.hunks for line in hunk.lines if line[1:].strip()]
    line = next((line for sign in "+-" for line in lines if line[0] == sign), "")
    return f"{line[:1]} {line[1:].strip()[:_GIST_CHARACTERS]}".strip()


def diff_hunks(old: str, new: str, *, numbered: bool) -> tuple[Hunk, ...]:
    """Compares two texts. `numbered` says that both are whole files, so that line numbers are true."""
    before, after = lines_of(old), lines_of(new)
    if before == after:
        return ()
    # Only the part between the first and last difference is compared, so a large file costs little.
    skipped = max(0, _common_length(before, after) - _CONTEXT_LINES)
    before, after = before[skipped:], after[skipped:]
    shared_end = min(_common_length(before[::-1], after[::-1]), min(len(before), len(after)) - _CONTEXT_LINES)
    if (tail := shared_end - _CONTEXT_LINES) > 0:
        before, after = before[:-tail], after[:-tail]
    if len(before) * len(after) > _MOST_LINE_PAIRS or set(before).isdisjoint(after):
        start = skipped + 1 if numbered else None
        return (Hunk(start, start, (*_signed("-", before), *_signed("+", after))),)
    hunks = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES):
        lines: list[str] = []
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                lines += _signed(" ", before[old_from:old_to])
            else:
                lines += _signed("-", before[old_from:old_to]) + _signed("+", after[new_from:new_to])
        old_start, new_start = (skipped + start + 1 if numbered else None for start in group[0][1::2])
        hunks.append(Hunk(old_start, new_start, tuple(lines)))
    return tuple(hunks)


class Block(NamedTuple):
    """Lines that two texts have in common."""

    start: int
    other_start: int
    size: int


def matching_blocks(one: list[str], other: list[str]) -> list[Block]:
    head = _common_length(one, other)
    tail = _common_length(one[head:][::-1], other[head:][::-1])
    middles = one[head : len(one) - tail], other[head : len(other) - tail]
    matcher = SequenceMatcher(None, *middles, autojunk=len(middles[1]) > _EXHAUSTIVE_LINES)
    inner = [
        Block(head + start, head + other_start, size)
        for start, other_start, size in matcher.get_matching_blocks()
    ]
    blocks = [Block(0, 0, head), *inner, Block(len(one) - tail, len(other) - tail, tail)]
    return [block for block in blocks if block.size]


def differences(old: list[str], new: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Yields the start and stop of each stretch of `old` that differs, with the lines that take its place."""
    done = new_done = 0
    for start, new_start, size in [*matching_blocks(old, new), Block(len(old), len(new), 0)]:
        if start > done or new_start > new_done:
            yield done, start, new[new_done:new_start]
        done, new_done = start + size, new_start + size


def ended_lines(text: str) -> list[str]:
    """Splits the text into lines that keep their line ends."""
    return _ENDED_LINE.findall(text)


def _common_length(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _signed(sign: str, lines: list[str]) -> list[str]:
    return [sign + line for line in lines]

"""Recovers the exact texts on both sides of a recorded unified diff, for undoing it."""

import re
from dataclasses import replace

from reread.model.changes import ChangeKind, ExactTexts

_HEADING = re.compile(r"^@@ .*\n?", re.MULTILINE)


def texts_of_diff(diff: str, kind: ChangeKind, indent: str = "") -> ExactTexts:
    """`indent` is what the agent took off the start of every line that is not blank."""
    hunks = [(_side(body, "-", indent), _side(body, "+", indent)) for body in _HEADING.split(diff)[1:]]
    if kind == "create":
        return ExactTexts(after="".join(new for _, new in hunks))
    if kind == "delete":
        return ExactTexts(before="".join(old for old, _ in hunks))
    if len(hunks) == 1 and not all(hunks[0]):
        # With no context on one side, the file was empty.
        return ExactTexts(*hunks[0])
    # Each starts at a line's start, so the line break before it is part of it.
    return ExactTexts(swaps=tuple((f"\n{old}", f"\n{new}") for old, new in hunks))


def with_requested_swaps(texts: ExactTexts, requested: tuple[tuple[str, str], ...]) -> ExactTexts:
    """Adds the call's own fragments, which need no context, if they make up the whole diff."""
    old, new = ("".join(swap[side] for swap in texts.swaps).replace("\r\n", "\n") for side in (0, 1))
    for asked, written in requested:
        old = old.replace(asked, written, 1)
    return replace(texts, narrower_swaps=requested) if old == new else texts


def _side(body: str, sign: str, indent: str) -> str:
    lines: list[str] = []
    is_ours = False
    for line in body.split("\n"):
        if line.startswith("\\") and is_ours:
            # "\ No newline at end of file"
            lines[-1] = lines[-1].removesuffix("\n")
        elif is_ours := line[:1] in (sign, " "):
            lines.append(f"{indent if line[1:].rstrip(chr(13)) else ''}{line[1:]}\n")
    return "".join(lines)

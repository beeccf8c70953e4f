"""Puts a title or a note into an action's label."""

from reread.workspace.annotation_store import storable

_QUOTED_CHARACTERS = 48


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def quoted(text: str) -> str:
    line = one_line(text[:1000])
    return f"“{line if len(line) <= _QUOTED_CHARACTERS else line[: _QUOTED_CHARACTERS - 1].rstrip() + '…'}”"

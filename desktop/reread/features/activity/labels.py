"""Puts a title or a note into an action's label."""

from reread.model.text import shortened
from reread.workspace.annotation_store import storable


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def quoted(text: str, length: int = 48) -> str:
    return f"“{shortened(one_line(text[:1000]), length)}”"

"""Reads what a session's place says of it: `tmp/<project>/chats/`, with subagents in `<parent id>/` below."""

import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256

from reread.files.nodes import READ_ERRORS, Node
from reread.model.json_values import as_object

_CHATS = "chats"
_SESSION_NAME = re.compile(r"session-\d{4}-\d\d-\d\dT[\w-]+\.json")
_SEPARATOR = re.compile(r"[/\\]")
_LONGEST_PATH = 4096


def is_named_as_session(file: Node) -> bool:
    return bool(_SESSION_NAME.fullmatch(file.name)) and file.parent.name == _CHATS


def parent_session(file: Node) -> str | None:
    return file.parent.name if file.parent.parent.name == _CHATS else None


def project_of(folder: Node) -> tuple[str | None, tuple[str, ...]]:
    """Returns the project of the sessions in that folder, and the project's own file that names it, if any."""
    chats = folder if folder.name == _CHATS else folder.parent
    if chats.name != _CHATS:
        return None, ()
    home = chats.parent
    with suppress(*READ_ERRORS):
        marker = home.child(".project_root")
        if path := marker.read().decode("utf-8-sig", errors="replace").strip():
            return path, (marker.location,)
    registry = as_object(home.parent.parent.child("projects.json").json())
    for path, name in as_object(registry.get("projects")).items():
        if home.name in (name, _hash_of(path)):
            return path, ()
    return None, ()


def project_among(paths: Iterable[str], project_hash: str) -> str | None:
    """Finds the folder above one of these files that has the project's hash, which is all that older versions keep."""
    for path in paths:
        for separator in _SEPARATOR.finditer(f"{path}/", 0, _LONGEST_PATH):
            if _hash_of(path[: separator.start()]) == project_hash:
                return path[: separator.start()]
    return None


def _hash_of(path: str) -> str:
    return sha256(path.encode()).hexdigest()

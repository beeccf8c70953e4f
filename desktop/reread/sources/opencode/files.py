"""Loads a session from OpenCode's older store, which has a file for each session, message and part."""

from collections.abc import Sequence
from contextlib import suppress

from reread.files.head import Head
from reread.files.lines import raw_ref
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node, Unreadable
from reread.model.errors import reason_of
from reread.model.json_values import as_text, parse_object
from reread.sources.opencode.store import MessageRow, Row, Store

SESSIONS, MESSAGES, PARTS = "session", "message", "part"
_SUFFIX = ".json"
_LARGEST_SNIFFED = 16 << 20


def owner_of(head: Head) -> tuple[str, bool] | None:
    """Returns the session that a file belongs to, and whether it is the session's own file."""
    is_likely = b'"sessionID"' in head.data or b'"projectID"' in head.data
    if not is_likely or not head.is_json or head.file.stat.size > _LARGEST_SNIFFED:
        return None
    value = parse_object(head.file.read())[0]
    name, session = as_text(value.get("id")), as_text(value.get("sessionID"))
    if name and session and ("role" in value or "messageID" in value):
        return session, False
    return (name, True) if name and "projectID" in value and "time" in value and "title" in value else None


def children_of(folder: Node, *names: str) -> list[Node]:
    """Lists a folder. It gives nothing for one that is not there, or for a name that could lead elsewhere."""
    with suppress(Unreadable):
        if (inner := folder.child(*names)).is_folder:
            return inner.children()
    return []


def session_files(storage: Node) -> list[Node]:
    projects = children_of(storage, SESSIONS)
    return [file for project in projects for file in children_of(project) if file.is_file]


def records_of(storage: Node, session_id: str) -> list[tuple[Node, list[Node]]]:
    """Returns each message's file, with those of its parts."""
    messages = _records_in(storage, MESSAGES, session_id)
    return [(message, _records_in(storage, PARTS, id_of(message))) for message in messages]


def id_of(file: Node) -> str:
    return file.name.removesuffix(_SUFFIX)


class FileStore(Store):
    def __init__(self, storage: Node, session_id: str, session_file: str | None) -> None:
        self._storage, self._id, self._file = storage, session_id, session_file

    def session(self) -> Row | None:
        return _row(node_at(self._file)) if self._file else None

    def messages(self) -> list[MessageRow]:
        messages, at = [], None
        for file, parts in records_of(self._storage, self._id):
            row = _row(file)
            # Ids rise with time, so a damaged message keeps its place.
            at = row.time("created") or at
            messages.append(MessageRow(row, at, {part.location: part.stat.stamp for part in parts}))
        return sorted(messages, key=lambda stored: (stored.at or 0, stored.row.id))

    def parts(self, addresses: Sequence[str]) -> dict[str, Row]:
        return {location: _row(node_at(location)) for location in addresses}


def _records_in(storage: Node, *names: str) -> list[Node]:
    files = (file for file in children_of(storage, *names) if file.name.endswith(_SUFFIX) and file.is_file)
    return sorted(files, key=id_of)


def _row(file: Node) -> Row:
    where = f"The file {file.name}"
    try:
        data = file.read()
    except READ_ERRORS as error:
        return Row.unstored(id_of(file), where, damage=reason_of(error))
    return Row.stored(id_of(file), where, data, raw_ref(file.location, 0, data))

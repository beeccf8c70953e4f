"""Tells which files of a NeverWrite session's folder count. Nothing here writes."""

import re
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Literal

from reread.files.head import Head
from reread.files.json_stream import JsonStream
from reread.files.nodes import READ_ERRORS, Node, Unreadable
from reread.model.entries import Json
from reread.model.errors import reason_of
from reread.model.json_values import as_text, parse_object

FileKind = Literal["metadata", "index", "transcript", "legacy"]
VERSION = 1
META, INDEX, TRANSCRIPT, MARKER = "session-meta.json", "index.json", "transcript.jsonl", "compact-state.json"
CURRENT_NAME = re.compile("session-[0-9a-f]{64}")
# By their names in the marker's keys, and in the order in which NeverWrite rolls a compaction back.
LIVE_NAMES: dict[FileKind, str] = {"metadata": META, "index": INDEX, "transcript": TRANSCRIPT}
_OWN_NAME = re.compile(
    r"(session-meta|index|transcript|compact-state|conversation-bindings)"
    r"(\.jsonl?(\.compact-(tmp|bak)\.\d+\.\d+|\.tmp)?|\.\d+\.tmp)",
    re.IGNORECASE,
)
_ROW_TEXTS = ("id", "role", "kind", "content")
_ROWS_TRIED = 3


@dataclass(frozen=True, slots=True)
class SessionFolder:
    """Holds a session's three files. They are the backups while a compaction is unfinished, and None if missing."""

    meta: Node | None
    index: Node | None
    transcript: Node | None
    # Every file of the session, leftovers included, with those that count first.
    files: tuple[Node, ...]


def folder_name(session_id: str) -> str:
    return "session-" + sha256(session_id.encode()).hexdigest()


def is_row(value: Json) -> bool:
    return type(value) is dict and all(type(value.get(name)) is str for name in _ROW_TEXTS)


def kind_of(head: Head) -> FileKind | None:
    """Tells NeverWrite's files apart by their content."""
    data = head.data
    if not head.is_json:
        return None
    if b'"message_offsets"' in data or b'"message_hashes"' in data or b'"message_lengths"' in data:
        with JsonStream(head.file) as stream:
            if stream.skim(("message_offsets",)):
                return "index"
    if b'"mode_id"' in data or b'"messages"' in data:
        with JsonStream(head.file) as stream:
            fields = stream.skim(("session_id", "mode_id", "messages", "message_count"))
        if "session_id" in fields and "mode_id" in fields and len(fields) > 2:
            return "legacy" if "messages" in fields else "metadata"
    if b'"kind"' in data or head.file.name.lower() == TRANSCRIPT:
        rows = islice(head.records(), _ROWS_TRIED)
        if any(is_row(row) and isinstance(row.get("timestamp"), int) for row in rows):
            return "transcript"
    return None


def own_files(children: list[Node]) -> list[Node]:
    """Returns the files with a name that NeverWrite gives to those of a session."""
    return [node for node in children if _OWN_NAME.fullmatch(node.name) and not node.is_folder]


def open_folder(children: list[Node]) -> SessionFolder:
    """Shows the folder as NeverWrite's recovery would leave it. Raises one of `READ_ERRORS`."""
    own = own_files(children)
    by_name = {file.name.lower(): file for file in own}
    marker = read_object(by_name[MARKER]) if MARKER in by_name else None
    chosen: list[Node | None] = []
    for kind, name in LIVE_NAMES.items():
        backup = by_name.get(_backup_name(marker, kind, name)) if marker is not None else None
        chosen.append(backup or by_name.get(name))
    if chosen[0] or chosen[1]:
        others = [node for node in children if node not in own and node.is_file]
        chosen = [file or _renamed(others, kind) for kind, file in zip(LIVE_NAMES, chosen, strict=True)]
    meta, index, transcript = chosen
    files = dict.fromkeys(file for file in (transcript, index, meta, *own) if file)
    return SessionFolder(meta, index, transcript, tuple(files))


def read_object(file: Node) -> dict[str, Json]:
    """Parses a file, or raises Unreadable with a reason that names it."""
    try:
        value, damage = parse_object(file.read())
    except READ_ERRORS as error:
        raise Unreadable(f"{file.name} could not be read: {reason_of(error)}") from error
    if damage:
        raise Unreadable(f"{file.name} is damaged: it is not a JSON object")
    return value


def _backup_name(marker: dict[str, Json], kind: FileKind, live_name: str) -> str:
    name = as_text(marker.get(f"{kind}_backup"))
    if not re.fullmatch(re.escape(live_name) + r"\.compact-bak\.\d+\.\d+", name):
        raise Unreadable(f"a compaction was interrupted, and {MARKER} does not name a backup of {live_name}")
    return name


def _renamed(files: list[Node], kind: FileKind) -> Node | None:
    """Returns the only file of this kind, whatever it is called."""
    matches = []
    for file in files:
        with suppress(*READ_ERRORS):
            matches += [file] if kind_of(Head(file)) == kind else []
    return matches[0] if len(matches) == 1 else None

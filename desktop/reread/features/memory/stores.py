"""Reads memory-lancedb-pro's JSON export, its JSON Lines backups, and its LanceDB folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from reread.extras import requiring_extra
from reread.files.lines import Position, read_records
from reread.files.nodes import DiskNode, Unreadable
from reread.model import limits
from reread.model.entries import Json
from reread.model.errors import RereadError, file_errors_explained, reason_of
from reread.model.json_values import as_object, as_text, parse_json
from reread.model.memory import Memory, milliseconds_in, number_in

_TABLE = "memories"
_EXPORT_START = re.compile(rb'[^[]{0,1000}"memories"\s*:\s*\[')


def usual_store() -> Path | None:
    home = Path(os.environ.get("OPENCLAW_HOME") or "~").expanduser()
    state = Path(os.environ.get("OPENCLAW_STATE_DIR") or home / ".openclaw").expanduser()
    return folder if (folder := state / "memory/lancedb-pro").is_dir() else None


def read_store(path: Path) -> tuple[list[Memory], list[str]]:
    """Returns the store's memories, and a sentence for each record that had to be left out."""
    memories, problems = [], []
    with file_errors_explained():
        try:
            for where, row in _rows(path):
                if not (memory := _memory(as_object(row))):
                    problems.append(f"{where} is not a memory with an id and a text, and was left out.")
                elif limits.is_nested_too_deeply(memory.metadata):
                    problems.append(f"{where} was left out: {limits.NESTED_TOO_DEEPLY}.")
                else:
                    memories.append(memory)
        except Unreadable as error:
            raise RereadError(f"{path} cannot be read: {error}.") from error
    if problems and not memories:
        raise RereadError(f"{path} is not a memory-lancedb-pro export, backup or folder.")
    return memories, problems


def _rows(path: Path) -> Iterator[tuple[str, Json]]:
    places = (path, *path.glob("*.lance"), *path.glob("*/*.lance"))
    if not path.is_dir():
        yield from _file_rows(DiskNode(str(path)))
    elif table := next((each for each in places if each.name == f"{_TABLE}.lance"), None):
        yield from _table_rows(table)
    elif backups := sorted(path.glob("memory-backup-*.jsonl")):
        for backup in backups:
            yield from _file_rows(DiskNode(str(backup)))
    else:
        raise Unreadable(f"it holds neither {_TABLE}.lance nor backups")


def _file_rows(file: DiskNode) -> Iterator[tuple[str, Json]]:
    data = file.read()
    try:
        document = parse_json(data)
    except ValueError as error:
        # A backup is no one document, and is read line by line.
        if _EXPORT_START.match(data):
            raise Unreadable(f"it is not valid JSON ({error})") from error
        document = None
    if isinstance(rows := as_object(document).get("memories", document), list):
        yield from ((f"Record {number} of {file.name}", row) for number, row in enumerate(rows, 1))
        return
    with file.open() as stream:
        for record in read_records(
            stream, "", Position(), may_grow=False, is_whole=lambda value: "text" in value
        ):
            yield f"Line {record.line} of {file.name}", record.value


def _table_rows(folder: Path) -> Iterator[tuple[str, Json]]:
    with requiring_extra("lancedb"):
        import lancedb
    try:
        table = lancedb.connect(folder.parent.resolve()).open_table(_TABLE)
        columns = [name for name in table.schema.names if name != "vector"]
        rows = table.search().select(columns).limit(None).to_list()
    except (ValueError, RuntimeError) as error:
        raise Unreadable(f"LanceDB says {reason_of(error).splitlines()[0]}") from error
    return ((f"Row {number}", row) for number, row in enumerate(rows, 1))


def _memory(row: dict[str, Json]) -> Memory | None:
    name, text, metadata = as_text(row.get("id")), as_text(row.get("text")), row.get("metadata")
    if not name or not text.strip():
        return None
    try:
        metadata = parse_json(metadata.encode()) if isinstance(metadata, str) else metadata
    except ValueError:
        metadata = None
    importance = number_in(row.get("importance"))
    return Memory(
        name,
        text,
        as_text(row.get("category")) or "other",
        as_text(row.get("scope", "global")) or None,
        0.7 if importance is None else min(max(importance, 0.0), 1.0),
        milliseconds_in(row.get("timestamp")),
        as_object(metadata),
    )

"""Recognises rollout files, and finds their titles and the earlier rollouts that they build on."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from reread.files.head import Head
from reread.files.lines import records_in
from reread.files.nodes import Node, Unreadable
from reread.files.spools import ZSTD_MAGIC, start_of
from reread.model.entries import Json
from reread.model.json_values import as_count, as_object, as_text

SESSIONS, ARCHIVE = "sessions", "archived_sessions"
PACKED_SUFFIX = ".zst"
_TITLES = "session_index.jsonl"
_WRAPPERS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_BARE_HEADER = frozenset({"id", "timestamp", "instructions", "git"})
_OPENING_RECORDS = 5
_OPENING_BYTES = 1 << 20
# Year, month and day lie between a file and `sessions`.
_DEEPEST = 4
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_AROUND_ID = re.compile(r"^rollout-[\d-]{10}T[\d-]{8}-|(?:_[0-9a-f-]{36})?\.jsonl.*", re.IGNORECASE)


def is_wrapped(value: dict[str, Json]) -> bool:
    return value.get("type") in _WRAPPERS and type(value.get("payload")) is dict


def is_bare_header(value: dict[str, Json]) -> bool:
    """Tells whether this is the header of a file from before September 2025, whose items have no wrapper."""
    return "id" in value and "timestamp" in value and value.keys() <= _BARE_HEADER


def opening_of(head: Head) -> dict[str, Json] | None:
    """Reads the thread's id, and the rollout that holds its start. Returns None if the file is no rollout."""
    is_bare = False
    header: dict[str, Json] = {}
    for value in islice(_first_records(head), _OPENING_RECORDS):
        if is_bare_header(value):
            is_bare, header = True, value
        elif is_wrapped(value) or (is_bare and ("record_type" in value or value.get("type") == "message")):
            header = as_object(value.get("payload")) if value.get("type") == "session_meta" else header
            base = as_object(header.get("history_base"))
            return {
                "id": as_text(header.get("id")) or _AROUND_ID.sub("", head.file.name),
                "base": as_text(base.get("thread_id")),
                "base_end": as_count(base.get("end_byte_offset")),
            }
    return None


def time_of(uuid: str) -> int | None:
    """Returns the time at which a UUID of version 7 was made."""
    match = _UUID_7.fullmatch(uuid)
    return int(match[1] + match[2], 16) if match else None


def titles_file(folder: Node) -> Node | None:
    home = _home_of(folder)
    return file if home and (file := home.child(_TITLES)).is_file else None


def read_titles(file: Node) -> dict[str, str]:
    rows = (record.value for record in records_in(file, lambda value: "id" in value))
    return {as_text(row.get("id")): as_text(row.get("thread_name")).strip() for row in rows}


def find_rollout(rollout_id: str, folder: Node) -> Node | None:
    """Looks beside the file that names it, on the day that its id tells, and in the archive."""
    folders = [folder]
    if home := _home_of(folder):
        if (at := time_of(rollout_id)) and at < 1 << 44:
            # Folders are named in the writer's local time.
            days = (datetime.fromtimestamp(at / 1000, UTC) + timedelta(days=shift) for shift in (0, -1, 1))
            folders += [home.child(SESSIONS, *f"{day:%Y %m %d}".split()) for day in days]
        folders.append(home.child(ARCHIVE))
    endings = (f"{rollout_id}.jsonl", f"{rollout_id}.jsonl{PACKED_SUFFIX}")
    files = (file for place in folders if place.is_folder for file in place.children())
    return next((file for file in files if file.name.endswith(endings)), None)


def _home_of(folder: Node) -> Node | None:
    for _ in range(_DEEPEST):
        if folder.name in (SESSIONS, ARCHIVE):
            return folder.parent
        folder = folder.parent
    return None


def _first_records(head: Head) -> Iterator[dict[str, Json]]:
    if not head.data.startswith(ZSTD_MAGIC):
        yield from head.records()
        return
    try:
        with head.file.open() as packed:
            start = start_of(packed, _OPENING_BYTES)
    except Unreadable:
        # By its name it is ours, so its damage is worth a row in Problems.
        if head.file.name.startswith("rollout-"):
            raise
        return
    yield from (record.value for record in records_in(start, is_wrapped))

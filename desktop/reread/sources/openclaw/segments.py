"""Describes the segments of OpenClaw's conversations, from their file names, their first records and the index.

A segment is a file, a "window" of rows in the database, or an archive. OpenClaw packs old windows into "cold storage".
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Literal, NamedTuple

from reread.files.lines import records_in
from reread.files.nodes import Node, Unreadable
from reread.files.spools import start_of
from reread.model.entries import Json
from reread.model.json_values import as_list, as_object, as_text, dig, parse_object, try_parse
from reread.model.times import parse_time
from reread.sources.pi_format.recognition import OPENING_RECORDS, is_entry

# `lost` is a window in cold storage whose file has gone.
Storage = Literal["file", "packed", "window", "archive-blob", "cold-blob", "lost"]
_OPENING_BYTES = 1 << 20
Ending = Literal["reset", "deleted"]

AGENT_FOLDER = "agent"
SESSIONS_FOLDER = "sessions"
COLD_FOLDER = "cold"
IMPORTED_FOLDER = "session-sqlite-import-archive"
DATABASE = "openclaw-agent.sqlite"
INDEX = "sessions.json"
TRAJECTORY_SUFFIX = ".trajectory.jsonl"

_TRANSCRIPT = re.compile(
    r"(?P<stem>.+)\.jsonl"
    r"(?:\.(?P<ending>reset|deleted)\.(?P<day>\d{4}-\d\d-\d\d)T(?P<time>\d\d-\d\d-\d\d(?:\.\d{3})?)Z)?"
    r"(?:\.[0-9a-f]{32})?(?:\.zst)?",
    re.IGNORECASE,
)
_BACKUP = re.compile(
    r"\.checkpoint\.[^.]+\.jsonl|\.jsonl\.corrupt-|\.(?:bak|migrated)(?![a-z])|\.(?:lock|tmp)$", re.IGNORECASE
)
_AROUND_ID = re.compile(r"^\d{4}-\d\d-\d\dT[\d.-]+Z_|-topic-.*")


@dataclass(slots=True, kw_only=True)
class Segment:
    """Describes the part of a conversation between two resets, wherever it is stored."""

    storage: Storage
    location: str
    # Finds it inside a database: a session id or an archive's name.
    row: str = ""
    # Its file's name, up to `.jsonl`.
    stem: str
    ending: Ending | None = None
    ended_at: int | None = None
    # The session key, where a database row gives it.
    key: str | None = None
    stamp: str
    size: int = 0
    modified: float = 0
    last_seq: int = -1
    header_id: str = ""
    started_at: int | None = None
    cwd: str | None = None
    parent_stem: str | None = None
    first_entry: str | None = None
    # A stamp for each unknown table that has rows about it.
    unknown_tables: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.header_id or id_of_stem(self.stem)

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, id_of_stem(self.stem))

    @property
    def identity(self) -> str:
        """Names it in a way that survives a rename. Archives can repeat an id, so the header's time is part of it."""
        name = self.header_id or self.first_entry or self.id
        return f"{name}@{self.started_at}" if self.started_at else name


def cold_event(value: dict[str, Json]) -> bytes | None:
    """Returns the record inside a line of cold storage: empty for its other kinds, and None for no such line."""
    if "type" in value or "kind" not in value:
        return None
    return as_text(dig(value, "row", "event_json")).encode() if value["kind"] == "event" else b""


def opening_of(values: Iterable[dict[str, Json]]) -> dict[str, Json] | None:
    """Returns the fields of a `Segment` that its first records give, or None if they are not a transcript's."""
    # Lazily, since a growing file is asked again at each scan and its third record may be an image.
    opening = ((value, cold_event(value)) for value in islice(values, OPENING_RECORDS))
    records = (value if event is None else parse_object(event)[0] for value, event in opening)
    first = next((value for value in records if "type" in value), None)
    entries = filter(is_entry, records)
    if first and not is_entry(first):
        # Other agents write like messages after a header of their own, so ours has to follow.
        is_foreign = not ("timestamp" in first and "id" in first and ("cwd" in first or "parentId" in first))
        first = next((value for value in entries if value["type"] == "session" or not is_foreign), None)
    if first is None:
        return None
    header, first = (first, next(entries, {})) if first["type"] == "session" else ({}, first)
    return {
        "header_id": as_text(header.get("id")),
        "started_at": parse_time(header.get("timestamp")) or parse_time(first.get("timestamp")),
        "cwd": as_text(header.get("cwd")) or None,
        "parent_stem": stem_of_path(as_text(header.get("parentSession"))) or None,
        "first_entry": as_text(first.get("id")) or None,
    }


def opening_of_stored(stream: IO[bytes]) -> dict[str, Json] | None:
    """Works like `opening_of`, on lines that may be compressed."""
    # A tiny archive can unpack to a megabyte of blank lines, which would each be parsed.
    data = start_of(stream, _OPENING_BYTES).lstrip()
    return opening_of(record.value for record in records_in(data, is_entry))


class TranscriptName(NamedTuple):
    stem: str
    ending: Ending | None = None
    ended_at: int | None = None


def parse_name(name: str) -> TranscriptName:
    """Splits a transcript's name. One that OpenClaw would not give is a stem of its own."""
    match = _TRANSCRIPT.fullmatch(name)
    if not (match and match["ending"]):
        return TranscriptName(match["stem"] if match else name)
    ending: Ending = "reset" if match["ending"].lower() == "reset" else "deleted"
    ended_at = parse_time(f"{match['day']}T{match['time'].replace('-', ':')}")
    return TranscriptName(match["stem"], ending, ended_at)


def stem_of_path(path: str) -> str:
    """Returns the stem in a path from the writing machine, whose separator may not be ours."""
    return parse_name(path.replace("\\", "/").rpartition("/")[2]).stem


def id_of_stem(stem: str) -> str:
    return _AROUND_ID.sub("", stem) or stem


def is_backup(name: str) -> bool:
    return _BACKUP.search(name) is not None


class IndexEntry(NamedTuple):
    """Holds what OpenClaw's index says of one session key."""

    key: str
    session_id: str
    stem: str
    family: list[str]
    title: str | None
    spawned_by: str | None
    forked_from: str | None


def entry_fields(key: str, entry: dict[str, Json]) -> dict[str, Json]:
    """Returns an `IndexEntry` as JSON, which a scan can remember."""
    titles = *map(entry.get, ("label", "displayName", "subject")), dig(entry, "origin", "label")
    return {
        "key": key,
        "session_id": as_text(entry.get("sessionId")),
        "stem": stem_of_path(as_text(entry.get("sessionFile"))),
        "family": [name for name in as_list(entry.get("usageFamilySessionIds")) if as_text(name)],
        "title": next(filter(None, (as_text(title).strip() for title in titles)), None),
        "spawned_by": as_text(entry.get("spawnedBy")) or None,
        "forked_from": as_text(entry.get("parentSessionKey")) or None,
    }


def read_index(file: Node) -> list[dict[str, Json]]:
    entries, damage = try_parse(file.read() or b"{}")
    if damage:
        raise Unreadable("it is not valid JSON, so titles and links between resets may be missing")
    return [entry_fields(key, entry) for key, entry in as_object(entries).items() if isinstance(entry, dict)]

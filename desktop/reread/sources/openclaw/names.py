"""What the names in an agent's folder say."""

import re
from dataclasses import dataclass
from typing import Literal

from reread.model.times import parse_time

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


@dataclass(frozen=True, slots=True)
class TranscriptName:
    stem: str
    ending: Ending | None = None
    ended_at: int | None = None


def parse_name(name: str) -> TranscriptName:
    """A name that OpenClaw would not give is a stem of its own."""
    match = _TRANSCRIPT.fullmatch(name)
    if not match:
        return TranscriptName(name)
    if not match["ending"]:
        return TranscriptName(match["stem"])
    ended_at = parse_time(f"{match['day']}T{match['time'].replace('-', ':')}")
    return TranscriptName(
        match["stem"], "reset" if match["ending"].lower() == "reset" else "deleted", ended_at
    )


def stem_of_path(path: str) -> str:
    """The path is from the writing machine, whose separator may not be ours."""
    return parse_name(path.replace("\\", "/").rpartition("/")[2]).stem


def id_of_stem(stem: str) -> str:
    return _AROUND_ID.sub("", stem) or stem


def is_backup(name: str) -> bool:
    return _BACKUP.search(name) is not None

"""NeverWrite's start-up check, written from the format's description. It shares no code with the product."""

import json
from hashlib import sha256

_SESSION_FILES = {"session-meta.json", "index.json", "transcript.jsonl"}
_EXCUSED = {"conversation-bindings.json", ".DS_Store"}
_ROW_TYPES = {"id": str, "role": str, "kind": str, "content": str, "timestamp": int}


class Blocked(AssertionError):
    """NeverWrite would refuse the whole vault's history."""


def start_up(root):
    """Gives each session's indexed rows as bytes, by its id."""
    _require(not any(path.is_symlink() for path in root.rglob("*")), "a link")
    _require(_names(root) <= {"sessions", ".DS_Store"}, "a stray in the root")
    sessions = {}
    for entry in (root / "sessions").iterdir():
        if entry.is_dir():
            session_id, rows = check_session(entry)
            _require(session_id not in sessions, "a repeated id")
            sessions[session_id] = rows
        else:
            _require(entry.suffix == ".json" or entry.name == ".DS_Store", "a stray among the sessions")
    return sessions


def check_session(folder):
    _require(_names(folder) - _EXCUSED == _SESSION_FILES, "a stray or missing file in a session")
    meta, index = (_parsed((folder / name).read_bytes()) for name in ("session-meta.json", "index.json"))
    _require(meta["version"] == index["version"] == 1, "another version")
    columns = [index[f"message_{name}"] for name in ("offsets", "lengths", "hashes")]
    _require({len(column) for column in columns} == {meta["message_count"]}, "unequal counts")
    transcript = (folder / "transcript.jsonl").read_bytes()
    for line in filter(None, transcript.split(b"\n")):
        _row(line)
    rows = []
    for offset, length, digest in zip(*columns, strict=True):
        _require(offset + length <= len(transcript), "a range past the end")
        stored = transcript[offset : offset + length]
        canonical = json.dumps(_row(stored), ensure_ascii=False, separators=(",", ":"))
        _require(sha256(canonical.encode()).hexdigest() == digest, "a wrong hash")
        rows.append(stored.removesuffix(b"\n"))
    return meta["session_id"], rows


def files_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def _names(folder):
    return {entry.name for entry in folder.iterdir()}


def _row(line):
    row = _parsed(line)
    _require(all(type(row.get(name)) is kind for name, kind in _ROW_TYPES.items()), "an invalid row")
    return row


def _parsed(data):
    try:
        return json.loads(data)
    except ValueError:
        raise Blocked("invalid JSON") from None


def _require(condition, finding):
    if not condition:
        raise Blocked(finding)

"""Recognises the records of Pi's format, and tells OpenClaw's files from Pi's."""

import re
from itertools import islice

from reread.files.head import Head
from reread.model.entries import Json
from reread.model.json_values import as_object, as_text

OPENING_RECORDS = 5
BOOKKEEPING = frozenset({"session", "custom", "model_change", "thinking_level_change", "label", "leaf"})
_ENTRY_TYPES = BOOKKEEPING | {"message", "compaction", "reset", "custom_message", "session_info"}
_STATE_FOLDER = re.compile(
    r"[/\\]\.(?:openclaw|clawdbot|moltbot|moldbot)(?:-[^/\\]*)?[/\\](?:agents|sessions)"
)
# Pi puts the time before the id. Only OpenClaw adds a topic, or anything after the extension.
_NAME = re.compile(
    r"^[0-9a-f]{8}-[0-9a-f-]{27}\.|-topic-|\.jsonl\.(?:reset|deleted|corrupt|migrated)|\.checkpoint\."
)
# Quotes inside a JSON string are escaped, so talk about OpenClaw matches none of these.
_CONTENT = re.compile(
    rb'"cwd":\s*"[^"]*(?:[/\\]\.(?:openclaw|clawdbot|moltbot|moldbot)(?:-[^/\\"]*)?[/\\]+workspace|/clawd")'
    rb'|"(?:__openclaw|provenance|idempotencyKey|appendMode|MediaPaths?)":'
    rb'|"type":\s*"(?:reset|leaf)",\s*"id"|"provider":\s*"(?:openclaw|clawdbot|moltbot)"'
    rb'|"customType":\s*"(?:model-snapshot"|openclaw)'
    rb'|"(?:text|content)":\s*"(?:[A-Z][a-z ]+ \(untrusted|\[OpenClaw |\[Subagent Context\]'
    rb"|A new session was started via /new|\[[A-Z][^\]\"]{2,200} \d{4}-\d\d-\d\d \d\d:\d\d [^\]\"]+\] )"
)


def is_entry(value: dict[str, Json]) -> bool:
    kind = as_text(value.get("type"))
    if kind == "session":
        return bool(as_text(value.get("id")) and value.keys() & {"version", "cwd", "timestamp"})
    return kind in _ENTRY_TYPES and ("parentId" in value or "role" in as_object(value.get("message")))


def session_opened_by(record: dict[str, Json]) -> str:
    return as_text(record.get("id")) if record.get("type") == "session" else ""


def is_pi_folder(name: str) -> bool:
    """Tells whether a folder is named as Pi names them, after the working directory."""
    return len(name) >= 4 and name.startswith("--") and name.endswith("--")


def is_pis(head: Head) -> bool:
    """Tells whether a file is in this format, and neither its name, its place nor its content is OpenClaw's."""
    first = next(filter(is_entry, islice(head.records(), OPENING_RECORDS)), None)
    if first is None:
        return False
    file, folder, agent = head.file, head.file.parent, head.file.parent.parent
    # Without its header, only the folder says that a file is Pi's.
    if is_pi_folder(folder.name) or first["type"] != "session":
        return is_pi_folder(folder.name)
    is_named_so = file.name == f"{first['id']}.jsonl" or _NAME.search(file.name)
    is_in_state = _STATE_FOLDER.search(file.location) or folder.child("sessions.json").is_file
    is_agents = agent.parent.name == "agents" or agent.child("agent", "openclaw-agent.sqlite").is_file
    is_placed_so = is_in_state or (folder.name == "sessions" and is_agents)
    return not (is_named_so or is_placed_so or _CONTENT.search(head.data))

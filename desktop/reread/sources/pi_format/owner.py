"""Tells OpenClaw's transcripts from Pi's, which have the same lines: OpenClaw leaves marks, and Pi none."""

import re

from reread.files.head import Head
from reread.files.nodes import Node

_STATE_FOLDER = r"[/\\]\.(?:openclaw|clawdbot|moltbot|moldbot)(?:-[^/\\]*)?[/\\]"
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


def is_pi_folder(name: str) -> bool:
    """Pi names a session's folder after the working directory."""
    return len(name) >= 4 and name.startswith("--") and name.endswith("--")


def is_openclaws(head: Head, session_id: str) -> bool:
    """For a file that is known to be in this format."""
    file = head.file
    if is_pi_folder(file.parent.name):
        return False
    is_named_so = file.name == f"{session_id}.jsonl" or _NAME.search(file.name)
    return bool(is_named_so or _is_in_state_folder(file) or _CONTENT.search(head.data))


def _is_in_state_folder(file: Node) -> bool:
    folder = file.parent
    if (
        re.search(_STATE_FOLDER + "(?:agents|sessions)", file.location)
        or folder.child("sessions.json").is_file
    ):
        return True
    agent = folder.parent
    return folder.name == "sessions" and (
        agent.parent.name == "agents" or agent.child("agent", "openclaw-agent.sqlite").is_file
    )

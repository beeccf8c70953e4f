"""Recognises the records of Pi's format, tells OpenClaw's files from Pi's, and reads content blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from reread.files.head import Head
from reread.files.lines import Record
from reread.model import limits
from reread.model.entries import Image, Json, Notice, block_key
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text, is_text_nested_too_deeply
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.sources.common.records import EntryMaker, content_key

OPENING_RECORDS = 5
BOOKKEEPING = frozenset({"session", "custom", "model_change", "thinking_level_change", "label", "leaf"})
_ROLES = {"user": NodeRole.PROMPT, "assistant": NodeRole.ANSWER, "toolResult": NodeRole.ANSWER}
_ENTRY_TYPES = BOOKKEEPING | {"message", "compaction", "reset", "custom_message", "session_info"}
_TEXT_FIELDS = {"text": "text", "thinking": "thinking", "image": "data", "toolCall": "name"}
# OpenClaw's blocks for files that lie outside the transcript.
_ATTACHMENTS = ("image", "audio", "video", "file", "document", "attachment", "attachment_error", "canvas")
_NAME_FIELDS = ("label", "fileName", "alt", "title", "url", "mimeType")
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


class PiRecord(EntryMaker):
    """Holds one record of Pi's format, and makes its entries. The oldest files have no ids to key them by."""

    def __init__(self, record: Record, occurrences: dict[str, int]) -> None:
        self.record, self.value = record, record.value
        # The message that the record holds, if it is one.
        self.body = as_object(record.value.get("message"))
        if not record.damage and is_text_nested_too_deeply(record.data, record.value):
            record.damage = limits.NESTED_TOO_DEEPLY
        if not (key := as_text(self.value.get("id"))):
            data = record.data if record.damage else orjson.dumps(self.value, option=orjson.OPT_SORT_KEYS)
            key = content_key(data, occurrences)
        at = parse_time(self.value.get("timestamp")) or parse_time(self.body.get("timestamp"))
        super().__init__(key, at, (record.raw,))

    @property
    def role_in_tree(self) -> NodeRole:
        return _ROLES.get(as_text(self.body.get("role")), NodeRole.OTHER)

    def unreadable(self, reason: str = "", index: int = 0) -> Notice:
        return self.record.notice(block_key(self.key, index), reason)


@dataclass(slots=True)
class Content:
    """Holds a message's blocks as one text. Block 0 is the entry's own key, so the others count from 1."""

    text: str
    images: tuple[Image, ...]
    # What the blocks that are neither text nor images gave.
    others: list[Event]
    block_count: int


def blocks_of(content: Json) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)


def content_of(item: PiRecord, body: Json) -> Content:
    texts, images = [], []
    others: list[Event] = []
    blocks = blocks_of(body)
    for number, block in enumerate(blocks, 1):
        if not is_standard(block):
            others += other_block(item, number, block)
        elif block["type"] == "text":
            texts.append(block["text"])
        elif block["type"] == "image":
            images.append(image_of(block))
        else:
            others.append(item.unreadable(f"a {block['type']} block does not belong in it", number))
    return Content("\n".join(texts), tuple(images), others, len(blocks))


def is_standard(block: Json) -> bool:
    """Tells whether a block is well-formed text, thinking, an inline image or a call."""
    name = _TEXT_FIELDS.get(as_text(as_object(block).get("type")))
    return name is not None and type(block.get(name)) is str


def other_block(item: PiRecord, index: int, block: Json) -> Iterator[Event]:
    fields = as_object(block)
    kind = as_text(fields.get("type"))
    described = fields | as_object(fields.get("attachment") or fields.get("preview"))
    names = (as_text(described.get(name)) for name in _NAME_FIELDS)
    name = next((name for name in names if name and not name.startswith("data:")), None)
    if kind in _ATTACHMENTS and (kind != "image" or "url" in fields or "omitted" in fields):
        verb = "Not attached" if kind == "attachment_error" else "Attached"
        yield item.block(index).notice(f"{verb}: {name or kind}")
    elif kind in _TEXT_FIELDS:
        yield item.unreadable(f"its {kind} block has no {_TEXT_FIELDS[kind]}", index)
    elif kind:
        yield from item.block(index).unknown(kind, block, is_block=True)
    else:
        yield item.unreadable("one of its blocks has no type", index)


def image_of(block: dict[str, Json]) -> Image:
    return Image(as_text(block.get("mimeType")), block["data"])


def system_message(item: PiRecord, label: str, body: Json) -> Iterator[Event]:
    content = content_of(item, body)
    if content.text.strip() or content.images:
        yield item.system(label, content.text, content.images)
    yield from content.others


def is_pi_folder(name: str) -> bool:
    """Tells whether a folder is named as Pi names them, after the working directory."""
    return len(name) >= 4 and name.startswith("--") and name.endswith("--")


def is_openclaws(head: Head, session_id: str) -> bool:
    """Tells whether a file in this format is OpenClaw's, by its name, its place or its content."""
    file, folder, agent = head.file, head.file.parent, head.file.parent.parent
    if is_pi_folder(folder.name):
        return False
    is_named_so = file.name == f"{session_id}.jsonl" or _NAME.search(file.name)
    is_in_state = _STATE_FOLDER.search(file.location) or folder.child("sessions.json").is_file
    is_agents = agent.parent.name == "agents" or agent.child("agent", "openclaw-agent.sqlite").is_file
    is_placed_so = is_in_state or (folder.name == "sessions" and is_agents)
    return bool(is_named_so or is_placed_so or _CONTENT.search(head.data))

"""Recognises the records of Pi's format, tells OpenClaw's files from Pi's, and reads content blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from reread.files.head import Head
from reread.files.lines import Record, unreadable_notice
from reread.files.nodes import Node
from reread.model import limits
from reread.model.entries import Image, Json, Message, Notice, block_key
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.sources.common.records import content_key, unknown_record

OPENING_RECORDS = 5
BOOKKEEPING = frozenset({"session", "custom", "model_change", "thinking_level_change", "label", "leaf"})
MESSAGE_ROLES = {"user": NodeRole.PROMPT, "assistant": NodeRole.ANSWER, "toolResult": NodeRole.ANSWER}
_ENTRY_TYPES = BOOKKEEPING | {"message", "compaction", "reset", "custom_message", "session_info"}
_TEXT_FIELDS = {"text": "text", "thinking": "thinking", "image": "data", "toolCall": "name"}
# OpenClaw's blocks for files that lie outside the transcript.
_ATTACHMENTS = ("image", "audio", "video", "file", "document", "attachment", "attachment_error", "canvas")
_NAME_FIELDS = ("label", "fileName", "alt", "title", "url", "mimeType")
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


def is_entry(value: dict[str, Json]) -> bool:
    kind = as_text(value.get("type"))
    if kind == "session":
        return bool(as_text(value.get("id"))) and (
            "version" in value or "cwd" in value or "timestamp" in value
        )
    return kind in _ENTRY_TYPES and ("parentId" in value or "role" in as_object(value.get("message")))


def damage_of(record: Record) -> str | None:
    data = record.data
    could_be = len(data) > 2 * limits.NESTING and data.count(b"{") + data.count(b"[") > limits.NESTING
    is_too_deep = could_be and limits.is_nested_too_deeply(record.value)
    return limits.NESTED_TOO_DEEPLY if is_too_deep else record.damage


def key_of(record: Record, occurrences: dict[str, int], *, is_damaged: bool) -> str:
    """The oldest files have no ids."""
    return as_text(record.value.get("id")) or content_key(
        record.data if is_damaged else orjson.dumps(record.value, option=orjson.OPT_SORT_KEYS), occurrences
    )


@dataclass(slots=True)
class Item:
    """A record, with the key that its entries build on."""

    record: Record
    key: str
    # Such as "Line 4 of chat.jsonl".
    where: str
    message: dict[str, Json] = field(init=False)
    at: int | None = field(init=False)

    def __post_init__(self) -> None:
        self.message = as_object(self.record.value.get("message"))
        self.at = parse_time(self.record.value.get("timestamp")) or parse_time(self.message.get("timestamp"))

    def place(self, index: int = 0) -> dict[str, Any]:
        """The fields that every entry has."""
        return {"key": block_key(self.key, index), "at": self.at, "raw": (self.record.raw,)}

    def named_place(self, name: str) -> dict[str, Any]:
        """For an entry that stands for none of the record's blocks."""
        return self.place() | {"key": f"{self.key}#{name}"}

    def unreadable(self, reason: str, index: int = 0) -> Notice:
        key = block_key(self.key, index)
        return unreadable_notice(key, self.where, reason, self.record.data, self.record.raw)


@dataclass(slots=True)
class Content:
    """A message's blocks as one text. Block 0 is the entry's own key, so the others count from 1."""

    text: str
    images: tuple[Image, ...]
    # What the blocks that are neither text nor images gave.
    others: list[Event]
    block_count: int


def blocks_of(content: Json) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)


def content_of(item: Item, body: Json) -> Content:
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
    """Whether it is well-formed text, thinking, an inline image or a call."""
    name = _TEXT_FIELDS.get(as_text(as_object(block).get("type")))
    return name is not None and type(block.get(name)) is str


def other_block(item: Item, index: int, block: Json) -> Iterator[Event]:
    fields = as_object(block)
    kind = as_text(fields.get("type"))
    described = fields | as_object(fields.get("attachment") or fields.get("preview"))
    names = (as_text(described.get(name)) for name in _NAME_FIELDS)
    name = next((name for name in names if name and not name.startswith("data:")), None)
    if kind in _ATTACHMENTS and (kind != "image" or "url" in fields or "omitted" in fields):
        verb = "Not attached" if kind == "attachment_error" else "Attached"
        yield Notice(**item.place(index), text=f"{verb}: {name or kind}")
    elif kind in _TEXT_FIELDS:
        yield item.unreadable(f"its {kind} block has no {_TEXT_FIELDS[kind]}", index)
    elif kind:
        yield from unknown_record(kind, block, **item.place(index), is_block=True)
    else:
        yield item.unreadable("one of its blocks has no type", index)


def image_of(block: dict[str, Json]) -> Image:
    return Image(as_text(block.get("mimeType")), block["data"])


def system_message(item: Item, label: str, body: Json) -> Iterator[Event]:
    content = content_of(item, body)
    if content.text.strip() or content.images:
        yield Message(**item.place(), role="system", label=label, text=content.text, images=content.images)
    yield from content.others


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

"""A record on its way to becoming entries, and the blocks of its content."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reread.files.lines import Record, unreadable_notice
from reread.model.entries import Image, Json, Message, Notice, block_key
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text
from reread.model.times import parse_time
from reread.sources.unknown import unknown_record

_TEXT_FIELDS = {"text": "text", "thinking": "thinking", "image": "data", "toolCall": "name"}
# OpenClaw's blocks for files that lie outside the transcript.
_ATTACHMENTS = ("image", "audio", "video", "file", "document", "attachment", "attachment_error", "canvas")
_NAME_FIELDS = ("label", "fileName", "alt", "title", "url", "mimeType")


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

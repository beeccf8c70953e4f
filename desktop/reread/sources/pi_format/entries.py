"""Turns the records of Pi's session format into events. OpenClaw extends it by a subclass."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reread.model.changes import FileChange
from reread.model.entries import (
    COMPACTION,
    Divider,
    Image,
    Json,
    Message,
    Notice,
    Thinking,
    ToolCall,
    block_key,
)
from reread.model.events import Event
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.calls import Pairing, category_of, subject_of
from reread.sources.json_values import as_cost, as_count, as_list, as_object, as_text
from reread.sources.lines import Record, unreadable_notice
from reread.sources.pi_format.edits import numbered_hunks, requested_changes

BOOKKEEPING = frozenset({"session", "custom", "model_change", "thinking_level_change", "label", "leaf"})
_TEXT_FIELDS = {"text": "text", "thinking": "thinking", "image": "data", "toolCall": "name"}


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

    def unreadable(self, reason: str, index: int = 0) -> Notice:
        key = block_key(self.key, index)
        return unreadable_notice(key, self.where, reason, self.record.data, self.record.raw)


@dataclass(slots=True)
class Content:
    """A message's blocks as one text. Block 0 is the entry's own key, so the others count from 1."""

    text: str
    images: tuple[Image, ...]
    faults: list[Notice]
    block_count: int


@dataclass
class EntryReader:
    """Its fields are checkpoint state."""

    pairing: Pairing = field(default_factory=Pairing)
    # The paths of edits that await their result, by entry key.
    edited: dict[str, str] = field(default_factory=dict)
    title: str | None = None

    def events(self, item: Item) -> Iterator[Event]:
        value = item.record.value
        kind = as_text(value.get("type", "message"))
        if kind == "message":
            yield from self._message(item)
        elif kind == "compaction":
            yield Divider(**item.place(), divider=COMPACTION, text=as_text(value.get("summary")))
        elif kind == "branch_summary":
            yield from _system(item, "Branch summary", value.get("summary"))
        elif kind == "custom_message":
            if value.get("display") is True:
                yield from _system(
                    item, as_text(value.get("customType")) or "Extension", value.get("content")
                )
        elif kind == "session_info":
            self.title = as_text(value.get("name")).strip() or None
        elif kind not in BOOKKEEPING:
            yield item.unreadable(f"its type {kind[:40]!r} is unknown")

    def prompt(self, item: Item, content: Content) -> Iterator[Event]:
        if content.text.strip() or content.images:
            yield Message(**item.place(), role="user", text=content.text, images=content.images)

    def reply(self, item: Item, model: str | None) -> Iterator[Event]:
        blocks = blocks_of(item.message.get("content"))
        # A call still unanswered must not take the result of a later call with the same id.
        self.pairing.early.clear()
        for block in blocks:
            self.pairing.waiting.pop(as_text(as_object(block).get("id")), None)
        for index, block in enumerate(blocks):
            if fault := _fault_of(block):
                yield item.unreadable(fault, index)
            elif block["type"] == "toolCall":
                yield self._call(item, index, block, model)
            elif block["type"] == "image":
                yield Message(**item.place(index), role="assistant", model=model, images=(_image(block),))
            elif block["type"] == "text":
                yield from self.reply_text(item, index, block["text"], model)
            elif block["thinking"].strip():
                yield Thinking(**item.place(index), text=block["thinking"], model=model)
        error, stop = as_text(item.message.get("errorMessage")), item.message.get("stopReason")
        if stop == "aborted":
            yield Notice(**item.place(len(blocks)), text="The reply was interrupted.")
        elif error or stop == "error":
            yield Notice(**item.place(len(blocks)), tone="error", text=error or "The reply failed.")

    def reply_text(self, item: Item, index: int, text: str, model: str | None) -> Iterator[Event]:
        if text.strip():
            yield Message(**item.place(index), role="assistant", text=text, model=model)

    def assistant(self, item: Item) -> Iterator[Event]:
        model = as_text(item.message.get("model")) or None
        yield from self.reply(item, model)
        if usage := as_object(item.message.get("usage")):
            # Short ids repeat between conversations, while a fork's copy keeps both id and time.
            call_id = f"{as_text(item.record.value.get('id')) or item.key}@{item.at}"
            yield UsageCall(call_id, model, item.at, _usage(usage))

    def _message(self, item: Item) -> Iterator[Event]:
        message = item.message
        role, body = as_text(message.get("role")), message.get("content")
        # A failed reply and a silent tool may have no content at all.
        may_be_empty = body is None and (role == "toolResult" or "stopReason" in message)
        if role == "bashExecution":
            yield _shell_command(item)
        elif role not in ("user", "assistant", "toolResult", "system"):
            yield item.unreadable(f"its role {role[:40]!r} is unknown" if role else "it holds no message")
        elif not isinstance(body, (str, list)) and not may_be_empty:
            yield item.unreadable("its content is neither text nor a list of blocks")
        elif role == "assistant":
            yield from self.assistant(item)
        elif role == "system":
            yield from _system(item, "System", body)
        else:
            content = content_of(item, body)
            yield from self.prompt(item, content) if role == "user" else [self._result(item, content)]
            yield from content.faults

    def _call(self, item: Item, index: int, block: dict[str, Json], model: str | None) -> Event:
        name, arguments = block["name"], block.get("arguments")
        call = ToolCall(
            **item.place(index),
            name=name,
            category=category_of(name),
            call_id=as_text(block.get("id")) or None,
            input=arguments,
            subject=subject_of(arguments),
            changes=requested_changes(name, arguments),
            model=model,
        )
        if call.changes and name.lower() == "edit":
            self.edited[call.key] = call.changes[0].path
        return self.pairing.call(call)

    def _result(self, item: Item, content: Content) -> Event:
        message = item.message
        call_id, details = as_text(message.get("toolCallId")), as_object(message.get("details"))
        failed = message.get("isError") is True or details.get("status") == "error" or _exited_badly(details)
        fields: dict[str, Json] = {
            "text": content.text,
            "images": content.images,
            "status": "error" if failed else "done",
            "ended_at": item.at,
            "child": self.child_of(details, content.text),
        }
        waiting = self.pairing.waiting.get(call_id)
        path = self.edited.pop(waiting[0], None) if waiting else None
        if failed:
            fields["changes"] = ()
        elif path and (hunks := numbered_hunks(as_text(details.get("diff")))):
            fields["changes"] = (FileChange(path, "edit", hunks),)
        name = as_text(message.get("toolName")) or "Result"
        if not waiting:
            fields["category"] = category_of(name)
        return self.pairing.result(call_id, item.key, fields, item.record.raw, name)

    def child_of(self, details: dict[str, Json], output: str) -> str | None:
        """The subagent that a result says was started."""
        return None


def blocks_of(content: Json) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)


def content_of(item: Item, body: Json) -> Content:
    texts, images, faults = [], [], []
    blocks = blocks_of(body)
    for number, block in enumerate(blocks, 1):
        if fault := _fault_of(block):
            faults.append(item.unreadable(fault, number))
        elif block["type"] == "text":
            texts.append(block["text"])
        elif block["type"] == "image":
            images.append(_image(block))
        else:
            faults.append(item.unreadable(f"a {block['type']} block does not belong in it", number))
    return Content("\n".join(texts), tuple(images), faults, len(blocks))


def _fault_of(block: Json) -> str | None:
    kind = as_text(as_object(block).get("type"))
    if kind not in _TEXT_FIELDS:
        return f"its block type {kind[:40]!r} is unknown" if kind else "one of its blocks has no type"
    if not isinstance(block.get(_TEXT_FIELDS[kind]), str):
        return f"its {kind} block has no {_TEXT_FIELDS[kind]}"
    return None


def _image(block: dict[str, Json]) -> Image:
    return Image(as_text(block.get("mimeType")), block["data"])


def _system(item: Item, label: str, body: Json) -> Iterator[Event]:
    content = content_of(item, body)
    if content.text.strip() or content.images:
        yield Message(**item.place(), role="system", label=label, text=content.text, images=content.images)
    yield from content.faults


def _shell_command(item: Item) -> ToolCall:
    arguments = {"command": as_text(item.message.get("command"))}
    return ToolCall(
        **item.place(),
        name="bash",
        category="run",
        input=arguments,
        subject=subject_of(arguments),
        text=as_text(item.message.get("output")),
        status="error" if _exited_badly(item.message) else "done",
    )


def _exited_badly(details: dict[str, Json]) -> bool:
    code = details.get("exitCode")
    return type(code) is int and code != 0


def _usage(usage: dict[str, Json]) -> Usage:
    return Usage(
        as_count(usage.get("input")),
        as_count(usage.get("output")),
        as_count(usage.get("cacheRead")),
        as_count(usage.get("cacheWrite")),
        as_cost(as_object(usage.get("cost")).get("total")),
    )

"""Turns the records of Pi's session format into events. Pi and OpenClaw each extend it by a subclass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson

from reread.files.lines import Record
from reread.model import limits
from reread.model.entries import SHELL_COMMAND, Image, Json, Notice, Status, ToolCall, block_key
from reread.model.events import Event, FormerKey
from reread.model.json_values import (
    as_cost,
    as_count,
    as_list,
    as_object,
    as_text,
    dig,
    is_text_nested_too_deeply,
    objects_in,
)
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.model.usage import Usage, UsageCall
from reread.sources.common.pairing import Pairing
from reread.sources.common.records import EntryMaker, Images, content_key, words
from reread.sources.common.tools import ToolTable, view_result
from reread.sources.pi_format.edits import EditTracker, requested_changes
from reread.sources.pi_format.recognition import BOOKKEEPING

# Records and roles that an earlier release showed as unreadable, so that a note may hang on them.
_NEWER_BOOKKEEPING = ("usage", "context_edit")
_EXTENSION_ROLES = ("custom", "hookMessage")
_TOOLS = ToolTable({"subagent": "task", "progress_card": "todowrite"})
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})\)?\s*\Z")
# OpenClaw's tools report these in `details.status`, often without `isError`.
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(words("error failed failure timeout timed_out unavailable disabled"), "error"),
    **dict.fromkeys(("blocked", "denied", "forbidden", "approval-unavailable"), "denied"),
    "approval-pending": "pending",
    "skipped": "skipped",
}
_NESTED_STATUSES: dict[str, Status] = {"ok": "done", "error": "error"}
_ROLES = {"user": NodeRole.PROMPT, "assistant": NodeRole.ANSWER, "toolResult": NodeRole.ANSWER}
_TEXT_FIELDS = {"text": "text", "thinking": "thinking", "image": "data", "toolCall": "name"}
# OpenClaw's blocks for files that lie outside the transcript.
_ATTACHMENTS = ("image", "audio", "video", "file", "document", "attachment", "attachment_error", "canvas")
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")
_TITLE_CHARACTERS = 400
_NAME_FIELDS = ("label", "fileName", "alt", "title", "url", "mimeType")


class PiRecord(EntryMaker, kw_only=True):
    """Holds one record of Pi's format, and makes its entries. The oldest files have no ids to key them by."""

    record: Record
    value: Json
    # The message that the record holds, if it is one.
    body: dict[str, Json]

    @staticmethod
    def of(record: Record, occurrences: dict[str, int]) -> "PiRecord":
        value, body = record.value, as_object(record.value.get("message"))
        if not record.damage and is_text_nested_too_deeply(record.data, value):
            record.damage = limits.NESTED_TOO_DEEPLY
        if not (key := as_text(value.get("id"))):
            data = record.data if record.damage else orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
            key = content_key(data, occurrences)
        at = parse_time(value.get("timestamp")) or parse_time(body.get("timestamp"))
        return PiRecord(key, at, (record.raw,), record=record, value=value, body=body)

    @property
    def role_in_tree(self) -> NodeRole:
        return _ROLES.get(as_text(self.body.get("role")), NodeRole.OTHER)

    def unreadable(self, reason: str = "", index: int = 0) -> Notice:
        return self.record.notice(block_key(self.key, index), reason)


@dataclass(slots=True)
class Content:
    """Holds a message's blocks as one text. Block 0 is the entry's own key, so the others count from 1."""

    text: str
    images: Images
    # What the blocks that are neither text nor images gave.
    others: list[Event]
    block_count: int


@dataclass
class EntryReader:
    """Turns records into events, and holds what is remembered from one to the next."""

    pairing: Pairing = field(default_factory=Pairing)
    edits: EditTracker = field(default_factory=EditTracker)
    title: str | None = None
    # The start of the first prompt that is more than a mistyped command, such as "/mode".
    first_prompt: str | None = None
    # That of the latest reply, which also writes the summaries.
    model: str | None = None

    def events(self, item: PiRecord) -> Iterator[Event]:
        value = item.value
        kind = as_text(value.get("type", "message"))
        if item.record.damage or kind == "message":
            yield from [item.unreadable()] if item.record.damage else self._message(item)
            return
        if kind == "compaction":
            yield item.compaction(as_text(value.get("summary")))
        elif kind == "branch_summary":
            yield from _system_message(item, "Branch summary", value.get("summary"))
        elif kind == "custom_message":
            yield from self.extension_message(item, value)
        elif kind == "session_info":
            self.title = as_text(value.get("name")).strip() or None
        elif kind in _NEWER_BOOKKEEPING:
            yield FormerKey(item.key)
        elif not kind:
            yield item.unreadable("it has no type")
        elif kind not in BOOKKEEPING:
            yield from item.unknown(kind, value)
        yield from _usage(item, value, as_text(value.get("model")) or self.model)

    def prompt(self, item: PiRecord, content: Content) -> Iterator[Event]:
        if not self.first_prompt and not _BARE_COMMAND.fullmatch(content.text):
            self.first_prompt = content.text.strip()[:_TITLE_CHARACTERS] or None
        if content.text.strip() or content.images:
            yield item.prompt(content.text, content.images)

    def extension_message(self, item: PiRecord, fields: dict[str, Json]) -> Iterator[Event]:
        """Shows an extension's message, unless it is only that extension's note to the model."""
        if fields.get("display") is True:
            label = as_text(fields.get("customType")) or "Extension"
            yield from _system_message(item, label, fields.get("content"))

    def reply(self, item: PiRecord, model: str | None) -> Iterator[Event]:
        blocks, item.model = blocks_of(item.body.get("content")), model
        # A call still unanswered must not take the result of a later call with the same id.
        self.pairing.early.clear()
        for block in blocks:
            self.pairing.waiting.pop(as_text(as_object(block).get("id")), None)
        for index, block in enumerate(blocks):
            if not _is_standard(block):
                yield from _other_block(item, index, block)
            elif block["type"] == "toolCall":
                call = new_call(item.block(index), block["name"], block.get("arguments"), block.get("id"))
                self.edits.note_call(call)
                yield self.pairing.call(call)
            elif block["type"] == "image":
                yield item.block(index).message("assistant", "", (_image_of(block),))
            elif block["type"] == "text":
                yield from self.reply_text(item.block(index), block["text"])
            elif block["thinking"].strip():
                yield item.block(index).thinking(block["thinking"])
        error, stop = as_text(item.body.get("errorMessage")), item.body.get("stopReason")
        if stop == "aborted":
            yield item.block(len(blocks)).interruption()
        elif error or stop == "error":
            yield item.block(len(blocks)).error(error)

    def reply_text(self, make: EntryMaker, text: str) -> Iterator[Event]:
        if text.strip():
            yield make.message("assistant", text)

    def assistant(self, item: PiRecord) -> Iterator[Event]:
        self.model = as_text(item.body.get("model")) or None
        yield from self.reply(item, self.model)
        yield from _usage(item, item.body, self.model)

    def child_of(self, details: dict[str, Json], output: str) -> str | None:
        """Returns the subagent that a result says was started."""
        return None

    def _message(self, item: PiRecord) -> Iterator[Event]:
        message = item.body
        role, body = as_text(message.get("role")), message.get("content")
        # A failed reply and a silent tool may have no content at all.
        may_be_empty = body is None and (role == "toolResult" or "stopReason" in message)
        if role not in ("assistant", "toolResult"):
            self.edits.forget_missing()
        if role == "bashExecution":
            yield from _shell_command(item)
        elif role in _EXTENSION_ROLES:
            yield from list(self.extension_message(item, message)) or [FormerKey(item.key)]
        elif role == "branchSummary":
            yield from _system_message(item, "Branch summary", message.get("summary"))
        elif role == "compactionSummary":
            yield item.compaction(as_text(message.get("summary")))
        elif not role:
            yield item.unreadable("it holds no message")
        elif role not in ("user", "assistant", "toolResult", "system"):
            yield from item.unknown(role, message)
        elif not isinstance(body, (str, list)) and not may_be_empty:
            yield item.unreadable("its content is neither text nor a list of blocks")
        elif role == "assistant":
            yield from self.assistant(item)
        elif role == "system":
            yield from _system_message(item, "System", body)
        else:
            content = content_of(item, body)
            yield from self.prompt(item, content) if role == "user" else self._result(item, content)
            yield from content.others

    def _result(self, item: PiRecord, content: Content) -> Iterator[Event]:
        message = item.body
        call_id, details = as_text(message.get("toolCallId")), as_object(message.get("details"))
        status = status_of(message.get("isError"), details)
        fields: dict[str, Json] = {
            "text": content.text,
            "images": content.images,
            "status": status,
            "ended_at": item.at,
            "child": self.child_of(details, content.text),
            "view_result": command_result(details, content.text, status),
        }
        name = as_text(message.get("toolName")) or "Result"
        if not (waiting := self.pairing.waiting.get(call_id)):
            fields["category"] = _TOOLS[name].category
        elif (changes := self.edits.changes_made(waiting[0], status, details, content.text)) is not None:
            fields["changes"] = changes
        yield self.pairing.result(call_id, item.key, fields, item.record.raw, name)
        # Of the calls that a tool made itself, as a script does, Pi keeps the arguments but not the output.
        item.model = self.model
        for number, made in enumerate(objects_in(dig(message, "nestedCalls", "calls")), 1):
            name = as_text(made.get("name")) or "Tool"
            call = new_call(item.named(f"call-{number}"), name, made.get("arguments"))
            call.text = as_text(made.get("error"))
            call.status = _NESTED_STATUSES.get(as_text(made.get("status")), "no_result")
            call.changes = () if call.status == "error" else call.changes
            yield call
        yield from _usage(item, message, None)


def _usage(item: PiRecord, holder: dict[str, Json], model: str | None) -> Iterator[UsageCall]:
    if usage := as_object(holder.get("usage")):
        # Short ids repeat between conversations, while a fork's copy keeps both id and time.
        call_id = f"{as_text(item.value.get('id')) or item.key}@{item.at}"
        counts = Usage(*map(as_count, map(usage.get, ("input", "output", "cacheRead", "cacheWrite"))))
        counts.cost_usd = as_cost(dig(usage, "cost", "total"))
        yield UsageCall(call_id, model, item.at, counts, as_count(usage.get("cacheWrite1h")))


def new_call(make: EntryMaker, name: str, arguments: Json, call_id: Json = None) -> ToolCall:
    call = _TOOLS.call(make, name, arguments, call_id)
    call.changes = requested_changes(name, arguments)
    return call


def _shell_command(item: PiRecord) -> Iterator[Event]:
    """Shows what the user ran with `!`, or with `!!` to keep it from the model."""
    message, command = item.body, as_text(item.body.get("command"))
    marks = "!!" if message.get("excludeFromContext") else "!"
    yield item.named("command").system(SHELL_COMMAND, marks + command)
    call = new_call(item, "bash", {"command": command})
    call.text, call.status = as_text(message.get("output")), status_of(message.get("cancelled"), message)
    call.view_result = view_result(exit_code=message.get("exitCode"))
    yield call


def command_result(details: dict[str, Json], output: str, status: Status) -> Json:
    """Reads a command's exit code and duration. Pi states the code only at the end of a failure's output."""
    exited = _EXIT_CODE.search(output[-60:]) if status == "error" else None
    code = details.get("exitCode", exited and int(exited[1]))
    return None if code is None else view_result(exit_code=code, duration_ms=details.get("durationMs"))


def status_of(is_error: Json, details: dict[str, Json]) -> Status:
    if status := _STATUSES.get(as_text(details.get("status"))):
        return status
    code = details.get("exitCode")
    has_failed = is_error is True or details.get("timedOut") is True or details.get("ok") is False
    return "error" if has_failed or (type(code) is int and code != 0) else "done"


def blocks_of(content: Json) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)


def content_of(item: PiRecord, body: Json) -> Content:
    texts, images = [], []
    others: list[Event] = []
    blocks = blocks_of(body)
    for number, block in enumerate(blocks, 1):
        if not _is_standard(block):
            others += _other_block(item, number, block)
        elif block["type"] == "text":
            texts.append(block["text"])
        elif block["type"] == "image":
            images.append(_image_of(block))
        else:
            others.append(item.unreadable(f"a {block['type']} block does not belong in it", number))
    return Content("\n".join(texts), tuple(images), others, len(blocks))


def _is_standard(block: Json) -> bool:
    """Tells whether a block is well-formed text, thinking, an inline image or a call."""
    name = _TEXT_FIELDS.get(as_text(as_object(block).get("type")))
    return name is not None and type(block.get(name)) is str


def _other_block(item: PiRecord, index: int, block: Json) -> Iterator[Event]:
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


def _image_of(block: dict[str, Json]) -> Image:
    return Image(as_text(block.get("mimeType")), block["data"])


def _system_message(item: PiRecord, label: str, body: Json) -> Iterator[Event]:
    content = content_of(item, body)
    if content.text.strip() or content.images:
        yield item.system(label, content.text, content.images)
    yield from content.others

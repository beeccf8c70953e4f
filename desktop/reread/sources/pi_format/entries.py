"""Turns the records of Pi's session format into events. Pi and OpenClaw each extend it by a subclass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from reread.model.entries import SHELL_COMMAND, Json, Status, ToolCall
from reread.model.events import Event, FormerKey
from reread.model.json_values import as_cost, as_count, as_object, as_text, dig, objects_in
from reread.model.usage import Usage, UsageCall
from reread.sources.common.pairing import Pairing
from reread.sources.common.records import EntryMaker, words
from reread.sources.common.tools import CHECKLIST, SUBAGENT, ToolTable, view_result
from reread.sources.pi_format.edits import EditTracker, requested_changes
from reread.sources.pi_format.records import (
    BOOKKEEPING,
    Content,
    PiRecord,
    blocks_of,
    content_of,
    image_of,
    is_standard,
    other_block,
    system_message,
)

# Records and roles that an earlier release showed as unreadable, so that a note may hang on them.
_NEWER_BOOKKEEPING = ("usage", "context_edit")
_EXTENSION_ROLES = ("custom", "hookMessage")
_TOOLS = ToolTable({"subagent": SUBAGENT, "progress_card": CHECKLIST})
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})\)?\s*\Z")
# OpenClaw's tools report these in `details.status`, often without `isError`.
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(words("error failed failure timeout timed_out unavailable disabled"), "error"),
    **dict.fromkeys(("blocked", "denied", "forbidden", "approval-unavailable"), "denied"),
    "approval-pending": "pending",
    "skipped": "skipped",
}
_NESTED_STATUSES: dict[str, Status] = {"ok": "done", "error": "error"}


@dataclass
class EntryReader:
    """Turns records into events, and holds what is remembered from one to the next."""

    pairing: Pairing = field(default_factory=Pairing)
    edits: EditTracker = field(default_factory=EditTracker)
    title: str | None = None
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
            yield from system_message(item, "Branch summary", value.get("summary"))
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
        if content.text.strip() or content.images:
            yield item.prompt(content.text, content.images)

    def extension_message(self, item: PiRecord, fields: dict[str, Json]) -> Iterator[Event]:
        """Shows an extension's message, unless it is only that extension's note to the model."""
        if fields.get("display") is True:
            label = as_text(fields.get("customType")) or "Extension"
            yield from system_message(item, label, fields.get("content"))

    def reply(self, item: PiRecord, model: str | None) -> Iterator[Event]:
        blocks, item.model = blocks_of(item.body.get("content")), model
        # A call still unanswered must not take the result of a later call with the same id.
        self.pairing.early.clear()
        for block in blocks:
            self.pairing.waiting.pop(as_text(as_object(block).get("id")), None)
        for index, block in enumerate(blocks):
            if not is_standard(block):
                yield from other_block(item, index, block)
            elif block["type"] == "toolCall":
                call = new_call(item.block(index), block["name"], block.get("arguments"), block.get("id"))
                self.edits.note_call(call)
                yield self.pairing.call(call)
            elif block["type"] == "image":
                yield item.block(index).message("assistant", "", (image_of(block),))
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
            yield from system_message(item, "Branch summary", message.get("summary"))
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
            yield from system_message(item, "System", body)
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

"""Turns the records of Pi's session format into events. Pi and OpenClaw each extend it by a subclass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reread.model.entries import (
    COMPACTION,
    SHELL_COMMAND,
    Divider,
    Json,
    Message,
    Notice,
    Status,
    Thinking,
    ToolCall,
)
from reread.model.events import Event, FormerKey
from reread.model.json_values import as_cost, as_count, as_list, as_object, as_text
from reread.model.usage import Usage, UsageCall
from reread.sources.common.pairing import Pairing
from reread.sources.common.records import unknown_record
from reread.sources.common.tools import CHECKLIST, SUBAGENT, ToolTable, view_result
from reread.sources.pi_format.edits import EditTracker, requested_changes
from reread.sources.pi_format.records import (
    BOOKKEEPING,
    Content,
    Item,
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
    **dict.fromkeys(
        ("error", "failed", "failure", "timeout", "timed_out", "unavailable", "disabled"), "error"
    ),
    **dict.fromkeys(("blocked", "denied", "forbidden", "approval-unavailable"), "denied"),
    "approval-pending": "pending",
    "skipped": "skipped",
}
_NESTED_STATUSES: dict[str, Status] = {"ok": "done", "error": "error"}


@dataclass
class EntryReader:
    """Its fields are checkpoint state."""

    pairing: Pairing = field(default_factory=Pairing)
    edits: EditTracker = field(default_factory=EditTracker)
    title: str | None = None
    # That of the latest reply, which also writes the summaries.
    model: str | None = None

    def events(self, item: Item) -> Iterator[Event]:
        value = item.record.value
        kind = as_text(value.get("type", "message"))
        if kind == "message":
            yield from self._message(item)
            return
        if kind == "compaction":
            yield Divider(**item.place(), divider=COMPACTION, text=as_text(value.get("summary")))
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
            yield from unknown_record(kind, value, **item.place())
        yield from _usage(item, value, as_text(value.get("model")) or self.model)

    def prompt(self, item: Item, content: Content) -> Iterator[Event]:
        if content.text.strip() or content.images:
            yield Message(**item.place(), role="user", text=content.text, images=content.images)

    def extension_message(self, item: Item, fields: dict[str, Json]) -> Iterator[Event]:
        """One that is not for display is the extension's own note to the model."""
        if fields.get("display") is True:
            yield from system_message(
                item, as_text(fields.get("customType")) or "Extension", fields.get("content")
            )

    def reply(self, item: Item, model: str | None) -> Iterator[Event]:
        blocks = blocks_of(item.message.get("content"))
        # A call still unanswered must not take the result of a later call with the same id.
        self.pairing.early.clear()
        for block in blocks:
            self.pairing.waiting.pop(as_text(as_object(block).get("id")), None)
        for index, block in enumerate(blocks):
            if not is_standard(block):
                yield from other_block(item, index, block)
            elif block["type"] == "toolCall":
                call = new_call(
                    item.place(index), block["name"], block.get("id"), block.get("arguments"), model
                )
                self.edits.note_call(call)
                yield self.pairing.call(call)
            elif block["type"] == "image":
                yield Message(**item.place(index), role="assistant", model=model, images=(image_of(block),))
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
        self.model = as_text(item.message.get("model")) or None
        yield from self.reply(item, self.model)
        yield from _usage(item, item.message, self.model)

    def child_of(self, details: dict[str, Json], output: str) -> str | None:
        """The subagent that a result says was started."""
        return None

    def _message(self, item: Item) -> Iterator[Event]:
        message = item.message
        role, body = as_text(message.get("role")), message.get("content")
        # A failed reply and a silent tool may have no content at all.
        may_be_empty = body is None and (role == "toolResult" or "stopReason" in message)
        if role not in ("assistant", "toolResult"):
            self.edits.forget_missing()
        if role == "bashExecution":
            yield from shell_command(item)
        elif role in _EXTENSION_ROLES:
            yield from list(self.extension_message(item, message)) or [FormerKey(item.key)]
        elif role == "branchSummary":
            yield from system_message(item, "Branch summary", message.get("summary"))
        elif role == "compactionSummary":
            yield Divider(**item.place(), divider=COMPACTION, text=as_text(message.get("summary")))
        elif not role:
            yield item.unreadable("it holds no message")
        elif role not in ("user", "assistant", "toolResult", "system"):
            yield from unknown_record(role, message, **item.place())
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

    def _result(self, item: Item, content: Content) -> Iterator[Event]:
        message = item.message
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
        if "nestedCalls" in message:
            yield from nested_calls(item, self.model)
        yield from _usage(item, message, None)


def _usage(item: Item, holder: dict[str, Json], model: str | None) -> Iterator[UsageCall]:
    if usage := as_object(holder.get("usage")):
        # Short ids repeat between conversations, while a fork's copy keeps both id and time.
        call_id = f"{as_text(item.record.value.get('id')) or item.key}@{item.at}"
        counts = Usage(
            as_count(usage.get("input")),
            as_count(usage.get("output")),
            as_count(usage.get("cacheRead")),
            as_count(usage.get("cacheWrite")),
            as_cost(as_object(usage.get("cost")).get("total")),
        )
        yield UsageCall(call_id, model, item.at, counts, as_count(usage.get("cacheWrite1h")))


def new_call(place: dict[str, Any], name: str, call_id: Json, arguments: Json, model: str | None) -> ToolCall:
    changes = requested_changes(name, arguments)
    return _TOOLS.call(
        name, arguments, **place, call_id=as_text(call_id) or None, changes=changes, model=model
    )


def command_result(details: dict[str, Json], output: str, status: Status) -> Json:
    """Reads a command's exit code and duration. Pi states the code only at the end of a failure's output."""
    exited = _EXIT_CODE.search(output[-60:]) if status == "error" else None
    code = details.get("exitCode", exited and int(exited[1]))
    return None if code is None else view_result(exit_code=code, duration_ms=details.get("durationMs"))


def status_of(is_error: Json, details: dict[str, Json]) -> Status:
    if status := _STATUSES.get(as_text(details.get("status"))):
        return status
    code = details.get("exitCode")
    has_failed = (
        (type(code) is int and code != 0) or details.get("timedOut") is True or details.get("ok") is False
    )
    return "error" if is_error is True or has_failed else "done"


def shell_command(item: Item) -> Iterator[Event]:
    """What the user ran with `!`, or with `!!` to keep it from the model."""
    message, command = item.message, as_text(item.message.get("command"))
    marks = "!!" if message.get("excludeFromContext") else "!"
    yield Message(**item.named_place("command"), role="system", label=SHELL_COMMAND, text=marks + command)
    call = new_call(item.place(), "bash", None, {"command": command}, None)
    call.text, call.status = as_text(message.get("output")), status_of(message.get("cancelled"), message)
    call.view_result = view_result(exit_code=message.get("exitCode"))
    yield call


def nested_calls(item: Item, model: str | None) -> Iterator[ToolCall]:
    """The calls that a tool made itself, as a script does. Pi keeps their arguments, but not their output."""
    for number, made in enumerate(
        map(as_object, as_list(as_object(item.message["nestedCalls"]).get("calls"))), 1
    ):
        name = as_text(made.get("name")) or "Tool"
        call = new_call(item.named_place(f"call-{number}"), name, None, made.get("arguments"), model)
        call.text = as_text(made.get("error"))
        call.status = _NESTED_STATUSES.get(as_text(made.get("status")), "no_result")
        call.changes = () if call.status == "error" else call.changes
        yield call

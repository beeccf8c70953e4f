"""Turns one line of a Claude Code conversation into entries."""

from reread.files.lines import Record, unreadable_notice
from reread.files.nodes import Node
from reread.model.entries import (
    COMMAND,
    COMPACTION,
    Divider,
    Json,
    Message,
    Notice,
    RawRef,
    Thinking,
    ToolCall,
    block_key,
)
from reread.model.events import Event, Patch
from reread.model.json_values import as_list, as_object, as_text
from reread.model.terminal_codes import without_terminal_codes
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.model.usage import UsageCall
from reread.sources.claude_code import prompts, tokens, tools
from reread.sources.claude_code.layout import persisted_output
from reread.sources.claude_code.record_types import QUIET_ATTACHMENTS, QUIET_LINES, QUIET_SYSTEM_LINES
from reread.sources.claude_code.thread import Thread
from reread.sources.common.records import unknown_record
from reread.sources.common.tools import COMMON_TOOLS

_LOCAL_MODEL = "<synthetic>"
_KNOWN_BLOCKS = ("text", "thinking", "")
_QUIET_BLOCKS = ("redacted_thinking", "tool_addition", "tool_removal")
_SYSTEM_LABELS = {
    "away_summary": "Recap",
    **dict.fromkeys(("", "local_command", "informational", "notification", "permission_retry"), "System"),
    **dict.fromkeys(("bridge_status", "scheduled_task_fire", "model_refusal_fallback"), "System"),
    **dict.fromkeys(("model_fallback", "model_consent_fallback", "permission_denied"), "System"),
}
_REFUSALS = ("api_refusal", "model_refusal_no_fallback")
_HOOK_ERRORS = ("hook_non_blocking_error", "hook_blocking_error", "hook_error_during_execution")


class TreeLine:
    """One tree line. `events` is what it shows, and `role` its part in the tree."""

    __slots__ = ("_at", "_file", "_id", "_record", "_thread", "events", "role", "spawns", "usage")

    def __init__(self, record: Record, line_id: str, thread: Thread, file: Node) -> None:
        self._record, self._id, self._thread, self._file = record, line_id, thread, file
        self.events: list[Event] = []
        self.role = NodeRole.OTHER
        # Its calls that start a subagent.
        self.spawns: tuple[ToolCall, ...] = ()
        self.usage: list[UsageCall] | None = None
        value = record.value
        kind = as_text(value.get("type"))
        if kind in QUIET_LINES:
            return
        self._at = parse_time(value.get("timestamp"))
        if kind in ("assistant", "user"):
            thread.origins.see_message(value)
            self._message(kind, as_object(value.get("message")))
        elif kind == "system":
            self.events += system_events(value, line_id, self._at, (record.raw,))
            self._leave_behind(value)
            if value.get("subtype") == "compact_boundary":
                self.role = NodeRole.COMPACTION
        elif kind == "attachment":
            self._attachment(as_object(value.get("attachment")))
        else:
            self.events += unknown_record(kind, value, key=line_id, at=self._at, raw=(record.raw,))

    def _message(self, kind: str, message: dict[str, Json]) -> None:
        blocks = _blocks(message.get("content"))
        self.role = NodeRole.ANSWER if kind == "assistant" else NodeRole.INJECTED
        if blocks is None:
            self._unreadable(0, "the message has no content")
        if kind == "assistant":
            self._reply(message, blocks or [])
        else:
            self._user(blocks or [], self._record.value)

    def _reply(self, message: dict[str, Json], blocks: list[Json]) -> None:
        model = as_text(message.get("model")) or None
        at, raw = self._at, (self._record.raw,)
        if (usage := as_object(message.get("usage"))) and model != _LOCAL_MODEL:
            self.usage = tokens.calls_of(as_text(message.get("id")) or self._id, model, at, usage)
            self.events += self.usage
        if not self._thread.opening and model != _LOCAL_MODEL:
            self._thread.opening = self._thread.unanswered
        if "supersedesUuids" in self._record.value:
            self._leave_behind(self._record.value)
        for index, block in enumerate(blocks):
            key, kind = block_key(self._id, index), as_text(as_object(block).get("type"))
            if kind in ("text", "thinking") and type(text := block.get(kind)) is str:
                if not text.strip():
                    continue
                if kind == "thinking":
                    self.events.append(Thinking(key=key, at=at, text=text, raw=raw, model=model))
                elif (is_error := self._record.value.get("isApiErrorMessage")) or model == _LOCAL_MODEL:
                    self.events.append(
                        Notice(key=key, at=at, text=text, raw=raw, tone="error" if is_error else "info")
                    )
                else:
                    self.events.append(
                        Message(key=key, at=at, text=text, raw=raw, role="assistant", model=model)
                    )
            elif kind.endswith("tool_use"):
                self._call(key, block, model)
            elif kind.endswith("tool_result"):
                self._result(key, block)
            elif kind == "image":
                images = (tools.image_of(block),)
                self.events.append(
                    Message(key=key, at=at, images=images, raw=raw, role="assistant", model=model)
                )
            elif kind == "fallback":
                text = f"Switched to {as_text(as_object(block.get('to')).get('model')) or 'another model'}"
                self.events.append(Notice(key=key, at=at, text=text, raw=raw))
            elif kind == "compaction":
                summary = as_text(block.get("content"))
                self.events.append(Divider(key=key, at=at, text=summary, raw=raw, divider=COMPACTION))
            else:
                self._other_block(index, block)

    def _call(self, key: str, block: dict[str, Json], model: str | None) -> None:
        name, arguments = as_text(block.get("name")) or "Tool", block.get("input")
        call = COMMON_TOOLS.call(
            name,
            arguments,
            key=key,
            at=self._at,
            raw=(self._record.raw,),
            call_id=as_text(block.get("id")) or None,
            changes=tools.proposed_changes(name, as_object(arguments)),
            model=model,
        )
        if name == "Write":
            self._thread.writes[call.call_id or ""] = arguments
        event = self._thread.pairing.call(call)
        self.events.append(event)
        if event is call and call.category == "agent":
            self.spawns += (call,)

    def _result(self, key: str, block: dict[str, Json]) -> None:
        line = self._record.value
        output, images = tools.result_content(block.get("content"))
        details = as_object(line.get("toolUseResult"))
        if output.startswith("<persisted-output>"):
            output = persisted_output(self._file, output)
        status = tools.result_status(line, block, output)
        fields: dict[str, Json] = {"text": output, "images": images, "status": status, "ended_at": self._at}
        call_id = as_text(block.get("tool_use_id"))
        written = as_object(self._thread.writes.pop(call_id, None))
        if status != "done":
            fields["changes"] = ()
        elif changes := tools.recorded_changes(details or tools.creation_told_in(output, written)):
            fields["changes"] = changes
        if told := tools.view_of_result(details, output, status):
            fields["view_result"] = told
        if agent := as_text(details.get("agentId")):
            fields["child"] = f"agent-{agent}"
        self.role = NodeRole.ANSWER
        event = self._thread.pairing.result(call_id, key, fields, self._record.raw)
        self.events.append(event)
        if task := as_text(details.get("backgroundTaskId")) or (details.get("isAsync") and agent):
            self._thread.background |= {call_id: event.key, task: event.key}

    def _user(self, blocks: list[Json], sent_in: dict[str, Json]) -> None:
        """`sent_in` is the line, or the attachment of a prompt that came during a turn."""
        texts, images, said_at = [], [], None
        for index, block in enumerate(blocks):
            kind = as_object(block).get("type")
            if kind == "tool_result":
                self._result(block_key(self._id, index), block)
                continue
            if kind == "text" and isinstance(block.get("text"), str):
                texts.append(block["text"])
            elif kind == "image":
                images.append(tools.image_of(block))
            elif kind == "document":
                texts.append(tools.document_text(block))
            else:
                self._other_block(index, block)
                continue
            said_at = index if said_at is None else said_at
        if said_at is None:
            return
        sent = "\n\n".join(texts)
        label, text = prompts.classify(sent, sent_in)
        if not text and not images:
            return
        message = Message(
            key=block_key(self._id, said_at),
            at=self._at,
            text=text,
            images=tuple(images),
            raw=(self._record.raw,),
            role="system" if label else "user",
            label=label,
        )
        self.events.append(message)
        # A command that goes to the model opens with its message, and counts as a prompt.
        is_prompt = label is None or (label == COMMAND and sent.startswith("<command-message>"))
        if message.starts_turn:
            self._thread.start_turn(message, is_prompt=is_prompt)
        elif label == prompts.BACKGROUND_TASK:
            self._end_background_task(text)
        if is_prompt and sent_in is self._record.value and self.role != NodeRole.ANSWER:
            self.role = NodeRole.PROMPT

    def _end_background_task(self, notification: str) -> None:
        names = (prompts.inside(notification, tag) for tag in ("tool-use-id", "task-id", "shell-id"))
        key = next(filter(None, map(self._thread.background.get, names)), None)
        if key and prompts.inside(notification, "status") == "failed":
            self.events.append(Patch(key, {"status": "error"}, self._record.raw))

    def _attachment(self, attachment: dict[str, Json]) -> None:
        if attachment.get("type") == "queued_command":
            self._user(_blocks(attachment.get("prompt")) or [], attachment)
        else:
            self.events += attachment_events(attachment, self._id, self._at, (self._record.raw,))

    def _leave_behind(self, line: dict[str, Json]) -> None:
        """A reply that was refused or cut off is withdrawn in favour of the next."""
        for name in ("supersedesUuids", "retractedMessageUuids"):
            self.events += (Patch(as_text(key), {"active": False}) for key in as_list(line.get(name)))

    def _other_block(self, index: int, block: Json) -> None:
        kind, key = as_text(as_object(block).get("type")), block_key(self._id, index)
        if kind in _KNOWN_BLOCKS:
            self._unreadable(index, "a block has the wrong shape")
        elif kind not in _QUIET_BLOCKS:
            raw = (self._record.raw,)
            self.events += unknown_record(kind, block, key=key, at=self._at, raw=raw, is_block=True)

    def _unreadable(self, index: int, reason: str) -> None:
        record = self._record
        where = f"Line {record.line} of {self._file.name}"
        self.events.append(
            unreadable_notice(block_key(self._id, index), where, reason, record.data, record.raw)
        )


def _blocks(content: Json) -> list[Json] | None:
    if type(content) is list:
        return content
    return [{"type": "text", "text": content}] if type(content) is str else None


def system_events(line: dict[str, Json], key: str, at: int | None, raw: tuple[RawRef, ...]) -> list[Event]:
    subtype = as_text(line.get("subtype"))
    if subtype in QUIET_SYSTEM_LINES:
        return []
    if subtype == "compact_boundary":
        reason = as_text(as_object(line.get("compactMetadata")).get("trigger")) or None
        return [Divider(key=key, at=at, raw=raw, divider=COMPACTION, reason=reason)]
    if subtype in ("api_error", "error", "api_retry"):
        cause = _cause(line.get("error")) or as_text(line.get("content"))
        return [Notice(key=key, at=at, raw=raw, tone="error", text=f"API error: {cause}".removesuffix(": "))]
    if subtype in _REFUSALS:
        cause = as_text(line.get("apiRefusalExplanation")) or as_text(line.get("content"))
        return [Notice(key=key, at=at, raw=raw, tone="error", text=f"Refused: {cause}".removesuffix(": "))]
    if subtype not in _SYSTEM_LABELS:
        return [*unknown_record(subtype, line, key=key, at=at, raw=raw)]
    label, text = prompts.classify(without_terminal_codes(as_text(line.get("content"))), {})
    if line.get("level") == "error" and text:
        return [Notice(key=key, at=at, raw=raw, tone="error", text=text)]
    label = label or _SYSTEM_LABELS[subtype]
    return [Message(key=key, at=at, text=text, raw=raw, role="system", label=label)] if text else []


def attachment_events(
    attachment: dict[str, Json], key: str, at: int | None, raw: tuple[RawRef, ...]
) -> list[Event]:
    kind, hook = as_text(attachment.get("type")), as_text(attachment.get("hookName"))
    if kind in QUIET_ATTACHMENTS:
        return []
    values = [attachment.get(name) for name in ("content", "message", "stderr", "stdout", "blockingError")]
    said = next(filter(None, (as_text(as_object(each).get("blockingError", each)) for each in values)), "")
    if kind in _HOOK_ERRORS:
        return [Notice(key=key, at=at, raw=raw, tone="error", text=f"Hook {hook} failed. {said}".strip())]
    if kind in ("hook_system_message", "hook_stopped_continuation"):
        return [Notice(key=key, at=at, raw=raw, text=f"Hook {hook}: {said}".strip())]
    if kind == "max_turns_reached":
        return [Notice(key=key, at=at, raw=raw, tone="error", text="Stopped at the limit on turns.")]
    return [*unknown_record(kind, attachment, key=key, at=at, raw=raw)]


def _cause(error: Json) -> str:
    """The API's own message may lie two errors deep."""
    outer = as_object(error)
    inner = as_object(outer.get("error"))
    messages = (error, outer.get("formatted"), outer.get("message"), inner.get("message"))
    deepest = as_text(as_object(inner.get("error")).get("message"))
    return next(filter(None, map(as_text, messages)), "") or deepest or str(outer.get("status") or "")

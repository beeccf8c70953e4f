"""Turns the lines of one conversation into entries."""

from dataclasses import dataclass, field

from reread.model.entries import COMPACTION, Divider, Json, Message, Notice, Thinking, ToolCall, block_key
from reread.model.events import Event
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.model.usage import Usage, UsageCall
from reread.sources.calls import Pairing, category_of, subject_of
from reread.sources.claude_code import prompts, tools
from reread.sources.claude_code.layout import persisted_output
from reread.sources.claude_code.origins import Origins
from reread.sources.json_values import as_count, as_object, as_text
from reread.sources.lines import Record, unreadable_notice
from reread.sources.nodes import Node

_QUIET_SYSTEM_LINES = ("turn_duration", "stop_hook_summary", "session_start")
_LOCAL_MODEL = "<synthetic>"
_TITLE_CHARACTERS = 400


@dataclass(slots=True)
class Thread:
    """What is remembered of one conversation from line to line."""

    parent: str | None = None
    description: str | None = None
    opening: str | None = None
    project: str | None = None
    version: str | None = None
    session_id: str | None = None
    git_branch: str | None = None
    prompt_count: int = 0
    pairing: Pairing = field(default_factory=Pairing)
    # The input of each Write that awaits its result, by call id.
    writes: dict[str, Json] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)

    def note_setting(self, name: str, line: dict[str, Json]) -> None:
        """Every line repeats these. The first of each counts, but the last branch."""
        if self.project is None:
            self.project = as_text(line.get("cwd")) or None
        if self.version is None:
            self.version = as_text(line.get("version")) or None
        if (branch := line.get("gitBranch")) != self.git_branch:
            self.git_branch = as_text(branch) or self.git_branch
        if self.session_id in (None, name) and (session := line.get("sessionId")) != self.session_id:
            self.session_id = as_text(session) or self.session_id


class Line:
    """One tree line. `events` is what it shows, and `role` its part in the tree."""

    __slots__ = ("_at", "_file", "_id", "_record", "_thread", "events", "role", "spawns")

    def __init__(self, record: Record, line_id: str, thread: Thread, file: Node) -> None:
        self._record, self._id, self._thread, self._file = record, line_id, thread, file
        self.events: list[Event] = []
        self.role = NodeRole.PLUMBING
        # Its calls that start a subagent.
        self.spawns: tuple[ToolCall, ...] = ()
        value = record.value
        kind = value.get("type")
        if kind == "progress":
            return
        self._at = parse_time(value.get("timestamp"))
        if kind in ("assistant", "user"):
            thread.origins.see_message(value)
            self._message(kind, as_object(value.get("message")))
        elif kind == "system":
            self._system(value)
        elif kind == "attachment":
            self._attachment(as_object(value.get("attachment")))
        else:
            self._unreadable(0, "its type is unknown")

    def _message(self, kind: str, message: dict[str, Json]) -> None:
        blocks = _blocks(message.get("content"))
        self.role = NodeRole.ANSWER if kind == "assistant" else NodeRole.INJECTED
        if blocks is None:
            self._unreadable(0, "the message has no content")
        if kind == "assistant":
            self._reply(message, blocks or [])
        else:
            self._user(blocks or [])

    def _reply(self, message: dict[str, Json], blocks: list[Json]) -> None:
        model = as_text(message.get("model")) or None
        at, raw = self._at, (self._record.raw,)
        if (usage := as_object(message.get("usage"))) and model != _LOCAL_MODEL:
            self.events.append(UsageCall(as_text(message.get("id")) or self._id, model, at, _usage_of(usage)))
        for index, block in enumerate(blocks):
            key, kind = block_key(self._id, index), as_text(as_object(block).get("type"))
            if kind in ("text", "thinking") and type(text := block.get(kind)) is str:
                if not text.strip():
                    continue
                if kind == "thinking":
                    self.events.append(Thinking(key=key, at=at, text=text, raw=raw, model=model))
                elif model == _LOCAL_MODEL:
                    is_error = self._record.value.get("isApiErrorMessage")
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
            elif kind != "redacted_thinking":
                self._unreadable(index, "a block has an unknown type or shape")

    def _call(self, key: str, block: dict[str, Json], model: str | None) -> None:
        name, arguments = as_text(block.get("name")) or "Tool", block.get("input")
        call = ToolCall(
            key=key,
            at=self._at,
            raw=(self._record.raw,),
            name=name,
            category=category_of(name),
            call_id=as_text(block.get("id")) or None,
            input=arguments,
            subject=subject_of(arguments),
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
        if output.startswith("<persisted-output>"):
            output = persisted_output(self._file, output)
        status = tools.result_status(line, block, output)
        fields: dict[str, Json] = {"text": output, "images": images, "status": status, "ended_at": self._at}
        details = as_object(line.get("toolUseResult"))
        call_id = as_text(block.get("tool_use_id"))
        written = as_object(self._thread.writes.pop(call_id, None))
        if status != "done":
            fields["changes"] = ()
        elif changes := tools.recorded_changes(details or tools.creation_told_in(output, written)):
            fields["changes"] = changes
        if agent := as_text(details.get("agentId")):
            fields["child"] = f"agent-{agent}"
        self.role = NodeRole.ANSWER
        self.events.append(self._thread.pairing.result(call_id, key, fields, self._record.raw))

    def _user(self, blocks: list[Json], *, may_branch: bool = True) -> None:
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
                texts.append(f"[Document: {as_text(block.get('title')) or 'untitled'}]")
            else:
                self._unreadable(index, "a block has an unknown type or shape")
                continue
            said_at = index if said_at is None else said_at
        if said_at is None:
            return
        label, text = prompts.classify("\n\n".join(texts))
        if not text and not images:
            return
        line, thread = self._record.value, self._thread
        if line.get("isCompactSummary"):
            label = "Summary"
        elif label is None and line.get("isMeta"):
            label = "Context"
        if label in (None, prompts.COMMAND):
            # Clearing ends the previous conversation, and says nothing of this one.
            if thread.opening in (None, "", "/clear"):
                thread.opening = text[:_TITLE_CHARACTERS]
            thread.origins.see_prompt(text)
            thread.prompt_count += 1
            thread.pairing.start_turn()
        if label is None and may_branch and self.role != NodeRole.ANSWER:
            self.role = NodeRole.PROMPT
        self.events.append(
            Message(
                key=block_key(self._id, said_at),
                at=self._at,
                text=text,
                images=tuple(images),
                raw=(self._record.raw,),
                role="system" if label else "user",
                label=label,
            )
        )

    def _attachment(self, attachment: dict[str, Json]) -> None:
        if attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
            self._user(_blocks(attachment.get("prompt")) or [], may_branch=False)

    def _system(self, line: dict[str, Json]) -> None:
        subtype, key, at, raw = line.get("subtype"), self._id, self._at, (self._record.raw,)
        if subtype == "compact_boundary":
            self.role = NodeRole.COMPACTION
            reason = as_text(as_object(line.get("compactMetadata")).get("trigger")) or None
            self.events.append(Divider(key=key, at=at, raw=raw, divider=COMPACTION, reason=reason))
        elif subtype in ("api_error", "error"):
            error = as_object(line.get("error"))
            cause = as_text(error.get("formatted")) or as_text(error.get("message")) or error.get("status")
            text = f"API error: {cause}" if cause else "API error"
            self.events.append(Notice(key=key, at=at, text=text, raw=raw, tone="error"))
        elif subtype not in _QUIET_SYSTEM_LINES:
            label, text = prompts.classify(as_text(line.get("content")))
            if text:
                text = prompts.without_colour_codes(text)
                label = label or ("Recap" if subtype == "away_summary" else "System")
                self.events.append(Message(key=key, at=at, text=text, raw=raw, role="system", label=label))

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


def _usage_of(figures: dict[str, Json]) -> Usage:
    return Usage(
        as_count(figures.get("input_tokens")),
        as_count(figures.get("output_tokens")),
        as_count(figures.get("cache_read_input_tokens")),
        as_count(figures.get("cache_creation_input_tokens")),
    )

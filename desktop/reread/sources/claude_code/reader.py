"""Reads one Claude Code file, and sorts its lines into the main conversation and inline subagents."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import orjson

from reread.files.lines import CHECKPOINT_BYTES, Position, Record, read_records, unreadable_notice
from reread.files.nodes import Node
from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import Json, Message, ToolCall
from reread.model.events import Checkpoint, Event, Link, Patch, Restart, Select, TitleHint
from reread.model.json_values import as_object, as_text
from reread.model.times import parse_time
from reread.model.tree import NodeRole, hash_name
from reread.sources.claude_code import tools
from reread.sources.claude_code.layout import launch_folder, subagent_description
from reread.sources.claude_code.line import TreeLine
from reread.sources.claude_code.prompt_queue import PromptQueue
from reread.sources.claude_code.prompts import BACKGROUND_TASK
from reread.sources.claude_code.record_types import QUIET_LINES
from reread.sources.claude_code.thread import Thread
from reread.sources.claude_code.tokens import RunningTotals
from reread.sources.keys import content_key
from reread.sources.unknown import unknown_record

_MESSAGES = ("user", "assistant")
_WARM_UP = "Warmup"
# Compaction's request is logged as if by a subagent. Its session shows the summary and counts the tokens.
_REQUEST_LOG = "model-calls"
# Signs that replies were made in another file: a copy's stamps, and calls that may run a subagent.
_COPY_STAMPS = frozenset(("forkedFrom", "requestSessionId"))
_DELEGATING_TOOLS = ("Agent", "Task", "Workflow", "Skill", "SendMessage")


@dataclass(slots=True)
class _State:
    position: Position = field(default_factory=Position)
    threads: dict[str, Thread] = field(default_factory=dict)
    # Whether the file is a subagent's own. Unknown until its first message.
    all_sidechain: bool | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    # The inline subagent that each sidechain line belongs to.
    chains: dict[str, str] = field(default_factory=dict)
    # Calls that start a subagent, by a hash of their prompt: [thread, key, description].
    spawns: dict[str, list[str]] = field(default_factory=dict)
    occurrences: dict[str, int] = field(default_factory=dict)
    queue: PromptQueue = field(default_factory=PromptQueue)
    totals: RunningTotals = field(default_factory=RunningTotals)
    # The repository of the worktree that the session started in.
    repository: str | None = None

    @staticmethod
    def restored(saved: dict[str, Json]) -> "_State":
        fields: dict[str, Json] = {
            "position": Position(**saved["position"]),
            "threads": {name: Thread.restored(thread) for name, thread in saved["threads"].items()},
            "queue": PromptQueue(**saved["queue"]),
            "totals": RunningTotals(**saved["totals"]),
        }
        return _State(**saved | fields)


def read_session(file: Node, session_id: str, checkpoint: Json) -> Iterator[Event]:
    state = _State.restored(checkpoint) if checkpoint else None
    if state is None or session_id not in state.threads or not state.position.holds_for(file):
        yield Restart()
        state = _State()
    if not (yield from _Reader(file, session_id, state).read()):
        yield Restart()
        yield from _Reader(file, session_id, _State(all_sidechain=False)).read()


def _is_whole(value: dict[str, Json]) -> bool:
    return "type" in value and "uuid" in value


class _Reader:
    def __init__(self, file: Node, session_id: str, state: _State) -> None:
        self._file, self._state = file, state
        self._main = self._selected = session_id
        state.threads.setdefault(self._main, Thread())

    def read(self) -> Generator[Event, None, bool]:
        """False if the file, taken for a subagent's own, turns out to have a main conversation."""
        file, state, position = self._file, self._state, self._state.position
        yield Select(self._main)
        next_checkpoint = position.offset + CHECKPOINT_BYTES
        with file.open() as stream:
            stream.seek(position.offset)
            for record in read_records(
                stream, file.location, position, may_grow=file.can_grow, is_whole=_is_whole
            ):
                value = record.value
                if value.get("agentId") == _REQUEST_LOG:
                    break
                if value.get("type") in _MESSAGES:
                    is_sidechain = value.get("isSidechain") is True
                    if state.all_sidechain is None:
                        state.all_sidechain = is_sidechain
                    elif state.all_sidechain and not is_sidechain:
                        return False
                    yield from self._tree_line(record)
                elif as_text(value.get("uuid")):
                    yield from self._tree_line(record)
                else:
                    yield from self._other_line(record)
                if position.offset >= next_checkpoint:
                    next_checkpoint = position.offset + CHECKPOINT_BYTES
                    yield from self._checkpoint()
        yield from self._checkpoint()
        return True

    def _other_line(self, record: Record) -> Iterator[Event]:
        value, state = record.value, self._state
        kind = as_text(value.get("type"))
        if kind in QUIET_LINES:
            return
        if record.damage:
            key = content_key(record.data, state.occurrences)
            where = f"Line {record.line} of {self._file.name}"
            yield from self._select(self._main)
            yield unreadable_notice(key, where, record.damage, record.data, record.raw)
        elif kind == "custom-title":
            state.custom_title = as_text(value.get("customTitle")).strip() or None
        elif kind == "ai-title":
            state.ai_title = as_text(value.get("aiTitle")).strip() or None
        elif kind == "summary":
            if title := as_text(value.get("summary")).strip():
                yield TitleHint(as_text(value.get("leafUuid")), title)
        elif kind == "queue-operation":
            state.queue.see_operation(record)
        elif kind == "worktree-state":
            if state.threads[self._main].project is None:
                state.repository = as_text(as_object(value.get("worktreeSession")).get("originalCwd")) or None
        elif kind in ("system", "attachment"):
            yield from self._tree_line(record)
        else:
            yield from self._select(self._main)
            yield from self._session_line(kind, record)

    def _session_line(self, kind: str, record: Record) -> Iterator[Event]:
        value, state = record.value, self._state
        if kind == "cost-state":
            yield from state.totals.unlogged(value)
        elif kind != "last-prompt":
            key, at = content_key(record.data, state.occurrences), parse_time(value.get("timestamp"))
            yield from unknown_record(kind, value, key=key, at=at, raw=(record.raw,))
        elif value.get("rewound") and (leaf := as_text(value.get("leafUuid"))):
            # It rivals what was rewound, as the next prompt will if there is one.
            yield Link(content_key(record.data, state.occurrences), leaf, NodeRole.PROMPT)

    def _tree_line(self, record: Record) -> list[Event]:
        value, state = record.value, self._state
        line_id = as_text(value.get("uuid")) or content_key(record.data, state.occurrences)
        parent = as_text(value.get("parentUuid")) or as_text(value.get("logicalParentUuid")) or None
        events: list[Event] = []
        name = self._main
        if state.all_sidechain is False and value.get("isSidechain") is True:
            name = state.chains[line_id] = self._inline_subagent(record, line_id, parent, events)
        if name != self._selected:
            events += self._select(name)
        thread = state.threads[name]
        thread.note_setting(name, value)
        line = TreeLine(record, line_id, thread, self._file)
        if line.usage:
            state.totals.add_reply(line.usage)
        if name == self._main:
            self._follow_session(value, line, events)
        events.append(Link(line_id, parent, line.role))
        for call in line.spawns:
            arguments = as_object(call.input)
            spawn = [name, call.key, as_text(arguments.get("description"))]
            state.spawns[_prompt_digest(as_text(arguments.get("prompt")))] = spawn
        events += line.events
        return events

    def _follow_session(self, value: dict[str, Json], line: TreeLine, events: list[Event]) -> None:
        """Tells the queue and the totals of the line, and adds the queued prompts that it answers."""
        queue, totals, kind = self._state.queue, self._state.totals, value.get("type")
        if kind == "assistant":
            if queue.removed:
                events += queue.take_delivered()
            if not _COPY_STAMPS.isdisjoint(value) or value.get("sessionId", self._main) != self._main:
                totals.covers_other_files = True
        elif kind == "attachment":
            attachment = as_object(value.get("attachment"))
            text = tools.result_content(attachment.get("prompt"))[0].strip()
            queue.see_attachment(as_text(attachment.get("type")), text)
        for event in line.events:
            if type(event) is ToolCall:
                totals.covers_other_files |= event.name in _DELEGATING_TOOLS
            elif type(event) is Message:
                totals.covers_other_files |= event.label == BACKGROUND_TASK
                if event.starts_turn and kind != "attachment":
                    queue.start_turn()

    def _inline_subagent(self, record: Record, line_id: str, parent: str | None, events: list[Event]) -> str:
        """The chain that a sidechain line carries on, or the one that it starts."""
        state = self._state
        if line_id in state.chains:
            return state.chains[line_id]
        said = (
            TreeLine(record, line_id, Thread(), self._file).events
            if record.value.get("type") == "user"
            else []
        )
        prompt = next((event.text for event in said if isinstance(event, Message)), None)
        spawn = state.spawns.pop(_prompt_digest(prompt), None) if prompt else None
        if spawn is None and parent in state.chains:
            return state.chains[parent]
        name = f"agent-{line_id}"
        state.threads[name] = Thread(parent=self._main)
        if spawn:
            caller, key, description = spawn
            state.threads[name] = Thread(parent=caller, description=description or None)
            events += [*self._select(caller), Patch(key, {"child": name})]
        return name

    def _select(self, name: str) -> list[Event]:
        if name == self._selected:
            return []
        self._selected = name
        return [Select(name)]

    def _checkpoint(self) -> Iterator[Event]:
        for name, thread in self._state.threads.items():
            yield from self._select(name)
            yield self._metadata(name, thread)
        if self._file.can_grow:
            self._state.position.seal(self._file)
            # A copy, since the state goes on changing. `asdict` is many times slower.
            yield Checkpoint(orjson.loads(orjson.dumps(self._state)))

    def _metadata(self, name: str, thread: Thread) -> Metadata:
        state = self._state
        title, parent = thread.description, thread.parent
        foreign_id = thread.session_id if thread.session_id != name else None
        is_subagent, evidence = parent is not None, "It is a side chain in its parent's file."
        if name == self._main:
            title = state.custom_title or state.ai_title
            if is_subagent := bool(state.all_sidechain):
                title = title or subagent_description(self._file)
                # A workflow's agent adds its own name to its parent's id.
                parent, evidence = (
                    foreign_id and foreign_id.partition("#")[0],
                    "Its lines are a side chain, and carry its parent's session id.",
                )
        return Metadata(
            title=title,
            opening=thread.opening or thread.unanswered,
            project=launch_folder(self._file, thread.project),
            repository=state.repository,
            parent_links=(ParentLink("subagent", parent, evidence),)
            if is_subagent
            else thread.origins.parent_links(),
            first_parent=None if is_subagent else thread.origins.first_parent,
            foreign_id=None if is_subagent else foreign_id,
            source_version=thread.version,
            source_session_id=thread.session_id,
            git_branch=thread.git_branch,
            warmup=is_subagent and thread.opening == _WARM_UP and thread.prompt_count == 1,
        )


def _prompt_digest(prompt: str) -> str:
    return str(hash_name(prompt.strip()))

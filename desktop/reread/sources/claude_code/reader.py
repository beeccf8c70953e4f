"""Reads one Claude Code file, and sorts its lines into the main conversation and inline subagents."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import orjson

from reread.model.conversation import About, Tie
from reread.model.entries import Json, Message
from reread.model.events import Checkpoint, Event, Link, Patch, Restart, Select, TitleHint
from reread.model.tree import hash_name
from reread.sources.calls import Pairing
from reread.sources.claude_code.layout import session_id, subagent_description
from reread.sources.claude_code.origins import Origins
from reread.sources.claude_code.thread import Line, Thread
from reread.sources.json_values import as_object, as_text
from reread.sources.keys import content_key
from reread.sources.lines import CHECKPOINT_BYTES, Position, Record, read_records, unreadable_notice
from reread.sources.nodes import Node

_MESSAGES = ("user", "assistant")
_WARM_UP = "Warmup"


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

    @staticmethod
    def restored(saved: dict[str, Json]) -> "_State":
        threads = {
            name: Thread(
                **thread | {"pairing": Pairing(**thread["pairing"]), "origins": Origins(**thread["origins"])}
            )
            for name, thread in saved["threads"].items()
        }
        fields: dict[str, Json] = {"position": Position(**saved["position"]), "threads": threads}
        return _State(**saved | fields)


def read_session(file: Node, checkpoint: Json) -> Iterator[Event]:
    state = _State.restored(checkpoint) if checkpoint else None
    if state is None or not state.position.holds_for(file):
        yield Restart()
        state = _State()
    if not (yield from _Reader(file, state).read()):
        yield Restart()
        yield from _Reader(file, _State(all_sidechain=False)).read()


def _is_whole(value: dict[str, Json]) -> bool:
    return "type" in value and "uuid" in value


class _Reader:
    def __init__(self, file: Node, state: _State) -> None:
        self._file, self._state = file, state
        self._main = self._selected = session_id(file)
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
        kind = value.get("type")
        if record.damage:
            key = content_key(record.data, state.occurrences)
            where = f"Line {record.line} of {self._file.name}"
            yield from self._select(self._main)
            yield unreadable_notice(key, where, record.damage, record.data, record.raw)
        elif kind == "custom-title":
            state.custom_title = as_text(value.get("customTitle")).strip() or None
        elif kind == "ai-title":
            state.ai_title = as_text(value.get("aiTitle")).strip() or None
        elif kind == "summary" and (title := as_text(value.get("summary")).strip()):
            yield TitleHint(as_text(value.get("leafUuid")), title)
        elif kind in ("system", "attachment"):
            yield from self._tree_line(record)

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
        line = Line(record, line_id, thread, self._file)
        events.append(Link(line_id, parent, line.role))
        for call in line.spawns:
            arguments = as_object(call.input)
            spawn = [name, call.key, as_text(arguments.get("description"))]
            state.spawns[_prompt_digest(as_text(arguments.get("prompt")))] = spawn
        events += line.events
        return events

    def _inline_subagent(self, record: Record, line_id: str, parent: str | None, events: list[Event]) -> str:
        """The chain that a sidechain line carries on, or the one that it starts."""
        state = self._state
        if line_id in state.chains:
            return state.chains[line_id]
        said = (
            Line(record, line_id, Thread(), self._file).events if record.value.get("type") == "user" else []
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
            yield self._about(name, thread)
        if self._file.can_grow:
            self._state.position.seal(self._file)
            # A copy, since the state goes on changing. `asdict` is many times slower.
            yield Checkpoint(orjson.loads(orjson.dumps(self._state)))

    def _about(self, name: str, thread: Thread) -> About:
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
        return About(
            title=title,
            opening=thread.opening,
            project=thread.project,
            ties=(Tie("subagent", parent, evidence),) if is_subagent else thread.origins.ties(),
            first_parent=None if is_subagent else thread.origins.first_parent,
            foreign_id=None if is_subagent else foreign_id,
            source_version=thread.version,
            source_session_id=thread.session_id,
            git_branch=thread.git_branch,
            warmup=is_subagent and thread.opening == _WARM_UP and thread.prompt_count == 1,
        )


def _prompt_digest(prompt: str) -> str:
    return str(hash_name(prompt.strip()))

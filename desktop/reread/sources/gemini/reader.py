"""Reads a session in either form: one document that is rewritten whole, or a log of changes."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.json_stream import CutShort, JsonStream
from reread.files.lines import Position, read_records
from reread.files.nodes import Node
from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import Entry, Json, ToolCall
from reread.model.events import Checkpoint, Event, Link, Restart, Select
from reread.model.tree import NodeRole
from reread.sources.branching import START, Step, laid_out
from reread.sources.gemini.layout import parent_session
from reread.sources.gemini.messages import Note
from reread.sources.gemini.replay import Facts, Replay

_DOCUMENT = {"document": True}


@dataclass(slots=True)
class _Log:
    """What it takes to add to a log that was read before, without replaying it."""

    position: Position = field(default_factory=Position)
    facts: Facts = field(default_factory=Facts)
    known: list[str] = field(default_factory=list)
    # The messages that gave more than entries, such as a count, which must not be given twice.
    noted: list[str] = field(default_factory=list)
    # The last message that has entries; None if a branch left behind comes after it.
    tip: str | None = START
    # The last live message, which Gemini writes again as its calls finish, and its entries so far.
    last: str = START
    last_count: int = 0
    last_digest: str = ""
    # True if it has a call whose result the next message may bring.
    awaits_results: bool = False

    @staticmethod
    def restored(saved: dict[str, Json]) -> "_Log":
        parts: dict[str, Json] = {"position": Position(**saved["position"]), "facts": Facts(**saved["facts"])}
        return _Log(**saved | parts)

    def end_with(self, step: Step) -> None:
        self.last, self.last_count, self.last_digest = step.id, len(step.entries), _digest(step.entries)
        calls = (entry for entry in step.entries if type(entry) is ToolCall)
        self.awaits_results = any(call.status in ("no_result", "pending") for call in calls)

    def is_only_added_to_by(self, step: Step) -> bool:
        return step.id == self.last and _digest(step.entries[: self.last_count]) == self.last_digest

    def checkpoint(self, file: Node) -> Iterator[Checkpoint]:
        if file.can_grow:
            self.position.seal(file)
            yield Checkpoint(orjson.loads(orjson.dumps(self)))


def read_session(file: Node, project: str | None, checkpoint: Json) -> Iterator[Event]:
    was_document = checkpoint == _DOCUMENT
    if (
        checkpoint
        and not was_document
        and (yield from _read_growth(file, project, _Log.restored(checkpoint)))
    ):
        return
    replay = Replay(Facts())
    try:
        is_document = _load_document(file, replay)
    except CutShort:
        # Caught half written. What was read before stays, since it is more.
        if not was_document:
            yield from _whole(file, project, replay, *replay.steps())
        raise
    if is_document:
        yield from _whole(file, project, replay, *replay.steps())
        yield Checkpoint(_DOCUMENT)
        return
    log = _Log()
    replay = _replayed(file, log)
    if was_document and not replay.last:
        return
    steps, notes = replay.steps()
    for event in _whole(file, project, replay, steps, notes):
        if type(event) is Link:
            log.tip = None if event.role == NodeRole.LEAF else event.id
        yield event
    log.known, log.noted = [step.id for step in steps], [*notes]
    if replay.last:
        log.end_with(steps[log.known.index(replay.last)])
    yield from log.checkpoint(file)


def _whole(
    file: Node, project: str | None, replay: Replay, steps: list[Step], notes: dict[str, list[Note]]
) -> Iterator[Event]:
    yield Restart()
    yield from _heading(file, project, replay)
    yield from laid_out(steps, replay.last or START)
    yield from chain.from_iterable(notes.values())


def _read_growth(file: Node, project: str | None, log: _Log) -> Generator[Event, None, bool]:
    """False, with nothing yielded, if the new lines change what was read before."""
    session_id, tip = log.facts.session_id, log.tip
    if tip is None or log.awaits_results or not log.position.holds_for(file):
        return False
    replay = _replayed(file, log)
    (steps, notes), known = replay.steps(), set(log.known)
    repeated = [step for step in steps if step.id in known]
    if not replay.only_adds or log.facts.session_id != session_id:
        return False
    if not known.isdisjoint(notes) or not set(log.noted).isdisjoint(step.id for step in steps):
        return False
    if repeated and not (repeated == steps[:1] and log.is_only_added_to_by(steps[0])):
        return False
    yield from _heading(file, project, replay)
    for step in steps:
        if step.entries and step.id != tip:
            yield step.link(tip)
            log.tip = tip = step.id
        yield from (*step.entries, *notes.get(step.id, ()))
    log.noted += notes
    log.known += (step.id for step in steps if step.id not in known)
    if steps:
        log.end_with(steps[-1])
    yield from log.checkpoint(file)
    return True


def _load_document(file: Node, replay: Replay) -> bool:
    """False if the file is a log. The forms are told apart by content, since a file may have been renamed."""
    with JsonStream(file) as stream:
        header = stream.outline(("messages", "projectHash"))
    if "messages" not in header:
        return False
    replay.note(header)
    with JsonStream(file) as stream:
        try:
            for number, (name, part) in enumerate(stream.spread(header, lists=("messages",)), 1):
                where = (
                    f"Message {number} of {file.name}" if name == "messages" else f"A field of {file.name}"
                )
                if part.damage:
                    replay.damage(where, part.damage, part.data, part.raw)
                else:
                    replay.put(part.value, part.raw, where)
        finally:
            replay.note(header)
        return stream.peek() != b"{"


def _replayed(file: Node, log: _Log) -> Replay:
    replay = Replay(log.facts)
    with file.open() as stream:
        stream.seek(log.position.offset)
        records = read_records(
            stream, file.location, log.position, may_grow=file.can_grow, is_whole=_is_whole
        )
        for record, following in pairwise(chain(records, [None])):
            assert record
            replay.apply(record, f"Line {record.line} of {file.name}", following.value if following else {})
    return replay


def _is_whole(value: dict[str, Json]) -> bool:
    return {"id", "type"} <= value.keys() or not {"$set", "$patch", "$rewindTo"}.isdisjoint(value)


def _heading(file: Node, project: str | None, replay: Replay) -> Iterator[Event]:
    facts, parent = replay.facts, parent_session(file)
    evidence = "Its header calls it a subagent" + (
        ", and its folder is named after its parent." if parent else "."
    )
    yield Select(facts.session_id or file.name.rpartition(".")[0] or file.name)
    yield Metadata(
        # A subagent's summary is its result.
        title=None if facts.kind == "subagent" else facts.summary or None,
        project=project or facts.project,
        parent_links=(ParentLink("subagent", parent, evidence),) if facts.kind == "subagent" else (),
        source_session_id=facts.session_id or None,
    )
    yield from replay.usage


def _digest(entries: Sequence[Entry]) -> str:
    return xxh3_64_hexdigest(repr([replace(entry, raw=()) for entry in entries]).encode())

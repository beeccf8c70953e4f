"""Reads one of Pi's files, which is one conversation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PureWindowsPath

from reread.files.head import Head
from reread.files.lines import Position, Record
from reread.files.nodes import Node
from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import Entry, Json
from reread.model.events import Checkpoint, Event, Link, Restart, Select
from reread.model.json_values import as_text
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.model.usage import UsageCall
from reread.sources.growing import as_json, records_from
from reread.sources.pi.dialect import PiEntries
from reread.sources.pi_format.items import Item
from reread.sources.pi_format.records import MESSAGE_ROLES, OPENING_RECORDS, damage_of, is_entry, key_of

# The link that entries without a parent hang from.
_START = "<start>"


@dataclass(slots=True)
class _State:
    native_id: str
    project: str | None
    parent: str | None
    # Set while a fork's entries are older than the fork itself, and so are copies.
    forked_at: int | None
    copied_through: str | None = None
    position: Position = field(default_factory=Position)
    entries: PiEntries = field(default_factory=PiEntries)
    occurrences: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def of(file: Node) -> "_State":
        opening = islice(Head(file).records(), OPENING_RECORDS)
        header = next((value for value in opening if value.get("type") == "session"), {})
        parent = _id_in(as_text(header.get("parentSession") or header.get("branchedFrom"))) or None
        return _State(
            native_id=as_text(header.get("id")) or _id_in(file.name),
            project=as_text(header.get("cwd")) or None,
            parent=parent,
            forked_at=parse_time(header.get("timestamp")) if parent else None,
        )

    @staticmethod
    def restored(checkpoint: Json) -> "_State":
        saved = as_json(checkpoint)
        saved |= {"position": Position(**saved["position"]), "entries": PiEntries(**saved["entries"])}
        return _State(**saved)


def read_session(file: Node, checkpoint: Json) -> Iterator[Event]:
    state = _State.restored(checkpoint) if checkpoint else None
    # Until something has been read, the header may have been incomplete.
    if state and state.position.offset and state.position.holds_for(file):
        yield Select(state.native_id)
    else:
        state = _State.of(file)
        yield from (Restart(), Select(state.native_id), Link(_START, None, NodeRole.SEGMENT))
    for record in records_from(file, state.position, is_entry):
        if record:
            yield from _events(record, f"Line {record.line} of {file.name}", state)
        else:
            yield from (_metadata(state), Checkpoint(as_json(state)))
    if not file.can_grow:
        yield _metadata(state)


def _events(record: Record, where: str, state: _State) -> Iterator[Event]:
    value, damage = record.value, damage_of(record)
    if value.get("type") == "session" and not damage:
        return
    item = Item(record, key_of(record, state.occurrences, is_damaged=bool(damage)), where)
    if as_text(value.get("id")):
        named = value.get("parentId", "")
        role = MESSAGE_ROLES.get(as_text(item.message.get("role")), NodeRole.PLUMBING)
        yield Link(item.key, _START if named is None else as_text(named) or None, role)
    if state.forked_at and item.at and item.at >= state.forked_at:
        state.forked_at = None
    is_copy = bool(state.forked_at and item.at)
    for event in [item.unreadable(damage)] if damage else state.entries.events(item):
        if is_copy and isinstance(event, Entry):
            state.copied_through = event.key
        if not (is_copy and isinstance(event, UsageCall)):
            yield event


def _metadata(state: _State) -> Metadata:
    evidence = "Its header names the session that it was forked from."
    parent_link = ParentLink("fork", state.parent, evidence, state.copied_through, state.copied_through)
    return Metadata(
        title=state.entries.title, project=state.project, parent_links=(parent_link,) if state.parent else ()
    )


def _id_in(path: str) -> str:
    """Files are named `<time>_<id>.jsonl`. A Windows path splits at either separator."""
    return PureWindowsPath(path).stem.split("Z_", 1)[-1]

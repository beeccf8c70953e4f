"""Reads a rollout, after the starts of those that it builds on."""

from collections.abc import Iterator
from dataclasses import replace

from reread.files.lines import Position, read_records
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.model.conversation import Metadata
from reread.model.entries import Entry, Json, Notice
from reread.model.events import Checkpoint, Event, FormerKey, Link, Patch, Restart, Select
from reread.model.tree import NodeRole, hash_name
from reread.sources.codex.layout import is_packed, is_wrapped, open_lines
from reread.sources.codex.origins import Origins
from reread.sources.codex.thread import START, Thread
from reread.sources.growing import as_json, records_from


def read_rollout(file: Node, plan: dict[str, Json], checkpoint: Json) -> Iterator[Event]:
    start = [plan["id"], plan["bases"], plan["missing"]]
    if checkpoint and checkpoint["start"] == start and Position(**checkpoint["position"]).holds_for(file):
        position, thread = Position(**checkpoint["position"]), Thread.restored(as_json(checkpoint["thread"]))
        yield Select(plan["id"])
    else:
        position, thread = Position(), Thread(Origins(plan["id"]))
        yield from (Restart(), Select(plan["id"]), Link(START, None, NodeRole.SEGMENT))
        if plan["missing"]:
            text = f"Its earlier history is in the rollout {plan['missing']}, which was not found."
            yield Notice(key="missing-base", tone="unreadable", text=text)
        for location, end, is_same_thread in plan["bases"]:
            yield from _read_finished(node_at(location), thread, 0, end)
            if is_same_thread and end is not None:
                yield from _read_rewound(node_at(location), thread, end)
    if is_packed(file) or not file.can_grow:
        try:
            yield from _read_finished(file, thread, 0, None)
        except READ_ERRORS:
            # What lies before damage is kept, and so is its project.
            yield _metadata(thread, plan)
            raise
        yield _metadata(thread, plan)
        return
    for record in records_from(file, position, is_wrapped):
        if record:
            yield from thread.events(record, file.name)
        else:
            yield _metadata(thread, plan)
            if not thread.compactions.held:
                yield Checkpoint(as_json({"start": start, "position": position, "thread": thread}))
    yield from thread.compactions.release()


def _read_finished(file: Node, thread: Thread, start: int, end: int | None) -> Iterator[Event]:
    with open_lines(file) as stream:
        for record in read_records(stream, file.location, Position(), may_grow=False, is_whole=is_wrapped):
            if end is not None and record.raw.start >= end:
                break
            if record.raw.start >= start:
                yield from thread.events(record, file.name)
    yield from thread.compactions.release()


def _read_rewound(file: Node, thread: Thread, start: int) -> Iterator[Event]:
    """The turns after the point that a rewind went back to, as a branch left behind.

    Their keys gain a suffix, since a prompt that is sent again gets the key that it had before.
    """
    suffix, moved = f"~{hash_name(file.name.partition('.')[0]):x}", dict[str, str]()
    tip = "rewound" + suffix
    yield Link(tip, thread.tip, NodeRole.PLUMBING)
    for event in _read_finished(file, Thread.restored(as_json(thread)), start, None):
        if isinstance(event, Entry):
            moved[event.key] = event.key + suffix
            yield from (replace(event, key=moved[event.key]), FormerKey(event.key))
        elif type(event) is Link:
            yield Link(event.id + suffix, tip, event.role)
            tip = event.id + suffix
        elif isinstance(event, (Patch, FormerKey)) and event.key in moved:
            yield replace(event, key=moved[event.key])
        else:
            yield event
    yield Link("resumed" + suffix, thread.tip, NodeRole.PLUMBING)
    thread.tip = "resumed" + suffix


def _metadata(thread: Thread, plan: dict[str, Json]) -> Metadata:
    origins = thread.origins
    return Metadata(
        title=plan["title"] or thread.title,
        opening=thread.task,
        project=origins.project,
        parent_links=origins.parent_links(),
        source_version=origins.version,
        source_session_id=origins.source_session,
        git_branch=origins.git_branch,
    )

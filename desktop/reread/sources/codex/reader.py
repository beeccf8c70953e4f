"""Reads a rollout, after the starts of those that it builds on."""

from collections.abc import Iterator

from reread.model.conversation import About
from reread.model.entries import Json, Notice
from reread.model.events import Checkpoint, Event, Link, Restart, Select
from reread.model.tree import NodeRole
from reread.sources.codex.layout import is_packed, is_wrapped, open_lines
from reread.sources.codex.origins import Origins
from reread.sources.codex.thread import START, Thread
from reread.sources.growing import as_json, records_from
from reread.sources.lines import Position, read_records
from reread.sources.nodes import READ_ERRORS, Node, node_at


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
        for location, end in plan["bases"]:
            yield from _read_finished(node_at(location), thread, end)
    if is_packed(file) or not file.can_grow:
        try:
            yield from _read_finished(file, thread, None)
        except READ_ERRORS:
            # What lies before damage is kept, and so is its project.
            yield _about(thread, plan)
            raise
        yield _about(thread, plan)
        return
    for record in records_from(file, position, is_wrapped):
        if record:
            yield from thread.events(record, file.name)
        else:
            yield _about(thread, plan)
            yield Checkpoint(as_json({"start": start, "position": position, "thread": thread}))


def _read_finished(file: Node, thread: Thread, end: int | None) -> Iterator[Event]:
    with open_lines(file) as stream:
        for record in read_records(stream, file.location, Position(), may_grow=False, is_whole=is_wrapped):
            if end is not None and record.raw.start >= end:
                return
            yield from thread.events(record, file.name)


def _about(thread: Thread, plan: dict[str, Json]) -> About:
    origins = thread.origins
    return About(
        title=plan["title"] or thread.title,
        project=origins.project,
        ties=origins.ties(),
        source_version=origins.version,
        source_session_id=origins.source_session,
        git_branch=origins.git_branch,
    )

"""Reads a rollout, after the starts of those that it builds on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from reread.files.lines import Position, Record, read_records
from reread.files.locations import node_at
from reread.files.nodes import Node
from reread.model.conversation import Metadata
from reread.model.entries import Entry, Notice
from reread.model.events import Event, FormerKey, Link, Patch, Select
from reread.model.json_values import restored
from reread.model.tree import NodeRole, hash_name
from reread.sources.base.jsonl import LineReader, open_lines
from reread.sources.codex.layout import is_wrapped
from reread.sources.codex.origins import Origins
from reread.sources.codex.thread import START, Thread


@dataclass(kw_only=True)
class RolloutReader(LineReader):
    thread: Thread
    ended_with_held_reply: bool = False

    @staticmethod
    def of(thread_id: str) -> "RolloutReader":
        return RolloutReader(thread_id, thread=Thread(Origins(thread_id)))

    def begin(self) -> Iterator[Event]:
        yield from (Select(self.session_id), Link(START, None, NodeRole.SEGMENT))
        if self.plan["missing"]:
            text = f"Its earlier history is in the rollout {self.plan['missing']}, which was not found."
            yield Notice(key="missing-base", tone="unreadable", text=text)
        for location, end, is_same_thread in self.plan["bases"]:
            yield from _read_finished(node_at(location), self.thread, 0, end)
            if is_same_thread and end is not None:
                yield from _read_rewound(node_at(location), self.thread, end)

    def events(self, record: Record) -> Iterator[Event]:
        return self.thread.events(record, self.file.name)

    damaged = events

    def finish(self) -> Iterator[Event]:
        self.ended_with_held_reply = not self.can_pause
        return self.thread.compactions.release()

    @property
    def can_pause(self) -> bool:
        """A held reply may yet turn out to be the summary of a compaction."""
        return not (self.thread.compactions.held or self.ended_with_held_reply)

    def summary(self) -> Iterator[Event]:
        origins = self.thread.origins
        yield Metadata(
            title=self.plan["title"] or self.thread.title,
            opening=self.thread.task,
            project=origins.project,
            parent_links=origins.parent_links(),
            source_version=origins.version,
            source_session_id=origins.source_session,
            git_branch=origins.git_branch,
        )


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
    yield Link(tip, thread.tip, NodeRole.OTHER)
    for event in _read_finished(file, restored(Thread, thread), start, None):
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
    yield Link("resumed" + suffix, thread.tip, NodeRole.OTHER)
    thread.tip = "resumed" + suffix

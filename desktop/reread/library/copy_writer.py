"""Turns a reader's events for one conversation into the library's pages, outline, turns and summary."""

import sqlite3
from array import array
from dataclasses import fields
from operator import attrgetter, itemgetter

from msgspec import structs

from reread.library.columns import Chunks, load_chunks, save_columns
from reread.library.database import Database
from reread.library.names import names_of, save_names
from reread.library.packing import pack, unpack
from reread.library.page_writer import PageWriter
from reread.library.seen_hashes import SeenHashes
from reread.library.summary import MOST_PROBLEMS, Summary
from reread.library.turns import TurnWriter, add_up_usage, turns_by_time
from reread.model import limits
from reread.model.attachments import title_from
from reread.model.entries import Entry, Json, Message, Notice, ToolCall
from reread.model.events import FormerKey, Link, Patch
from reread.model.handover import with_handover
from reread.model.outcomes import ending_of
from reread.model.outline import (
    ABANDONED,
    KIND_BITS,
    TURN_STARTS,
    Mark,
    call_mark,
    find_key,
    is_failure,
    mark_of,
    mask_of,
    with_abandoned,
)
from reread.model.tree import NO_PARENT, PREVIOUS, BranchRule, NodeRole, Tree, hash_name
from reread.model.usage import PRICE_DETAILS, Usage, UsageCall

_OPENING_CHARACTERS = 400
# How many are looked at to tell how a conversation ended.
_LAST_ENTRIES = 200
# Looking a member up in an enum is slow.
_OTHER_ROLE, _LAST_CONTENT, _RESET = NodeRole.OTHER, Mark.EDIT, Mark.RESET
_FAILURES = mask_of(is_failure)
_FIGURES = (
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cost",
    "cache_write_1h",
    "web_searches",
    "is_fast",
)
_usage_row = attrgetter(
    "id", "model", "at", *(f"usage.{field.name}" for field in fields(Usage)), *PRICE_DETAILS
)
_FIRST_FIGURE = -len(_FIGURES)
_SAVE_USAGE = (
    f"INSERT INTO usage VALUES (?, ?, ?, ?{', ?' * len(_FIGURES)}, ?) ON CONFLICT DO UPDATE SET "
    + ", ".join(
        f"{name} = coalesce(max({name}, excluded.{name}), {name}, excluded.{name})" for name in _FIGURES
    )
)
# A cost that is known for only some calls is no total.
TOTAL_USAGE = """SELECT sum(input), sum(output), sum(cache_read), sum(cache_write),
    CASE count(cost) WHEN count(*) THEN round(sum(cost), 8) END FROM usage WHERE copy = ?"""


class CopyWriter:
    def __init__(self, database: Database, number: int | None, rule: BranchRule | None) -> None:
        """Continues the stored copy with this `number`, or starts a new one if that is None."""
        self.summary = Summary()
        self._rule = rule
        self._tree = Tree()
        self._keys, self._marks, self._minutes = array("Q"), array("B"), array("I")
        self._tools = array("I")
        # A key's hash and its entry's position, in turn.
        self._former_keys = array("Q")
        self._stored: Chunks = {}
        if number is not None:
            self._load(database, number)
        self._pages = PageWriter(database, number, len(self._keys))
        self._seen_keys = SeenHashes(self._keys)
        self._seen_nodes = SeenHashes(self._tree.ids, self._tree.roles)
        self._recent: dict[str, int] = {}
        self._turns = TurnWriter(self._marks)
        # Each row ends with the turn in which it was read.
        self._usage: list[tuple[Json, ...]] = []
        self._last_link: str | None = None
        self._branches = b""

    @property
    def number(self) -> int | None:
        return self._pages.copy

    def add(self, entry: Entry) -> None:
        """Appends an entry, unless one with its key is there already."""
        key_hash = hash_name(entry.key)
        if not self._seen_keys.is_new(key_hash):
            return
        summary = self.summary
        if type(entry) is ToolCall:
            self._recent[entry.key] = len(self._keys)
            if limits.is_nested_too_deeply(entry.input):
                text = f"A call to {entry.name} could not be read: {limits.NESTED_TOO_DEEPLY}."
                entry = Notice(key=entry.key, at=entry.at, raw=entry.raw, text=text, tone="unreadable")
        mark = mark_of(entry)
        if summary.first_prompt is None and not summary.first_attached:
            summary.first_attached = title_from(entry)[:_OPENING_CHARACTERS]
        if mark & KIND_BITS <= _LAST_CONTENT:
            # Damage or a divider at the start must not make two copies look like different conversations.
            if not summary.has_content:
                summary.has_content, summary.first_key = True, entry.key
            if summary.first_prompt is None and mark & KIND_BITS == Mark.PROMPT and entry.text:
                summary.first_prompt = entry.text[:_OPENING_CHARACTERS]
        elif type(entry) is Notice and entry.tone == "unreadable" and len(summary.problems) < MOST_PROBLEMS:
            summary.problems.append(entry.text)
        elif type(entry) is Notice and entry.record and entry.tone == "info":
            summary.has_unknown_text = True
        if mark & KIND_BITS in TURN_STARTS:
            self._turns.begin(entry.key)
        elif type(entry) is ToolCall and entry.changes:
            self._turns.note_changes(len(self._keys), entry.key, entry.at, entry.status, entry.changes)
        elif type(entry) is Message and entry.model:
            summary.model = entry.model
        # A copy, since patches change it.
        entry = structs.replace(entry)
        if entry.images:
            entry.images = self._pages.blobs.store_images(entry.images)
        self._pages.append(entry)
        if entry.parent_key:
            summary.heads.append([len(self._keys), entry.parent_key])
        self._keys.append(key_hash)
        self._tools.append(self._tool_number(entry.name) if type(entry) is ToolCall else 0)
        self._marks.append(mark)
        self._minutes.append(entry.at // 60_000 if entry.at else 0)
        if entry.at and mark & KIND_BITS != _RESET:
            self._turns.times.append(entry.at)

    def patch(self, patch: Patch) -> None:
        """Changes fields of an earlier entry, as when a tool call's result arrives."""
        position = self._recent.get(patch.key)
        if position is None and (position := find_key(self._keys.tobytes(), patch.key)) is None:
            return
        entry = self._pages.entry_to_patch(position)
        if type(entry) is not ToolCall and not all(hasattr(entry, name) for name in patch.fields):
            return
        for name, value in patch.fields.items():
            setattr(entry, name, value)
        if images := patch.fields.get("images"):
            entry.images = self._pages.blobs.store_images(images)
        if patch.raw:
            entry.raw = (*entry.raw, patch.raw)
        if patch.fields.get("active") is False:
            self._marks[position] |= ABANDONED
        if type(entry) is ToolCall:
            self._follow_patched_call(position, entry, patch)

    def _follow_patched_call(self, position: int, call: ToolCall, patch: Patch) -> None:
        if "input" in patch.fields and limits.is_nested_too_deeply(call.input):
            call.input = f"Not shown: {limits.NESTED_TOO_DEEPLY}."
        abandoned = self._marks[position] & ABANDONED
        self._marks[position] = call_mark(call.category, call.status, call.view_request) | abandoned
        if "name" in patch.fields:
            self._tools[position] = self._tool_number(call.name)
        if call.ended_at and "raw" not in patch.fields:
            self._turns.times.append(call.ended_at)
        self._turns.note_patch(position)
        if call.changes or "changes" in patch.fields:
            self._turns.note_changes(position, call.key, call.at, call.status, call.changes)

    def add_former_key(self, event: FormerKey) -> None:
        position = find_key(self._keys.tobytes(), event.key) if event.key else None
        last = max(len(self._keys) - 1, 0)
        self._former_keys.extend((hash_name(event.former), last if position is None else position))

    def link(self, link: Link) -> None:
        """Adds a record to the tree of parents from which the active branch is found."""
        node = hash_name(link.id)
        # Repeated bookkeeping is harmless, and there can be too much of it to remember.
        if link.role != _OTHER_ROLE and not self._seen_nodes.is_new(node):
            return
        if not self.summary.first_answer and link.role == NodeRole.ANSWER:
            self.summary.first_answer = node
        if link.parent is None:
            parent = NO_PARENT
        else:
            parent = PREVIOUS if link.parent == self._last_link else hash_name(link.parent)
        self._tree.add(node, parent, link.role, len(self._keys))
        self._last_link = link.id

    def add_usage(self, call: UsageCall) -> None:
        row, rows = _usage_row(call), self._usage
        if not rows or rows[-1][0] != call.id or rows[-1][_FIRST_FIGURE - 1 : -1] != row[_FIRST_FIGURE:]:
            rows.append((*row, self._turns.latest))

    def prepare_save(self) -> None:
        """Compresses pages and updates the summary: the slow half of saving, which needs no write lock."""
        self._recent.clear()
        self._widen_time_span()
        abandoned, heads = self._find_branches()
        self._branches = pack({"abandoned": abandoned, "heads": heads})
        marks = with_abandoned(self._marks.tobytes(), abandoned)
        self.summary.entry_count = len(marks)
        self.summary.message_count = marks.count(Mark.PROMPT) + marks.count(Mark.REPLY)
        self.summary.reset_count = marks.count(Mark.RESET)
        self.summary.failure_count = marks.translate(_FAILURES).count(1)
        self.summary.turn_count = sum(map(marks.count, TURN_STARTS))
        last = range(len(marks) - 1, max(len(marks) - _LAST_ENTRIES, 0) - 1, -1)
        active = (position for position in last if not marks[position] & ABANDONED)
        self.summary.ending = ending_of(self._pages.entries_at(active))
        self.summary.metadata = with_handover(self.summary.metadata, self.summary.first_prompt)
        self._pages.prepare_save()

    def save(self, connection: sqlite3.Connection, number: int, reader: str, native_id: str) -> None:
        summary, metadata = self.summary, self.summary.metadata
        self._pages.save(connection, number)
        save_columns(connection, number, self._columns(), self._stored)
        minutes = [(number, minute) for minute in sorted({at // 60_000 for at in self._turns.new_times()})]
        connection.executemany("INSERT OR IGNORE INTO minutes VALUES (?, ?)", minutes)
        self._turns.save(connection, number)
        if self._usage:
            self._save_usage(connection, number)
        source = metadata.source or reader
        save_names(connection, number, names_of(source, native_id, summary.first_key, metadata))
        values = {
            "source": source,
            "project": metadata.project,
            "repository": metadata.repository,
            "title": metadata.title or None,
            "started_at": summary.started_at,
            "updated_at": summary.updated_at,
            "is_listed": summary.is_listed,
            "has_notes": bool(metadata.notes),
            "has_problems": bool(summary.all_problems),
            "summary": pack(summary),
            "branches": self._branches,
        }
        update = f"UPDATE copies SET revision = revision + 1, {' = ?, '.join(values)} = ? WHERE number = ?"
        connection.execute(update, (*values.values(), number))

    def _save_usage(self, connection: sqlite3.Connection, number: int) -> None:
        # In the table's own order, each row lands beside the last.
        rows, self._usage = sorted(self._usage, key=itemgetter(0)), []
        turns = turns_by_time(connection, number, [(row[-1], row[2]) for row in rows])
        connection.executemany(
            _SAVE_USAGE, [(number, *row[:-1], turn) for row, turn in zip(rows, turns, strict=True)]
        )
        add_up_usage(connection, number, (row[0] for row in rows))
        self.summary.usage = Usage(*connection.execute(TOTAL_USAGE, (number,)).fetchone())

    def _tool_number(self, name: str) -> int:
        numbers = self.summary.tools
        return numbers.get(name) or numbers.setdefault(name, len(numbers) + 1)

    def _widen_time_span(self) -> None:
        summary = self.summary
        if times := [*self._turns.new_times(), *filter(None, (summary.earliest, summary.latest))]:
            summary.earliest, summary.latest = min(times), max(times)

    def _find_branches(self) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """Returns the abandoned ranges of entries, and each branch's first entry with the entry it grows from."""
        if self._rule is None:
            keys = self._keys.tobytes() if self.summary.heads else b""
            stated = [(head, find_key(keys, key)) for head, key in self.summary.heads]
            return [], [(head, base) for head, base in stated if base is not None and base < head]
        branches, starts, count = self._rule(self._tree), self._tree.starts, len(self._keys)

        def start_of(row: int) -> int:
            return starts[row] if row < len(starts) else count

        abandoned = [(start_of(first), start_of(stop)) for first, stop in branches.abandoned]
        heads = [(start_of(head), start_of(base + 1) - 1) for head, base in branches.heads.items()]
        return abandoned, [(head, base) for head, base in heads if base < head < count]

    def _columns(self) -> "dict[str, array[int]]":
        tree = self._tree
        entries = {"keys": self._keys, "marks": self._marks, "minutes": self._minutes, "tools": self._tools}
        return entries | {
            "former_keys": self._former_keys,
            "nodes": tree.ids,
            "parents": tree.parents,
            "roles": tree.roles,
            "starts": tree.starts,
        }

    def _load(self, database: Database, number: int) -> None:
        with database.reading() as connection:
            (summary,) = connection.execute(
                "SELECT summary FROM copies WHERE number = ?", (number,)
            ).fetchone()
            self._stored = load_chunks(connection, number, self._columns())
        self.summary = Summary.restored(unpack(summary))
        for name, column in self._columns().items():
            column.frombytes(b"".join(self._stored[name]))

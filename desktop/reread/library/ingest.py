"""Reads one unit into the library, from its checkpoint, until it ends or time is up."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PurePath

from reread.files.lines import CUT_SHORT
from reread.files.locations import node_at
from reread.files.nodes import may_pass, why_unread
from reread.files.worktrees import repository_of
from reread.library.copy_writer import CopyWriter
from reread.library.database import Database
from reread.library.forgotten import anonymise_if_empty
from reread.library.ingest_options import EventFilter, IngestOptions
from reread.library.kept_units import KEPT
from reread.library.loans import Loans, replace_loans
from reread.library.packing import pack, unpack
from reread.library.title_hints import mark_titles_stale
from reread.model.conversation import Folder, Metadata
from reread.model.entries import Entry, Json
from reread.model.events import (
    Checkpoint,
    Event,
    FormerKey,
    Link,
    Patch,
    Restart,
    Select,
    TitleHint,
    UnknownType,
)
from reread.model.usage import UsageCall
from reread.sources.faults import cut_notice, spelling_notices
from reread.sources.registry import source_named
from reread.sources.source import Unit

# Rough weights of what is waiting to be saved, and how much of it there may be.
_EVENT_WEIGHT = 300
_SAVE_AT_CHECKPOINT = 16 << 20
_SAVE_ANYWHERE = 40 << 20
# No agent leaves a line half written for this long.
_LONGEST_PAUSE_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Task:
    """One unit to be read into the library."""

    unit: Unit
    folder: Folder
    # An estimate of the bytes that are new.
    work: int
    ingest_options: IngestOptions


class _ConcurrentWrite(Exception):
    """Another process has written to the unit, or to one that it borrows from, meanwhile."""


def ingest(database: Database, task: Task, deadline: float) -> bool:
    """Reads the unit and returns True if it reached its end. `deadline` is a `time.time()`, as processes share."""
    try:
        return _Ingest(database, task).run(deadline)
    except _ConcurrentWrite:
        return False


class _Ingest:
    def __init__(self, database: Database, task: Task) -> None:
        self._database, self._unit, self._folder = database, task.unit, task.folder
        source = source_named(task.unit.source)
        assert source is not None
        self._source = source
        self._filter = EventFilter(
            task.ingest_options, task.folder.path if task.folder.received else "", source.name
        )
        with database.reading() as connection:
            stored = self._stored(connection)
            self._loans = Loans(connection, source.name, task.folder, stored and stored[0])
        # A kept copy has to stand in for originals, so it relies on none.
        if self._loans.lenders and not task.unit.key.startswith(KEPT):
            self._unit = replace(task.unit, lenders=self._loans.lenders)
        number, revision, fingerprint, checkpoint, unknown = stored or (None, 0, None, None, None)
        self._number: int | None = number
        self._revision: int = revision
        self._fingerprint: str | None = fingerprint
        self._checkpoint: Json = unpack(checkpoint) if checkpoint else None
        # While true, what the library has of this unit is to be dropped at the next save.
        self._replacing = self._checkpoint is None
        self._unchanged: tuple[str, ...] = ()
        self._borrowed: dict[str, int] = {}
        self._unknown: Counter[str] = Counter(unpack(unknown) if unknown and not self._replacing else {})
        self._writers: dict[tuple[str, str], CopyWriter] = {}
        self._changed: dict[tuple[str, str], CopyWriter] = {}
        self._selected: tuple[str, str] | None = None
        self._hints: list[TitleHint] = []
        self._problem: str | None = None
        self._must_retry = False

    def run(self, deadline: float) -> bool:
        if self._fingerprint == self._unit.fingerprint:
            return True
        weight = 0
        is_at_checkpoint = True
        writer = CopyWriter(self._database, None, None)
        for event in self._events():
            if type(event) is Link:
                writer.link(event)
                weight += 1
            elif type(event) is Patch:
                writer.patch(event)
                weight += event.raw.length if event.raw else len(event.fields.get("text", ""))
            elif type(event) is UsageCall:
                writer.add_usage(event)
            elif isinstance(event, Entry):
                writer.add(event)
                weight += _weight(event)
            elif type(event) is Checkpoint:
                self._checkpoint, is_at_checkpoint = event.state, True
                if event.state is not None and time.time() > deadline and weight:
                    self._save(self._checkpoint, is_finished=False)
                    return False
                if weight > _SAVE_AT_CHECKPOINT:
                    self._save(self._checkpoint, is_finished=False)
                    weight = 0
                continue
            elif type(event) is Select:
                writer = self._select((event.native_id, event.variant))
            elif type(event) is Metadata:
                writer.summary.metadata = self._with_repository(event)
            elif type(event) is TitleHint:
                self._hints.append(event)
            elif type(event) is FormerKey:
                writer.add_former_key(event)
            elif type(event) is UnknownType:
                self._unknown[event.name] += event.count
            elif type(event) is Restart:
                self._unknown.clear()
                self._unchanged, self._borrowed = event.unchanged, event.borrowed
                self._replacing, self._writers, self._changed, self._hints = True, {}, {}, []
            is_at_checkpoint = False
            if weight > _SAVE_ANYWHERE:
                self._save(None, is_finished=False)
                weight = 0
        if self._must_retry and self._number is not None:
            # What the library has stays, with its checkpoint, and counts as unfinished until the next try.
            self._note_failure()
        else:
            self._save(self._checkpoint if is_at_checkpoint else None, is_finished=not self._must_retry)
        return True

    def _note_failure(self) -> None:
        with self._database.writing() as connection:
            update = """UPDATE units SET problem = ?, fingerprint = NULL, can_lend = 0
                WHERE number = ? AND revision = ?"""
            connection.execute(update, (self._problem, self._number, self._revision))

    def _events(self) -> Iterator[Event]:
        """Yields the reader's events. If the reader fails, records the problem and keeps what it had read."""
        try:
            events = self._source.read(self._unit, self._checkpoint)
            yield from self._filter.apply(chain(events, self._file_faults()))
        except Exception as error:
            self._problem, self._must_retry = why_unread(error), may_pass(error)

    def _file_faults(self) -> Iterator[Event]:
        """Ends the last conversation with a notice for each fault of a file that someone has passed on."""
        if not self._selected:
            return
        folder, file = self._folder, node_at(self._unit.files[0])
        is_renamed = not (folder.usual or self._source.has_its_agents_name(file))
        is_sent = folder.received or (folder.is_temporary and is_renamed)
        has_stopped = time.time() - file.stat.modified > _LONGEST_PAUSE_SECONDS
        # A reader that waited for no more has said so itself.
        is_known = any(CUT_SHORT in text for text in self._writers[self._selected].summary.problems)
        may_be_cut = self._source.writes_lines and (is_sent or has_stopped) and not is_known
        notices = [cut_notice(file)] if may_be_cut else []
        notices += spelling_notices(file) if folder.received or folder.is_temporary or is_renamed else ()
        # With events after its last checkpoint, the file is read from its start when it changes.
        yield from filter(None, notices)

    def _with_repository(self, metadata: Metadata) -> Metadata:
        # A received conversation's folder is on another machine.
        if metadata.repository or not metadata.project or self._folder.received:
            return metadata
        repository = repository_of(metadata.project)
        return replace(metadata, repository=repository) if repository else metadata

    def _select(self, name: tuple[str, str]) -> CopyWriter:
        if name not in self._writers:
            row = None
            if not self._replacing:
                with self._database.reading() as connection:
                    query = "SELECT number FROM copies WHERE unit = ? AND native_id = ? AND variant = ?"
                    row = connection.execute(query, (self._number, *name)).fetchone()
            self._writers[name] = CopyWriter(
                self._database, row[0] if row else None, self._source.branch_rule
            )
        self._selected = name
        self._changed[name] = self._writers[name]
        return self._writers[name]

    def _save(self, checkpoint: Json, *, is_finished: bool) -> None:
        for writer in self._changed.values():
            writer.prepare_save()
        with self._database.writing() as connection:
            self._save_unit(connection, checkpoint, is_finished=is_finished)
            for name, writer in self._changed.items():
                insert = "INSERT INTO copies (unit, native_id, variant) VALUES (?, ?, ?)"
                number = writer.number or connection.execute(insert, (self._number, *name)).lastrowid
                writer.save(connection, number or 0, self._unit.source, name[0])
            hints = [(self._number, hint.record_id, hint.title) for hint in self._hints]
            connection.executemany("REPLACE INTO title_hints VALUES (?, ?, ?)", hints)
            if is_finished and self._filter.has_left_out and not self._unit.key.startswith(KEPT):
                anonymise_if_empty(connection, self._number)
            mark_titles_stale(connection, self._number)
        # Only the selected conversation stays in memory; another is loaded again if it is returned to.
        self._writers = {name: writer for name, writer in self._writers.items() if name == self._selected}
        self._changed, self._hints, self._replacing = dict(self._writers), [], False

    def _save_unit(self, connection: sqlite3.Connection, checkpoint: Json, *, is_finished: bool) -> None:
        unit, stored = self._unit, self._stored(connection)
        if (stored[:2] if stored else (None, 0)) != (self._number, self._revision):
            raise _ConcurrentWrite
        if self._replacing and not self._loans.are_unchanged(connection, set(self._borrowed.values())):
            raise _ConcurrentWrite
        if self._replacing and stored:
            mark_titles_stale(connection, self._number)
            delete = """DELETE FROM copies WHERE unit = ?
                AND (variant != '' OR native_id NOT IN (SELECT value FROM json_each(?)))"""
            connection.execute(delete, (self._number, json.dumps(self._unchanged)))
            connection.execute("DELETE FROM title_hints WHERE unit = ?", (self._number,))
        self._revision += 1
        values = {
            "source": unit.source,
            "key": unit.key,
            "directory": str(PurePath(unit.files[0]).parent),
            "folder": self._folder.path,
            "received": self._folder.received,
            "revision": self._revision,
            "size": unit.size if is_finished else 0,
            "fingerprint": unit.fingerprint if is_finished else None,
            "is_partial": self._filter.has_left_out,
            "can_lend": self._source.can_lend(unit, checkpoint),
            "problem": self._problem,
            "files": pack(unit.files),
            "checkpoint": None if checkpoint is None else pack(checkpoint),
            "unknown": pack(self._unknown) if self._unknown else None,
        }
        upsert = f"""INSERT INTO units ({", ".join(values)}) VALUES ({", ".join("?" * len(values))})
            ON CONFLICT DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in values)}
            RETURNING number"""
        ((self._number,),) = connection.execute(upsert, tuple(values.values())).fetchall()
        if self._replacing and (stored or self._borrowed):
            replace_loans(connection, self._number, self._borrowed)

    def _stored(self, connection: sqlite3.Connection) -> Json:
        query = """SELECT number, revision, fingerprint, checkpoint, unknown FROM units
            WHERE source = ? AND key = ?"""
        return connection.execute(query, (self._unit.source, self._unit.key)).fetchone()


def _weight(entry: Entry) -> int:
    """Estimates the memory that an entry takes until it is saved."""
    size = entry.raw[0].length if entry.raw else len(entry.text)
    for image in entry.images:
        size += len(image.data or "")
    return _EVENT_WEIGHT + size

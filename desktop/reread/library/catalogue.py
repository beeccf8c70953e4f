"""Lists what the library holds."""

import re
import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from reread.library.columns import load_chunks
from reread.library.database import Database
from reread.library.forgotten import anonymise_if_empty, drop_scan_facts
from reread.library.packing import unpack
from reread.library.summary import Summary
from reread.model.conversation import Conversation, Copy, Problem
from reread.model.entries import Json
from reread.model.errors import LibraryDamaged
from reread.model.outline import FAILED, find_key
from reread.model.usage import Usage, UsageCall
from reread.sources.registry import source_named
from reread.sources.source import KEPT_COPY

_TITLE_CHARACTERS = 120
_MOST_NAMED_TYPES = 5
_UNTITLED = "Untitled conversation"
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_STATES = """SELECT copies.number, copies.revision, units.number, folder, received, fingerprint IS NOT NULL
    FROM copies JOIN units ON unit = units.number"""


class StoredUnit(NamedTuple):
    number: int
    source: str
    key: str
    fingerprint: str
    kept_fingerprint: str | None
    # Whether it holds a forgotten conversation besides those listed.
    is_partial: bool
    folder: str


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database
        # By the state that each was decoded in, so that listing again costs only what has changed.
        self._decoded: dict[tuple[Json, ...], tuple[Copy, bool]] = {}
        self._generation = -1

    def copies(self) -> list[Copy]:
        return [copy for copy, is_listed in self._all() if is_listed]

    def problems(self) -> list[Problem]:
        with self._database.reading() as connection:
            problems = [Problem(*problem) for problem in self._database.fact("problems") or []]
            for files, reason in connection.execute(
                "SELECT files, problem FROM units WHERE problem IS NOT NULL"
            ):
                problems.append(Problem(unpack(files)[0], reason))
            listed = {copy.unit for copy in self.copies()}
            query = "SELECT number, files, unknown FROM units WHERE unknown IS NOT NULL AND NOT is_partial"
            for number, files, unknown in connection.execute(query):
                if number not in listed:
                    names = ", ".join(sorted(unpack(unknown))[:_MOST_NAMED_TYPES])
                    reason = f"it gives no conversation, and has records of types that Reread does not know: {names}"
                    problems.append(Problem(unpack(files)[0], reason))
            problems += [
                Problem(copy.files[0], reason) for copy, _ in self._all() for reason in copy.problems
            ]
        return sorted(set(problems), key=lambda problem: (problem.location, problem.reason))

    def skipped(self) -> list[Problem]:
        """The received files that gave no conversation and are no Problem, with the reason."""
        with self._database.reading() as connection:
            rows = [Problem(*row) for row in self._database.fact("skipped") or []]
            listed = {copy.unit for copy in self.copies()}
            query = """SELECT number, files, folder, is_partial FROM units
                WHERE received AND fingerprint IS NOT NULL AND problem IS NULL"""
            for number, files, folder, is_forgotten in connection.execute(query):
                if number not in listed and is_forgotten:
                    rows.append(Problem(folder, "a file in it holds only a conversation that was forgotten"))
                elif number not in listed:
                    rows.append(Problem(unpack(files)[0], "it holds no messages"))
        return rows

    def unknown_types(self) -> Counter[tuple[str, str]]:
        """Counts the records and table rows that no reader knows, by source and type name."""
        with self._database.reading() as connection:
            counts = Counter({(source, name): n for source, name, n in self._database.fact("unknown") or []})
            query = "SELECT source, unknown FROM units WHERE unknown IS NOT NULL"
            for source, packed in connection.execute(query):
                counts.update({(source, name): count for name, count in unpack(packed).items()})
        return counts

    def units(self) -> dict[int, StoredUnit]:
        """Those that have been read to the end."""
        query = """SELECT number, source, key, fingerprint, kept_fingerprint, is_partial, folder FROM units
            WHERE fingerprint IS NOT NULL"""
        with self._database.reading() as connection:
            return {row[0]: StoredUnit(*row) for row in connection.execute(query)}

    def note_kept(self, fingerprints: dict[int, str]) -> None:
        """Records, by unit, the state in which each was last copied."""
        with self._database.writing() as connection:
            rows = [(fingerprint, number) for number, fingerprint in fingerprints.items()]
            connection.executemany("UPDATE units SET kept_fingerprint = ? WHERE number = ?", rows)

    def erase(self, copies: list[int]) -> None:
        """What else their units hold is read again. Of a unit that holds nothing else, not even the path stays."""
        with self._database.writing() as connection:
            delete = "DELETE FROM copies WHERE number = ? RETURNING unit"
            for unit in {
                unit for number in copies for (unit,) in connection.execute(delete, (number,)).fetchall()
            }:
                if not anonymise_if_empty(connection, unit):
                    connection.execute(
                        "UPDATE units SET fingerprint = NULL, checkpoint = NULL WHERE number = ?", (unit,)
                    )
                    connection.execute("DELETE FROM title_hints WHERE unit = ?", (unit,))
            drop_scan_facts(connection)
        self._database.rewrite()

    def active_between(self, since: int, until: int) -> set[int]:
        """The copies with an entry in that span of time, to the minute."""
        with self._database.reading() as connection:
            query = """SELECT number FROM copies
                WHERE EXISTS (SELECT 1 FROM minutes WHERE copy = number AND minute BETWEEN ? AND ?)"""
            return {number for (number,) in connection.execute(query, (since // 60_000, until // 60_000))}

    def usage_calls(self, conversation: Conversation) -> Iterator[UsageCall]:
        """Without those that it copied from its parent."""
        with self._database.reading() as connection:
            query = """SELECT call, model, at, input, output, cache_read, cache_write, cost,
                    cache_write_1h, web_searches, is_fast FROM usage
                WHERE copy = ? AND call NOT IN (SELECT call FROM usage WHERE copy = ?) ORDER BY at, call"""
            for call, model, at, *figures, for_an_hour, searches, is_fast in connection.execute(
                query, (conversation.copy.number, conversation.copied_from)
            ):
                yield UsageCall(call, model, at, Usage(*figures), for_an_hour, searches, bool(is_fast))

    def tool_calls(self, conversation: Conversation) -> Iterator[tuple[str, bool]]:
        """The name of each call that it did not copy, and whether that failed."""
        number, through = conversation.copy.number, conversation.copied_through
        with self._database.reading() as connection:
            row = connection.execute("SELECT summary FROM copies WHERE number = ?", (number,)).fetchone()
            chunks = load_chunks(connection, number, ("tools", "marks", *["keys"] * bool(through)))
        keys, tools, marks = (b"".join(chunks[name]) for name in ("keys", "tools", "marks"))
        names = {index: name for name, index in unpack(row[0])["tools"].items()} if row else {}
        last_copied = find_key(keys, through) if through else None
        start = 0 if last_copied is None else last_copied + 1
        for tool, mark in zip(array("I", tools)[start:], marks[start:], strict=True):
            if tool:
                yield names[tool], bool(mark & FAILED)

    def _all(self) -> list[tuple[Copy, bool]]:
        with self._database.reading() as connection:
            generation = self._database.fact("generation")
            known = self._decoded if generation == self._generation else {}
            states = connection.execute(_STATES).fetchall()
            decoded = {state: known.get(state) or _decode(connection, state) for state in states}
        self._decoded, self._generation = decoded, generation
        return list(decoded.values())


def _decode(connection: sqlite3.Connection, state: tuple[Json, ...]) -> tuple[Copy, bool]:
    number, revision, unit, folder, received, complete = state
    query = """SELECT native_id, hinted_title, summary, source, files
        FROM copies JOIN units ON unit = units.number WHERE copies.number = ?"""
    native_id, hinted_title, packed, reader, files = connection.execute(query, (number,)).fetchone()
    summary, source = Summary.restored(unpack(packed)), source_named(reader)
    if source is None:
        raise LibraryDamaged("The library is damaged: it names an unknown source.")
    metadata = summary.metadata
    copy = Copy(
        number=number,
        revision=revision,
        reader=reader,
        unit=unit,
        rank=KEPT_COPY if metadata.kept else source.rank,
        files=tuple(unpack(files)),
        folder=folder,
        received=bool(received),
        complete=bool(complete),
        source=metadata.source or reader,
        native_id=native_id,
        metadata=metadata,
        title=_one_line(metadata.title or hinted_title or metadata.opening or summary.first_prompt or "")
        or _UNTITLED,
        is_titled=bool(metadata.title or hinted_title),
        first_key=summary.first_key,
        first_answer=summary.first_answer,
        started_at=metadata.started_at or summary.earliest,
        updated_at=metadata.updated_at or summary.latest,
        entry_count=summary.entry_count,
        message_count=summary.message_count,
        reset_count=summary.reset_count,
        failure_count=summary.failure_count,
        usage=summary.usage,
        problems=summary.all_problems,
    )
    return copy, summary.is_listed


def _one_line(text: str) -> str:
    line = " ".join((text if text.isprintable() else _CONTROLS.sub(" ", text)).split())
    return line if len(line) <= _TITLE_CHARACTERS else line[: _TITLE_CHARACTERS - 1].rstrip() + "…"

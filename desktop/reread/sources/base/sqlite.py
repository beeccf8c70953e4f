"""The base class for formats that keep sessions in SQLite, and the handling of tables that it does not know."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from sqlite3 import Connection
from typing import ClassVar

import orjson

from reread.files.databases import (
    SQLITE_MAGIC,
    column_names,
    database_stamp,
    has_table,
    ordinary_tables,
    query,
    quoted,
)
from reread.files.head import Head
from reread.files.nodes import READ_ERRORS, Node, why_unread
from reread.model.entries import Json, Notice, RawRef
from reread.model.json_values import json_in
from reread.model.times import parse_time
from reread.sources.common.records import content_key, unknown_record, unknown_type
from reread.sources.source import Listing, Source

# By session id: a stamp for each unknown table that has rows about the session.
UnknownRows = dict[str, dict[str, str]]
_SESSION = "session_id"
_CREDENTIAL = re.compile(
    r"auth(?!or(?!iz))|credential|secret|passw|cookie|token(?!s)|(?<![a-z])key|apikey", re.IGNORECASE
)


class SqliteSource(Source):
    """Recognises a database, lists its sessions whenever it changes, and accounts for tables that it does not know."""

    # A file with this name is recognised even while its tables are only in the write-ahead log.
    database_name: ClassVar[str]
    # Any other database is recognised by having all the tables of one of these.
    layouts: ClassVar[tuple[tuple[str, ...], ...]]
    # The tables that are read, and those known to hold no history. Some of the latter hold credentials.
    tables: ClassVar[tuple[str, ...]]
    unread_tables: ClassVar[Collection[str]]

    @abstractmethod
    def list_sessions(self, connection: Connection, location: str, unknown: UnknownRows) -> tuple[Json, bool]:
        """Returns what `units` needs to know of the sessions, as JSON, and whether any of them has history."""

    @abstractmethod
    def stored_row(self, ref: RawRef) -> bytes:
        """Returns the record that `ref.part` addresses."""

    def recognises(self, head: Head) -> bool:
        return head.data.startswith(SQLITE_MAGIC) and (
            head.file.name == self.database_name
            or any(all(has_table(head.file, table) for table in layout) for layout in self.layouts)
        )

    def raw_record(self, ref: RawRef) -> bytes:
        return self.stored_row(ref) if ref.part else super().raw_record(ref)

    def sessions_in(self, database: Node, listing: Listing) -> Json:
        """Returns what `list_sessions` gave, or None for an unreadable database. It reports unknown tables."""
        try:
            stamp = database_stamp(database.location)
        except READ_ERRORS as error:
            listing.report(database, why_unread(error))
            return None
        name = f"{self.name}-sessions-{stamp}"
        survey = listing.remember_or_report(database, name, lambda file: _survey(self, file.location, stamp))
        if not survey:
            return None
        unknown = [unknown_type(table, rows) for table, rows in survey["unknown"].items()]
        if unknown and not survey["has_history"]:
            names = ", ".join(dict.fromkeys(each.name for each in unknown))
            listing.report(
                database, f"its data is in tables that this version of Reread does not know: {names}"
            )
        # A database is also reached from the folders round it, and must count once.
        for each in unknown if database.parent.location == listing.folder.location else ():
            listing.unknown[self.name, each.name] += each.count
        return survey["sessions"]


@lru_cache(maxsize=4)
def _survey(source: SqliteSource, location: str, _stamp: str) -> dict[str, Json]:
    """The answer is cached because opening the log can be reported as a write, which must not open it again."""

    def count(connection: Connection) -> list[tuple[str, int, list[str]]]:
        tables = (
            name
            for name in ordinary_tables(connection)
            if name not in {*source.tables, *source.unread_tables}
        )
        rows = {
            name: connection.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()[0] for name in tables
        }
        return [(name, size, _shown_columns(connection, name)) for name, size in rows.items() if size]

    counted = query(location, source.tables, count)
    shown = tuple(table for table, _, columns in counted if columns)
    stamps = query(location, shown, lambda connection: _stamps(connection, shown)) if shown else {}
    sessions, has_history = query(
        location, source.tables, lambda c: source.list_sessions(c, location, stamps)
    )
    return {
        "sessions": sessions,
        "has_history": has_history,
        "unknown": {name: rows for name, rows, _ in counted},
    }


def notices_of(location: str, tables: Sequence[str], session_id: str) -> Iterator[Notice]:
    """The text of each row that names the session."""
    for table in tables:
        occurrences: dict[str, int] = {}
        for row in _rows(location, table, session_id):
            key = content_key(orjson.dumps([table, row]), occurrences)
            at = parse_time(row.get("time_created") or row.get("created_at"))
            value = {name: json_in(field, field, opening=("{", "[")) for name, field in row.items()}
            yield from (
                e for e in unknown_record(table, value, key=key, at=at, raw=()) if isinstance(e, Notice)
            )


def _shown_columns(connection: Connection, table: str) -> list[str]:
    """None unless its rows name a session. A name that suggests a credential is left out."""
    columns = column_names(connection, table)
    if _SESSION not in columns or _CREDENTIAL.search(table):
        return []
    return [name for name in columns if not _CREDENTIAL.search(name)]


def _stamps(connection: Connection, tables: Sequence[str]) -> UnknownRows:
    stamps: UnknownRows = {}
    for table in tables:
        size = " + ".join(f"total(length({quoted(name)}))" for name in _shown_columns(connection, table))
        select = (
            f"SELECT {_SESSION}, count(*), {size} FROM {quoted(table)} WHERE {_SESSION} NOT NULL GROUP BY 1"
        )
        for session_id, rows, length in connection.execute(select):
            stamps.setdefault(str(session_id), {})[table] = f"{rows}:{length}"
    return stamps


def _rows(location: str, table: str, session_id: str) -> list[dict[str, Json]]:
    def select(connection: Connection) -> list[dict[str, Json]]:
        columns = ", ".join(map(quoted, _shown_columns(connection, table)))
        rows = connection.execute(
            f"SELECT {columns} FROM {quoted(table)} WHERE {_SESSION} = ?", (session_id,)
        )
        return [
            {name: field for name, field in dict(row).items() if type(field) is not bytes} for row in rows
        ]

    return query(location, (table,), select)

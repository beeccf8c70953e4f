"""Defines the base class for formats that keep sessions in SQLite, and shows tables that it does not know."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from sqlite3 import Connection
from typing import ClassVar

import orjson

from reread.files import databases
from reread.files.databases import column_names, query, quoted
from reread.files.head import Head
from reread.files.nodes import READ_ERRORS, Node, why_unread
from reread.model.entries import Json, Notice, RawRef
from reread.model.json_values import json_in
from reread.model.times import parse_time
from reread.sources.common.records import EntryMaker, content_key, unknown_type
from reread.sources.source import Listing, Source

# By session id: a stamp for each unknown table that has rows about the session.
UnknownRows = dict[str, dict[str, str]]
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
    def list_sessions(self, location: str, unknown: UnknownRows, connection: Connection) -> tuple[Json, bool]:
        """Returns what `units` needs to know of the sessions, as JSON, and whether any of them has history."""

    @abstractmethod
    def stored_row(self, ref: RawRef) -> bytes:
        """Returns the record that `ref.part` addresses."""

    def recognises(self, head: Head) -> bool:
        if not head.data.startswith(databases.SQLITE_MAGIC):
            return False
        has_tables = set(databases.tables_in(head.file)).issuperset
        return head.file.name == self.database_name or any(map(has_tables, self.layouts))

    def raw_record(self, ref: RawRef) -> bytes:
        return self.stored_row(ref) if ref.part else super().raw_record(ref)

    def sessions_in(self, database: Node, listing: Listing) -> Json:
        """Returns what `list_sessions` gave, or None for an unreadable database. It reports unknown tables."""
        try:
            stamp = databases.database_stamp(database.location)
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
            reason = f"its data is in tables that this version of Reread does not know: {names}"
            listing.report(database, reason)
        # A database is also reached from the folders round it, and must count once.
        for each in unknown if database.parent.location == listing.folder.location else ():
            listing.unknown[self.name, each.name] += each.count
        return survey["sessions"]


@lru_cache(maxsize=4)
def _survey(source: SqliteSource, location: str, _stamp: str) -> dict[str, Json]:
    """Lists sessions and unknown tables. It is cached, since opening the log can itself be reported as a write."""

    def count(connection: Connection) -> list[tuple[str, int, list[str]]]:
        return [
            (name, rows, _shown_columns(connection, name))
            for name in databases.table_names(connection)
            if name not in source.tables and name not in source.unread_tables
            if (rows := connection.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()[0])
        ]

    counted = query(location, source.tables, count)
    shown = tuple(table for table, _, columns in counted if columns)
    stamps = query(location, shown, partial(_stamps, shown)) if shown else {}
    sessions, has_history = query(location, source.tables, partial(source.list_sessions, location, stamps))
    unknown = {name: rows for name, rows, _ in counted}
    return {"sessions": sessions, "has_history": has_history, "unknown": unknown}


def notices_of(location: str, tables: Sequence[str], session_id: str) -> Iterator[Notice]:
    """Yields a notice with the text of each row in these unknown tables that names the session."""
    for table in tables:
        occurrences: dict[str, int] = {}
        for row in query(location, (table,), partial(_rows, table, session_id)):
            key = content_key(orjson.dumps([table, row]), occurrences)
            make = EntryMaker(key, parse_time(row.get("time_created") or row.get("created_at")), ())
            value = {name: json_in(field, field, opening=("{", "[")) for name, field in row.items()}
            yield from (event for event in make.unknown(table, value) if isinstance(event, Notice))


def _rows(table: str, session_id: str, connection: Connection) -> list[dict[str, Json]]:
    columns = ", ".join(map(quoted, _shown_columns(connection, table)))
    rows = connection.execute(f"SELECT {columns} FROM {quoted(table)} WHERE session_id = ?", (session_id,))
    return [{name: field for name, field in dict(row).items() if type(field) is not bytes} for row in rows]


def _shown_columns(connection: Connection, table: str) -> list[str]:
    """Lists the columns of a table whose rows name a session, without any that may hold a credential."""
    columns = column_names(connection, table)
    if "session_id" not in columns or _CREDENTIAL.search(table):
        return []
    return [name for name in columns if not _CREDENTIAL.search(name)]


def _stamps(tables: Sequence[str], connection: Connection) -> UnknownRows:
    stamps: UnknownRows = {}
    for table in tables:
        size = " + ".join(f"total(length({quoted(name)}))" for name in _shown_columns(connection, table))
        select = f"SELECT session_id, count(*), {size} FROM {quoted(table)} WHERE session_id NOT NULL"
        for session_id, rows, length in connection.execute(f"{select} GROUP BY 1"):
            stamps.setdefault(str(session_id), {})[table] = f"{rows}:{length}"
    return stamps

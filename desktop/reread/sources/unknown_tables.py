"""Handles database tables that a reader does not know: their rows are counted, and a session's are shown."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection

import orjson

from reread.files.databases import column_names, ordinary_tables, query, quoted
from reread.model.entries import Json, Notice
from reread.model.json_values import parse_json
from reread.model.times import parse_time
from reread.sources.keys import content_key
from reread.sources.unknown import unknown_record, unknown_type

_SESSION = "session_id"
_CREDENTIAL = re.compile(
    r"auth(?!or(?!iz))|credential|secret|passw|cookie|token(?!s)|(?<![a-z])key|apikey", re.IGNORECASE
)


def survey(location: str, tables: tuple[str, ...], known: Collection[str]) -> dict[str, Json]:
    """Gives `rows` by unknown table, and `sessions`: by session id, a stamp for each table that names it.

    `tables` are those that the reader reads, and `known` those that it leaves alone.
    """

    def count(connection: Connection) -> list[tuple[str, int, bool]]:
        return [
            (
                table,
                connection.execute(f"SELECT count(*) FROM {quoted(table)}").fetchone()[0],
                bool(_shown_columns(connection, table)),
            )
            for table in ordinary_tables(connection)
            if table not in tables and table not in known
        ]

    counted = [each for each in query(location, tables, count) if each[1]]
    shown = tuple(table for table, _, is_shown in counted if is_shown)
    sessions = query(location, shown, lambda connection: _stamps(connection, shown)) if shown else {}
    return {"rows": {table: rows for table, rows, _ in counted}, "sessions": sessions}


def unsupported_layout(rows: dict[str, int]) -> str:
    """The reason for a Problem, where a database has rows in unknown tables and gives no conversation."""
    names = ", ".join(dict.fromkeys(unknown_type(table).name for table in rows))
    return f"its data is in tables that this version of Reread does not know: {names}"


def notices_of(location: str, tables: Sequence[str], session_id: str) -> Iterator[Notice]:
    """The text of each row that names the session."""
    for table in tables:
        occurrences: dict[str, int] = {}
        for row in _rows(location, table, session_id):
            key = content_key(orjson.dumps([table, row]), occurrences)
            at = parse_time(row.get("time_created") or row.get("created_at"))
            value = {name: _parsed(field) for name, field in row.items()}
            yield from (
                e for e in unknown_record(table, value, key=key, at=at, raw=()) if isinstance(e, Notice)
            )


def _shown_columns(connection: Connection, table: str) -> list[str]:
    """None unless its rows name a session. A name that suggests a credential is left out."""
    columns = column_names(connection, table)
    if _SESSION not in columns or _CREDENTIAL.search(table):
        return []
    return [name for name in columns if not _CREDENTIAL.search(name)]


def _stamps(connection: Connection, tables: Sequence[str]) -> dict[str, dict[str, str]]:
    stamps: dict[str, dict[str, str]] = {}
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


def _parsed(field: Json) -> Json:
    with suppress(ValueError):
        if isinstance(field, str) and field.startswith(("{", "[")):
            return parse_json(field.encode())
    return field

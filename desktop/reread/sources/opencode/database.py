"""The three history tables of `opencode.db`. The same file may hold account tokens, which are never read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from sqlite3 import Connection

import orjson
from xxhash import xxh3_64_hexdigest

from reread.model import limits
from reread.model.entries import Json, RawRef
from reread.model.times import parse_time
from reread.sources.databases import SQLITE_MAGIC, has_table, query, table_names
from reread.sources.json_values import as_text
from reread.sources.lines import raw_ref
from reread.sources.nodes import Unreadable
from reread.sources.opencode.store import Row, Store, Stored
from reread.sources.source import Head

NAME = "opencode.db"
TABLES = ("session", "message", "part")
_SESSION_COLUMNS = ("parent_id", "directory", "title", "version", "time_created", "time_updated", "revert")
_DATA = f"substr(CAST(coalesce(data, '') AS BLOB), 1, {limits.RECORD_BYTES + 1})"
# For progress only. Measuring the rows would read them all.
_ROW_BYTES = 2000


def is_database(head: Head) -> bool:
    """By its own name it is ours even while its tables are only in the log."""
    return head.data.startswith(SQLITE_MAGIC) and (
        head.file.name == NAME or all(has_table(head.file, table) for table in reversed(TABLES))
    )


@lru_cache(maxsize=4)
def read_catalogue(location: str, _stamp: str) -> dict[str, list[Json]]:
    """By session: its fingerprint, when it was last changed, and roughly how large it is.

    Opening the log can itself be reported as a write, which must not lead to opening it again.
    """
    return query(location, TABLES, _catalogue)


def read_raw(ref: RawRef) -> bytes:
    table, _, row_id = ref.part.partition(":")
    select = f"SELECT {_DATA} FROM {'part' if table == 'part' else 'message'} WHERE id = ?"
    row = query(ref.location, TABLES, lambda connection: connection.execute(select, (row_id,)).fetchone())
    if row is None:
        raise Unreadable("it is no longer in the database")
    return bytes(row[0])


class Database(Store):
    def __init__(self, location: str, session_id: str) -> None:
        self._location, self._id = location, session_id

    def session(self) -> Row | None:
        found = self._rows(lambda connection: f"{_select_sessions(connection)} WHERE id = ?", self._id)
        if not found:
            return None
        columns = dict(found[0])
        revert = as_text(columns.get("revert")).encode()
        value = columns | {
            "parentID": columns.get("parent_id"),
            "time": {"created": columns.get("time_created"), "updated": columns.get("time_updated")},
            "revert": self._row("session", self._id, revert).value,
        }
        return Row(self._id, value, b"", None, f"The session {self._id}")

    def messages(self) -> list[Stored]:
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        for part_id, message_id, stamp in self._rows(
            lambda connection: (
                f"SELECT id, message_id, {_stamp(connection, 'part')} FROM part WHERE session_id = ? ORDER BY id"
            ),
            self._id,
        ):
            parts[message_id][str(part_id)] = str(stamp)
        select = (
            f"SELECT id, time_created, {_DATA} FROM message WHERE session_id = ? ORDER BY time_created, id"
        )
        return [
            Stored(self._row("message", str(message_id), data), parse_time(at), parts[message_id])
            for message_id, at, data in self._rows(lambda _: select, self._id)
        ]

    def parts(self, addresses: Sequence[str]) -> dict[str, Row]:
        select = f"SELECT id, {_DATA} FROM part WHERE id IN (SELECT value FROM json_each(?))"
        rows = self._rows(lambda _: select, orjson.dumps(addresses).decode())
        return {str(part_id): self._row("part", str(part_id), data) for part_id, data in rows}

    def author_of(self, at: int) -> str | None:
        select = """SELECT session.id FROM message JOIN session ON session.id = session_id
            WHERE message.time_created = ?1 AND session.time_created <= ?1"""
        rows = self._rows(lambda _: select, at)
        return str(rows[0][0]) if len(rows) == 1 else None

    def _rows(self, select: Callable[[Connection], str], parameter: Json) -> list[Json]:
        return query(self._location, TABLES, lambda c: c.execute(select(c), (parameter,)).fetchall())

    def _row(self, table: str, row_id: str, data: bytes) -> Row:
        data, where = data or b"", f"The {table} {row_id}"
        if len(data) > limits.RECORD_BYTES:
            return Row(row_id, {}, b"", None, where, limits.RECORD_TOO_LARGE)
        return Row.parsed(row_id, data, raw_ref(self._location, 0, data, f"{table}:{row_id}"), where)


def _catalogue(connection: Connection) -> dict[str, list[Json]]:
    if not table_names(connection).issuperset(TABLES):
        return {}
    sessions = {row["id"]: dict(row) for row in connection.execute(_select_sessions(connection))}
    tallies: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for table in ("message", "part"):
        # The remainder keeps a sum of times exact.
        select = f"SELECT session_id, count(*), total({_stamp(connection, table)} % 1000000007) FROM {table}"
        for session_id, count, total in connection.execute(f"{select} GROUP BY session_id"):
            tallies[session_id].append((count, total))
    return {
        str(session_id): [
            xxh3_64_hexdigest(repr((sessions.get(session_id), tally)).encode()),
            (parse_time(sessions.get(session_id, {}).get("time_updated")) or 0) / 1000,
            sum(count for count, _ in tally) * _ROW_BYTES,
        ]
        for session_id, tally in tallies.items()
    }


def _columns(connection: Connection, table: str) -> set[str]:
    return {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}


def _select_sessions(connection: Connection) -> str:
    present = _columns(connection, "session")
    return f"SELECT {', '.join(['id', *(name for name in _SESSION_COLUMNS if name in present)])} FROM session"


def _stamp(connection: Connection, table: str) -> str:
    """Changes when a row is updated in place."""
    return "time_updated" if "time_updated" in _columns(connection, table) else "length(data)"

"""Loads one session's rows from the database, in the layout of OpenCode 1, of OpenCode 2, or of both."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from sqlite3 import Connection
from typing import TypeVar

import orjson

from reread.files.databases import column_names, query
from reread.files.lines import raw_ref
from reread.files.nodes import Unreadable
from reread.model import limits
from reread.model.entries import Json, Notice, RawRef
from reread.model.json_values import as_text
from reread.model.times import parse_time
from reread.sources.base.sqlite import notices_of
from reread.sources.opencode.catalogue import TABLES, session_rows, stamp_of
from reread.sources.opencode.store import QUEUED, Row, Store, Stored

T = TypeVar("T")

_DATA = f"substr(CAST(coalesce(data, '') AS BLOB), 1, {limits.RECORD_BYTES + 1})"
# OpenCode 2's parts have no id, so their address is their message's id and their ordinal.
_ORDINAL = "#"
# The migration moves a prompt's injected text to a row of its own, whose id starts like the prompt's.
_SHARED_ID_CHARACTERS = 16


def read_raw(ref: RawRef) -> bytes:
    table, _, address = ref.part.partition(":")
    data = query(ref.location, TABLES, lambda connection: _data(connection, table, address))
    if data is None:
        raise Unreadable("it is no longer in the database")
    return data


class Database(Store):
    def __init__(self, location: str, session_id: str, unknown_tables: Sequence[str] = ()) -> None:
        self._location, self._id, self._unknown_tables = location, session_id, unknown_tables

    def session(self) -> Row | None:
        columns = self._query(lambda connection: session_rows(connection, self._id)).get(self._id)
        if columns is None:
            return None
        revert = as_text(columns.get("revert")).encode()
        value = columns | {
            "parentID": columns.get("parent_id"),
            "time": {"created": columns.get("time_created"), "updated": columns.get("time_updated")},
            "revert": self._row("session", self._id, revert).value,
        }
        return Row(self._id, value, b"", None, f"The session {self._id}")

    def messages(self) -> list[Stored]:
        return self._query(self._messages)

    def parts(self, addresses: Sequence[str]) -> dict[str, Row]:
        return self._query(lambda connection: self._parts(connection, addresses)) if addresses else {}

    def author_of(self, at: int) -> str | None:
        select = """SELECT session.id FROM message JOIN session ON session.id = session_id
            WHERE message.time_created = ?1 AND session.time_created <= ?1"""
        rows = self._query(
            lambda c: c.execute(select, (at,)).fetchall() if column_names(c, "message") else []
        )
        return str(rows[0][0]) if len(rows) == 1 else None

    def media(self, digest: str) -> str | None:
        data = self._query(lambda c: _data(c, "blob", digest) if column_names(c, "blob") else None)
        return b64encode(data).decode() if data else None

    def notices(self) -> Iterator[Notice]:
        return notices_of(self._location, self._unknown_tables, self._id)

    def _query(self, ask: Callable[[Connection], T]) -> T:
        return query(self._location, TABLES, ask)

    def _messages(self, connection: Connection) -> list[Stored]:
        old = self._old_messages(connection) if column_names(connection, "message") else []
        # OpenCode 1 also has the newer table, where it only repeats itself.
        is_old = old and session_rows(connection, self._id).get(self._id, {}).get("table") != "session_v2"
        if is_old or not column_names(connection, "session_message"):
            return old
        return merged(old, self._typed_messages(connection)) + self._queued_prompts(connection)

    def _old_messages(self, connection: Connection) -> list[Stored]:
        parts = self._part_stamps(connection, "part", "id", "id")
        select = (
            f"SELECT id, time_created, {_DATA} FROM message WHERE session_id = ? ORDER BY time_created, id"
        )
        return [
            Stored(self._row("message", str(name), data), parse_time(at), parts[name])
            for name, at, data in connection.execute(select, (self._id,))
        ]

    def _typed_messages(self, connection: Connection) -> list[Stored]:
        parts = self._part_stamps(
            connection, "session_part", f"message_id || '{_ORDINAL}' || ordinal", "ordinal"
        )
        order = "seq" if "seq" in column_names(connection, "session_message") else "time_created, id"
        select = f"SELECT id, time_created, type, {_DATA} FROM session_message WHERE session_id = ? ORDER BY {order}"
        return [
            Stored(self._row("session_message", str(name), data), parse_time(at), parts[name], str(kind))
            for name, at, kind, data in connection.execute(select, (self._id,))
        ]

    def _queued_prompts(self, connection: Connection) -> list[Stored]:
        if not column_names(connection, "session_inbox"):
            return []
        select = """SELECT id, time_created, CAST(payload AS BLOB) FROM session_inbox
            WHERE session_id = ? AND type = 'user' ORDER BY enqueued_seq"""
        return [
            Stored(self._row("session_inbox", str(name), data), parse_time(at), {}, QUEUED)
            for name, at, data in connection.execute(select, (self._id,))
        ]

    def _part_stamps(
        self, connection: Connection, table: str, address: str, order: str
    ) -> dict[str, dict[str, str]]:
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        if columns := column_names(connection, table):
            fields = f"message_id, {address}, {stamp_of(columns)}"
            select = f"SELECT {fields} FROM {table} WHERE session_id = ? ORDER BY {order}"
            for message_id, name, stamp in connection.execute(select, (self._id,)):
                parts[message_id][str(name)] = str(stamp)
        return parts

    def _parts(self, connection: Connection, addresses: Sequence[str]) -> dict[str, Row]:
        found = {
            address: self._row("session_part", address, data)
            for address in addresses
            if _ORDINAL in address and (data := _data(connection, "session_part", address)) is not None
        }
        if ids := [address for address in addresses if _ORDINAL not in address]:
            select = f"SELECT id, {_DATA} FROM part WHERE id IN (SELECT value FROM json_each(?))"
            rows = connection.execute(select, (orjson.dumps(ids).decode(),))
            found |= {str(name): self._row("part", str(name), data) for name, data in rows}
        return found

    def _row(self, table: str, row_id: str, data: bytes) -> Row:
        data, where = data or b"", f"The {table.removeprefix('session_')} {row_id}"
        if len(data) > limits.RECORD_BYTES:
            return Row(row_id, {}, b"", None, where, limits.RECORD_TOO_LARGE)
        return Row.parsed(row_id, data, raw_ref(self._location, 0, data, f"{table}:{row_id}"), where)


def _data(connection: Connection, table: str, address: str) -> bytes | None:
    select = {
        "part": f"SELECT {_DATA} FROM part WHERE id = ?",
        "blob": f"SELECT {_DATA} FROM blob WHERE hash = ?",
        "session_message": f"SELECT {_DATA} FROM session_message WHERE id = ?",
        "session_part": f"SELECT {_DATA} FROM session_part WHERE message_id = ? AND ordinal = CAST(? AS INTEGER)",
        "session_inbox": "SELECT CAST(payload AS BLOB) FROM session_inbox WHERE id = ?",
    }.get(table, f"SELECT {_DATA} FROM message WHERE id = ?")
    parameters: Json = address.rpartition(_ORDINAL)[::2] if table == "session_part" else (address,)
    row = connection.execute(select, parameters).fetchone()
    return None if row is None else bytes(row[0] or b"")


def merged(old: list[Stored], typed: list[Stored]) -> list[Stored]:
    """Joins the rows of a session that OpenCode 2 has migrated, and marks old ones that it went on without.

    The old rows are read in place of their copies: the migration drops part ids, which are the entries' keys,
    as well as pruned tool output and the cost of summaries.
    """
    if not old:
        return typed
    old_ids, typed_ids = ({message.row.id for message in group} for group in (old, typed))
    origins = {(message.row.id[:_SHARED_ID_CHARACTERS], message.at) for message in old}
    new = [
        message
        for message in typed
        if message.row.id not in old_ids
        if message.type != "synthetic" or (message.row.id[:_SHARED_ID_CHARACTERS], message.at) not in origins
    ]
    last_prompt = max((message.at or 0 for message in new if message.type == "user"), default=0)
    for message in reversed(old):
        if message.row.id in typed_ids or as_text(message.row.value.get("parentID")) in typed_ids:
            break
        message.is_left_behind = (message.at or 0) < last_prompt
    return list(merge(old, new, key=lambda message: message.at or 0))

"""Lists and loads the sessions in OpenCode's database. Only tables with history are read, as others hold tokens."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from heapq import merge
from sqlite3 import Connection
from typing import TypeVar

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.databases import column_names, query, table_names
from reread.files.lines import raw_ref
from reread.files.nodes import Unreadable
from reread.model import limits
from reread.model.entries import Json, Notice, RawRef
from reread.model.json_values import as_text, dig, json_in
from reread.model.times import parse_time
from reread.sources.base.sqlite import UnknownRows, notices_of
from reread.sources.common.records import words
from reread.sources.opencode.store import QUEUED, MessageRow, Row, Store

# For progress only. Measuring the rows would read them all.
_ROW_BYTES = 2000
NAME = "opencode.db"
# OpenCode 1 writes the first two, and OpenCode 2 the rest.
_MESSAGE_TABLES = ("message", "part", "session_message", "session_part", "session_inbox")
TABLES = ("session", "session_v2", "blob", *_MESSAGE_TABLES)
UNREAD_TABLES = words(
    "account account_state control_account credential permission session_share kv migration data_migration",
    "__drizzle_migrations project project_directory workspace worktree instruction_blob instruction_entry",
    "instruction_state session_context_epoch",
    # What these hold is in the messages too, or will be once it has run.
    "event event_sequence todo job schedule blob_ref session_entry session_input session_pending",
)
_SESSION_COLUMNS = words(
    "id parent_id fork_session_id directory title version time_created time_updated revert cost",
    "tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write",
)
T = TypeVar("T")

_DATA = f"substr(CAST(coalesce(data, '') AS BLOB), 1, {limits.RECORD_BYTES + 1})"
# OpenCode 2's parts have no id, so their address is their message's id and their ordinal.
_ORDINAL = "#"
_PART_ADDRESS = f"message_id || '{_ORDINAL}' || ordinal"
# The migration moves a prompt's injected text to a row of its own, whose id starts like the prompt's.
_SHARED_ID_CHARACTERS = 16


def list_sessions(location: str, unknown: UnknownRows, connection: Connection) -> tuple[Json, bool]:
    """Gives by session id: its fingerprint, its last change, its rough size, and the unknown tables that name it."""
    sessions, present = _session_rows(connection), table_names(connection)
    tallies: dict[str, list[tuple[int, float]]] = defaultdict(list)
    tallies.update((name, []) for name in unknown if name in sessions)
    for table in (name for name in _MESSAGE_TABLES if name in present):
        # The remainder keeps a sum of times exact.
        total = f"total({_stamp_of(column_names(connection, table))} % 1000000007)"
        select = f"SELECT session_id, count(*), {total} FROM {table} GROUP BY session_id"
        for session_id, count, stamps in connection.execute(select):
            tallies[session_id].append((count, stamps))
    listed = {
        str(name): [
            xxh3_64_hexdigest(repr((sessions.get(name), tally, unknown.get(name))).encode()),
            (parse_time(sessions.get(name, {}).get("time_updated")) or 0) / 1000,
            sum(count for count, _ in tally) * _ROW_BYTES,
            list(unknown.get(name, ())),
        ]
        for name, tally in tallies.items()
    }
    return listed, any(tallies.values())


def _session_rows(connection: Connection, only: str | None = None) -> dict[str, dict[str, Json]]:
    """Returns sessions by id, each with its `table`. One that OpenCode 2 has migrated is taken from the newer."""
    sessions: dict[str, dict[str, Json]] = {}
    for table in ("session", "session_v2"):
        if columns := [name for name in column_names(connection, table) if name in _SESSION_COLUMNS]:
            select = f"SELECT {', '.join(columns)} FROM {table}{' WHERE id = ?' if only else ''}"
            rows = connection.execute(select, [only] if only else [])
            sessions |= {row["id"]: dict(row) | {"table": table} for row in rows}
    return sessions


def _stamp_of(columns: Collection[str]) -> str:
    """Returns an SQL expression whose value changes when a row is updated in place."""
    if "time_updated" in columns:
        return "time_updated"
    return "length(data)" if "data" in columns else "time_created"


def read_raw(ref: RawRef) -> bytes:
    table, _, address = ref.part.partition(":")
    data = query(ref.location, TABLES, lambda connection: _data(connection, table, address))
    if data is None:
        raise Unreadable("it is no longer in the database")
    return data


class DatabaseStore(Store):
    """Loads one session's rows, in the layout of OpenCode 1, of OpenCode 2, or of both."""

    def __init__(self, location: str, session_id: str, unknown_tables: Sequence[str] = ()) -> None:
        self._location, self._id, self._unknown_tables = location, session_id, unknown_tables

    def session(self) -> Row | None:
        columns = self._query(lambda connection: _session_rows(connection, self._id)).get(self._id)
        if columns is None:
            return None
        value = columns | {
            "parentID": columns.get("parent_id"),
            "time": {"created": columns.get("time_created"), "updated": columns.get("time_updated")},
            "revert": json_in(columns.get("revert")),
        }
        return Row.unstored(self._id, value=value)

    def messages(self) -> list[MessageRow]:
        return self._query(self._messages)

    def parts(self, addresses: Sequence[str]) -> dict[str, Row]:
        return self._query(lambda connection: self._parts(connection, addresses)) if addresses else {}

    def author_of(self, at: int) -> str | None:
        select = """SELECT session.id FROM message JOIN session ON session.id = session_id
            WHERE message.time_created = ?1 AND session.time_created <= ?1"""
        rows = self._query(lambda c: column_names(c, "message") and c.execute(select, (at,)).fetchall())
        return str(rows[0][0]) if len(rows) == 1 else None

    def media(self, digest: str) -> str | None:
        data = self._query(lambda c: _data(c, "blob", digest) if column_names(c, "blob") else None)
        return b64encode(data).decode() if data else None

    def notices(self) -> Iterator[Notice]:
        return notices_of(self._location, self._unknown_tables, self._id)

    def _query(self, ask: Callable[[Connection], T]) -> T:
        return query(self._location, TABLES, ask)

    def _messages(self, connection: Connection) -> list[MessageRow]:
        def load(table: str, columns: str, ending: str, parts: Json) -> list[MessageRow]:
            select = f"SELECT id, time_created, {columns} FROM {table} WHERE session_id = ? {ending}"
            rows = connection.execute(select, (self._id,)) if column_names(connection, table) else ()
            return [
                MessageRow(self._row(table, str(name), data), parse_time(at), parts.get(name, {}), kind)
                for name, at, kind, data in rows
            ]

        parts = self._part_stamps(connection, "part", "id", "id")
        old = load("message", f"NULL, {_DATA}", "ORDER BY time_created, id", parts)
        # OpenCode 1 also has the newer table, where it only repeats itself.
        is_old = old and dig(_session_rows(connection, self._id), self._id, "table") != "session_v2"
        if is_old or not (columns := column_names(connection, "session_message")):
            return old
        parts = self._part_stamps(connection, "session_part", _PART_ADDRESS, "ordinal")
        order = "seq" if "seq" in columns else "time_created, id"
        typed = load("session_message", f"CAST(type AS TEXT), {_DATA}", f"ORDER BY {order}", parts)
        ending = "AND type = 'user' ORDER BY enqueued_seq"
        return _merged(old, typed) + load("session_inbox", f"'{QUEUED}', CAST(payload AS BLOB)", ending, {})

    def _part_stamps(self, connection: Connection, table: str, address: str, order: str) -> Json:
        """Returns, by message, the address of each of its parts with a stamp."""
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        if columns := column_names(connection, table):
            select = f"SELECT message_id, {address}, {_stamp_of(columns)} FROM {table} WHERE session_id = ?"
            for message_id, name, stamp in connection.execute(f"{select} ORDER BY {order}", (self._id,)):
                parts[message_id][str(name)] = str(stamp)
        return parts

    def _parts(self, connection: Connection, addresses: Sequence[str]) -> dict[str, Row]:
        parts = {
            address: self._row("session_part", address, data)
            for address in addresses
            if _ORDINAL in address and (data := _data(connection, "session_part", address)) is not None
        }
        if ids := [address for address in addresses if _ORDINAL not in address]:
            select = f"SELECT id, {_DATA} FROM part WHERE id IN (SELECT value FROM json_each(?))"
            rows = connection.execute(select, (orjson.dumps(ids).decode(),))
            parts |= {str(name): self._row("part", str(name), data) for name, data in rows}
        return parts

    def _row(self, table: str, row_id: str, data: bytes) -> Row:
        data, where = data or b"", f"The {table.removeprefix('session_')} {row_id}"
        if len(data) > limits.RECORD_BYTES:
            return Row.unstored(row_id, where, damage=limits.RECORD_TOO_LARGE)
        return Row.stored(row_id, where, data, raw_ref(self._location, 0, data, f"{table}:{row_id}"))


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


def _merged(old: list[MessageRow], typed: list[MessageRow]) -> list[MessageRow]:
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

"""Recognises OpenCode's database, and lists the sessions in it."""

from collections import defaultdict
from functools import lru_cache
from sqlite3 import Connection

from xxhash import xxh3_64_hexdigest

from reread.files.databases import SQLITE_MAGIC, column_names, has_table, query, table_names
from reread.files.head import Head
from reread.model.entries import Json
from reread.model.times import parse_time
from reread.sources.opencode.tables import MESSAGE_TABLES, NAME, TABLES, UNREAD_TABLES, session_rows, stamp_of
from reread.sources.unknown_tables import survey

_LAYOUTS = (("part", "message", "session"), ("session_message", "session_v2"), ("session_message", "session"))
# For progress only. Measuring the rows would read them all.
_ROW_BYTES = 2000


def is_database(head: Head) -> bool:
    """By its own name it is ours even while its tables are only in the log."""
    return head.data.startswith(SQLITE_MAGIC) and (
        head.file.name == NAME
        or any(all(has_table(head.file, table) for table in layout) for layout in _LAYOUTS)
    )


@lru_cache(maxsize=4)
def read_catalogue(location: str, _stamp: str) -> dict[str, Json]:
    """Gives `unknown`, the rows by unknown table, and `sessions`.

    Each session has its fingerprint, when it was last changed, roughly its size, and the unknown tables that name it.
    Opening the log can itself be reported as a write, which must not lead to opening it again.
    """
    unknown = survey(location, TABLES, UNREAD_TABLES)
    sessions = query(location, TABLES, lambda connection: _sessions(connection, unknown["sessions"]))
    return {"sessions": sessions, "unknown": unknown["rows"]}


def _sessions(connection: Connection, unknown: dict[str, dict[str, str]]) -> dict[str, list[Json]]:
    sessions, present = session_rows(connection), table_names(connection)
    tallies: dict[str, list[tuple[int, float]]] = defaultdict(list)
    tallies.update((name, []) for name in unknown if name in sessions)
    for table in (name for name in MESSAGE_TABLES if name in present):
        # The remainder keeps a sum of times exact.
        total = f"total({stamp_of(column_names(connection, table))} % 1000000007)"
        select = f"SELECT session_id, count(*), {total} FROM {table} GROUP BY session_id"
        for session_id, count, stamps in connection.execute(select):
            tallies[session_id].append((count, stamps))
    return {
        str(name): [
            xxh3_64_hexdigest(repr((sessions.get(name), tally, unknown.get(name))).encode()),
            (parse_time(sessions.get(name, {}).get("time_updated")) or 0) / 1000,
            sum(count for count, _ in tally) * _ROW_BYTES,
            list(unknown.get(name, ())),
        ]
        for name, tally in tallies.items()
    }

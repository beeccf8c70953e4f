"""Lists the sessions in `opencode.db`. Only tables with history are read, since others hold account tokens."""

from collections import defaultdict
from collections.abc import Collection
from sqlite3 import Connection

from xxhash import xxh3_64_hexdigest

from reread.files.databases import column_names, table_names
from reread.model.entries import Json
from reread.model.times import parse_time

# For progress only. Measuring the rows would read them all.
_ROW_BYTES = 2000
NAME = "opencode.db"
# OpenCode 1 writes the first two, and OpenCode 2 the rest.
MESSAGE_TABLES = ("message", "part", "session_message", "session_part", "session_inbox")
TABLES = ("session", "session_v2", "blob", *MESSAGE_TABLES)
UNREAD_TABLES = frozenset(
    {
        *("account", "account_state", "control_account", "credential", "permission", "session_share", "kv"),
        *("migration", "data_migration", "__drizzle_migrations"),
        *("project", "project_directory", "workspace", "worktree"),
        *("instruction_blob", "instruction_entry", "instruction_state", "session_context_epoch"),
        # What these hold is in the messages too, or will be once it has run.
        *("event", "event_sequence", "todo", "job", "schedule", "blob_ref"),
        *("session_entry", "session_input", "session_pending"),
    }
)
_SESSION_COLUMNS = (
    *("id", "parent_id", "fork_session_id", "directory", "title", "version", "time_created", "time_updated"),
    *("revert", "cost", "tokens_input", "tokens_output", "tokens_reasoning"),
    *("tokens_cache_read", "tokens_cache_write"),
)


def list_sessions(connection: Connection, unknown: dict[str, dict[str, str]]) -> dict[str, list[Json]]:
    """Returns by session id: its fingerprint, its last change, its rough size, and the unknown tables that name it."""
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


def session_rows(connection: Connection, only: str | None = None) -> dict[str, dict[str, Json]]:
    """By id, each with its `table`. A session that OpenCode 2 has migrated is taken from the newer one."""
    found: dict[str, dict[str, Json]] = {}
    for table in ("session", "session_v2"):
        if columns := [name for name in column_names(connection, table) if name in _SESSION_COLUMNS]:
            select = f"SELECT {', '.join(columns)} FROM {table}"
            rows = (
                connection.execute(f"{select} WHERE id = ?", (only,)) if only else connection.execute(select)
            )
            found |= {row["id"]: dict(row) | {"table": table} for row in rows}
    return found


def stamp_of(columns: Collection[str]) -> str:
    """Returns an SQL expression whose value changes when a row is updated in place."""
    if "time_updated" in columns:
        return "time_updated"
    return "length(data)" if "data" in columns else "time_created"

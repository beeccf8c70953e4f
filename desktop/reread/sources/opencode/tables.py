"""The tables of `opencode.db`. Only those with history are read, since others hold account tokens."""

from collections.abc import Collection
from sqlite3 import Connection

from reread.files.databases import column_names
from reread.model.entries import Json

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
    """An SQL expression whose value changes when a row is updated in place."""
    return (
        "time_updated"
        if "time_updated" in columns
        else "length(data)"
        if "data" in columns
        else "time_created"
    )

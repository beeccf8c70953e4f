"""Reads the five history tables of an OpenClaw database. The same file holds credentials, which are never read."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from io import BytesIO
from sqlite3 import Connection

from xxhash import xxh3_64, xxh3_64_hexdigest

from reread.files.databases import column_names, query, table_names
from reread.files.lines import CHECKPOINT_BYTES
from reread.files.nodes import Unreadable
from reread.files.spools import ZSTD_MAGIC, start_of
from reread.model import limits
from reread.model.entries import Json
from reread.model.json_values import as_json, as_text, parse_object
from reread.model.times import parse_time
from reread.sources.base.sqlite import UnknownRows
from reread.sources.common.records import words
from reread.sources.openclaw.segments import Segment, entry_fields, opening_of, opening_of_stored, parse_name

EVENTS = "transcript_events"
_NODES, _WINDOWS = "session_nodes", "session_windows"
_ARCHIVES, _COLD = "session_transcript_archives", "session_transcript_cold_archives"
TABLES = (_NODES, _WINDOWS, EVENTS, _ARCHIVES, _COLD)
# Settings, credentials and memory; and queues, traces and indexes of what the transcripts hold.
UNREAD_TABLES = words("""
    acp_parent_stream_events auth_profile_state auth_profile_store board_tabs board_widgets cache_entries
    context_engine_turn_outbox conversation_deliveries conversations heartbeat_outcomes
    memory_embedding_cache memory_entry_origins memory_index_chunk_provenance
    memory_index_chunk_recall_metadata memory_index_chunks memory_index_meta memory_index_sources
    memory_index_state memory_session_tombstones message_tool_run_outcomes schema_meta
    session_canonical_validation_pending session_conversations session_entries session_goal_operations
    session_input_completions session_key_contract session_members session_participants
    session_pending_inputs session_progress_cards session_routes session_suggestions
    session_transcript_active_events session_transcript_fts_rows session_transcript_index_state sessions
    standing_intents state_leases trajectory_runtime_events transcript_event_identities
    transcript_rewrite_watermarks
""")
_BLOBS = {"archive-blob": _ARCHIVES, "cold-blob": _COLD}
_SAMPLED_EVENTS = 16
_BLOB_HEAD_BYTES = 1 << 18
# Where a column is set, it outranks the same field in the node's JSON.
_NODE_COLUMNS = {
    "current_session_id": "sessionId",
    "label": "label",
    "display_name": "displayName",
    "spawned_by": "spawnedBy",
    "parent_session_key": "parentSessionKey",
    "fork_source_session_key": "parentSessionKey",
}


def events_of(location: str, session_id: str, after: int, last: int) -> Iterator[tuple[int, bytes]]:
    """Yields a session's stored events by `seq`, fetched in batches so that no transaction outlasts one."""

    def batch(connection: Connection) -> list[tuple[int, bytes]]:
        rows, size = [], 0
        select = f"{_select_events(connection)} AND seq > ? AND seq <= ? ORDER BY seq"
        with closing(connection.execute(select, (session_id, after, last))) as cursor:
            while size < CHECKPOINT_BYTES and (row := cursor.fetchone()):
                rows.append((row[0], row[1]))
                size += len(row[1])
        return rows

    while after < last and (rows := query(location, TABLES, batch)):
        yield from rows
        after = rows[-1][0]


def unpack_event(stored: bytes) -> bytes:
    data = start_of(BytesIO(stored), limits.RECORD_BYTES + 1) if stored.startswith(ZSTD_MAGIC) else stored
    if len(data) > limits.RECORD_BYTES:
        raise Unreadable(limits.RECORD_TOO_LARGE)
    return data


def window_digest(location: str, session_id: str, last: int) -> str:
    return query(location, TABLES, lambda c: _digest(c, _select_events(c), session_id, last))


def read_blob(location: str, storage: str, archive_name: str) -> bytes:
    select = f"SELECT CAST(archive_blob AS BLOB) FROM {_BLOBS[storage]} WHERE archive_name = ?"
    row = query(location, TABLES, lambda connection: connection.execute(select, (archive_name,)).fetchone())
    if row is None or row[0] is None:
        raise Unreadable("it is no longer in the database")
    return bytes(row[0])


def list_sessions(location: str, unknown: UnknownRows, connection: Connection) -> tuple[Json, bool]:
    """Returns the index entries and segments, as JSON. A segment in a cold file has its name as `row`."""
    tables = table_names(connection)
    if EVENTS not in tables:
        return {}, False
    if _WINDOWS not in tables:
        raise Unreadable("it is from an OpenClaw beta whose database layout is not supported")
    nodes = connection.execute(f"SELECT * FROM {_NODES}").fetchall() if _NODES in tables else []
    cold_rows = _blob_rows(connection, _COLD, "storage") if _COLD in tables else ()
    cold, select = {row["session_id"]: row for row in cold_rows}, _select_events(connection)
    windows = connection.execute(f"SELECT * FROM {_WINDOWS} WHERE session_id IS NOT NULL").fetchall()
    archives = _blob_rows(connection, _ARCHIVES, "session_key, reason") if _ARCHIVES in tables else ()
    stored = [_window(connection, select, location, dict(row), cold) for row in windows]
    stored += [_archive(location, row) for row in archives]
    for segment in stored:
        segment.unknown_tables = unknown.get(segment.id, {})
    return {"entries": [_node(dict(row)) for row in nodes], "segments": as_json(stored)}, bool(stored)


def _node(row: dict[str, Json]) -> dict[str, Json]:
    entry = _object_in(as_text(row.get("entry_json")).encode())
    entry |= {name: row[column] for column, name in _NODE_COLUMNS.items() if row.get(column)}
    return entry_fields(as_text(row.get("session_key")), entry)


def _window(connection: Connection, select: str, location: str, row: Json, cold_rows: Json) -> Segment:
    """Describes a window, which is a session's events in the database, or in cold storage if they have gone there."""
    session_id, cold = str(row["session_id"]), cold_rows.get(row["session_id"])
    ((last,),) = connection.execute(f"SELECT max(seq) FROM {EVENTS} WHERE session_id = ?", (session_id,))
    updated = row.get("transcript_updated_at")
    fields: dict[str, Json] = {
        "location": location,
        "stem": session_id,
        "key": as_text(row.get("session_key")) or None,
        "started_at": parse_time(row.get("created_at")),
        "modified": (parse_time(updated) or parse_time(row.get("updated_at")) or 0) / 1000,
    }
    if last is None and cold:
        fields |= cold["fields"] | {"storage": "cold-blob" if cold["storage"] == "sqlite" else "packed"}
    else:
        last = last if isinstance(last, int) else -1
        first_rows = connection.execute(f"{select} ORDER BY seq LIMIT 2", (session_id,)).fetchall()
        fields |= opening_of(_object_in(data) for _, data in first_rows) or {}
        stamp = f"{updated}:{last}:{_digest(connection, select, session_id, last)}"
        fields |= {"storage": "window", "row": session_id, "last_seq": last, "stamp": stamp}
    return replace(Segment(**fields), header_id=session_id)


def _archive(location: str, row: dict[str, Json]) -> Segment:
    name = parse_name(row["fields"]["row"])
    return Segment(
        **row["fields"] | {"header_id": str(row["session_id"])},
        storage="archive-blob",
        location=location,
        stem=name.stem,
        key=as_text(row["session_key"]) or None,
        ending="reset" if row["reason"] == "reset" else "deleted",
        ended_at=name.ended_at,
        modified=(name.ended_at or 0) / 1000,
    )


def _blob_rows(connection: Connection, table: str, columns: str) -> Iterator[dict[str, Json]]:
    """Yields each row's columns, with the fields of a `Segment` that its blob gives."""
    head = f"substr(CAST(archive_blob AS BLOB), 1, {_BLOB_HEAD_BYTES}) AS head, length(archive_blob) AS size"
    for row in connection.execute(f"SELECT session_id, archive_name, {columns}, {head} FROM {table}"):
        data, size, opening = row["head"] or b"", row["size"] or 0, None
        # Damage is reported when the blob is read.
        with suppress(Unreadable):
            opening = opening_of_stored(BytesIO(data))
        fields = {"row": str(row["archive_name"]), "size": size, "stamp": f"{size}:{xxh3_64_hexdigest(data)}"}
        yield dict(row) | {"head": None, "fields": fields | (opening or {})}


def _select_events(connection: Connection) -> str:
    packed = "event_zstd, " if "event_zstd" in column_names(connection, EVENTS) else ""
    return f"SELECT seq, CAST(coalesce(event_json, {packed}'') AS BLOB) FROM {EVENTS} WHERE session_id = ?"


def _digest(connection: Connection, select: str, session_id: str, last: int) -> str:
    """Hashes the first event, the last and even steps between, so that the cost does not follow the length."""
    steps = ", ".join(str(last * step // (_SAMPLED_EVENTS - 1)) for step in range(_SAMPLED_EVENTS))
    digest = xxh3_64()
    for _, data in connection.execute(f"{select} AND seq IN ({steps}) ORDER BY seq", (session_id,)):
        digest.update(data)
    return digest.hexdigest()


def _object_in(stored: bytes) -> dict[str, Json]:
    try:
        return parse_object(unpack_event(stored))[0]
    except Unreadable:
        return {}

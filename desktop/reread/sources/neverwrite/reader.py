"""Streams one session: a folder, a transcript that has lost its index, or a file in the legacy form."""

import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from xxhash import xxh3_64_hexdigest

from reread.files.json_stream import JsonStream
from reread.files.lines import CHECKPOINT_BYTES, Position, records_in
from reread.files.locations import node_at
from reread.files.nodes import Node, Unreadable
from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import Json
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.model.json_values import as_text
from reread.model.times import parse_time
from reread.sources.neverwrite.folder import (
    CURRENT_NAME,
    INDEX,
    META,
    TRANSCRIPT,
    VERSION,
    is_row,
    read_object,
)
from reread.sources.neverwrite.index import Index, RowLoader, read_index
from reread.sources.neverwrite.places import Vault
from reread.sources.neverwrite.rows import RowReader

Plan = dict[str, Json]
_SAVE_SECONDS = 0.05
_WITHOUT_INDEX = "the last version of each row is shown, which may include rows that NeverWrite had removed"
_UNEVEN = f"The counts in {INDEX} and {META} disagree; the rows that the index names are shown."
_ROWS_FOUND_AGAIN = "The rows that could be found again are shown."
_OTHER_VERSION = f"The session is not in version {VERSION} of NeverWrite's format; parts may be missing."


def read_legacy(plan: Plan) -> Iterator[Event]:
    file = node_at(plan["legacy"])
    rows = RowReader(vault := Vault.around(file.parent))
    meta: dict[str, Json] = {}
    number = 0
    yield from (Restart(), Select(plan["id"] or file.name))
    with JsonStream(file) as stream:
        for number, (name, part) in enumerate(stream.read_object(meta, lists=("messages",)), 1):
            if number == 1:
                yield _metadata(meta, vault, plan)
            where = f"Message {number}" if name == "messages" else f'The "{name}"'
            yield from rows.events(part, f"{where} of {file.name}")
    if number:
        yield replace(_metadata(meta, vault, plan), total_bytes=file.stat.size, live_bytes=file.stat.size)


def read_folder(plan: Plan, checkpoint: Json) -> Iterator[Event]:
    meta, index, problems = _read_sidecars(plan)
    if index and meta.get("message_count", len(index.slots)) != len(index.slots):
        # A save replaces the meta file just before the index.
        time.sleep(_SAVE_SECONDS)
        meta, index, problems = _read_sidecars(plan)
    # NeverWrite hides a chat without messages too.
    is_empty = not (index and index.slots) and meta.get("message_count") == 0
    if is_empty or not plan["transcript"]:
        yield Restart()
        if is_empty:
            return
        raise Unreadable(f"this NeverWrite session has no {TRANSCRIPT}, which holds its messages")
    # Looked at only now, because a save appends its rows before the index names them.
    transcript = node_at(plan["transcript"])
    native_id = as_text(meta.get("session_id")).strip() or _stand_in_id(transcript)
    vault = Vault.around(transcript.parent.parent)
    metadata = replace(_metadata(meta, vault, plan), total_bytes=transcript.stat.size, problems=problems)
    metadata = replace(metadata, live_bytes=index.live_bytes if index else None)
    if not (checkpoint and index and _holds(checkpoint, native_id, index, transcript)):
        checkpoint = None
        yield Restart()
    yield from (Select(native_id), metadata)
    if index:
        yield from _indexed_rows(native_id, transcript, index, metadata, vault, checkpoint)
    else:
        yield from _latest_rows(transcript, vault)


def _read_sidecars(plan: Plan) -> tuple[dict[str, Json], Index | None, tuple[str, ...]]:
    """Reads the meta file and the index as far as possible, and says what is wrong with them."""
    meta: dict[str, Json] = {}
    index, problems = None, []
    try:
        meta = read_object(_sidecar(plan["meta"], META))
    except Unreadable as error:
        problems.append(f"The session's id and title are unknown, because {error}.")
    try:
        index = read_index(_sidecar(plan["index"], INDEX))
    except Unreadable as error:
        problems.append(f"Because {error}, {_WITHOUT_INDEX}.")
    if index and not (index.is_even and meta.get("message_count", len(index.slots)) == len(index.slots)):
        problems.append(_UNEVEN)
    if (meta and meta.get("version") != VERSION) or (index and index.version != VERSION):
        problems.append(_OTHER_VERSION)
    return meta, index, tuple(problems)


def _sidecar(location: str | None, name: str) -> Node:
    if not location:
        raise Unreadable(f"{name} is missing")
    return node_at(location)


def _stand_in_id(transcript: Node) -> str:
    if CURRENT_NAME.fullmatch(transcript.parent.name):
        return transcript.parent.name
    first = next((each.value["id"] for each in records_in(transcript, is_row) if is_row(each.value)), "")
    return f"transcript-{xxh3_64_hexdigest(first.encode())}"


def _metadata(meta: dict[str, Json], vault: Vault, plan: Plan) -> Metadata:
    starter = as_text(meta.get("parent_session_id"))
    original = as_text(meta.get("forked_from")) or plan["forked_from"]
    parent_links = (
        ParentLink("subagent", starter, "Its metadata names the session that started it."),
        ParentLink("fork", original, "Its metadata named the session that it was forked from."),
    )
    return Metadata(
        title=as_text(meta.get("custom_title")).strip() or as_text(meta.get("title")).strip() or None,
        project=vault.path,
        parent_links=tuple(link for link in parent_links if link.parent),
        started_at=parse_time(meta.get("created_at")),
        updated_at=parse_time(meta.get("updated_at")),
        source_session_id=as_text(meta.get("runtime_session_id")) or None,
    )


def _holds(checkpoint: Json, native_id: str, index: Index, transcript: Node) -> bool:
    """Tells whether the session has only gained rows since the checkpoint."""
    return bool(
        checkpoint["is_clean"]
        and checkpoint["id"] == native_id
        and checkpoint["digest"] == index.digest(checkpoint["count"])
        and Position(**checkpoint["position"]).holds_for(transcript)
    )


def _indexed_rows(
    native_id: str, transcript: Node, index: Index, metadata: Metadata, vault: Vault, resumed: Json
) -> Iterator[Event]:
    rows = RowReader(vault, resumed["model"], set(resumed["keys"])) if resumed else RowReader(vault)
    done = resumed["count"] if resumed else 0
    is_whole, unsaved_bytes = True, 0

    def checkpoint(count: int) -> Checkpoint:
        position = Position(offset=transcript.stat.size)
        position.seal(transcript)
        state = {
            "id": native_id,
            "count": count,
            "digest": index.digest(count),
            "position": asdict(position),
            # A damaged row may be mended by a later change, so such a session is always read again.
            "is_clean": is_whole and not loader.rows_moved and not loader.line_ends_changed,
            "model": rows.model,
            "keys": list(rows.keys),
        }
        return Checkpoint(state)

    with transcript.open() as stream:
        loader = RowLoader(transcript, stream, index)
        for number, slot in enumerate(index.slots[done:], done + 1):
            part = loader.load(slot)
            is_whole = is_whole and not part.damage
            yield from rows.events(part, f"Row {number} of {transcript.name}")
            unsaved_bytes += slot.length
            # A checkpoint's cost follows the number of rows, so they grow rarer in a very long session.
            if unsaved_bytes > max(CHECKPOINT_BYTES, number * 256):
                unsaved_bytes = 0
                yield checkpoint(number)
    if loader.line_ends_changed or loader.rows_moved:
        name = transcript.name
        cause = f"The line ends of {name} were" if loader.line_ends_changed else f"{name} was"
        problem = f"{cause} changed, so its index no longer fits it. {_ROWS_FOUND_AGAIN}"
        yield replace(metadata, problems=(*metadata.problems, problem))
    yield checkpoint(len(index.slots))


def _latest_rows(transcript: Node, vault: Vault) -> Iterator[Event]:
    """Reads each row's last version. A save appends the changed row and all after it, so they are in order."""
    records = records_in(transcript, is_row, may_grow=False)
    latest = {record.value["id"]: record.raw.start for record in records if is_row(record.value)}
    rows = RowReader(vault)
    for record in records_in(transcript, is_row, may_grow=transcript.can_grow):
        if not is_row(record.value) or latest.get(record.value["id"]) == record.raw.start:
            yield from rows.events(record, record.where)

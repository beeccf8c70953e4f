"""Reads one session. Records change in place, so it reads on only if those already read are as they were."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson
from xxhash import xxh3_64, xxh3_64_intdigest

from reread.model.conversation import About, Tie
from reread.model.entries import Json
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.model.usage import UsageCall
from reread.sources.growing import as_json
from reread.sources.json_values import as_object, as_text
from reread.sources.opencode.messages import entries_of, model_of, usage_of
from reread.sources.opencode.store import Row, Store, Stored

_BATCH = 50
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z")


@dataclass(slots=True)
class _State:
    count: int = 0
    digest: str = ""
    is_undone: bool = False
    # A fork's last copied entry, and the time of its message.
    copied_through: str | None = None
    copied_at: int | None = None


def read_session(store: Store, session_id: str, checkpoint: Json) -> Iterator[Event]:
    session = store.session() or Row(session_id, {}, b"", None, "")
    messages = store.messages()
    digests = _running_digests(session, messages)
    state = _State(**checkpoint) if checkpoint else _State()
    if digests[state.count : state.count + 1] != [state.digest]:
        state = _State()
        yield Restart()
    yield Select(session_id)
    while True:
        batch = messages[state.count : state.count + _BATCH]
        parts = store.parts([address for message in batch for address in message.parts])
        for message in batch:
            rows = [parts[address] for address in message.parts if address in parts]
            yield from _events(session, session_id, message, rows, state)
        state.count += len(batch)
        state.digest = digests[state.count]
        yield _about(store, session, messages, state)
        yield Checkpoint(as_json(state))
        if state.count == len(messages):
            return


def _running_digests(session: Row, messages: Sequence[Stored]) -> list[str]:
    """Of all that entries are made from: before the first message, and after each."""
    digest = xxh3_64(repr((_undone_from(session), session.time("created"))).encode())
    digests = [digest.hexdigest()]
    for message in messages:
        digest.update(orjson.dumps([message.row.id, xxh3_64_intdigest(message.row.data), message.parts]))
        digests.append(digest.hexdigest())
    return digests


def _undone_from(session: Row) -> tuple[str, str]:
    revert = as_object(session.value.get("revert"))
    return as_text(revert.get("messageID")), as_text(revert.get("partID"))


def _events(
    session: Row, session_id: str, message: Stored, parts: list[Row], state: _State
) -> Iterator[Event]:
    first_message, first_part = _undone_from(session)
    is_first_undone = message.row.id == first_message
    kept = {part.id for part in parts if part.id < first_part} if is_first_undone else set()
    state.is_undone |= is_first_undone
    # A fork copies messages under new ids, but with their old times.
    is_copy = bool(message.at and message.at < (session.time("created") or 0))
    for entry in entries_of(message, parts):
        entry.active = not state.is_undone or entry.key in kept
        if is_copy:
            state.copied_through, state.copied_at = entry.key, message.at
        yield entry
    if not is_copy and (usage := usage_of(message)):
        yield UsageCall(f"{session_id}:{message.row.id}", model_of(message), message.at, usage)


def _about(store: Store, session: Row, messages: Sequence[Stored], state: _State) -> About:
    title, ties = as_text(session.value.get("title")).strip(), []
    if parent := as_text(session.value.get("parentID")):
        ties.append(Tie("subagent", parent, "Its session record names the session that started it."))
    elif state.copied_at:
        evidence = "Its first messages are older than the session itself, as a fork's copies are."
        ties.append(
            Tie("fork", store.author_of(state.copied_at), evidence, copied_through=state.copied_through)
        )
    folders = (as_text(as_object(message.row.value.get("path")).get("cwd")) for message in messages)
    return About(
        title=None if _UNTITLED.fullmatch(title) else title or None,
        project=as_text(session.value.get("directory")) or next(filter(None, folders), None),
        ties=tuple(ties),
        source_version=as_text(session.value.get("version")) or None,
        problems=(session.unreadable(session.damage).text,) if session.damage else (),
    )

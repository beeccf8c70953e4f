"""Reads one session. Records change in place, so it resumes only if those already read are unchanged."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import orjson
from xxhash import xxh3_64, xxh3_64_intdigest

from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import COMMAND, Entry, Json, Message, Notice
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.model.json_values import as_json, as_object, as_text, restored
from reread.model.usage import UsageCall
from reread.sources.opencode.messages import announces_shell_command, events_of, shell_command_in
from reread.sources.opencode.store import Row, Store, Stored, model_of, usage_of, usage_outside_messages
from reread.sources.opencode.typed_messages import TypedMessages, first_directory

_BATCH = 50
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z")
_TEMPLATES = {
    "/init": re.compile(
        r"Create or update `AGENTS\.md` for this repository\.\n\n.*?\(honor these\):\n(.*?)\n## ", re.DOTALL
    ),
    "/review": re.compile(r"You are a code reviewer\.[^\n]*\n\n---\n\nInput: (.*?)\n---\n", re.DOTALL),
}


@dataclass(slots=True)
class _State:
    count: int = 0
    digest: str = ""
    is_undone: bool = False
    # A fork's last copied entry, and the time of its message.
    copied_through: str | None = None
    copied_at: int | None = None
    typed: TypedMessages = field(default_factory=TypedMessages)
    # False once something was given that later records will change or come before.
    can_resume: bool = True
    # None until there is an entry.
    has_only_unknown_records: bool | None = None

    def note(self, entry: Entry) -> None:
        if type(entry) is not Notice:
            self.has_only_unknown_records = False
        elif self.has_only_unknown_records is None and entry.tone == "info" and entry.record:
            self.has_only_unknown_records = True


def read_session(store: Store, session_id: str, checkpoint: Json) -> Iterator[Event]:
    session = store.session() or Row(session_id, {}, b"", None, "")
    messages = store.messages()
    directory = first_directory(messages) or as_text(session.value.get("directory"))
    digests = _running_digests(session, directory, messages)
    state = restored(_State, checkpoint) if checkpoint else _State()
    if not state.can_resume or digests[state.count : state.count + 1] != [state.digest]:
        state = _State(typed=TypedMessages(directory))
        yield Restart()
    yield Select(session_id)
    while True:
        batch = messages[state.count : state.count + _BATCH]
        parts = store.parts([address for message in batch for address in message.parts])
        for following, message in enumerate(batch, state.count + 1):
            rows = [parts[address] for address in message.parts if address in parts]
            events = _contents(store, message, rows, messages[following : following + 1], state)
            yield from _placed(session, session_id, message, rows, events, state)
        state.count += len(batch)
        state.digest = digests[state.count]
        is_done = state.count == len(messages)
        if is_done:
            yield from _outside_messages(store, session, session_id, messages, state)
        yield _metadata(store, session, directory, messages, state)
        yield Checkpoint(as_json(state))
        if is_done:
            return


def _running_digests(session: Row, directory: str, messages: Sequence[Stored]) -> list[str]:
    """Of all that entries are made from: before the first message, and after each."""
    digest = xxh3_64(repr((_undone_from(session), session.time("created"), directory)).encode())
    digests = [digest.hexdigest()]
    for each in messages:
        digest.update(
            orjson.dumps([each.row.id, xxh3_64_intdigest(each.row.data), each.parts, each.is_left_behind])
        )
        digests.append(digest.hexdigest())
    return digests


def _undone_from(session: Row) -> tuple[str, str]:
    revert = as_object(session.value.get("revert"))
    return as_text(revert.get("messageID")), as_text(revert.get("partID"))


def _contents(
    store: Store, message: Stored, parts: list[Row], following: Sequence[Stored], state: _State
) -> Iterator[Event]:
    if message.type:
        return state.typed.events(store, message, parts)
    if not announces_shell_command(parts):
        return events_of(message, parts)
    command = shell_command_in(
        list(store.parts([address for each in following for address in each.parts]).values())
    )
    state.can_resume &= bool(command)
    return events_of(message, parts, command)


def _placed(
    session: Row, session_id: str, message: Stored, parts: list[Row], events: Iterator[Event], state: _State
) -> Iterator[Event]:
    """Marks the entries that were undone or copied, and adds the message's usage."""
    first_message, first_part = _undone_from(session)
    is_first_undone = message.row.id == first_message
    kept = {part.id for part in parts if part.id < first_part} if is_first_undone else set()
    state.is_undone |= is_first_undone
    is_copy = _is_copy(session, message)
    for event in events:
        if type(event) is Message and event.role == "user":
            mark_command(event)
        if isinstance(event, Entry):
            state.note(event)
            event.active = not message.is_left_behind and (not state.is_undone or event.key in kept)
            if is_copy:
                state.copied_through, state.copied_at = event.key, message.at
        yield event
    if not is_copy and (usage := usage_of(message)):
        yield UsageCall(f"{session_id}:{message.row.id}", model_of(message), message.at, usage)


def _is_copy(session: Row, message: Stored) -> bool:
    """A fork copies messages under new ids, but with their old times. So does an import, which is no fork."""
    if message.type and not session.value.get("fork_session_id"):
        return False
    return bool(message.at and message.at < (session.time("created") or 0))


def _outside_messages(
    store: Store, session: Row, session_id: str, messages: Sequence[Stored], state: _State
) -> Iterator[Event]:
    own = [message for message in messages if not _is_copy(session, message)]
    if usage := usage_outside_messages(session, own):
        yield UsageCall(session_id, None, session.time("created"), usage)
    for notice in store.notices():
        state.can_resume = False
        state.note(notice)
        yield notice


def _metadata(
    store: Store, session: Row, directory: str, messages: Sequence[Stored], state: _State
) -> Metadata:
    title, link = as_text(session.value.get("title")).strip(), None
    if parent := as_text(session.value.get("parentID")):
        link = ParentLink("subagent", parent, "Its session record names the session that started it.")
    elif parent := as_text(session.value.get("fork_session_id")):
        evidence = "Its session record names the session that it was forked from."
        link = ParentLink("fork", parent, evidence, copied_through=state.copied_through)
    elif state.copied_at:
        evidence = "Its first messages are older than the session itself, as a fork's copies are."
        link = ParentLink("fork", store.author_of(state.copied_at), evidence, None, state.copied_through)
    folders = (as_text(as_object(message.row.value.get("path")).get("cwd")) for message in messages)
    return Metadata(
        title=None if _UNTITLED.fullmatch(title) else title or None,
        project=directory or next(filter(None, folders), None),
        parent_links=(link,) if link else (),
        # A start time has it listed, which notices alone would not.
        started_at=session.time("created") if state.has_only_unknown_records else None,
        source_version=as_text(session.value.get("version")) or None,
        problems=(session.unreadable(session.damage).text,) if session.damage else (),
    )


def mark_command(prompt: Message) -> None:
    """Turns the prompt into the command that the user typed, if it came from one."""
    for name, template in _TEMPLATES.items():
        if found := template.match(prompt.text):
            prompt.role, prompt.label = "system", COMMAND
            prompt.text = f"{name} {found[1].strip()}".strip()

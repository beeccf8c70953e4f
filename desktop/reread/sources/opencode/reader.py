"""Reads one session. Records change in place, so it resumes only if those already read are unchanged."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
from xxhash import xxh3_64

from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import COMMAND, Entry, Json, Message, Notice
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.model.json_values import as_json, as_text, dig, restored
from reread.model.usage import UsageCall
from reread.sources.opencode.messages import announces_shell_command, events_of, shell_command_in
from reread.sources.opencode.store import MessageRow, Row, Store, usage_of, usage_outside_messages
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
class _SessionState:
    """Holds what a checkpoint saves of the reader."""

    # The number of messages that have been read, and their digest.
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


class OpenCodeReader:
    def __init__(self, store: Store, session_id: str) -> None:
        self._store, self._id, self._state = store, session_id, _SessionState()
        self._session, self._messages = store.session() or Row.unstored(session_id), store.messages()
        self._created_at, revert = self._session.time("created"), self._session.value.get("revert")
        self._directory = first_directory(self._messages) or as_text(self._session.value.get("directory"))
        # The message and the part from which on the user has undone the session.
        self._undone_from = as_text(dig(revert, "messageID")), as_text(dig(revert, "partID"))

    def read(self, checkpoint: Json) -> Iterator[Event]:
        digests, messages = self._running_digests(), self._messages
        state = restored(_SessionState, checkpoint or {})
        if not state.can_resume or digests[state.count : state.count + 1] != [state.digest]:
            state = _SessionState(typed=TypedMessages(self._directory))
            yield Restart()
        self._state, is_done = state, False
        yield Select(self._id)
        while not is_done:
            batch = messages[state.count : state.count + _BATCH]
            parts = self._store.parts([address for message in batch for address in message.parts])
            for message in batch:
                state.count += 1
                yield from self._message(message, [parts[each] for each in message.parts if each in parts])
            state.digest = digests[state.count]
            if is_done := state.count == len(messages):
                yield from self._outside_messages()
            yield from (self._metadata(), Checkpoint(as_json(state)))

    def _running_digests(self) -> list[str]:
        """Hashes all that entries are made from: before the first message, and after each."""
        digest = xxh3_64(orjson.dumps([self._undone_from, self._created_at, self._directory]))
        digests = [digest.hexdigest()]
        for each in self._messages:
            digest.update(orjson.dumps([each.row.id, each.row.raw.digest, each.parts, each.is_left_behind]))
            digests.append(digest.hexdigest())
        return digests

    def _message(self, message: MessageRow, parts: list[Row]) -> Iterator[Event]:
        """Yields a message's entries, marking those that were undone or copied, and then its usage."""
        state, (first_message, first_part) = self._state, self._undone_from
        kept = {part.id for part in parts if part.id < first_part} if message.row.id == first_message else ()
        state.is_undone |= message.row.id == first_message
        is_copy = self._is_copy(message)
        for event in self._contents(message, parts):
            if type(event) is Message and event.role == "user":
                _mark_command(event)
            if isinstance(event, Entry):
                state.note(event)
                event.active = not message.is_left_behind and (not state.is_undone or event.key in kept)
                if is_copy:
                    state.copied_through, state.copied_at = event.key, message.at
            yield event
        if not is_copy and (usage := usage_of(message)):
            yield UsageCall(f"{self._id}:{message.row.id}", message.model, message.at, usage)

    def _contents(self, message: MessageRow, parts: list[Row]) -> Iterator[Event]:
        state, command = self._state, ""
        if message.type:
            return state.typed.events(self._store, message, parts)
        if announces_shell_command(parts):
            following = list(self._messages[state.count].parts) if state.count < len(self._messages) else []
            command = shell_command_in(self._store.parts(following).values())
            state.can_resume &= bool(command)
        return events_of(message, parts, command)

    def _is_copy(self, message: MessageRow) -> bool:
        """Tells a fork's copy, which has a new id and its old time. An import has the same, but is no fork."""
        may_be_fork = not message.type or self._session.value.get("fork_session_id")
        return bool(may_be_fork and message.at and message.at < (self._created_at or 0))

    def _outside_messages(self) -> Iterator[Event]:
        own = [message for message in self._messages if not self._is_copy(message)]
        if usage := usage_outside_messages(self._session, own):
            yield UsageCall(self._id, None, self._created_at, usage)
        for notice in self._store.notices():
            self._state.can_resume = False
            self._state.note(notice)
            yield notice

    def _metadata(self) -> Metadata:
        session, state = self._session.value, self._state
        title, link = as_text(session.get("title")).strip(), None
        if parent := as_text(session.get("parentID")):
            link = ParentLink("subagent", parent, "Its session record names the session that started it.")
        elif parent := as_text(session.get("fork_session_id")):
            evidence = "Its session record names the session that it was forked from."
            link = ParentLink("fork", parent, evidence, copied_through=state.copied_through)
        elif state.copied_at:
            evidence = "Its first messages are older than the session itself, as a fork's copies are."
            author = self._store.author_of(state.copied_at)
            link = ParentLink("fork", author, evidence, copied_through=state.copied_through)
        folders = (as_text(dig(message.row.value, "path", "cwd")) for message in self._messages)
        return Metadata(
            title=None if _UNTITLED.fullmatch(title) else title or None,
            project=self._directory or next(filter(None, folders), None),
            parent_links=(link,) if link else (),
            # A start time has it listed, which notices alone would not.
            started_at=self._created_at if state.has_only_unknown_records else None,
            source_version=as_text(session.get("version")) or None,
            problems=(self._session.unreadable().text,) if self._session.damage else (),
        )


def _mark_command(prompt: Message) -> None:
    """Turns the prompt into the command that the user typed, if it came from one."""
    for name, template in _TEMPLATES.items():
        if match := template.match(prompt.text):
            prompt.role, prompt.label, prompt.text = "system", COMMAND, f"{name} {match[1].strip()}".strip()

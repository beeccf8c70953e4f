"""Replays a session's log of changes, keeping every message that it ever had."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from xxhash import xxh3_64_hexdigest

from reread.files.lines import Record
from reread.model.entries import Entry, Json, RawRef
from reread.model.events import FormerKey
from reread.model.json_values import as_list, as_object, as_text, objects_in, pretty
from reread.model.times import parse_time
from reread.model.usage import UsageCall
from reread.sources.common.branching import Step
from reread.sources.common.records import EntryEvent, EntryMaker, content_key
from reread.sources.gemini.layout import project_among
from reread.sources.gemini.messages import StoredMessage, events_of, usage_of
from reread.sources.gemini.parts import ACKNOWLEDGEMENT, REFERENCED_FILES, parts_of, text_in
from reread.sources.gemini.timeline import Timeline, amended, answered, is_generated, restated
from reread.sources.gemini.tools import paths_in

_CHANGES = ("$set", "$patch", "$rewindTo")


@dataclass(slots=True)
class SessionFacts:
    """Holds what is known of a session besides its messages."""

    session_id: str = ""
    project_hash: str = ""
    project: str | None = None
    summary: str = ""
    kind: str = ""
    occurrences: dict[str, int] = field(default_factory=dict)
    # A hash of the latest prompt as it was typed.
    prompt: str = ""


class Replay:
    """Applies a log's records to its messages, which stay in memory until all are read."""

    def __init__(self, facts: SessionFacts, earlier: dict[str, Json]) -> None:
        """`earlier` are messages that are in the conversation already, in order."""
        self.facts = facts
        self.usage: list[UsageCall] = []
        # True once a record has removed or moved messages, or listed them anew.
        self.has_reordered = False
        # A line that is no message has its events at once.
        self.messages: dict[str, StoredMessage | list[EntryEvent]] = earlier
        self.timeline = Timeline(self.messages)

    @property
    def last(self) -> str | None:
        """Returns the id of the last message in the conversation."""
        return next(reversed(self.timeline.live), None)

    def steps(self) -> tuple[list[Step], dict[str, list[EntryEvent]]]:
        """Returns a step for each message, in the order of writing; and by id, the events that are not entries."""
        parents, originals = self.timeline.parents(), self.timeline.originals
        steps: dict[str, Step] = {}
        others: dict[str, list[EntryEvent]] = {}
        latest = None
        for name, each in self.messages.items():
            events = events_of(name, each) if isinstance(each, StoredMessage) else each
            step = Step(name, parents.get(name), events)
            if name in originals:
                others[name] = [*_former_keys(step.entries, steps.get(originals[name]))]
                continue
            steps[name], latest = step, step.entries[-1].key if step.entries else latest
            if len(step.entries) < len(events):
                others[name] = [
                    FormerKey(event.former, event.key or latest) if type(event) is FormerKey else event
                    for event in events
                    if not isinstance(event, Entry)
                ]
                step.events = step.entries
        return list(steps.values()), others

    def apply(self, record: Record, following: dict[str, Json]) -> None:
        """Applies one record. A new `lastUpdated` in the `following` one marks a change of Gemini CLI's own."""
        value = record.value
        if isinstance(target := value.get("$rewindTo"), str):
            self.has_reordered = True
            self.timeline.rewind(target, is_automatic=only_renews_time(following))
        elif isinstance(patch := value.get("$patch"), dict):
            self._patch(patch, record.raw, is_automatic=only_renews_time(following))
        elif as_text(value.get("id")):
            self.put(value, record)
        elif isinstance(fields := value.get("$set", value if "sessionId" in value else None), dict):
            self.note_header(fields)
            if isinstance(messages := fields.get("messages"), list):
                self.has_reordered = True
                names = [self.put(message, record, is_restated=True) for message in messages]
                self.timeline.keep(names, is_automatic="lastUpdated" in fields or only_renews_time(following))
        elif kind := _unknown_kind(value):
            key, at = content_key(record.data, self.facts.occurrences), parse_time(value.get("timestamp"))
            self.messages[key] = EntryMaker(key, at, (record.raw,)).unknown(kind, value)
            self.timeline.add(key)
        else:
            self.damage(record, "it is neither a message nor a change to one")

    def note_header(self, header: dict[str, Json]) -> None:
        facts = self.facts
        facts.session_id = facts.session_id or as_text(header.get("sessionId"))
        facts.project_hash = facts.project_hash or as_text(header.get("projectHash"))
        facts.summary = as_text(header.get("summary")).strip() or facts.summary
        facts.kind = as_text(header.get("kind")) or facts.kind

    def put(self, message: Json, record: Record, *, is_restated: bool = False) -> str:
        """Adds a message, or replaces in place the one with its id. Gives that id."""
        if not (name := as_text(as_object(message).get("id"))):
            return self.damage(replace(record, data=pretty(message).encode()), "it is not a message")
        earlier, raw, where = self.messages.get(name), record.raw, record.where
        is_verbatim = not is_restated
        if not isinstance(earlier, StoredMessage) or earlier.value != message:
            if not isinstance(earlier, StoredMessage):
                self.messages[name] = stored = StoredMessage(message, (raw,), where, is_verbatim=is_verbatim)
                if not is_generated(message):
                    self._relate_to_previous(stored)
            elif is_restated and earlier.value.get("toolCalls"):
                earlier.value, earlier.is_verbatim = restated(earlier.value, message), False
                # Undo reads a call from the first record, which must therefore have them all.
                if len(as_list(message.get("toolCalls"))) == len(earlier.value["toolCalls"]):
                    earlier.raw = (raw, earlier.raw[-1])
            else:
                earlier.value, earlier.raw, earlier.where = message, (raw,), where
                earlier.is_verbatim = is_verbatim
            self.usage += usage_of(name, message)
            if self.facts.project is None:
                self.facts.project = project_among(paths_in(message), self.facts.project_hash)
        self.timeline.add(name)
        return name

    def damage(self, record: Record, reason: str = "") -> str:
        """Adds a notice in place of a message, and returns its key."""
        key = content_key(record.data, self.facts.occurrences)
        self.messages[key] = [record.notice(key, reason)]
        self.timeline.add(key)
        return key

    def _relate_to_previous(self, stored: StoredMessage) -> None:
        message, previous = stored.value, self.messages.get(self.last or "")
        parts = parts_of(message.get("content"))
        text = text_in(parts)
        if message.get("type") == "gemini" and text == ACKNOWLEDGEMENT:
            if isinstance(previous, StoredMessage):
                previous.is_summary = previous.value.get("type") == "user"
        elif message.get("type") == "user":
            responses = [part for part in parts if "functionResponse" in part]
            if isinstance(previous, StoredMessage) and (completed := answered(previous.value, responses)):
                previous.value, previous.is_verbatim = completed, False
            if text and "functionResponse" not in parts[0]:
                # What Gemini CLI sends to carry a prompt on is stored with that prompt as its display.
                typed = text_in(parts_of(message.get("displayContent")))
                digest = xxh3_64_hexdigest((typed or text).encode())
                is_expanded = typed.startswith("/") or text.startswith(typed) or REFERENCED_FILES in text
                stored.is_follow_up = digest == self.facts.prompt and not is_expanded
                self.facts.prompt = digest

    def _patch(self, patch: dict[str, Json], raw: RawRef, *, is_automatic: bool) -> None:
        self.has_reordered |= bool(patch.get("removeIds") or patch.get("orderIds"))
        for update in (patch, *objects_in(patch.get("updates"))):
            name = as_text(update.get("id"))
            if name in self.timeline.live and isinstance(stored := self.messages[name], StoredMessage):
                stored.value, stored.raw = amended(stored.value, update), (*stored.raw, raw)
                stored.is_verbatim = False
        removed, moved = (map(as_text, as_list(patch.get(name))) for name in ("removeIds", "orderIds"))
        self.timeline.rearrange(removed, moved, is_automatic=is_automatic)


def only_renews_time(record: dict[str, Json]) -> bool:
    """Tells whether the record only renews `lastUpdated`, as follows every change of Gemini CLI's own."""
    return as_object(record.get("$set")).keys() == {"lastUpdated"}


def _unknown_kind(record: dict[str, Json]) -> str:
    """Returns the type of a line that is no known change or message, if it has one."""
    if "type" in record:
        return "" if record["type"] in ("user", "gemini") else as_text(record["type"])
    return next((name for name in record if name.startswith("$") and name not in _CHANGES), "")


def _former_keys(entries: Sequence[Entry], original: Step | None) -> Iterator[FormerKey]:
    """Leads each entry of a copy to the same part of its original, or else to its first."""
    keys = [entry.key for entry in original.entries] if original else []
    for entry in entries:
        twin = f"{original and original.id}{''.join(entry.key.partition('#')[1:])}"
        yield FormerKey(entry.key, twin if twin in keys else next(iter(keys), None))

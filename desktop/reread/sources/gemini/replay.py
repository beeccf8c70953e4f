"""Replays a session's log of changes. The messages that it drops are kept, as branches left behind."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from reread.model.entries import Json, Notice, RawRef
from reread.model.usage import UsageCall
from reread.sources.branching import START, Step
from reread.sources.gemini.layout import project_among
from reread.sources.gemini.messages import entries_of, usage_of
from reread.sources.gemini.tools import paths_in
from reread.sources.json_values import as_list, as_object, as_text, pretty
from reread.sources.keys import content_key
from reread.sources.lines import Record, unreadable_notice


@dataclass(slots=True)
class Facts:
    """What is known besides the messages. Its fields are checkpoint state."""

    session_id: str = ""
    project_hash: str = ""
    project: str | None = None
    summary: str = ""
    kind: str = ""
    occurrences: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class _Stored:
    value: dict[str, Json]
    # The record that holds it, and then those that amended it.
    raw: tuple[RawRef, ...]
    where: str


class Replay:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.usage: list[UsageCall] = []
        # False once a record has done more than add or repeat a message.
        self.only_adds = True
        # The ids that still count, in order.
        self.live: dict[str, None] = {}
        self._messages: dict[str, _Stored | Notice] = {}
        # For each dropped message, the one that stood before it.
        self._dropped: dict[str, str] = {}

    def steps(self) -> list[Step]:
        """In the order in which they were first written."""
        parents = self._dropped | self._live_parents()
        return [
            Step(
                name,
                parents[name],
                [each] if isinstance(each, Notice) else entries_of(name, each.value, each.raw, each.where),
            )
            for name, each in self._messages.items()
        ]

    def apply(self, record: Record, where: str) -> None:
        value = record.value
        if isinstance(target := value.get("$rewindTo"), str):
            order = list(self.live)
            self._keep(order[: order.index(target)] if target in self.live else [])
        elif isinstance(patch := value.get("$patch"), dict):
            self._patch(patch, record.raw)
        elif as_text(value.get("id")):
            self.put(value, record.raw, where)
        elif isinstance(fields := value.get("$set", value if "sessionId" in value else None), dict):
            self.note(fields)
            if isinstance(messages := fields.get("messages"), list):
                earlier = self.live.copy()
                names = [self.put(message, record.raw, where) for message in messages]
                self.live = earlier
                self._keep(names)
        else:
            reason = record.damage or "it is neither a message nor a change to one"
            self.damage(where, reason, record.data, record.raw)

    def note(self, header: dict[str, Json]) -> None:
        facts = self.facts
        facts.session_id = facts.session_id or as_text(header.get("sessionId"))
        facts.project_hash = facts.project_hash or as_text(header.get("projectHash"))
        facts.summary = as_text(header.get("summary")).strip() or facts.summary
        facts.kind = as_text(header.get("kind")) or facts.kind

    def put(self, message: Json, raw: RawRef, where: str) -> str:
        """Adds a message, or replaces in place the one with its id. Gives that id."""
        if not (name := as_text(as_object(message).get("id"))):
            return self.damage(where, "it is not a message", pretty(message).encode(), raw)
        earlier = self._messages.get(name)
        if not isinstance(earlier, _Stored) or earlier.value != message:
            self._messages[name] = _Stored(message, (raw,), where)
            self.usage += usage_of(name, message)
            if self.facts.project is None:
                self.facts.project = project_among(paths_in(message), self.facts.project_hash)
        self.live[name] = None
        return name

    def damage(self, where: str, reason: str, data: bytes, raw: RawRef) -> str:
        key = content_key(data, self.facts.occurrences)
        self._messages[key] = unreadable_notice(key, where, reason, data, raw)
        self.live[key] = None
        return key

    def _live_parents(self) -> dict[str, str]:
        return {name: before for before, name in pairwise([START, *self.live])}

    def _keep(self, names: Iterable[str]) -> None:
        kept = dict.fromkeys(names)
        self._dropped |= {name: before for name, before in self._live_parents().items() if name not in kept}
        self.live, self.only_adds = kept, False

    def _patch(self, patch: dict[str, Json], raw: RawRef) -> None:
        self.only_adds = False
        for update in (patch, *map(as_object, as_list(patch.get("updates")))):
            name = as_text(update.get("id"))
            if name in self.live and isinstance(stored := self._messages[name], _Stored):
                stored.value, stored.raw = _amended(stored.value, update), (*stored.raw, raw)
        removed = set(map(as_text, as_list(patch.get("removeIds"))))
        moved = dict.fromkeys(
            name for name in map(as_text, as_list(patch.get("orderIds"))) if name in self.live
        )
        if removed or moved:
            order = [*(name for name in self.live if name not in moved), *moved]
            self._keep(name for name in order if name not in removed)


def _amended(message: dict[str, Json], update: dict[str, Json]) -> dict[str, Json]:
    results = {
        as_text(call.get("id")): {"result": call["result"]}
        for call in map(as_object, as_list(update.get("toolCalls")))
        if "result" in call
    }
    calls = [
        call | results.get(as_text(call.get("id")), {}) if isinstance(call, dict) else call
        for call in as_list(message.get("toolCalls"))
    ]
    return message | {"content": update.get("content", message.get("content")), "toolCalls": calls}

"""Defines the base class for the data exports of chat sites, which hold every conversation as a tree."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import ClassVar, NamedTuple

from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from reread.files.json_stream import CutShort, JsonStream
from reread.files.lines import Record
from reread.files.locations import node_at
from reread.files.nodes import Node, Unreadable
from reread.model import limits
from reread.model.branch_rules import branches_by_leaf
from reread.model.conversation import Metadata
from reread.model.entries import Json, RawRef
from reread.model.events import Checkpoint, Event, Restart, Select, UnknownType
from reread.model.json_values import as_json, restored
from reread.sources.base.json_document import JsonDocumentSource, StoredConversation, told_apart
from reread.sources.common.branching import Step, in_display_order
from reread.sources.source import Listing, Unit

_USUAL_NAME = re.compile(r"conversations(-\d+)?\.json")
# Enough of a conversation's start to hold its id or its times.
_OPENING_BYTES = 256


class Chat(NamedTuple):
    native_id: str
    metadata: Metadata
    steps: list[Step]
    tip: str | None


@dataclass(slots=True)
class _KnownChat:
    """Describes a conversation in the library, so that a later download can be searched for it without parsing."""

    length: int
    digest: int
    # Empty if it must be read again anyway, since its id or a notice depends on its place in the file.
    native_id: str = ""
    # What the unit's plan said of each image's address.
    images: dict[str, Json] = field(default_factory=dict)
    unknown: list[UnknownType] = field(default_factory=list)

    def watch(self, events: Iterator[Event], plan: dict[str, Json]) -> Iterator[Event]:
        """Passes the conversation's events on, and notes what they depend on."""
        for event in events:
            if type(event) is Select:
                self.native_id = "" if event.variant else event.native_id
            elif type(event) is UnknownType:
                self.unknown.append(event)
            elif getattr(event, "problems", ()) or getattr(event, "tone", "") == "unreadable":
                self.native_id = ""
            for image in getattr(event, "images", ()):
                name = (image.url or "").partition("://")[2]
                self.images[name] = plan.get(name)
            yield event

    def is_next_in(self, stream: JsonStream, plan: dict[str, Json]) -> bool:
        has_same_images = all(plan.get(name) == size for name, size in self.images.items())
        return has_same_images and xxh3_64_intdigest(stream.ahead(self.length)) == self.digest


class SiteExport(JsonDocumentSource):
    """Reads each conversation whole. When the export is downloaded again, it reads only those that changed."""

    acts_remotely = True
    branch_rule = staticmethod(branches_by_leaf)
    # The bracket that opens a conversation's messages.
    messages_bracket: ClassVar[bytes]

    @abstractmethod
    def chat(self, fields: dict[str, Json], parts: dict[str, Record], where: str) -> Chat:
        """Turns a conversation into steps. `parts` are its messages, by name in an object or by number in a list."""

    def units(self, listing: Listing) -> Iterator[Unit]:
        yield from super().units(listing)
        # A file that is being written over is empty for a moment, and must not count as gone.
        for name, node in listing.children.items():
            if _USUAL_NAME.fullmatch(name) and node.is_file and not node.stat.size:
                yield self.unit_of(node)

    def events(self, stored: StoredConversation) -> Iterator[Event]:
        messages = dict(stored.parts)
        damaged = {name: value for name, value in stored.fields.items() if type(value) is Record}
        chat = self.chat(stored.fields, messages, stored.where)
        if damaged or any(step.entries for step in chat.steps):
            yield Select(chat.native_id or f"unnamed-{stored.number}")
            yield chat.metadata if chat.native_id else replace(chat.metadata, problems=("It has no id.",))
            for name, part in damaged.items():
                yield part.notice(f"field:{name}", where=f'The "{name:.40}" of {stored.where}')
            yield from in_display_order(chat.steps, chat.tip)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        file = node_at(unit.files[0])
        # A reading that ended after its batch's deadline is asked once more, from its checkpoint.
        if (checkpoint and checkpoint["fingerprint"] == unit.fingerprint) or not file.stat.size:
            return
        # By the hash of each one's first bytes.
        earlier = checkpoint and {
            key: restored(_KnownChat, each) for key, each in checkpoint["known"].items()
        }
        # This raises if the file is half written, and then what was read before stays.
        known, skipped = ({}, {}) if checkpoint is None else _find_unchanged(file, earlier, unit.plan or {})
        met = Counter(each.native_id for each in known.values())
        yield Restart(tuple(met))
        yield from (unknown for each in known.values() for unknown in each.unknown)
        with JsonStream(file) as stream:
            for number in self.conversations_in(stream):
                if (start := stream.offset) in skipped:
                    stream.seek(skipped[start])
                    continue
                opening = xxh3_64_hexdigest(stream.ahead(_OPENING_BYTES))
                stored = StoredConversation(file, number, {}, ())
                stream.start_digest()
                try:
                    self._fill(stored, stream)
                except CutShort:
                    yield from told_apart(self.events(stored), met)
                    raise
                new = _KnownChat(stream.offset - start, stream.end_digest())
                yield from new.watch(told_apart(self.events(stored), met), unit.plan or {})
                if new.native_id and new.length <= limits.RECORD_BYTES:
                    known[opening] = new
        yield Checkpoint({"fingerprint": unit.fingerprint, "known": as_json(known)})

    def raw_record(self, ref: RawRef) -> bytes:
        """Looks for the record elsewhere in the file if it has moved, as those of an unchanged conversation do."""
        data = super().raw_record(ref)
        if xxh3_64_intdigest(data) == ref.digest:
            return data
        places = _message_places(self, ref.location, node_at(ref.location).stat.stamp)
        return super().raw_record(replace(ref, start=places.get(ref.digest, ref.start)))

    def _fill(self, stored: StoredConversation, stream: JsonStream) -> None:
        """Reads the conversation at the cursor. A damaged field is given as its `Record`."""
        stored.parts = messages = list[tuple[str, Record]]()
        for name in stream.members():
            if name == self.lists[0] and stream.peek() == self.messages_bracket:
                for place in stream.members() if self.messages_bracket == b"{" else stream.items():
                    messages.append((str(place), stream.take()))
            else:
                part = stream.take()
                is_damaged = part.damage or (name == self.lists[0] and part.value)
                stored.fields[name] = part if is_damaged else part.value


def _find_unchanged(
    file: Node, earlier: dict[str, _KnownChat], attachments: dict[str, Json]
) -> tuple[dict[str, _KnownChat], dict[int, int]]:
    """Returns the earlier conversations that the file still has byte for byte, and the end of each by its start."""
    known, spans = {}, {}
    with JsonStream(file) as stream:
        for _ in stream.records():
            start, opening = stream.offset, xxh3_64_hexdigest(stream.ahead(_OPENING_BYTES))
            each = earlier.pop(opening, None)
            if each and each.is_next_in(stream, attachments):
                known[opening], spans[start] = each, start + each.length
                stream.seek(spans[start])
            else:
                stream.skip()
    return known, spans


@lru_cache(maxsize=1)
def _message_places(source: SiteExport, location: str, _stamp: str) -> dict[int, int]:
    """Returns the offset of every message in the file, by its digest."""
    places = {}
    with JsonStream(file := node_at(location)) as stream, suppress(Unreadable):
        for number in source.conversations_in(stream):
            source._fill(stored := StoredConversation(file, number, {}, ()), stream)
            places.update({part.raw.digest: part.raw.start for _, part in stored.parts})
    return places

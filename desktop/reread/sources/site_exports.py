"""What the data exports of chat sites share: a snapshot that is one long array of conversations."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import ClassVar

from reread.files.head import Head
from reread.files.json_stream import CutShort, JsonStream, Part
from reread.files.locations import node_at
from reread.files.nodes import Node
from reread.model.branches_by_leaf import branches_by_leaf
from reread.model.conversation import Metadata
from reread.model.entries import Json
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.model.tree import BranchRule
from reread.sources.branching import Step, laid_out
from reread.sources.source import Listing, Source, Unit

_USUAL_NAME = re.compile(r"conversations(-\d+)?\.json")
# More than one, so that a damaged first conversation does not hide the file.
_ELEMENTS_TRIED = 5


@dataclass(slots=True)
class Stored:
    """One element of the array."""

    # Such as "conversation 4 in conversations.json".
    where: str
    fields: dict[str, Json] = field(default_factory=dict)
    # By their name in an object, or their number in a list.
    messages: dict[str, Part] = field(default_factory=dict)
    damaged_fields: dict[str, Part] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Chat:
    native_id: str
    metadata: Metadata
    steps: list[Step]
    tip: str | None


class SiteExport(Source):
    # The field of a conversation that holds its messages, and the bracket that opens it.
    messages_field: ClassVar[str]
    messages_bracket: ClassVar[bytes]
    # A conversation also has all the fields of one of these.
    signatures: ClassVar[tuple[frozenset[str], ...]]

    @abstractmethod
    def chat(self, stored: Stored) -> Chat: ...

    @property
    def branch_rule(self) -> BranchRule:
        return branches_by_leaf

    def recognises(self, head: Head) -> bool:
        if f'"{self.messages_field}"'.encode() not in head.data or not head.is_json:
            return False
        wanted = {self.messages_field}.union(*self.signatures)
        with JsonStream(head.file) as stream, suppress(CutShort):
            for _ in islice(stream.records(), _ELEMENTS_TRIED):
                found = stream.outline(wanted).keys()
                if self.messages_field in found and any(found >= fields for fields in self.signatures):
                    return True
        return False

    def units(self, listing: Listing) -> Iterator[Unit]:
        # A file that is being written over is empty for a moment, and must not count as gone.
        emptied = [
            node
            for name, node in listing.children.items()
            if _USUAL_NAME.fullmatch(name) and node.is_file and not node.stat.size
        ]
        for file in (*listing.files_of(self), *emptied):
            stat = file.stat
            yield Unit(self.name, file.location, (file.location,), stat.stamp, stat.modified, stat.size)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        file = node_at(unit.files[0])
        # A reading that ended after its batch's deadline is asked once more, from its checkpoint.
        if checkpoint == unit.fingerprint or not file.stat.size:
            return
        if checkpoint:
            # Raises if the file is half written, and then what was read before stays.
            with JsonStream(file) as stream:
                stream.skip()
        yield Restart()
        met: Counter[str] = Counter()
        for number, stored in enumerate(self._conversations(file), 1):
            chat = self.chat(stored)
            native_id = chat.native_id or f"unnamed-{number}"
            notices = [
                part.notice(f"field:{name}", f'The "{name:.40}" of {stored.where}', "it has the wrong shape")
                for name, part in stored.damaged_fields.items()
            ]
            if notices or any(step.entries for step in chat.steps):
                yield Select(native_id, str(met[native_id] or ""))
                met[native_id] += 1
                yield chat.metadata if chat.native_id else replace(chat.metadata, problems=("It has no id.",))
                yield from notices
                yield from laid_out(chat.steps, chat.tip)
        yield Checkpoint(unit.fingerprint)

    def _conversations(self, file: Node) -> Iterator[Stored]:
        with JsonStream(file) as stream:
            for number in stream.objects("conversation"):
                stored = Stored(f"conversation {number} in {file.name}")
                try:
                    self._fill(stored, stream)
                except CutShort:
                    yield stored
                    raise
                yield stored

    def _fill(self, stored: Stored, stream: JsonStream) -> None:
        for name in stream.members():
            if name == self.messages_field and stream.peek() == self.messages_bracket:
                for place in stream.members() if self.messages_bracket == b"{" else stream.items():
                    stored.messages[str(place)] = stream.take()
            elif (part := stream.take()).damage or (name == self.messages_field and part.value):
                stored.damaged_fields[name] = part
            else:
                stored.fields[name] = part.value

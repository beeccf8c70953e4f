"""One session's records, whether they are files or rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from reread.files.lines import unreadable_notice
from reread.model.entries import Json, Notice, RawRef
from reread.model.events import Event
from reread.model.json_values import NestedTooDeeply, as_object, parse_json
from reread.model.times import parse_time
from reread.sources.unknown import unknown_record

# The type given to a prompt that waits in OpenCode 2's inbox.
QUEUED = "queued prompt"


@dataclass(slots=True)
class Row:
    id: str
    value: dict[str, Json]
    data: bytes
    raw: RawRef | None
    # Such as "The file msg_1.json".
    where: str
    damage: str | None = None

    @staticmethod
    def parsed(row_id: str, data: bytes, raw: RawRef, where: str) -> "Row":
        try:
            value = parse_json(data)
        except ValueError as error:
            reason = str(error) if isinstance(error, NestedTooDeeply) else "it is not valid JSON"
            return Row(row_id, {}, data, raw, where, reason)
        return Row(
            row_id, as_object(value), data, raw, where, None if type(value) is dict else "it is not a record"
        )

    def time(self, name: str) -> int | None:
        return parse_time(as_object(self.value.get("time")).get(name))

    def place(self, at: int | None) -> dict[str, Any]:
        """The fields that every entry has."""
        return {"key": self.id, "at": at, "raw": (self.raw,) if self.raw else ()}

    def unknown(self, name: Json, at: int | None, *, is_block: bool = False) -> Iterable[Event]:
        return unknown_record(name, self.value, **self.place(at), is_block=is_block)

    def unreadable(self, reason: str) -> Notice:
        return unreadable_notice(self.id, self.where, reason, self.data, self.raw)


@dataclass(slots=True)
class Stored:
    """A message, before its parts are loaded."""

    row: Row
    at: int | None
    # The address of each part, in order, with something that changes when the part does.
    parts: dict[str, str]
    # Only OpenCode 2's messages have one.
    type: str | None = None
    is_left_behind: bool = False


class Store(ABC):
    @abstractmethod
    def session(self) -> Row | None:
        """In the shape that the files have."""

    @abstractmethod
    def messages(self) -> list[Stored]:
        """In order."""

    @abstractmethod
    def parts(self, addresses: Sequence[str]) -> dict[str, Row]: ...

    def author_of(self, at: int) -> str | None:
        """The session in which the message of that moment was first written, if that can be told."""
        return None

    def media(self, digest: str) -> str | None:
        """An attachment that is stored apart from its message, in base64."""
        return None

    def notices(self) -> Iterable[Notice]:
        """What unknown tables hold about the session."""
        return ()

"""One session's records, whether they are files or rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from reread.model.entries import Json, Notice, RawRef
from reread.model.times import parse_time
from reread.sources.json_values import NestedTooDeeply, as_object, parse_json
from reread.sources.lines import unreadable_notice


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

    def unreadable(self, reason: str) -> Notice:
        return unreadable_notice(self.id, self.where, reason, self.data, self.raw)


@dataclass(slots=True)
class Stored:
    """A message, before its parts are loaded."""

    row: Row
    at: int | None
    # The address of each part, in order, with something that changes when the part does.
    parts: dict[str, str]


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

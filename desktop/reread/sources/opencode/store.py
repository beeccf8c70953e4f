"""Defines one session's records, whether they are files or rows, and reads their tokens and cost."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from reread.files.lines import unreadable_notice
from reread.model.entries import Json, Notice, RawRef
from reread.model.events import Event
from reread.model.json_values import as_cost, as_count, as_object, as_text, parse_object
from reread.model.times import parse_time
from reread.model.usage import Usage
from reread.sources.common.records import unknown_record

# The type given to a prompt that waits in OpenCode 2's inbox.
QUEUED = "queued prompt"
# They have no free models, so a cost of zero means a subscription, or a price that OpenCode lacks.
_PAID_PROVIDERS = ("anthropic", "openai", "google", "azure", "amazon-bedrock", "github-copilot", "xai")
_COUNTS = ("input", "output", "cache_read", "cache_write")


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
        value, damage = parse_object(data)
        return Row(row_id, value, data, raw, where, damage)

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


def model_of(message: Stored) -> str | None:
    value = message.row.value
    return as_text(as_object(value.get("model")).get("id") if message.type else value.get("modelID")) or None


def usage_of(message: Stored) -> Usage | None:
    """`step-finish` parts only repeat this."""
    value = message.row.value
    tokens = as_object(value.get("tokens"))
    if not tokens:
        return None
    cache = as_object(tokens.get("cache"))
    usage = Usage(
        *map(as_count, (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write")))
    )
    # Some releases of OpenCode 1 count reasoning within the output, and the total tells which.
    reasoning = as_count(tokens.get("reasoning"))
    if reasoning and (message.type or tokens.get("total") == (usage.total_tokens or 0) + reasoning):
        usage.output_tokens = (usage.output_tokens or 0) + reasoning
    if not usage.total_tokens:
        return None
    provider = as_text((as_object(value.get("model")) if message.type else value).get("providerID"))
    cost = as_cost(value.get("cost"))
    usage.cost_usd = None if not cost and (not provider or provider.startswith(_PAID_PROVIDERS)) else cost
    return usage


def usage_outside_messages(session: Row, own: Sequence[Stored]) -> Usage | None:
    """OpenCode 2 counts some requests, such as for a title, only in the session's totals."""
    if session.value.get("table") != "session_v2":
        return None
    left = {name: as_count(session.value.get(f"tokens_{name}")) or 0 for name in (*_COUNTS, "reasoning")}
    cost = as_cost(session.value.get("cost")) or 0.0
    for message in own:
        tokens = as_object(message.row.value.get("tokens"))
        counts: dict[str, Json] = tokens | {
            f"cache_{name}": n for name, n in as_object(tokens.get("cache")).items()
        }
        left = {name: max(0, count - (as_count(counts.get(name)) or 0)) for name, count in left.items()}
        cost -= as_cost(message.row.value.get("cost")) or 0.0
    left["output"] += left["reasoning"]
    usage = Usage(*(left[name] for name in _COUNTS))
    usage.cost_usd = max(0.0, round(cost, 12))
    return usage if usage.total_tokens else None

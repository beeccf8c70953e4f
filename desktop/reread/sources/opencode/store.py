"""Defines one session's records, whether they are files or rows, and reads their tokens and cost."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reread.files.lines import Record, raw_ref
from reread.model.entries import Json, Notice, RawRef
from reread.model.json_values import as_cost, as_count, as_text, dig, parse_object
from reread.model.times import parse_time
from reread.model.usage import Usage
from reread.sources.common.records import EntryMaker

# The type given to a prompt that waits in OpenCode 2's inbox.
QUEUED = "queued prompt"
# They have no free models, so a cost of zero means a subscription, or a price that OpenCode lacks.
_PAID_PROVIDERS = ("anthropic", "openai", "google", "azure", "amazon-bedrock", "github-copilot", "xai")
_COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")


class Row(Record, kw_only=True):
    """Holds a session, a message or a part, from a file or a table."""

    id: str

    @staticmethod
    def stored(row_id: str, name: str, data: bytes, raw: RawRef) -> "Row":
        value, damage = parse_object(data)
        return Row(value, data, raw, damage, name=name, id=row_id)

    @staticmethod
    def unstored(row_id: str, name: str = "", value: Json = None, damage: str | None = None) -> "Row":
        """Makes a row that has no raw record, because it is made up of columns or could not be loaded."""
        return Row(value or {}, b"", raw_ref("", 0, b""), damage, name=name, id=row_id)

    def time(self, name: str) -> int | None:
        return parse_time(dig(self.value, "time", name))

    def make(self, at: int | None, model: str | None = None) -> EntryMaker:
        return EntryMaker(self.id, at, (self.raw,), model)

    def unreadable(self, reason: str = "") -> Notice:
        return self.notice(self.id, reason)


@dataclass(slots=True)
class MessageRow:
    """Holds a message before its parts are loaded."""

    row: Row
    at: int | None
    # The address of each part, in order, with something that changes when the part does.
    parts: dict[str, str]
    # Only OpenCode 2's messages have one.
    type: str | None = None
    is_left_behind: bool = False

    @property
    def model(self) -> str | None:
        return as_text(dig(self.row.value, *("model", "id") if self.type else ("modelID",))) or None


class Store(ABC):
    """Loads the records of one session."""

    @abstractmethod
    def session(self) -> Row | None:
        """Returns the session's own record, in the shape that the files have."""

    @abstractmethod
    def messages(self) -> list[MessageRow]:
        """Returns the messages in order."""

    @abstractmethod
    def parts(self, addresses: Sequence[str]) -> dict[str, Row]: ...

    def author_of(self, at: int) -> str | None:
        """Returns the session in which the message of that moment was first written, if that can be told."""
        return None

    def media(self, digest: str) -> str | None:
        """Returns, in base64, an attachment that is stored apart from its message."""
        return None

    def notices(self) -> Iterable[Notice]:
        """Returns what unknown tables hold about the session."""
        return ()


def usage_of(message: MessageRow) -> Usage | None:
    """Returns a message's tokens and cost, which its `step-finish` parts only repeat."""
    value = message.row.value
    *counts, reasoning = _counts_of(value)
    usage = Usage(*counts)
    # Some releases of OpenCode 1 count reasoning within the output, and the total tells which.
    if reasoning and (message.type or dig(value, "tokens", "total") == (usage.total_tokens or 0) + reasoning):
        usage.output_tokens = (usage.output_tokens or 0) + reasoning
    provider = as_text(dig(value.get("model") if message.type else value, "providerID"))
    cost = as_cost(value.get("cost"))
    usage.cost_usd = None if not cost and (not provider or provider.startswith(_PAID_PROVIDERS)) else cost
    return usage if usage.total_tokens else None


def usage_outside_messages(session: Row, own: Sequence[MessageRow]) -> Usage | None:
    """Returns the usage of requests, such as for a title, that OpenCode 2 counts only in the session's totals."""
    if session.value.get("table") != "session_v2":
        return None
    left = [as_count(session.value.get(f"tokens_{name}")) or 0 for name in _COUNTS]
    cost = as_cost(session.value.get("cost")) or 0.0
    for value in (message.row.value for message in own):
        left = [max(0, total - (count or 0)) for total, count in zip(left, _counts_of(value), strict=True)]
        cost -= as_cost(value.get("cost")) or 0.0
    usage = Usage(left[0], left[1] + left[4], left[2], left[3], max(0.0, round(cost, 12)))
    return usage if usage.total_tokens else None


def _counts_of(message: dict[str, Json]) -> list[int | None]:
    return [as_count(dig(message, "tokens", *name.split("_"))) for name in _COUNTS]

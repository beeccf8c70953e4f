"""Makes entries from any format's records, with keys for those that have no id, and notices for unknown types."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.lines import KEPT_RECORD_BYTES
from reread.model import limits
from reread.model.entries import (
    COMPACTION,
    INTERRUPTION_NOTICE,
    Divider,
    Entry,
    Image,
    Json,
    Message,
    Notice,
    RawRef,
    Role,
    Thinking,
    Tone,
)
from reread.model.events import FormerKey, UnknownType
from reread.model.json_values import as_object, try_parse
from reread.model.structs import Struct

_FIELD = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')
_TYPE_NAME = re.compile(r"[\w.:/$-]{1,80}", re.ASCII)
# Fields that place or describe a record, in any of the agents' spellings.
_BOOKKEEPING_FIELD = re.compile(
    r"(?i:(?:.*[_.-])?(?:uu)?ids?|(?:.*[_.-])?(?:sub)?type|kind|role|status|model|provider|slug|cwd|version"
    r"|key|at|entrypoint|git_?branch|signature|encrypted_?content|timestamp|time|.*_at)"
    r"|.*[a-z](?:Ids?|IDs?|Uuids?|Type|At)"
)
_ENCODED_DATA = re.compile(r"data:\S+|[A-Za-z0-9+/=_-]{200,}")
T = TypeVar("T")
Images = tuple[Image, ...]
# What a record gives by itself, before it has a place in a conversation.
EntryEvent = Entry | UnknownType | FormerKey


def words(*texts: str) -> frozenset[str]:
    return frozenset(" ".join(texts).split())


def by_word(table: dict[str, T]) -> dict[str, T]:
    """Expands a table in which a key may hold several names, with blanks between them."""
    return {name: value for names, value in table.items() for name in names.split()}


def by_start(table: dict[str, T], text: str) -> T | None:
    """Returns the value of the first key that the text starts with."""
    return next((value for start, value in table.items() if text.startswith(start)), None)


def content_key(unchanging: bytes, occurrences: dict[str, int]) -> str:
    """Makes a key from a record's unchanging fields, and how often they came before. The spelling is fixed."""
    digest = xxh3_64_hexdigest(unchanging)
    occurrences[digest] = occurrences.get(digest, 0) + 1
    return f"h{digest}-{occurrences[digest]}"


def key_of_values(occurrences: dict[str, int], *values: Json) -> str:
    """Makes a key from parsed values, so that it stays the same however the document is indented or ordered."""
    return content_key(_canonical(values), occurrences)


def id_from_opening(messages: Iterable[Sequence[Json]], answerer: str) -> str:
    """Names a conversation that has no id by its messages up to the first answer. Each starts with its speaker."""
    opening = []
    for message in messages:
        opening.append(message)
        if message[0] == answerer:
            break
    return f"unnamed-{xxh3_64_hexdigest(_canonical(opening))[:12]}"


def _canonical(value: Json) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        return limits.NESTED_TOO_DEEPLY.encode()


def image_at(url: str) -> Image:
    head, is_inline, data = url.partition(";base64,")
    if is_inline and head.startswith("data:"):
        return Image(head.removeprefix("data:"), data)
    return Image(url=url)


def without_spans(text: str, opening: str, closing: str) -> str:
    """Removes what an agent has put between two marks, with the marks. An unclosed one stays."""
    first, *pieces = text.split(opening)
    rest = (piece.partition(closing)[2] if closing in piece else opening + piece for piece in pieces)
    return first + "".join(rest)


def unknown_type(name: Json, count: int = 1) -> UnknownType:
    """Counts records for `doctor`, which must never print content, so only a plain name is passed on."""
    is_name = isinstance(name, str) and _TYPE_NAME.fullmatch(name)
    return UnknownType(name if is_name else "(unnamed)", count)


class EntryMaker(Struct):
    """Makes entries with one key, time and raw record. `block` and `named` give the makers of a record's others."""

    key: str
    at: int | None
    raw: tuple[RawRef, ...]
    # Goes on replies, thinking and calls.
    model: str | None = None

    def block(self, index: int) -> "EntryMaker":
        return self.named(index) if index else self

    def named(self, suffix: object) -> "EntryMaker":
        return EntryMaker(f"{self.key}#{suffix}", self.at, self.raw, self.model)

    def message(self, role: Role, text: str, images: Images = (), label: str | None = None) -> Message:
        key, model = self.key, self.model if role == "assistant" else None
        return Message(
            key=key, at=self.at, raw=self.raw, role=role, text=text, images=images, label=label, model=model
        )

    def prompt(self, text: str, images: Images = (), label: str | None = None) -> Message:
        """Makes a message in the user's name. A `label` says that it is a command, or that nobody typed it."""
        return self.message("system" if label else "user", text, images, label)

    def system(self, label: str, text: str, images: Images = ()) -> Message:
        return self.message("system", text, images, label)

    def thinking(self, text: str) -> Thinking:
        return Thinking(key=self.key, at=self.at, raw=self.raw, text=text, model=self.model)

    def compaction(self, text: str = "", reason: str | None = None) -> Divider:
        return Divider(key=self.key, at=self.at, raw=self.raw, divider=COMPACTION, text=text, reason=reason)

    def notice(self, text: str, tone: Tone = "info", record: str | None = None) -> Notice:
        return Notice(key=self.key, at=self.at, raw=self.raw, text=text, tone=tone, record=record)

    def error(self, text: str) -> Notice:
        return self.notice(text or "The reply failed.", "error")

    def interruption(self) -> Notice:
        return self.notice(INTERRUPTION_NOTICE)

    def unknown(self, name: Json, value: Json, *, is_block: bool = False) -> list[EntryEvent]:
        """Counts a record of an unknown type, and shows its text. A block of a message is shown even without."""
        counted = unknown_type(name)
        if limits.is_nested_too_deeply(value):
            text = f"A record of the type {counted.name} could not be read: {limits.NESTED_TOO_DEEPLY}."
            return [counted, self.notice(text, "unreadable")]
        text = "\n".join(dict.fromkeys(_texts_in(value)))
        if not (text or is_block):
            return [counted, FormerKey(self.key)]
        shown = f"{counted.name}: {text}" if text else f"Content of the type {counted.name}"
        record = orjson.dumps(value)[:KEPT_RECORD_BYTES].decode(errors="ignore")
        return [counted, self.notice(shown, record=record)]


def only_fields(record: bytes, names: Collection[str]) -> bytes:
    """Reduces a JSON object to these fields. Of a damaged one it keeps those that stand whole before the damage."""
    value, damage = try_parse(record)
    fields = _leading_fields(record) if damage else as_object(value).items()
    kept = {name: each for name, each in fields if name in names and not limits.is_nested_too_deeply(each)}
    return (
        record
        if not damage and len(kept) == len(as_object(value)) > 0
        else json.dumps(kept, ensure_ascii=False).encode(errors="replace")
    )


def _leading_fields(record: bytes) -> Iterator[tuple[str, Json]]:
    text, end, decoder = record.decode(errors="replace"), 0, json.JSONDecoder()
    with suppress(ValueError, RecursionError):
        while field := _FIELD.match(text, end):
            value, end = decoder.raw_decode(text, field.end())
            yield field[1], value


def _texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        if value.strip() and not _ENCODED_DATA.fullmatch(value):
            yield value.strip()
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, dict) or not _BOOKKEEPING_FIELD.fullmatch(name):
                yield from _texts_in(item)

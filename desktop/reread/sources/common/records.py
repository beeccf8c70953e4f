"""Helps to turn any format's records into entries: keys for those without an id, images, and unknown types."""

import re
from collections.abc import Iterator

import orjson
from xxhash import xxh3_64_hexdigest

from reread.model import limits
from reread.model.entries import Image, Json, Notice, RawRef
from reread.model.events import FormerKey, UnknownType

_TYPE_NAME = re.compile(r"[\w.:/$-]{1,80}", re.ASCII)
_KEPT_RECORD_CHARACTERS = 1 << 16
# Fields that place or describe a record, in any of the agents' spellings.
_BOOKKEEPING_FIELD = re.compile(
    r"(?i:(?:.*[_.-])?(?:uu)?ids?|(?:.*[_.-])?(?:sub)?type|kind|role|status|model|provider|slug|cwd|version"
    r"|key|at|entrypoint|git_?branch|signature|encrypted_?content|timestamp|time|.*_at)"
    r"|.*[a-z](?:Ids?|IDs?|Uuids?|Type|At)"
)
_ENCODED_DATA = re.compile(r"data:\S+|[A-Za-z0-9+/=_-]{200,}")


def content_key(unchanging: bytes, occurrences: dict[str, int]) -> str:
    """A hash of the record's unchanging fields, and how often it came before. The spelling is fixed."""
    digest = xxh3_64_hexdigest(unchanging)
    occurrences[digest] = occurrences.get(digest, 0) + 1
    return f"h{digest}-{occurrences[digest]}"


def image_at(url: str) -> Image:
    head, is_inline, data = url.partition(";base64,")
    if is_inline and head.startswith("data:"):
        return Image(head.removeprefix("data:"), data)
    return Image(url=url)


def unknown_type(name: Json, count: int = 1) -> UnknownType:
    """Counts records for `doctor`, which must never print content, so only a plain name is passed on."""
    is_name = isinstance(name, str) and _TYPE_NAME.fullmatch(name)
    return UnknownType(name if is_name else "(unnamed)", count)


def unknown_record(
    name: Json, value: Json, *, key: str, at: int | None, raw: tuple[RawRef, ...], is_block: bool = False
) -> list[UnknownType | Notice | FormerKey]:
    """Counts the record, and gives a notice with its text if it has any.

    A block is part of a message, so it gets a notice even without text.
    """
    counted = unknown_type(name)
    if limits.is_nested_too_deeply(value):
        text = f"A record of the type {counted.name} could not be read: {limits.NESTED_TOO_DEEPLY}."
        return [counted, Notice(key=key, at=at, raw=raw, text=text, tone="unreadable")]
    text = "\n".join(dict.fromkeys(_texts_in(value)))
    if not (text or is_block):
        return [counted, FormerKey(key)]
    record = orjson.dumps(value)[:_KEPT_RECORD_CHARACTERS].decode(errors="ignore")
    shown = f"{counted.name}: {text}" if text else f"Content of the type {counted.name}"
    return [counted, Notice(key=key, at=at, raw=raw, text=shown, record=record)]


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

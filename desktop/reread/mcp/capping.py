"""Keeps replies small enough for an agent's context. Sizes are bytes of JSON."""

from collections.abc import Iterable
from itertools import islice

import orjson

from reread.model.entries import Json

Form = dict[str, Json]
# For the items of one reply. What goes round them adds a little.
MOST_BYTES = 32_000
# What an agent hands back, or tells things apart by. These are never cut or redacted.
IDENTIFIER_FIELDS = {
    *(
        "id",
        "native_id",
        "source",
        "relationship",
        "usage",
        "usage_with_subagents",
        "started_at",
        "updated_at",
    ),
    *("key", "parent_key", "child", "seq", "kind", "role", "status", "category", "at", "ended_at"),
}
_LEAST_LENGTH, _LENGTH_PER_ITEM, _DEEPEST = 16, 20, 12


def clamped(number: int, least: int, most: int) -> int:
    return min(max(number, least), most)


def size_of(value: Json) -> int:
    return len(orjson.dumps(value))


def fitted(form: Form, most: int) -> Form:
    """Shortens an item's long texts and lists until it fits in `most` bytes, and then marks it `cut`."""
    result, length = form, most
    while size_of(result) > most and length >= _LEAST_LENGTH:
        length = length * 3 // 4
        result = {
            name: value if name in IDENTIFIER_FIELDS else _cut(value, length) for name, value in form.items()
        }
        result["cut"] = True
    return result


def as_many_as_fit(items: Iterable[Json]) -> list[Json]:
    """Returns the leading items that fit in one reply, and always at least one so that paging advances."""
    kept: list[Json] = []
    room = MOST_BYTES
    for item in items:
        room -= size_of(item) + 1
        if kept and room < 0:
            break
        kept.append(item)
    return kept


def _cut(value: Json, length: int, depth: int = 0) -> Json:
    if isinstance(value, str):
        return (
            f"{value[:length]}… [{len(value) - length:,} more characters]" if len(value) > length else value
        )
    count = length // _LENGTH_PER_ITEM if depth < _DEEPEST else 0
    if isinstance(value, list | tuple):
        items = [_cut(item, length, depth + 1) for item in value[:count]]
        return [*items, f"… [{len(value) - count:,} more]"] if len(value) > count else items
    if isinstance(value, dict):
        fields = {
            _cut(name, length): _cut(item, length, depth + 1) for name, item in islice(value.items(), count)
        }
        return fields | {"…": f"[{len(value) - count:,} more]"} if len(value) > count else fields
    return value

"""Parses JSON as programs really write it, and reads fields that may have any type."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import TypeVar, get_args, get_origin, get_type_hints

import orjson

from reread.model import limits
from reread.model.entries import Json

T = TypeVar("T")
NOT_JSON = "it is not valid JSON"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_COUNT = 1 << 48


class NestedTooDeeply(ValueError):
    def __init__(self) -> None:
        super().__init__(limits.NESTED_TOO_DEEPLY)


def parse_json(data: bytes) -> Json:
    """Raises ValueError. A string cut inside an emoji, or a bad byte, gives U+FFFD."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    try:
        text = data.removeprefix(BOM_UTF8).decode(errors="replace")
        value = json.loads(text, parse_constant=_no_number, parse_float=_finite_number)
        return orjson.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise NestedTooDeeply from None


def parse_object(data: bytes) -> tuple[dict[str, Json], str | None]:
    """Returns the JSON object in the data, or an empty one together with the reason why there is none."""
    try:
        value = parse_json(data)
    except ValueError as error:
        return {}, str(error) if isinstance(error, NestedTooDeeply) else NOT_JSON
    return (value, None) if type(value) is dict else ({}, "it is not a record")


def json_in(value: Json, otherwise: Json = None, *, opening: str | tuple[str, ...] = "") -> Json:
    """Parses JSON that is stored inside a string. Returns `otherwise` unless it starts with `opening` and is valid."""
    try:
        is_candidate = type(value) is str and value.lstrip().startswith(opening)
        return parse_json(value.encode()) if is_candidate else otherwise
    except ValueError:
        return otherwise


def is_text_nested_too_deeply(data: bytes) -> bool:
    """False for bytes that are not JSON."""
    if data.count(b"[") + data.count(b"{") <= limits.NESTING:
        return False
    try:
        return limits.is_nested_too_deeply(orjson.loads(data))
    except orjson.JSONDecodeError:
        return False


def _no_number(_name: str) -> None:
    return None


def _finite_number(text: str) -> float | None:
    number = float(text)
    return number if abs(number) != float("inf") else None


def as_text(value: Json) -> str:
    return value if type(value) is str else ""


def as_object(value: Json) -> dict[str, Json]:
    return value if type(value) is dict else {}


def as_list(value: Json) -> list[Json]:
    return value if type(value) is list else []


def first_text(fields: dict[str, Json], *names: str) -> str:
    """Returns the first of the named fields that holds text, or an empty string."""
    for name in names:
        if (value := fields.get(name)) and type(value) is str:
            return value
    return ""


def as_count(value: Json) -> int | None:
    """A whole number from 0, which some programs write as a string or as `12.0`."""
    if type(value) is int:
        return value if 0 <= value < _LARGEST_COUNT else None
    if type(value) is str and value.isdecimal() and len(value) < 15:
        return int(value)
    return as_count(int(value)) if type(value) is float and value.is_integer() else None


def as_cost(value: Json) -> float | None:
    """An amount from 0, which some programs write as a string. It is bounded so that sums stay finite."""
    try:
        amount = float(value) if type(value) in (float, int, str) else -1.0
    except ValueError:
        return None
    return amount if 0 <= amount < _LARGEST_COUNT else None


def pretty(value: Json) -> str:
    if limits.is_nested_too_deeply(value):
        return f"Not shown: {limits.NESTED_TOO_DEEPLY}."
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def leaves(value: Json, name: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value in order, with its dotted name. Readers have already capped the depth."""
    if isinstance(value, (dict, list)):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, f"{name}.{key}" if name else str(key))
    elif value is not None:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def as_json(value: object) -> Json:
    """Copies a value, turning its dataclasses into plain JSON. It is many times faster than `asdict`."""
    return orjson.loads(orjson.dumps(value))


def restored(kind: type[T], saved: Json) -> T:
    """Rebuilds a dataclass, and those inside it, from what `as_json` made of it."""
    build = _builder(kind)  # type: ignore[arg-type]
    assert build, "only a dataclass can be restored"
    return build(as_json(saved))  # type: ignore[no-any-return]


@cache
def _builder(kind: Json) -> Callable[[Json], Json] | None:
    """Returns a function that makes the type from JSON, or None if the type holds no dataclass."""
    origin: Json = get_origin(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        inner = {name: build for name, hint in get_type_hints(kind).items() if (build := _builder(hint))}
        return lambda saved: kind(
            **saved | {name: inner[name](saved[name]) for name in inner if name in saved}
        )
    if origin not in (dict, list, tuple, UnionType) or not (each := _builder(get_args(kind)[origin is dict])):
        return None
    if origin is UnionType:
        return lambda saved: None if saved is None else each(saved)
    if origin is dict:
        return lambda saved: {name: each(value) for name, value in saved.items()}
    return lambda saved: origin(map(each, saved))

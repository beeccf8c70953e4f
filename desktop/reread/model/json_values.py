"""Parses JSON as programs really write it, and reads fields that may have any type."""

import json
import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import cache, partial
from types import UnionType
from typing import Literal, TypeVar, get_args, get_origin, get_type_hints

import orjson

from reread.model import limits
from reread.model.entries import Json
from reread.model.times import parse_time

T = TypeVar("T")
NOT_JSON = "it is not valid JSON"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_COUNT = 1 << 48


def parse_json(data: bytes) -> Json:
    """Parses JSON, or raises ValueError. A string cut inside an emoji, or a bad byte, gives U+FFFD."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    try:
        text = data.removeprefix(BOM_UTF8).decode(errors="replace")
        value = json.loads(text, parse_constant=_finite_number, parse_float=_finite_number)
        return orjson.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise ValueError(limits.NESTED_TOO_DEEPLY) from None


def try_parse(data: bytes) -> tuple[Json, str | None]:
    """Returns the JSON value in the data, or None together with the reason why there is none."""
    try:
        return parse_json(data), None
    except ValueError as error:
        return None, limits.NESTED_TOO_DEEPLY if error.args == (limits.NESTED_TOO_DEEPLY,) else NOT_JSON


def parse_object(data: bytes) -> tuple[dict[str, Json], str | None]:
    """Returns the JSON object in the data, or an empty one together with the reason why there is none."""
    value, damage = try_parse(data)
    return (value, None) if type(value) is dict else ({}, damage or "it is not a record")


def json_in(value: Json, otherwise: Json = None, *, opening: str | tuple[str, ...] = "") -> Json:
    """Parses JSON that is stored inside a string. Returns `otherwise` unless it starts with `opening` and is valid."""
    if type(value) is not str or not value.lstrip().startswith(opening):
        return otherwise
    parsed, damage = try_parse(value.encode(errors="replace"))
    return otherwise if damage else parsed


def is_text_nested_too_deeply(data: bytes, value: Json = None) -> bool:
    """Tells whether the bytes are JSON that is nested past the limit. `value` saves parsing them again."""
    has_enough_brackets = len(data) > limits.NESTING and data.count(b"[") + data.count(b"{") > limits.NESTING
    return has_enough_brackets and limits.is_nested_too_deeply(value or try_parse(data)[0])


def _finite_number(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def as_text(value: Json) -> str:
    return value if type(value) is str else ""


def as_object(value: Json) -> dict[str, Json]:
    return value if type(value) is dict else {}


def as_list(value: Json) -> list[Json]:
    return value if type(value) is list else []


def dig(value: Json, *names: str) -> Json:
    """Returns the value at a path of field names, or None where the path leaves the JSON objects."""
    for name in names:
        value = value.get(name) if type(value) is dict else None
    return value


def objects_in(value: Json) -> list[dict[str, Json]]:
    """Returns the elements of a list, with an empty object in place of each that is not one."""
    return [each if type(each) is dict else {} for each in as_list(value)]


def first_text(fields: dict[str, Json], *names: str) -> str:
    """Returns the first of the named fields that holds text, or an empty string."""
    for name in names:
        if (value := fields.get(name)) and type(value) is str:
            return value
    return ""


def as_count(value: Json) -> int | None:
    """Reads a whole number from 0, which some programs write as a string or as `12.0`."""
    if type(value) is int:
        return value if 0 <= value < _LARGEST_COUNT else None
    if type(value) is str and value.isdecimal() and len(value) < 15:
        return int(value)
    return as_count(int(value)) if type(value) is float and value.is_integer() else None


def as_cost(value: Json) -> float | None:
    """Reads an amount from 0, which some programs write as a string. It is bounded so that sums stay finite."""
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
    """Yields each plain value in order, with its dotted name. Readers have already capped the depth."""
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


def from_untrusted(kind: type[T], form: Json, names: str = "", /, **given: Json) -> T:
    """Makes a dataclass from the `given` values and the JSON fields that `names` lists, or from all its fields.

    A field that is missing or has another type becomes empty, and a `Literal` becomes its first choice.
    """
    fields = as_object(form)
    return kind(**{name: read(fields.get(name)) for name, read in _field_readers(kind, names)} | given)  # type: ignore[arg-type]


@cache
def _field_readers(kind: Json, names: str) -> list[tuple[str, Callable[[Json], Json]]]:
    hints = get_type_hints(kind)
    is_time = re.compile("(.+_)?at").fullmatch
    return [(name, parse_time if is_time(name) else _reader(hints[name])) for name in names.split() or hints]


def _reader(hint: Json) -> Callable[[Json], Json]:
    origin: object = get_origin(hint)
    choices = get_args(hint)
    if origin is Literal:
        return lambda value: value if value in choices else choices[0]
    if origin is tuple:
        read, wanted = _reader(choices[0]), str if choices[0] is str else dict
        return lambda value: tuple(read(each) for each in as_list(value) if type(each) is wanted)
    plain: dict[Json, Callable[[Json], Json]] = {
        str: as_text,
        str | None: lambda value: as_text(value) or None,
        int | None: as_count,
        float | None: as_cost,
        bool: lambda value: value is True,
        Json: lambda value: value,
    }
    return plain.get(hint) or partial(from_untrusted, hint)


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

"""JSON as programs really write it, and fields that may have any type."""

import json
import re
from codecs import BOM_UTF8

import orjson

from reread.model import limits
from reread.model.entries import Json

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

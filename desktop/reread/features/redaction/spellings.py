"""Lists the ways in which a value is written after JSON, URL, HTML or base64 encoding."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

from reread.features.redaction.matching import encoded

# What Python's and JavaScript's encoders leave as it is.
_LEFT_IN_URLS = ("", "/", "!*'()")


def spellings(value: str) -> set[str]:
    if value.isascii() and value.isalnum():
        return {value}
    data = encoded(value)
    once = _in_json(value) | {quote(data, safe) for safe in _LEFT_IN_URLS} | {quote_plus(data)}
    twice = {again for spelling in once for again in _in_json(spelling)} | {quote(quote(data, ""), "")}
    return {value, html.escape(value), html.escape(value, quote=False)} | once | twice


def in_base64(value: str) -> set[str]:
    """Returns the base64 of a value at each of its three alignments, without the characters that neighbours affect."""
    data = encoded(value)
    return {
        base64.b64encode(bytes(shift) + data).decode()[(shift * 4 + 2) // 3 : (shift + len(data)) * 4 // 3]
        for shift in range(3)
    }


def unescaped(written: str) -> str:
    """Decodes a value's JSON escapes, as long as replacing the result would also replace `written`."""
    value = written
    while "\\" in value:
        try:
            plainer: str = json.loads(f'"{value}"')
        except ValueError:
            break
        if not plainer.isprintable() or written not in spellings(plainer):
            break
        value = plainer
    return value


def _in_json(value: str) -> set[str]:
    plain = json.dumps(value, ensure_ascii=False)[1:-1]
    return {plain, plain.replace("/", "\\/"), json.dumps(value)[1:-1]}

"""Resolves the marks that ChatGPT puts in a reply: citations go, and names, links and formulas stay."""

import re
from contextlib import suppress

from reread.model.entries import Json
from reread.model.json_values import as_list, as_object, as_text, parse_json

_MARK = re.compile("( ?)(\ue200([^\ue200\ue201]*)\ue201)|[\ue203\ue204\ue206]")
_SEPARATOR = "\ue202"
# These stand for sources and pictures, which the export does not hold.
_WORDLESS = ("cite", "filecite", "memcite", "i", "image_group", "navlist", "filenavlist")


def resolved(text: str, metadata: dict[str, Json]) -> str:
    references = map(as_object, as_list(metadata.get("content_references")))
    alternatives = {as_text(each.get("matched_text")): as_text(each.get("alt")) for each in references}

    def replacement(match: re.Match[str]) -> str:
        kind, *fields = (match[3] or "").split(_SEPARATOR)
        words = "" if kind in _WORDLESS else _words_in(kind, fields) or alternatives.get(match[2] or "-")
        return f"{match[1]}{words}" if words else ""

    return _MARK.sub(replacement, text)


def _words_in(kind: str, fields: list[str]) -> str:
    first, *rest = fields or [""]
    if kind in ("url", "link", "link_title", "video"):
        return f"[{first}]({rest[0]})" if rest and rest[0].startswith(("https://", "http://")) else first
    value = None
    with suppress(ValueError):
        value = parse_json(first.encode())
    # A named thing is its kind or reference, and then its name.
    things = as_list(as_object(value).get("selections")) or [value]
    names = [as_text(thing[1]) for thing in map(as_list, things) if len(thing) > 1]
    widgets = [as_text(as_object(widget).get("content")) for widget in as_object(value).values()]
    return ", ".join(filter(None, names + widgets))

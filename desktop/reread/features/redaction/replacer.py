"""Puts each finding's placeholder wherever its value appears."""

from collections.abc import Sequence
from functools import lru_cache

from reread.features.redaction.findings import Finding
from reread.features.redaction.locator import Locator
from reread.features.redaction.passwords import names_a_secret
from reread.model.entries import Json

_SHORT = 160


class Replacer:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self._placeholders = [finding.placeholder for finding in findings]
        self._locator = Locator([(finding.kind, finding.value) for finding in findings])
        self._numbers = {finding.value: finding for finding in findings if finding.value.isdigit()}
        # Keys, paths and commands come again and again.
        self._short_text = lru_cache(maxsize=16384)(self._text)
        self._field = lru_cache(maxsize=4096)(lambda key: (self._text(key), names_a_secret(key)))

    def redacted(self, value: Json) -> Json:
        """The value is not changed, but parts of it that hold nothing may be shared with the result."""
        return self._redacted(value, False) if self._placeholders else value

    def _redacted(self, value: Json, is_password: bool) -> Json:
        if isinstance(value, str):
            return (
                self._text(value, is_password)
                if is_password or len(value) > _SHORT
                else self._short_text(value)
            )
        if isinstance(value, dict):
            return self._object(value)
        if isinstance(value, list | tuple):
            return self._array(value)
        if isinstance(value, int) and self._numbers and (finding := self._numbers.get(str(value))):
            return finding.placeholder if is_password or not finding.is_secret else value
        return value

    def _array(self, items: Sequence[Json]) -> Json:
        # One look does for all the lines of a diff.
        if set(map(type, items)) <= {str} and not self._locator.might_hold("\n".join(items)):
            return items
        names = [None, *items]
        redacted = [self._redacted(item, _is_flag(name)) for name, item in zip(names, items, strict=False)]
        return tuple(redacted) if isinstance(items, tuple) else redacted

    def _object(self, fields: dict[str, Json]) -> dict[str, Json]:
        redacted: dict[str, Json] = {}
        for key, item in fields.items():
            new_key, is_password = self._field(key)
            if key == "value":
                name = fields.get("name", fields.get("key"))
                is_password = isinstance(name, str) and names_a_secret(name)
            # Two spellings of one value have one placeholder, and neither field may be lost.
            while new_key != key and (new_key in redacted or new_key in fields):
                new_key += "'"
            # Most fields are short texts or empty, and are worth sparing a call.
            if type(item) is str and len(item) <= _SHORT and not is_password:
                redacted[new_key] = self._short_text(item)
            else:
                redacted[new_key] = self._redacted(item, is_password) if item else item
        return redacted

    def _text(self, text: str, is_password: bool = False) -> str:
        pieces, position = [], 0
        for place in self._locator.places(text, is_password=is_password):
            pieces += [text[position : place.start], self._placeholders[place.number]]
            position = place.end
        return "".join([*pieces, text[position:]]) if pieces else text


def _is_flag(item: Json) -> bool:
    return isinstance(item, str) and item.startswith("--") and names_a_secret(item)

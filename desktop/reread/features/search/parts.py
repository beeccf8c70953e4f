"""Splits an entry into the texts that the window shows, and finds matches in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reread.conversations.plain_text import diff_of, shown_request
from reread.model.entries import Entry, Notice, ToolCall
from reread.model.terminal_codes import without_terminal_codes

NOTE, TITLE = "note", "title"
# A regular expression holds the GIL, so a huge text is searched a stretch at a time.
_STRETCH, _OVERLAP = 1 << 17, 1 << 12


@dataclass(frozen=True, slots=True)
class MatchPosition:
    """Locates a match: the entry's position, the name of the part from `parts_of`, and the offset in that."""

    position: int
    part: str
    offset: int


def parts_of(entry: Entry) -> dict[str, str]:
    """Returns an uncut entry's texts by name, from top to bottom."""
    text = without_terminal_codes(entry.text)
    if isinstance(entry, ToolCall):
        request = "" if entry.input in (None, {}) else shown_request(entry)
        subject = "" if request else entry.subject
        return {"subject": subject, "diff": diff_of(entry.changes)[0], "request": request, "text": text}
    if isinstance(entry, Notice) and entry.record:
        return {"text": text, "record": entry.record}
    return {"text": text}


def matches_in(text: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    start = 0
    while start < len(text):
        stop = following = start + _STRETCH
        for match in pattern.finditer(text, start, stop + _OVERLAP):
            if match.start() >= stop:
                break
            following = max(following, match.end())
            yield match
        start = following

"""Parses a search query. Nothing is a syntax error: whatever is not a filter is searched for as text."""

import re
from dataclasses import dataclass
from datetime import date

from reread.model import times

_ROLES = ("user", "assistant", "system", "thinking", "tool")
_NAMES = "source|project|tag|role|tool|file|is|after|before"
_TAKES = {"role": ", ".join(_ROLES), "is": "only error"} | dict.fromkeys(
    ("after", "before"), "a date such as 2026-03-02"
)
# A filter that is still being typed.
_UNFINISHED = re.compile(f"({_NAMES}):", re.IGNORECASE)
_PIECE = re.compile(
    rf"""(?P<minus>-(?=[\w"“]))?
    (?:(?P<name>{_NAMES}):(?!//|:))?
    (?:["“](?P<quoted>[^"”]*)(?P<closed>["”])?|(?P<bare>\S+))""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Term:
    """Words that must stand together."""

    text: str
    # Whether its last word may go on, as the word being typed does.
    is_open: bool = False


@dataclass(frozen=True, slots=True)
class Filter:
    name: str
    value: str
    is_negated: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    terms: tuple[Term, ...] = ()
    excluded: tuple[Term, ...] = ()
    # Those with one name are alternatives.
    filters: tuple[Filter, ...] = ()
    since: int | None = None
    until: int | None = None
    # A sentence for each piece that looks like a filter, and was taken as text.
    doubts: tuple[str, ...] = ()

    def values(self, name: str, *, negated: bool = False) -> list[str]:
        return [each.value for each in self.filters if (each.name, each.is_negated) == (name, negated)]


def parse_query(text: str) -> Query:
    terms, excluded, filters, doubts = [], [], [], []
    days: dict[str, int] = {}
    text = text.encode(errors="replace").decode()
    for piece in _PIECE.finditer(text):
        name, is_negated = (piece["name"] or "").lower(), bool(piece["minus"])
        value = piece["bare"] or piece["quoted"]
        if name in ("after", "before") and not is_negated and (day := _start_of(value)) is not None:
            days[name] = day
        elif _is_filter(name, value.casefold()):
            filters.append(Filter(name, value.casefold(), is_negated))
        elif is_negated:
            excluded.append(Term(f"{name} {value}".strip()))
        elif value and not (piece.end() == len(text) and _UNFINISHED.fullmatch(piece[0])):
            if name in _TAKES:
                doubts.append(f"{piece[0]} was searched for as text: {name}: takes {_TAKES[name]}.")
            is_open = piece.end() == len(text) and not piece["closed"] and value[-1].isalnum()
            terms.append(Term(f"{piece['name']}:{value}" if name else value, is_open))
    until = days["before"] - 1 if "before" in days else None
    return Query(tuple(terms), tuple(excluded), tuple(filters), days.get("after"), until, tuple(doubts))


def without_exclusions(text: str) -> str:
    """Returns the query without its `-word` and `-"phrase"` pieces."""
    return _PIECE.sub(lambda piece: "" if parse_query(piece[0]).excluded else piece[0], text)


def _is_filter(name: str, value: str) -> bool:
    if name == "role":
        return value in _ROLES
    if name == "is":
        return value == "error"
    return bool(value) and name not in ("", "after", "before")


def _start_of(day: str) -> int | None:
    try:
        return times.start_of_day(date.fromisoformat(day))
    except (ValueError, OverflowError, OSError):
        return None

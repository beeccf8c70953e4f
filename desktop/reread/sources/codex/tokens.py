"""Works out the usage of each request, from its own record or from counters that are cumulative and repeat."""

from dataclasses import dataclass

from reread.model.entries import Json
from reread.model.json_values import as_count, as_object
from reread.model.usage import Usage

_FIGURES = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
Counts = list[int | None]


@dataclass(slots=True)
class TokenCounter:
    """Counts each request once, whichever kinds of record tell of it."""

    total: Counts | None = None
    # In this turn: whether requests have records of their own, and the latest that only a counter told of.
    has_records: bool = False
    last_counted: Counts | None = None

    def start_turn(self) -> None:
        self.has_records, self.last_counted = False, None

    def record(self, record: dict[str, Json]) -> Usage | None:
        """Returns the usage in a request's own record, or None if a counter has already told of it."""
        counts, counted = _counts(record, "usage"), self.last_counted
        if not counts:
            return None
        self.has_records, self.last_counted = True, None
        return None if counted and counted[:2] == counts[:2] else _usage(counts)

    def advance(self, info: dict[str, Json]) -> Usage | None:
        """Returns the usage that a counter has risen by, or None if it tells of no new request."""
        total, last = _counts(info, "total_token_usage"), _counts(info, "last_token_usage")
        if total is not None:
            if total == self.total:
                return None
            self.total, last = total, last or _rise(self.total, total)
        if not last or self.has_records:
            return None
        self.last_counted = last
        return _usage(last)


def _usage(counts: Counts) -> Usage | None:
    given, output, read, written = counts
    uncached = None if given is None else max(0, given - (read or 0) - (written or 0))
    return Usage(uncached, output, read, written) if any(counts) else None


def _counts(info: dict[str, Json], name: str) -> Counts | None:
    figures = as_object(info.get(name))
    return [as_count(figures.get(figure)) for figure in _FIGURES] if figures else None


def _rise(before: Counts | None, total: Counts) -> Counts:
    """Returns how much each figure has grown. A fall means that the counter started again."""
    pairs = zip(before or [0] * len(total), total, strict=True)
    rise = [None if now is None else now - (then or 0) for then, now in pairs]
    return total if any(count and count < 0 for count in rise) else rise

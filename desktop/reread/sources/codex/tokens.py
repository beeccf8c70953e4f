"""Turns cumulative, repeated token counters into the usage of each request."""

from dataclasses import dataclass

from reread.model.entries import Json
from reread.model.usage import Usage
from reread.sources.json_values import as_count, as_object

_FIGURES = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
Counts = list[int | None]


@dataclass(slots=True)
class Counter:
    total: Counts | None = None

    def advance(self, info: dict[str, Json]) -> Usage | None:
        """None if the event tells of no new request."""
        total, last, before = (
            _counts(info, "total_token_usage"),
            _counts(info, "last_token_usage"),
            self.total,
        )
        if total is not None:
            if total == before:
                return None
            self.total = total
            last = last or _rise(before, total)
        if not last or not any(last):
            return None
        given, output, read, written = last
        uncached = None if given is None else max(0, given - (read or 0) - (written or 0))
        return Usage(uncached, output, read, written)


def _counts(info: dict[str, Json], name: str) -> Counts | None:
    figures = as_object(info.get(name))
    return [as_count(figures.get(figure)) for figure in _FIGURES] if figures else None


def _rise(before: Counts | None, total: Counts) -> Counts:
    """A fall means that the counter started again."""
    rise = [
        None if now is None else now - (then or 0) for then, now in zip(before or total, total, strict=True)
    ]
    return total if before is None or any(count and count < 0 for count in rise) else rise

"""Counts tokens and cost. A figure that is unknown is None, never 0."""

from collections.abc import Iterable
from operator import attrgetter
from typing import TypeVar

from reread.model.structs import Struct

_Figure = TypeVar("_Figure", int, float)
# The fields of a `UsageCall` that serve only to estimate its cost.
PRICE_DETAILS = ("cache_write_1h_tokens", "web_searches", "is_fast")
_FIGURES = attrgetter("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")


class Usage(Struct):
    # Leaves out the cache figures.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def total_tokens(self) -> int | None:
        counts = (self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens)
        known = [count for count in counts if count is not None]
        return sum(known) if known else None

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            _sum(self.input_tokens, other.input_tokens),
            _sum(self.output_tokens, other.output_tokens),
            _sum(self.cache_read_tokens, other.cache_read_tokens),
            _sum(self.cache_write_tokens, other.cache_write_tokens),
            _sum(self.cost_usd, other.cost_usd),
        )


def sum_of(usages: Iterable[Usage]) -> Usage:
    """Adds up many, a figure at a time, which is much quicker than `plus` for each."""
    known = (
        [each for each in column if each is not None] for column in zip(*map(_FIGURES, usages), strict=True)
    )
    return Usage(*(sum(figures) if figures else None for figures in known))


def _sum(one: _Figure | None, other: _Figure | None) -> _Figure | None:
    return other if one is None else one if other is None else one + other


class UsageCall(Struct):
    """Records what one request to a model used. Of several rows with one id, the largest of each figure counts."""

    id: str
    model: str | None
    at: int | None
    usage: Usage
    # The part of `cache_write_tokens` that is cached for an hour, which costs more.
    cache_write_1h_tokens: int | None = None
    # These too change the price.
    web_searches: int | None = None
    is_fast: bool = False

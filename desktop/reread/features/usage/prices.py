"""Estimates a call's cost from the table bundled with genai-prices, which is never updated over the network."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, TieredPrices

from reread.model import times
from reread.model.usage import UsageCall

_HOUR_MILLISECONDS = 3_600_000
# Free offers and models run locally, such as `deepseek-r1:8b`, which the table would match with a paid one.
_FREE_OR_LOCAL = re.compile(r"(?i):(?:free|latest|[a-z]?[\d.x]+[bm]\b)|-free$|gguf$|^(?:ollama|lm-?studio)")
# What fast mode multiplies the list price by, which the table does not say.
_FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6, "claude-opus-4-8": 2, "claude-opus-5": 2}
# Dollars for a token of input, output, cache read, cache write and one-hour cache write.
# The last is for a thousandth of a web search, since searches are priced by the thousand.
_Rates = tuple[float, ...]


def estimate(call: UsageCall) -> float | None:
    """Returns the call's cost in dollars, or None for an unknown model or incomplete token counts."""
    usage = call.usage
    if not call.model or usage.input_tokens is None or usage.output_tokens is None:
        return None
    read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
    context = usage.input_tokens + read + written
    for_an_hour = min(call.cache_write_1h_tokens or 0, written)
    factor = _fast_factor(call.model) if call.is_fast else 1
    for start, rates in _tiers(call.model, (call.at or times.now()) // _HOUR_MILLISECONDS):
        if context > start and factor:
            tokens = (
                rates[0] * usage.input_tokens
                + rates[1] * usage.output_tokens
                + rates[2] * read
                + rates[3] * (written - for_an_hour)
                + rates[4] * for_an_hour
            )
            return factor * tokens + rates[5] * 1000 * (call.web_searches or 0)
    return None


@cache
def _tiers(model: str, hour: int) -> list[tuple[int, _Rates]]:
    """Returns the model's rates by context size, largest first. The library's `calc_price` is too slow for a year."""
    if (info := _model_named(model)) is None:
        return []
    table = info.get_prices(datetime.fromtimestamp(hour * 3600, UTC))
    if table.input_mtok is None or table.output_mtok is None:
        return []
    cached = (
        table.input_mtok if each is None else each for each in (table.cache_read_mtok, table.cache_write_mtok)
    )
    prices = [table.input_mtok, table.output_mtok, *cached]
    prices += [table.cache_write_1h_mtok or prices[3], table.web_searches_kcount or Decimal(0)]
    tiered = [each if isinstance(each, TieredPrices) else TieredPrices(each, []) for each in prices]
    starts = sorted({-1, *(tier.start for each in tiered for tier in each.tiers)}, reverse=True)
    return [(start, tuple(_rate(each, start) for each in tiered)) for start in starts]


def _fast_factor(model: str) -> int | None:
    info = _model_named(model)
    return _FAST_FACTORS.get(info.id) if info else None


def _rate(prices: TieredPrices, start: int) -> float:
    return (
        float(next((tier.price for tier in reversed(prices.tiers) if tier.start <= start), prices.base)) / 1e6
    )


@cache
def _model_named(model: str) -> ModelInfo | None:
    if _FREE_OR_LOCAL.search(model):
        return None
    name = model.rpartition("/")[2].lower()
    # Bedrock's names, such as `us.anthropic.claude-…`, do not tell their provider.
    for provider in (None, "aws"):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None

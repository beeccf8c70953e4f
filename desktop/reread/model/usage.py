"""Token counts. What is unknown is None, never 0."""

from dataclasses import dataclass


# Not frozen, for the same reason as entries.
@dataclass(slots=True, unsafe_hash=True)
class Usage:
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


@dataclass(slots=True, unsafe_hash=True)
class UsageCall:
    """One API call. Of several rows with one id, the largest of each figure counts."""

    id: str
    model: str | None
    at: int | None
    usage: Usage

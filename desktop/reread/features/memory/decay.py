"""Computes how a memory fades, by memory-lancedb-pro's formulas."""

import math
from dataclasses import dataclass

from reread.model.memory import Memory

DECAY_SETTING = "half_life_multipliers"
DEFAULT_MULTIPLIERS = {"knowledge": 3.0, "experience": 0.7}
_DAY = 86_400_000
_HALF_LIFE_DAYS = 30
_STALE_BELOW = 0.3
# Each tier's exponent, and the floor under its weight in a search.
_TIERS = {"core": (0.8, 0.9), "working": (1.0, 0.7), "peripheral": (1.3, 0.5)}


@dataclass(frozen=True, slots=True)
class Decay:
    recency: float
    frequency: float
    intrinsic: float
    composite: float
    search_multiplier: float
    # The move that the tier rules would make. Reread only reports it.
    next_tier: str | None

    @property
    def is_stale(self) -> bool:
        return self.composite < _STALE_BELOW


def decay_of(memory: Memory, now: int, multipliers: dict[str, float]) -> Decay:
    uses, (exponent, floor) = memory.access_count, _TIERS[memory.tier]
    last = memory.last_accessed_at if uses else memory.timestamp
    half_life = _HALF_LIFE_DAYS * multipliers[memory.type] * math.exp(1.5 * memory.importance)
    if memory.metadata.get("memory_temporal_type") == "dynamic":
        half_life /= 3
    recency = math.exp(-math.log(2) / half_life * max(0, (now - last) / _DAY) ** exponent)
    frequency = 1 - math.exp(-uses / 5)
    if uses > 1:
        gap = max(1, (last - memory.timestamp) / _DAY) / (uses - 1)
        frequency *= 0.5 + 0.5 * math.exp(-gap / 30)
    intrinsic = memory.importance * memory.confidence
    composite = 0.4 * recency + 0.3 * frequency + 0.3 * intrinsic
    weight = min(1, 0.3 + 0.7 * max(floor, composite, recency))
    return Decay(recency, frequency, intrinsic, composite, weight, _next_tier(memory, now, composite))


def _next_tier(memory: Memory, now: int, composite: float) -> str | None:
    uses = memory.access_count
    if memory.tier == "core":
        return "working" if composite < 0.15 and uses < 3 else None
    if memory.tier == "peripheral":
        return "working" if uses >= 3 and composite >= 0.4 else None
    if uses >= 10 and composite >= 0.7 and memory.importance >= 0.8:
        return "core"
    return "peripheral" if composite < 0.15 or (now - memory.timestamp > 60 * _DAY and uses < 3) else None

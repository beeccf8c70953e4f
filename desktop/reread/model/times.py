"""Times are Unix milliseconds, or None where a source has none."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from time import time_ns

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The year 3000: later times are garbage, and some platforms cannot show them.
_LATEST = 32_503_680_000_000.0
# As milliseconds, a smaller number would lie in 1970 or 1971.
_LATEST_SECONDS = _LATEST / 1000


def now() -> int:
    return time_ns() // 1_000_000


def parse_time(value: object) -> int | None:
    """Reads ISO text (UTC unless it says otherwise) or a Unix time in milliseconds or seconds."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return parse_time(float(value)) if value.replace(".", "", 1).isdecimal() else None
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000
    elif not isinstance(value, (int, float)) or isinstance(value, bool):
        return None
    elif value < _LATEST_SECONDS:
        value *= 1000
    return round(value) if 0.0 < value < _LATEST else None


def iso(at: int | None) -> str | None:
    """From cached parts, since formatting whole times would be a sixth of an export's work."""
    if at is None:
        return None
    seconds = at // 1000
    return f"{_iso_hour(seconds // 3600)}{_iso_in_hour(seconds % 3600)}{_iso_ending(at % 1000)}"


@lru_cache(maxsize=64)
def _iso_hour(hour: int) -> str:
    return (_EPOCH + timedelta(hours=hour)).isoformat()[:13]


@cache
def _iso_in_hour(seconds: int) -> str:
    return f":{seconds // 60:02}:{seconds % 60:02}"


@cache
def _iso_ending(milliseconds: int) -> str:
    return f".{milliseconds:03}Z" if milliseconds else "Z"


def local(at: int) -> datetime:
    return datetime.fromtimestamp(at / 1000)


def start_of_day(day: date) -> int:
    return round(datetime.combine(day, time.min).timestamp() * 1000)


def end_of_day(day: date) -> int:
    return int(datetime.combine(day, time.max).timestamp()) * 1000 + 999

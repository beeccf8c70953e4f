"""Pages through a conversation's active branch from its newest entry back."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass

import orjson
from xxhash import xxh3_64_hexdigest

from reread.model.errors import RereadError
from reread.model.outline import Outline
from reread.reading.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Page:
    positions: list[int]
    total: int
    next_cursor: str | None


def page_of(transcript: Transcript, *, include_archived: bool, limit: int | None, cursor: str | None) -> Page:
    outline = transcript.outline
    if cursor is None:
        positions = outline.active_positions(transcript.span(include_archived=include_archived))
        total = len(positions)
    else:
        positions, total = _follow(outline, cursor)
    split = 0 if limit is None else max(0, len(positions) - limit)
    if not split:
        return Page(positions, total, None)
    # The cursor pins what is left, so that growth or a reset meanwhile changes nothing.
    older = positions[:split]
    state = [transcript.entry(older[-1]).key, len(older), _digest(outline, older), total]
    return Page(positions[split:], total, urlsafe_b64encode(orjson.dumps(state)).decode())


def _follow(outline: Outline, cursor: str) -> tuple[list[int], int]:
    try:
        key, count, digest, total = orjson.loads(urlsafe_b64decode(cursor))
        newest = outline.position(str(key))
        positions = [] if newest is None else outline.active_positions(range(newest + 1))[-int(count) :]
        total = int(total)
    except (ValueError, TypeError):
        raise RereadError("That is not a cursor that Reread gave out.") from None
    if _digest(outline, positions) != digest:
        raise RereadError("The cursor no longer applies, because the conversation was rewritten.")
    return positions, total


def _digest(outline: Outline, positions: list[int]) -> str:
    keys = outline.packed_keys
    return xxh3_64_hexdigest(b"".join(keys[8 * position : 8 * position + 8] for position in positions))

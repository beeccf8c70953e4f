"""Pages through a conversation's active branch from its newest entry back."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from itertools import groupby

import orjson
from xxhash import xxh3_64_hexdigest

from reread.conversations.transcript import Transcript
from reread.model.errors import RereadError
from reread.model.outline import Outline


@dataclass(frozen=True, slots=True)
class Page:
    positions: list[int]
    total: int
    next_cursor: str | None


def page_of(transcript: Transcript, *, include_archived: bool, limit: int | None, cursor: str | None) -> Page:
    """Returns the newest `limit` positions, or those before `cursor`, with a cursor to the older ones."""
    outline = transcript.outline
    if cursor is None:
        positions = outline.active_positions(transcript.span(include_archived=include_archived))
        total = len(positions)
    else:
        positions, total = _follow(outline, cursor)
    split = 0 if limit is None else max(0, len(positions) - limit)
    if not split:
        return Page(positions, total, None)
    # The cursor pins what is left, so that growth, a rewind or a reset meanwhile changes nothing.
    older = positions[:split]
    state = [transcript.entry(older[-1]).key, _runs(older), _digest(outline, older), total]
    return Page(positions[split:], total, urlsafe_b64encode(orjson.dumps(state)).decode())


def _runs(positions: list[int]) -> list[tuple[int, int]]:
    """Compresses positions into (first, last) runs, counted back from the newest, since positions can shift."""
    newest = positions[-1]
    runs = (list(run) for _, run in groupby(enumerate(positions), key=lambda pair: pair[1] - pair[0]))
    return [(newest - run[0][1], newest - run[-1][1]) for run in runs]


def _follow(outline: Outline, cursor: str) -> tuple[list[int], int]:
    try:
        key, runs, digest, total = orjson.loads(urlsafe_b64decode(cursor))
        newest = outline.position(str(key))
        back = range(0) if newest is None else range(newest, -1, -1)
        positions = [position for first, last in runs for position in back[last : first + 1][::-1]]
        total = int(total)
    except (ValueError, TypeError):
        raise RereadError("That is not a cursor that Reread gave out.") from None
    if _digest(outline, positions) != digest:
        raise RereadError("The cursor no longer applies, because the conversation was rewritten.")
    return positions, total


def _digest(outline: Outline, positions: list[int]) -> str:
    keys = outline.packed_keys
    return xxh3_64_hexdigest(b"".join(keys[8 * position : 8 * position + 8] for position in positions))

"""Finds where each session starts in a JSON Lines file that was joined from several."""

from collections.abc import Sequence

from reread.files.lines import Position, read_records
from reread.files.nodes import Node
from reread.model.identity import is_unique_id
from reread.sources.source import Source


def session_starts(file: Node, sources: Sequence[Source]) -> list[int]:
    """The offset of each session after the first, in a file that was joined from several."""
    starts: list[int] = []
    sessions: set[str] = set()
    # The records just before, which have no place in a tree, such as a title.
    loose: list[tuple[int, object]] = []
    has_just_opened = False
    with file.open() as stream:
        for record in read_records(
            stream, "", Position(), may_grow=True, is_whole=lambda value: "type" in value
        ):
            session = next(filter(None, (source.session_opened_by(record.value) for source in sources)), "")
            session = session if is_unique_id(session) else ""
            # A fork's header may be followed by its parent's.
            if session and sessions and session not in sessions and not has_just_opened:
                starts.append(next((start for start, own in loose if own == session), record.raw.start))
            sessions.update(filter(None, [session]))
            has_just_opened = bool(session)
            if "uuid" in record.value:
                loose = []
            elif "sessionId" in record.value:
                loose.append((record.raw.start, record.value["sessionId"]))
    return starts

"""Searches as if the history held only what the agent may read, so that no hit confirms a guessed secret."""

from dataclasses import replace

from reread.conversations.transcript import Transcript
from reread.features.search import (
    NOTE,
    TITLE,
    Hit,
    Query,
    Results,
    WordFilter,
    parse_query,
    parts_of,
    without_exclusions,
)
from reread.mcp.access import VisibleHistory
from reread.model.entries import ToolCall

_GROWTH = 4


def visible_results(view: VisibleHistory, text: str, limit: int) -> Results:
    """Searches the index, which holds the secrets, and keeps only hits that also match after redaction."""
    query, wider = parse_query(text), without_exclusions(text)
    verdicts: dict[object, bool] = {}
    count = limit + 1
    while True:
        results, hits = view.search(wider, count), []
        for hit in results.hits:
            place = hit.conversation.id, hit.kind, hit.key, hit.at
            if place not in verdicts:
                verdicts[place] = _is_visible(view, hit, query)
            hits += [hit] * verdicts[place]
            if len(hits) > limit:
                break
        if len(hits) > limit or not results.has_more:
            return replace(results, hits=hits[:limit], has_more=len(hits) > limit)
        count *= _GROWTH


def note_text(transcript: Transcript, hit: Hit) -> str:
    """Returns the whole text of the note in which a hit lies."""
    return "\n".join(note.text for note in transcript.notes if (note.after_key, note.at) == (hit.key, hit.at))


def _is_visible(view: VisibleHistory, hit: Hit, query: Query) -> bool:
    conversation, transcript = hit.conversation, view.open(hit.conversation)
    if hit.kind != TITLE and hit.spot.position < view.withheld_count(conversation):
        return False
    view.learn(conversation)
    filtered: dict[str, list[str | None]] = {
        "project": [conversation.project],
        "tag": [*conversation.tags],
        "file": [],
        "tool": [],
    }
    if hit.kind == TITLE:
        text = conversation.title
    elif hit.kind == NOTE:
        text = note_text(transcript, hit)
    else:
        entry = transcript.uncut(transcript.entry(hit.spot.position))
        text = "\0".join(parts_of(entry).values())
        if isinstance(entry, ToolCall):
            filtered |= {
                "file": [entry.subject, *(each.path for each in entry.changes)],
                "tool": [entry.name],
            }
            text += f"\0{entry.subject}\0{entry.name}"
    # A filter on something that holds a secret would tell what it is, by letting it through or not.
    if any(
        view.redactor.redacted(filtered.get(each.name)) != filtered.get(each.name) for each in query.filters
    ):
        return False
    clean = view.redactor.redacted(view.title(conversation) if hit.kind == TITLE else text)
    words = WordFilter(query)
    return (clean == text or words.has_terms(clean)) and not words.has_excluded(clean)

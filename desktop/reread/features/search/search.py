"""Searches everything: entries through the index, and titles and notes directly."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from reread.conversations.plain_text import heading_of
from reread.conversations.snapshot import Snapshot
from reread.features.search.coverage import Coverage, is_in_dates
from reread.features.search.parts import Spot, matches_in, parts_of
from reread.features.search.patterns import pattern_of
from reread.features.search.queries import has_words
from reread.features.search.searcher import Found, Searcher
from reread.features.search.snippets import Snippet, snippet_at
from reread.features.search.syntax import Query, Term, parse_query
from reread.features.search.words import words_of
from reread.library.database import Database
from reread.library.pages import Pages
from reread.model.changes import gist
from reread.model.conversation import Conversation, Note
from reread.model.entries import ToolCall

_ENTRY_FILTERS = ("role", "tool", "is", "file")
# The index knows no punctuation, so for `--force` this many more are fetched, to put those that have it first.
_EXTRA_CANDIDATES = 60
_RANKS = 10
_HITS_PER_ROUND = 200
# A snippet starts at the match that has the most different words this near behind it.
_MOST_MATCHES, _NEAR = 60, 80


@dataclass(frozen=True, slots=True)
class Hit:
    conversation: Conversation
    # For a title, the first entry's; for a note, that of the entry above it.
    key: str | None
    spot: Spot
    # An entry's kind, or `title` or `note`.
    kind: str
    heading: str
    at: int | None
    snippet: Snippet
    # It drifts as the index grows, while the hit stays the same.
    score: float = field(compare=False)


@dataclass(frozen=True, slots=True)
class Results:
    hits: list[Hit]
    pattern: re.Pattern[str] | None
    has_more: bool = False
    # True if nothing was typed that the index can look for.
    is_wordless: bool = False


class Search:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._searcher = Searcher(database)
        self._whole: Coverage | None = None

    def conversations(
        self, snapshot: Snapshot, notes: Mapping[str, Sequence[Note]], text: str
    ) -> list[Conversation]:
        found: dict[str, Conversation] = {}
        while hits := self.run(snapshot, notes, text, _HITS_PER_ROUND, found).hits:
            found |= {hit.conversation.id: hit.conversation for hit in hits}
        return list(found.values())

    def run(
        self,
        snapshot: Snapshot,
        notes: Mapping[str, Sequence[Note]],
        text: str,
        limit: int,
        passed_over: Container[str] = (),
        pause: Callable[[], None] = lambda: None,
    ) -> Results:
        """`notes` are the user's own, by conversation. `pause` is called after each hit."""
        query = parse_query(text)
        pattern = pattern_of(query.terms)
        is_filtered = bool(query.filters) or query.since is not None or query.until is not None
        if not has_words(query) and (query.terms or not is_filtered):
            return Results([], pattern, is_wordless=True)
        coverage = self._coverage(snapshot, query, passed_over)
        wanted = coverage.wanted
        signed = [term.text.casefold() for term in query.terms if re.search(r"[^\w\s]|_", term.text)]
        count = limit + 1 + (_EXTRA_CANDIDATES if signed else 0)
        candidates = self._searcher.find(query, coverage.scope(query), count)
        hits = []
        for conversation in islice(
            (conversation for conversation in candidates if conversation.copy in wanted), count
        ):
            hits.append(_entry_hit(conversation, wanted[conversation.copy], pattern, signed))
            pause()
        if pattern and has_words(query) and not any(query.values(name) for name in _ENTRY_FILTERS):
            titles_and_notes = _TitlesAndNotes(self._database, query, pattern)
            hits += islice(titles_and_notes.title_hits(coverage.titled), limit + 1)
            hits += islice(titles_and_notes.note_hits(coverage.annotated(notes), notes), limit + 1)
        hits.sort(key=lambda hit: -hit.score)
        return Results(hits[:limit], pattern, has_more=len(hits) > limit)

    def _coverage(self, snapshot: Snapshot, query: Query, passed_over: Container[str]) -> Coverage:
        if query.filters or passed_over:
            return Coverage(snapshot, query, passed_over)
        if (whole := self._whole) is None or whole.snapshot is not snapshot:
            whole = self._whole = Coverage(snapshot, query, ())
        return whole


def _score(rank: int, within: float = 0) -> float:
    """Rank 0 is the best, and no score within a rank reaches the next."""
    return round(_RANKS - rank + within / (within + 10), 4)


def _entry_hit(
    found: Found, conversation: Conversation, pattern: re.Pattern[str] | None, signed: list[str]
) -> Hit:
    entry, parts = found.entry, parts_of(found.entry)
    if isinstance(entry, ToolCall):
        # What came back says more than what was asked.
        parts = {name: parts[name] for name in ("diff", "text", "request", "subject")}
    part, offset, is_exact = _best_match(parts, pattern, signed)
    text = parts[part]
    if isinstance(entry, ToolCall) and not (text and pattern):
        text = " ".join([entry.subject, gist(entry.changes) or parts["text"][:_NEAR]])
    score = _score(1 + found.tier + (0 if is_exact else 4), found.score)
    spot, snippet = Spot(found.position, part, offset), snippet_at(text, offset, pattern)
    heading = heading_of(entry, in_subagent=conversation.is_subagent)
    return Hit(conversation, entry.key, spot, entry.kind, heading, entry.at, snippet, score)


def _best_match(
    parts: dict[str, str], pattern: re.Pattern[str] | None, signed: list[str]
) -> tuple[str, int, bool]:
    """A part, an offset in it, and whether the terms with signs in them are there as they were typed."""
    best = (not signed, 0), "text", 0
    for name, text in parts.items():
        matches = list(islice(matches_in(text, pattern), _MOST_MATCHES)) if pattern else []
        for index, match in enumerate(matches):
            near = [m[0].casefold() for m in matches[index : index + 6] if m.start() < match.start() + _NEAR]
            merit = not signed or near[0].startswith(tuple(signed)), len(set(near))
            if merit > best[0]:
                best = merit, name, match.start()
    return best[1], best[2], best[0][0]


class _TitlesAndNotes:
    """Titles and notes are few, and change outside the library, so they are not in the index."""

    def __init__(self, database: Database, query: Query, pattern: re.Pattern[str]) -> None:
        self._database, self._query, self._pattern = database, query, pattern
        self._needed, self._excluded = (
            [needle for term in terms if (needle := _needle(term))] for terms in (query.terms, query.excluded)
        )

    def title_hits(self, conversations: Sequence[Conversation]) -> Iterator[Hit]:
        for conversation in conversations:
            if self._fits(conversation.title, conversation.copy.updated_at):
                yield self._hit(
                    conversation,
                    conversation.copy.first_key,
                    "title",
                    conversation.title,
                    conversation.copy.updated_at,
                )

    def note_hits(
        self, conversations: Sequence[Conversation], own: Mapping[str, Sequence[Note]]
    ) -> Iterator[Hit]:
        for conversation in conversations:
            for note in (*own.get(conversation.id, ()), *conversation.copy.metadata.notes):
                if self._fits(note.text, note.at):
                    yield self._hit(conversation, note.after_key, "note", note.text, note.at)

    def _fits(self, text: str, at: int | None) -> bool:
        words = _spelled_out(text)
        for needle in self._needed:
            if needle not in words:
                return False
        return not any(needle in words for needle in self._excluded) and is_in_dates(at, self._query)

    def _hit(self, conversation: Conversation, key: str | None, kind: str, text: str, at: int | None) -> Hit:
        match = self._pattern.search(text)
        snippet = snippet_at(text, match.start() if match else 0, self._pattern)
        position = Pages(self._database, conversation.copy.number).outline.position(key or "")
        spot = Spot(position or 0, kind, 0)
        return Hit(conversation, key, spot, kind, kind.capitalize(), at, snippet, _score(0))


def _needle(term: Term) -> str:
    words = " ".join(words_of(term.text))
    return f" {words}{'' if term.is_open else ' '}" if words else ""


@lru_cache(maxsize=1 << 16)
def _spelled_out(text: str) -> str:
    return f" {' '.join(words_of(text))} "

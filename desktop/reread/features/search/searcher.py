"""Runs a query, and fetches the entries that it names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import itemgetter

import tantivy

from reread.features.search.documents import LABEL, ORDER, PAGE, POSITION, SAID
from reread.features.search.queries import Scope, dialogue_with, tiers
from reread.features.search.store import IndexStore, errors_explained
from reread.features.search.syntax import Query
from reread.library.blobs import load_blob, uncut
from reread.library.database import Database
from reread.library.packing import unpack
from reread.library.rows import Row, entry_of
from reread.model.entries import Entry

# Fetched beyond those asked for, so that a tie at the end seldom takes a second search.
_SPARE_MATCHES = 20


@dataclass(frozen=True, slots=True)
class IndexMatch:
    """An entry that a query found, with its full text."""

    copy: int
    position: int
    entry: Entry
    # Which of `queries.tiers` found it; lower is better. A score counts only within its tier.
    tier: int
    score: float


class Searcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._store = IndexStore(database)
        self._opened: tuple[bytes, tantivy.Searcher | None] = (b"", None)

    def find(self, query: Query, scope: Scope, count: int) -> Iterator[IndexMatch]:
        """Yields matches, best first, or newest first for filters alone. `count` is how many will likely be taken."""
        with errors_explained():
            if (searcher := self._current()) is None:
                return
            seen: set[tuple[int, int]] = set()
            pages = _PageReader(self._database)
            for tier, (tier_query, is_scored) in enumerate(tiers(query, scope)):
                for score, page, position in _matches(searcher, tier_query, count, is_scored=is_scored):
                    # The index may still hold a page that has just been replaced.
                    if (page, position) not in seen and (located := pages.entry(page, position)):
                        seen.add((page, position))
                        yield IndexMatch(located[0], position, located[1], tier, score)

    def dialogue(self, words: Sequence[Collection[str]], scope: Scope, count: int) -> list[IndexMatch]:
        """Returns the `count` prompts and replies that best match any of the words, for recall."""
        with errors_explained():
            if not words or (searcher := self._current()) is None:
                return []
            matches = islice(_matches(searcher, dialogue_with(words, scope), count), count)
            pages = _PageReader(self._database)
            located = (
                (pages.entry(page, at), at, score) for score, page, at in sorted(matches, key=itemgetter(1))
            )
            return [IndexMatch(row[0], at, row[1], 0, score) for row, at, score in located if row]

    def counts(self, words: Iterable[str]) -> tuple[dict[str, int], int]:
        """Returns in how many messages each word occurs, and about how many messages there are."""
        with errors_explained():
            if (searcher := self._current()) is None:
                return dict.fromkeys(words, 0), 0
            total = sum(
                searcher.doc_freq(LABEL, f"role:{role}") for role in ("user", "assistant", "thinking")
            )
            return {word: searcher.doc_freq(SAID, word) for word in words}, total

    def _current(self) -> tantivy.Searcher | None:
        if (record := self._store.record()) != self._opened[0]:
            self._opened = record, self._store.open().searcher() if self._store.last_indexed_page() else None
        return self._opened[1]


def _matches(
    searcher: tantivy.Searcher, query: tantivy.Query, count: int, *, is_scored: bool = True
) -> Iterator[tuple[float, int, int]]:
    """Gives each match's score, page and position, best first, in an order that no layout of the index changes."""
    given, count = 0, count + _SPARE_MATCHES
    while given < searcher.num_docs:
        count = min(count, searcher.num_docs)
        hits = searcher.search(query, count, count=False, order_by_field=None if is_scored else ORDER).hits
        is_all = len(hits) < count or count == searcher.num_docs
        # More matches may have the last one's score, so those that have it wait for the next round.
        hits = [hit for hit in hits[given:] if is_all or hit[0] != hits[-1][0]]
        addresses = [address for _, address in hits]
        scores = [score if is_scored else 0 for score, _ in hits]
        columns = (searcher.fast_field_values(name, addresses) for name in (ORDER, PAGE, POSITION))
        for score, _, page, position in sorted(zip(scores, *columns, strict=True), reverse=True):
            yield score, int(page or 0), int(position or 0)
        if is_all:
            return
        given, count = given + len(hits), 4 * count


class _PageReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._number = 0
        self._page: tuple[int, int, list[Row]] | None = None

    def entry(self, number: int, position: int) -> tuple[int, Entry] | None:
        """Returns the copy's number and the uncut entry at this position of a page, or None if the page is gone."""
        with self._database.reading() as connection:
            if number != self._number:
                query = "SELECT copy, start, data FROM pages WHERE number = ?"
                row = connection.execute(query, (number,)).fetchone()
                self._number, self._page = number, row and (row[0], row[1], unpack(row[2]))
            if self._page is None:
                return None
            copy, start, rows = self._page
            return copy, uncut(entry_of(rows[position - start]), partial(load_blob, connection))

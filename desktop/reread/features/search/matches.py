"""Lists a tantivy query's matches in a stable order, and reads the entries that they name."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import tantivy

from reread.features.search.documents import ORDER, PAGE, POSITION
from reread.library.blobs import load_blob, uncut
from reread.library.database import Database
from reread.library.rows import Row, entry_of, rows_of
from reread.model.entries import Entry

# Fetched beyond those asked for, so that a tie at the end seldom takes a second search.
_SPARE_MATCHES = 20


def matches_of(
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


def count_of(searcher: tantivy.Searcher, query: tantivy.Query) -> int:
    # Tantivy's type stubs lack this attribute.
    return int(searcher.search(query, 1).count)  # type: ignore[attr-defined]


def positions_by_page(searcher: tantivy.Searcher, query: tantivy.Query) -> dict[int, list[int]]:
    """Gives every match, of a query that has few."""
    addresses = [address for _, address in searcher.search(query, count_of(searcher, query) or 1).hits]
    positions = defaultdict(list)
    for page, position in zip(
        *(searcher.fast_field_values(name, addresses) for name in (PAGE, POSITION)), strict=True
    ):
        positions[int(page or 0)].append(int(position or 0))
    return positions


class PageReader:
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
                self._number, self._page = number, row and (row[0], row[1], rows_of(row[2]))
            if self._page is None:
                return None
            copy, start, rows = self._page
            return copy, uncut(entry_of(rows[position - start]), partial(load_blob, connection))

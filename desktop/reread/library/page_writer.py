"""Gathers a conversation's entries into pages, and rewrites those that a late patch reaches."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial

from reread.library.blobs import LARGEST_ROW_BYTES, NewBlobs, load_blob, uncut
from reread.library.database import Database
from reread.library.rows import encoded_row, entry_of, pack_page, rows_of
from reread.model.entries import Entry
from reread.model.errors import LibraryDamaged

PAGE_ENTRIES = 64
_PAGE_BYTES = 256 << 10


class PageWriter:
    def __init__(self, database: Database, copy: int | None, count: int) -> None:
        self.blobs = NewBlobs()
        self.copy = copy
        self._database = database
        # Entries to be written, by the position of the first. The run at `_tail_start` takes new ones.
        self._runs: dict[int, list[Entry]] = {}
        self._tail_start: int | None = None
        self._count = count
        self._compressed: list[tuple[int, bytes]] = []

    def append(self, entry: Entry) -> None:
        if self._tail_start is None:
            self._tail_start = self._open_page(self._count - 1) if self._count else 0
            self._runs.setdefault(self._tail_start, [])
        self._runs[self._tail_start].append(entry)
        self._count += 1

    def entry_to_patch(self, position: int) -> Entry:
        """Returns the whole entry at the position for changing, and loads its page for rewriting if need be."""
        start = self._tail_start
        if start is None or position < start:
            start = self._open_page(position)
        entries, index = self._runs[start], position - start
        if entries[index].cut:
            with self._database.reading() as connection:
                entries[index] = uncut(entries[index], partial(load_blob, connection))
        return entries[index]

    def entries_at(self, positions: Iterable[int]) -> Iterator[Entry]:
        """Yields entries for reading only, whether they are waiting or already stored."""
        runs = dict(self._runs)
        for position in positions:
            if (start := _run_holding(runs, position)) is None:
                start, runs[start] = self._stored_page(position)
            yield runs[start][position - start]

    def prepare_save(self) -> None:
        """Splits the waiting entries into pages and compresses them, before the write lock is taken."""
        for start, entries in self._runs.items():
            page: list[bytes] = []
            size = 0
            for entry in entries:
                row = encoded_row(entry)
                if len(row) > LARGEST_ROW_BYTES and not entry.cut:
                    row = encoded_row(self.blobs.cut(entry))
                if len(page) == PAGE_ENTRIES or size > _PAGE_BYTES:
                    self._compressed.append((start, pack_page(page)))
                    start, page, size = start + len(page), [], 0
                page.append(row)
                size += len(row)
            self._compressed.append((start, pack_page(page)))
        self._runs, self._tail_start = {}, None

    def save(self, connection: sqlite3.Connection, copy: int) -> None:
        self.copy = copy
        self.blobs.save(connection, copy)
        for start, data in self._compressed:
            connection.execute("DELETE FROM pages WHERE copy = ? AND start = ?", (copy, start))
            connection.execute("INSERT INTO pages (copy, start, data) VALUES (?, ?, ?)", (copy, start, data))
        self._compressed.clear()

    def _open_page(self, position: int) -> int:
        if (start := _run_holding(self._runs, position)) is None:
            start, self._runs[start] = self._stored_page(position)
        return start

    def _stored_page(self, position: int) -> tuple[int, list[Entry]]:
        with self._database.reading() as connection:
            query = "SELECT start, data FROM pages WHERE copy = ? AND start <= ? ORDER BY start DESC LIMIT 1"
            page = connection.execute(query, (self.copy, position)).fetchone()
        if page is None:
            raise LibraryDamaged("The library is damaged: a page is missing.")
        return page[0], [*map(entry_of, rows_of(page[1]))]


def _run_holding(runs: dict[int, list[Entry]], position: int) -> int | None:
    return next((start for start, rows in runs.items() if start <= position < start + len(rows)), None)

"""Brings the search index up to date with the library's pages.

Pages never change and their numbers only rise, so two facts say what is left to do: the last page that was
indexed, and the pages deleted since. Each is put right only after tantivy's commit, and every step can be
repeated, so a kill at any moment costs one batch.
"""

import os
import time
from collections.abc import Iterator
from functools import partial

import tantivy

from reread.features.search.documents import PAGE, document_of, schema
from reread.features.search.store import IndexDamaged, IndexStore, errors_explained
from reread.library.blobs import load_blob, uncut
from reread.library.database import Database
from reread.library.locks import search_lock
from reread.library.rows import entry_of, rows_of
from reread.model.progress import Progress, Report

# Each batch ends in a commit, and waits for the merges that this starts.
_BATCH_SECONDS = 3
# Each thread writes its own segments, which must then be merged, so a second pays only if a core is free for it.
_THREADS = 2 if (os.cpu_count() or 1) >= 4 else 1
_HEAP_BYTES_PER_THREAD = 50_000_000
_FEW_PAGES = 50


class SearchIndexer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._store = IndexStore(database)

    def backlog(self) -> tuple[int, int]:
        """Returns how many pages are still to be indexed, and how many there are."""
        with self._database.reading() as connection:
            query = "SELECT (SELECT count(*) FROM pages WHERE number > ?), (SELECT count(*) FROM pages)"
            waiting, total = connection.execute(query, (self._store.last_indexed_page(),)).fetchone()
        return waiting, total

    def catch_up(self, report: Report, lock_timeout: float | None) -> None:
        """Indexes every page that is waiting. Progress is reported unless that is only a moment's work."""
        while True:
            waiting, total = self.backlog()
            if waiting > _FEW_PAGES:
                report(Progress("Indexing words", total - waiting, total))
            if self._run_batch(lock_timeout):
                return

    def _run_batch(self, lock_timeout: float | None) -> bool:
        """Indexes pages for a few seconds, and returns True if none are left. Rebuilds a damaged index."""
        with search_lock(self._database.cache, lock_timeout):
            try:
                return self._run(self._store.last_indexed_page())
            except IndexDamaged:
                return self._run(0)

    def _run(self, last_page: int) -> bool:
        with self._database.reading() as connection:
            dead = [number for (number,) in connection.execute("SELECT number FROM dead_pages")]
            query = "SELECT number FROM pages WHERE number > ? ORDER BY number"
            waiting = [number for (number,) in connection.execute(query, (last_page,))]
        index = self._store.open() if last_page else self._store.create()
        if not dead and not waiting:
            return True
        deadline = time.monotonic() + _BATCH_SECONDS
        threads = _THREADS if len(waiting) > _FEW_PAGES else 1
        with errors_explained():
            writer = index.writer(threads * _HEAP_BYTES_PER_THREAD, threads)
            try:
                _delete_stale(writer, last_page, dead)
                for last_page in waiting:
                    for document in self._documents(last_page):
                        writer.add_document(document)
                    if time.monotonic() > deadline:
                        break
                writer.commit()
            finally:
                writer.wait_merging_threads()
        self._store.set_last_indexed_page(last_page)
        with self._database.writing() as connection:
            connection.executemany("DELETE FROM dead_pages WHERE number = ?", ((page,) for page in dead))
        return not waiting or last_page == waiting[-1]

    def _documents(self, page: int) -> Iterator[tantivy.Document]:
        with self._database.reading() as connection:
            query = """SELECT copy, native_id, start, data FROM pages JOIN copies ON copy = copies.number
                WHERE pages.number = ?"""
            for copy, native_id, start, data in connection.execute(query, (page,)).fetchall():
                for position, row in enumerate(rows_of(data), start):
                    entry = uncut(entry_of(row), partial(load_blob, connection))
                    yield document_of(entry, copy, native_id, page, position)


def _delete_stale(writer: tantivy.IndexWriter, last_page: int, dead: list[int]) -> None:
    # A killed batch may have committed pages without noting them.
    unnoted = tantivy.Query.range_query(schema(), PAGE, tantivy.FieldType.Integer, last_page + 1, 1 << 60)
    writer.delete_documents_by_query(unnoted)
    if dead:
        writer.delete_documents_by_query(tantivy.Query.term_set_query(schema(), PAGE, dead))

"""Reads one copy's entries, a page at a time."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator

from reread.library.blobs import load_blob
from reread.library.columns import load_chunks
from reread.library.database import Database
from reread.library.packing import expand, unpack
from reread.library.rows import Row, entry_of, rows_of
from reread.model.entries import Entry
from reread.model.errors import LibraryDamaged, Outdated
from reread.model.outline import ABANDONED, Outline, with_abandoned
from reread.model.tree import hash_name


class Pages:
    """Reads a copy as it was when opened. Raises Outdated if the copy has been rewritten since."""

    def __init__(self, database: Database, copy: int) -> None:
        self._database, self._copy = database, copy
        with database.reading() as connection:
            row = connection.execute("SELECT branches FROM copies WHERE number = ?", (copy,)).fetchone()
            if row is None:
                raise Outdated
            chunks = load_chunks(connection, copy, ("keys", "marks", "minutes", "former_keys"))
            pages = connection.execute(
                "SELECT start, number FROM pages WHERE copy = ? ORDER BY start", (copy,)
            )
            self._numbers: dict[int, int] = dict(pages.fetchall())
        self._starts = list(self._numbers)
        branches = unpack(row[0])
        keys, marks, minutes = (b"".join(chunks[name]) for name in ("keys", "marks", "minutes"))
        if (
            len(keys) != 8 * len(marks)
            or len(minutes) != 4 * len(marks)
            or (marks and 0 not in self._numbers)
        ):
            raise LibraryDamaged("The library is damaged: an outline is incomplete.")
        marks = with_abandoned(marks, branches["abandoned"])
        former = array("Q", b"".join(chunks["former_keys"]))
        former_keys = dict(zip(former[::2], former[1::2], strict=True)) if marks else {}
        self.outline = Outline(marks, keys, array("I", minutes), dict(branches["heads"]), former_keys)

    def span_at(self, position: int) -> range:
        """Returns the positions that share a page with this one."""
        index = bisect_right(self._starts, position)
        return range(
            self._starts[index - 1], self._starts[index] if index < len(self._starts) else len(self.outline)
        )

    def version_at(self, position: int) -> int:
        """Returns the number of the page at the position, which changes whenever the page is rewritten."""
        return self._numbers[self.span_at(position).start]

    def load(self, span: range) -> list[Entry]:
        """Returns the entries of one page. `span` must come from `span_at`."""
        entries = [*map(entry_of, self._rows(span))]
        marks, heads = self.outline.marks, self.outline.heads
        for index, position in enumerate(span):
            if marks[position] & ABANDONED:
                entries[index].active = False
            if (base := heads.get(position, -1)) >= 0:
                entries[index].parent_key = self._key_at(base)
        return entries

    def entries(self, wanted: range) -> Iterator[tuple[int, Entry]]:
        position = wanted.start
        while position < wanted.stop:
            span = self.span_at(position)
            yield from zip(
                range(position, wanted.stop), self.load(span)[position - span.start :], strict=False
            )
            position = span.stop

    def entry(self, position: int) -> Entry:
        return next(self.entries(range(position, position + 1)))[1]

    def verify(self) -> None:
        """Raises LibraryDamaged if any of the copy's pages or blobs is damaged."""
        query = """SELECT data FROM pages WHERE copy = ?1
            UNION ALL SELECT data FROM blob_uses JOIN blobs USING (digest) WHERE copy = ?1"""
        with self._database.reading() as connection:
            for (data,) in connection.execute(query, (self._copy,)):
                expand(data)

    def blob(self, digest: str) -> bytes:
        with self._database.reading() as connection:
            return load_blob(connection, digest)

    def _rows(self, span: range) -> list[Row]:
        rows: list[Row] = []
        with self._database.reading() as connection:
            # A page that has grown since may have been split.
            query = "SELECT data FROM pages WHERE copy = ? AND start >= ? AND start < ? ORDER BY start"
            for (data,) in connection.execute(query, (self._copy, span.start, span.stop)):
                rows += rows_of(data)
        if len(rows) < len(span) or hash_name(rows[0]["key"]) != self.outline.key_hash(span.start):
            raise Outdated
        return rows[: len(span)]

    def _key_at(self, position: int) -> str:
        span = self.span_at(position)
        key: str = self._rows(span)[position - span.start]["key"]
        return key

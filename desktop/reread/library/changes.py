"""Tells which copies of conversations have changed since an earlier look at the library, by whichever process."""

from dataclasses import dataclass
from typing import NamedTuple

from reread.library.database import Database


class Revision(NamedTuple):
    """Names one state of the library."""

    # Differs after a rebuild.
    generation: int
    serial: int
    last_copy: int


@dataclass(frozen=True, slots=True)
class Changes:
    """What happened between two states of the library. The sets hold the numbers of copies."""

    added: frozenset[int] = frozenset()
    grown: frozenset[int] = frozenset()
    # Read again from the start. The copies that they replace are among those that are gone.
    rewritten: frozenset[int] = frozenset()
    gone: frozenset[int] = frozenset()
    # True if the library was built anew, so that no earlier number means anything.
    is_rebuilt: bool = False
    # True if an action has changed notes, titles, tags or the like.
    annotations: bool = False

    @property
    def copies(self) -> frozenset[int]:
        return self.added | self.grown | self.rewritten | self.gone


def current_revision(database: Database) -> Revision:
    with database.reading() as connection:
        last = dict(connection.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        return Revision(database.fact("generation"), last.get("changes", 0), last.get("copies", 0))


def changes_since(database: Database, revision: Revision) -> Changes:
    query = "SELECT copy, changes.unit, number IS NULL FROM changes LEFT JOIN copies ON copy = number WHERE serial > ?"
    with database.reading() as connection:
        if database.fact("generation") != revision.generation:
            return Changes(is_rebuilt=True)
        rows = connection.execute(query, (revision.serial,)).fetchall()
    gone = {copy: unit for copy, unit, is_gone in rows if is_gone and copy <= revision.last_copy}
    present = {copy: unit for copy, unit, is_gone in rows if not is_gone}
    new, emptied = frozenset(copy for copy in present if copy > revision.last_copy), set(gone.values())
    rewritten = frozenset(copy for copy in new if present[copy] in emptied)
    return Changes(new - rewritten, frozenset(present) - new, rewritten, frozenset(gone))

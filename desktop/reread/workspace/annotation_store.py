"""Stores what the user has added to conversations: drafts, notes, labels, reverts and reading positions.

Each belongs to a *subject*: the id of the row that holds a `ConversationRef`. A conversation has several subjects
if it was annotated under several names, as before and after a reset.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from reread.model.conversation import Conversation, ConversationRef, Copy, Note
from reread.model.entries import Json
from reread.workspace.memories import MemoryTable
from reread.workspace.store import Store

_SUBJECTS = "SELECT id, source, native_id, scope, first_key, title, draft, seen, labels FROM subjects"


@dataclass(frozen=True, slots=True)
class Reverted:
    """A tool call whose changes an action has taken back."""

    action: int
    key: str
    text: str
    caveat: str
    at: int


class AnnotationStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.memories = MemoryTable(store)

    def refs(self) -> list[ConversationRef]:
        return [ConversationRef(*row) for row in self._store.query(f"{_SUBJECTS} ORDER BY id")]

    def refs_named(self, conversation: Conversation) -> list[ConversationRef]:
        """Returns the refs that share a name or the first key with the conversation, and so may mean it."""
        names = list({name for copy in conversation.copies for name in copy.names})
        query = f"{_SUBJECTS} WHERE first_key = ? OR native_id IN {_slots(names)}"
        return [ConversationRef(*row) for row in self._store.query(query, conversation.copy.start, *names)]

    def subject_for(self, copy: Copy) -> int:
        """Returns the subject for the copy's present name, creating it if need be."""
        statement = """INSERT INTO subjects (source, native_id, scope, first_key, title) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET title = excluded.title RETURNING id"""
        values = (copy.source, copy.native_id, copy.scope, copy.start, copy.title)
        return int(self._store.query(statement, *values)[0][0])

    def has(self, subject: int) -> bool:
        return bool(self._store.query("SELECT 1 FROM subjects WHERE id = ?", subject))

    def erase(self, subjects: Sequence[int]) -> None:
        with self._store.transaction():
            for table, column in (("notes", "subject"), ("reverts", "subject"), ("subjects", "id")):
                self._store.query(f"DELETE FROM {table} WHERE {column} IN {_slots(subjects)}", *subjects)
        # Pages that were once split keep scraps of the rows that left them, and the log keeps whole pages.
        self._store.query("VACUUM")
        self._store.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def draft(self, subjects: Sequence[int]) -> str:
        """Returns the subjects' drafts joined, so that none is lost when two conversations turn out to be one."""
        rows = self._store.query(
            f"SELECT draft FROM subjects WHERE id IN {_slots(subjects)} ORDER BY id", *subjects
        )
        return "\n\n".join(draft for (draft,) in rows if draft)

    def set_draft(self, subjects: Sequence[int], text: str) -> None:
        statement = f"UPDATE subjects SET draft = iif(id = ?, ?, '') WHERE id IN {_slots(subjects)}"
        self._store.query(statement, subjects[-1], storable(text), *subjects)

    def view(self, subjects: Sequence[int]) -> Json:
        query = f"SELECT view FROM subjects WHERE id IN {_slots(subjects)} AND view IS NOT NULL ORDER BY id"
        rows = self._store.query(query, *subjects)
        return orjson.loads(rows[-1][0]) if rows else None

    def set_view(self, subject: int, view: Json) -> None:
        self._store.query("UPDATE subjects SET view = ? WHERE id = ?", orjson.dumps(view).decode(), subject)

    def set_seen(self, subject: int, at: int | None) -> None:
        self._store.query("UPDATE subjects SET seen = ? WHERE id = ?", at, subject)

    def labels(self, subject: int) -> dict[str, Json]:
        ((stored,),) = self._store.query("SELECT labels FROM subjects WHERE id = ?", subject)
        labels: dict[str, Json] = orjson.loads(stored or "{}")
        return labels

    def set_labels(self, subject: int, labels: dict[str, Json]) -> None:
        stored = orjson.dumps(labels).decode() if labels else None
        self._store.query("UPDATE subjects SET labels = ? WHERE id = ?", stored, subject)

    def reverted(self, subjects: Sequence[int]) -> list[Reverted]:
        query = f"""SELECT action, key, text, caveat, at FROM reverts JOIN actions ON action = id
            WHERE subject IN {_slots(subjects)} AND state IN ('done', 'undoing') ORDER BY reverts.rowid"""
        return [Reverted(*row) for row in self._store.query(query, *subjects)]

    def add_reverted(self, action: int, subject: int, key: str, text: str, caveat: str) -> None:
        self._store.query("INSERT INTO reverts VALUES (?, ?, ?, ?, ?)", action, subject, key, text, caveat)

    def note(self, note_id: int) -> tuple[int, Note] | None:
        """Returns the note's subject and the note, or None if it does not exist."""
        rows = self._store.query(
            "SELECT subject, after_key, kind, text, at, id FROM notes WHERE id = ?", note_id
        )
        return next(((subject, Note(*rest)) for subject, *rest in rows), None)

    def all_notes(self) -> list[tuple[int, Note]]:
        """Returns every note with its subject."""
        rows = self._store.query("SELECT subject, after_key, kind, text, at, id FROM notes ORDER BY id")
        return [(subject, Note(*rest)) for subject, *rest in rows]

    def notes(self, subjects: Sequence[int]) -> list[Note]:
        query = (
            f"SELECT after_key, kind, text, at, id FROM notes WHERE subject IN {_slots(subjects)} ORDER BY id"
        )
        return [Note(*row) for row in self._store.query(query, *subjects)]

    def put_note(self, subject: int, note: Note) -> int:
        """Adds the note, or replaces the one with its id."""
        statement = "REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?) RETURNING id"
        values = (note.id, subject, note.after_key, note.kind, storable(note.text), note.at)
        return int(self._store.query(statement, *values)[0][0])

    def delete_note(self, note_id: int) -> None:
        self._store.query("DELETE FROM notes WHERE id = ?", note_id)


def storable(text: str) -> str:
    """Replaces lone surrogates, such as half an emoji, for which SQLite would refuse the whole text."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _slots(values: Sequence[object]) -> str:
    return f"({', '.join('?' * len(values))})"

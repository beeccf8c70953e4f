"""What the user has left on each conversation, found again whatever the conversation is called now."""

from dataclasses import replace

from reread.library.database import Database
from reread.library.pages import Pages
from reread.model.conversation import Conversation
from reread.model.entries import Json
from reread.reading.shelf import Shelf
from reread.reading.transcript import Transcript
from reread.workspace.margins import Margins
from reread.workspace.store import Store


class Desk:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store
        self.margins = Margins(store)

    def open(self, shelf: Shelf, conversation: Conversation, copy_number: int | None = None) -> Transcript:
        """Opens the best copy, or the one with that number."""
        subjects = self.subjects(shelf, conversation)
        copies = sorted(conversation.copies, key=lambda copy: copy.number != copy_number)
        conversation = replace(conversation, copies=tuple(copies))
        pages = Pages(self._database, conversation.copy.number)
        notes, reverted = self.margins.notes(subjects), self.margins.reverted(subjects)
        parent = shelf.by_id.get(conversation.parent_id or "")
        return Transcript(
            conversation,
            pages,
            notes,
            reverted,
            subagents=shelf.with_subagents([conversation])[1:],
            parent_title=parent.title if parent else None,
        )

    def draft(self, shelf: Shelf, conversation: Conversation) -> str:
        return self.margins.draft(self.subjects(shelf, conversation))

    def save_draft(self, shelf: Shelf, conversation: Conversation, text: str) -> None:
        with self._store.transaction():
            self.margins.set_draft(self.subjects(shelf, conversation, create=True), text)

    def save_stray_draft(self, subject: int, text: str) -> None:
        self.margins.set_draft([subject], text)

    def view_state(self, shelf: Shelf, conversation: Conversation) -> Json:
        return self.margins.view(self.subjects(shelf, conversation))

    def save_view_state(self, shelf: Shelf, conversation: Conversation, state: Json) -> None:
        with self._store.transaction():
            self.margins.set_view(self.subject(shelf, conversation), state)

    def mark_seen(self, shelf: Shelf, conversation: Conversation) -> None:
        with self._store.transaction():
            latest = max(copy.updated_at or 0 for copy in conversation.copies)
            self.margins.set_seen(self.subject(shelf, conversation), latest)

    def subject(self, shelf: Shelf, conversation: Conversation) -> int:
        """The workspace's row for what is left on the conversation from now on."""
        return self.subjects(shelf, conversation, create=True)[-1]

    def subjects(self, shelf: Shelf, conversation: Conversation, *, create: bool = False) -> list[int]:
        """Asks the workspace afresh, since the shelf may be older than the last draft."""
        subjects = shelf.owned_by(conversation, self.margins.subjects_named(conversation))
        if create and (own := self.margins.subject_for(conversation.copy)) not in subjects:
            subjects.append(own)
        return sorted(subjects)

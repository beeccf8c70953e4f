"""Reads and saves a conversation's notes, draft and reading position, under whichever names it has had."""

from dataclasses import replace

from reread.conversations.snapshot import Snapshot
from reread.conversations.transcript import Transcript
from reread.library.database import Database
from reread.library.pages import Pages
from reread.model.conversation import Conversation
from reread.model.entries import Json
from reread.workspace.annotation_store import AnnotationStore
from reread.workspace.store import Store


class Annotations:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store
        self.annotation_store = AnnotationStore(store)

    def open(
        self, snapshot: Snapshot, conversation: Conversation, copy_number: int | None = None
    ) -> Transcript:
        """Opens the conversation's transcript, with its notes, from its best copy or the one with that number."""
        subjects = self.subjects(snapshot, conversation)
        copies = sorted(conversation.copies, key=lambda copy: copy.number != copy_number)
        conversation = replace(conversation, copies=tuple(copies))
        pages = Pages(self._database, conversation.copy.number)
        notes, reverted = self.annotation_store.notes(subjects), self.annotation_store.reverted(subjects)
        parent = snapshot.by_id.get(conversation.parent_id or "")
        return Transcript(
            conversation,
            pages,
            notes,
            reverted,
            subagents=snapshot.with_subagents([conversation])[1:],
            parent_title=parent.title if parent else None,
        )

    def draft(self, snapshot: Snapshot, conversation: Conversation) -> str:
        return self.annotation_store.draft(self.subjects(snapshot, conversation))

    def save_draft(self, snapshot: Snapshot, conversation: Conversation, text: str) -> None:
        with self._store.transaction():
            self.annotation_store.set_draft(self.subjects(snapshot, conversation, create=True), text)

    def orphaned_draft(self, subject: int) -> str:
        return self.annotation_store.draft([subject])

    def save_orphaned_draft(self, subject: int, text: str) -> None:
        self.annotation_store.set_draft([subject], text)

    def view_state(self, snapshot: Snapshot, conversation: Conversation) -> Json:
        return self.annotation_store.view(self.subjects(snapshot, conversation))

    def save_view_state(self, snapshot: Snapshot, conversation: Conversation, state: Json) -> None:
        with self._store.transaction():
            self.annotation_store.set_view(self.subject(snapshot, conversation), state)

    def mark_seen(self, snapshot: Snapshot, conversation: Conversation) -> None:
        with self._store.transaction():
            latest = max(copy.updated_at or 0 for copy in conversation.copies)
            self.annotation_store.set_seen(self.subject(snapshot, conversation), latest)

    def subject(self, snapshot: Snapshot, conversation: Conversation) -> int:
        """Returns the subject under which the conversation's new annotations are stored."""
        return self.subjects(snapshot, conversation, create=True)[-1]

    def subjects(self, snapshot: Snapshot, conversation: Conversation, *, create: bool = False) -> list[int]:
        """Returns all of the conversation's subjects, read afresh, since the snapshot may predate a draft."""
        subjects = snapshot.owned_by(conversation, self.annotation_store.refs_named(conversation))
        if create and (own := self.annotation_store.subject_for(conversation.copy)) not in subjects:
            subjects.append(own)
        return sorted(subjects)

"""The middle of the window: one conversation, with its header and its draft."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from reread.conversations.plain_text import plain_text
from reread.conversations.snapshot import Snapshot
from reread.conversations.source_info import source_label
from reread.conversations.transcript import is_live
from reread.model.conversation import Conversation, ConversationRef, Note
from reread.model.entries import Entry, Json, ToolCall
from reread.model.errors import RereadError
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.draft_box import DraftBox
from reread.ui.formatting import dotted
from reread.ui.header import Header
from reread.ui.tasks import Work
from reread.ui.text.text_area import show_raw_record
from reread.ui.transcript.slots import ENTRY
from reread.ui.transcript.view import Prepared, TranscriptView
from reread.ui.widgets.controls import Banner, Placeholder, arrange
from reread.ui.widgets.dialogs import edit_text, tell

_SAVE_VIEW_MILLISECONDS = 400


class Reader(QFrame):
    # Another conversation is open, or none, or the same one has changed.
    changed = Signal()
    # The place on show is about to be left for another.
    leaving = Signal()

    def __init__(self, app: AppState, commands: Commands, *, remembers: bool) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setMinimumWidth(380)
        self._app, self._tasks, self._history = app, app.tasks, app.history
        self._remembers = remembers
        self.conversation: Conversation | None = None
        # The shelf on which `conversation` stands, which may be older than the session's.
        self._snapshot = app.snapshot
        self._copy_number: int | None = None
        self.is_opening = False
        self.stray_draft: ConversationRef | None = None
        self._saved_view: Json = None
        self._look: tuple[object, object] = (None, None)
        self.header = Header(app, commands)
        self.warning = Banner({"Problems": commands["panel_problems"].trigger})
        self.warning.text.setObjectName("bad")
        self.view = TranscriptView(self._tasks)
        self.placeholder = Placeholder()
        self.draft = DraftBox(self._tasks)
        self._middle = QStackedWidget()
        self._middle.addWidget(self.placeholder)
        self._middle.addWidget(self.view)
        self._footer = QWidget()
        self.draft.setMaximumWidth(900)
        arrange(QHBoxLayout(self._footer), self.draft, margins=(24, 6, 34, 12))
        self.column = arrange(QVBoxLayout(self), self.header, self.warning, self._middle, self._footer)
        self.column.setStretch(2, 1)
        self._view_timer = QTimer(self, singleShot=True, interval=_SAVE_VIEW_MILLISECONDS)
        self._view_timer.timeout.connect(self._save_view)
        self._connect()
        self._show(self.placeholder, has_header=False)

    def _connect(self) -> None:
        start, requests = self._tasks.start, self.view.requests
        self._app.changed.connect(self._follow_snapshot)
        self.view.state_changed.connect(lambda: self._view_timer.isActive() or self._view_timer.start())
        self.draft.presence_changed.connect(self._app.reload)
        self.draft.note_requested.connect(lambda text: start(self._save_note(text)))
        requests.copy.connect(lambda span: start(self._copy(span)))
        requests.raw_record.connect(lambda entry: start(self._show_raw_record(entry)))
        requests.check_undo.connect(lambda call, tell: start(self._check_undo(call, tell)))
        requests.edit_note.connect(lambda note: start(self._edit_note(note)))
        requests.delete_note.connect(lambda note: start(self._delete_note(note)))

    def open(self, conversation: Conversation, copy_number: int | None = None) -> None:
        self.leaving.emit()
        self._start_opening(conversation, copy_number)

    def visit(self, conversation: Conversation, key: str | None, land: Callable[[], Work]) -> None:
        """Opens the conversation at the entry `key` unless it is open, and then runs `land`."""
        self.leaving.emit()
        if self.conversation and self.conversation.id == conversation.id and not self.is_opening:
            self._tasks.start(land(), replacing="spot")
        else:
            place = {"key": key, "part": ENTRY, "offset": self.view.height() // 4, "at_end": False}
            self._start_opening(conversation, state=place if key else None, land=land)

    def return_to(self, conversation: Conversation, state: Json) -> None:
        self._start_opening(conversation, state=state)

    def _start_opening(
        self,
        conversation: Conversation,
        copy_number: int | None = None,
        *,
        state: Json = None,
        land: Callable[[], Work] | None = None,
    ) -> None:
        async def work() -> None:
            await self._open(self._app.snapshot, conversation, copy_number, state)
            if land:
                self._tasks.start(land(), replacing="spot")

        self.flush()
        self.is_opening = True
        self._tasks.cancel("update")
        self._tasks.cancel("spot")
        self._tasks.start(work(), replacing="open")
        if not conversation.copy.complete:
            self._app.hurry(conversation.copy.files[0])

    def open_stray_draft(self, subject: ConversationRef) -> None:
        self.close_conversation()
        self.stray_draft = subject
        self.header.say(subject.title, dotted(source_label(subject.source), "draft only"), has_commands=False)
        self.placeholder.say(
            "This conversation is no longer on disk", "Your draft is kept until you empty it."
        )
        unsaved = self.draft.unsaved_text(subject.id)
        self.draft.edit(
            subject.id,
            subject.draft if unsaved is None else unsaved,
            partial(self._history.annotations.save_stray_draft, subject.id),
            takes_notes=False,
        )
        self._show(self.placeholder, has_header=True)
        self.changed.emit()

    def close_conversation(self) -> None:
        self.flush()
        self._tasks.cancel("open")
        self._tasks.cancel("update")
        self.conversation, self.stray_draft, self.is_opening = None, None, False
        self.view.clear()
        self.warning.say("")
        self.draft.edit(None, "", None)
        self._show(self.placeholder, has_header=False)
        self.changed.emit()

    def flush(self) -> None:
        self.draft.flush()
        self._save_view()

    def reload(self) -> None:
        """After the workspace has changed what is laid over the conversation."""
        if self.conversation and not self.is_opening:
            conversation = self._app.snapshot.successor(self.conversation)
            if conversation:
                self._tasks.start(self._update(self._app.snapshot, conversation), replacing="update")

    async def _open(
        self, snapshot: Snapshot, conversation: Conversation, copy_number: int | None, place: Json
    ) -> None:
        history, revision = self._history, self._app.revision
        unsaved = self.draft.unsaved_text(conversation.id)
        try:
            # On the writing thread, so that it comes after a draft that is still being saved.
            state, draft = await self._tasks.write(
                lambda: (
                    history.annotations.view_state(snapshot, conversation),
                    history.annotations.draft(snapshot, conversation),
                )
            )
            prepared = await self._prepare(snapshot, conversation, copy_number, (state or {}) | (place or {}))
        except RereadError:
            self.is_opening = False
            raise
        await self._tasks.frame.begin_fresh()
        self.flush()
        self._copy_number, self._saved_view = copy_number, state
        self.stray_draft, self.is_opening = None, False
        if self.conversation and self.conversation.id == conversation.id and not self.draft.is_saved:
            unsaved = self.draft.text
        self.draft.edit(conversation.id, draft if unsaved is None else unsaved, None)
        self._adopt(snapshot, prepared, revision)
        self.view.clear()
        self.view.bar.mark_hits([])
        self._show(self.view, has_header=True)
        self.view.show_transcript(prepared)
        self.changed.emit()
        if snapshot is not self._app.snapshot:
            self._follow_snapshot()

    async def _update(self, snapshot: Snapshot, conversation: Conversation) -> None:
        revision = self._app.revision
        if revision != self._look[1]:
            # Undoing Save as note gives the draft back.
            self.draft.flush()
            typed = self.draft.text
            stored = await self._tasks.write(lambda: self._history.annotations.draft(snapshot, conversation))
            if self.draft.text == typed != stored and self.draft.is_saved:
                self.draft.edit(
                    conversation.id,
                    stored,
                    partial(self._history.annotations.save_draft, snapshot, conversation),
                )
        prepared = await self._prepare(snapshot, conversation, self._copy_number, self.view.state())
        self._adopt(snapshot, prepared, revision)
        self.view.update_transcript(prepared)
        self.changed.emit()

    async def _prepare(
        self, snapshot: Snapshot, conversation: Conversation, copy_number: int | None, state: Json
    ) -> Prepared:
        return await self._tasks.read(
            lambda: self.view.prepare(
                self._history.annotations.open(snapshot, conversation, copy_number), state
            )
        )

    def _adopt(self, snapshot: Snapshot, prepared: Prepared, revision: object) -> None:
        left = self.conversation.id if self.conversation else None
        self._snapshot, self.conversation = snapshot, prepared.transcript.conversation
        if self._remembers:
            is_news = left != self.conversation.id and bool(
                {left, self.conversation.id} & self._app.snapshot.unread
            )
            self._tasks.start(self._mark_seen(snapshot, self.conversation, relists=is_news))
        self._look = _look(self.conversation), revision
        self.header.describe(self.conversation)
        self.warning.say(
            "".join(f"Warning: {problem[:300]}" for problem in self.conversation.copy.metadata.problems[:1])
        )
        self.draft.redirect(
            self.conversation.id, partial(self._history.annotations.save_draft, snapshot, self.conversation)
        )

    async def _mark_seen(self, snapshot: Snapshot, conversation: Conversation, *, relists: bool) -> None:
        await self._tasks.write(lambda: self._history.annotations.mark_seen(snapshot, conversation))
        if relists:
            self._app.reload()

    def _follow_snapshot(self) -> None:
        if self.conversation is None or self.is_opening:
            return
        now = self._app.snapshot.successor(self.conversation)
        if now is None:
            # While the library is being rebuilt, a conversation is missing without being gone.
            if self._app.is_up_to_date:
                self.close_conversation()
                self._app.announced.emit("The conversation that was open is no longer on disk.")
        elif (_look(now), self._app.revision) != self._look:
            self.reload()

    def _show(self, middle: QWidget, *, has_header: bool) -> None:
        self.header.setVisible(has_header)
        self._footer.setVisible(has_header)
        self._middle.setCurrentWidget(middle)
        self.column.activate()

    def _save_view(self) -> None:
        self._view_timer.stop()
        if self.conversation and self._remembers and (state := self.view.state()) != self._saved_view:
            self._saved_view = state
            self._tasks.write_soon(
                partial(self._history.annotations.save_view_state, self._snapshot, self.conversation, state)
            )

    async def _save_note(self, text: str) -> None:
        snapshot, conversation = self._snapshot, self.conversation
        if conversation and text.strip():
            self.draft.flush()
            key = self.view.last_key_in_sight()
            self.view.expect_note()
            await self._app.perform(
                lambda: self._history.annotation_editor.save_note(snapshot, conversation, text, key)
            )
            if self.draft.text == text:
                self.draft.give_away()

    async def _edit_note(self, note: Note) -> None:
        text: str | None = note.text
        while (text := await edit_text(self, "Edit note", text or "")) and text.strip() and text != note.text:
            try:
                await self._app.perform(partial(self._history.annotation_editor.edit_note, note, text))
                return
            except RereadError as error:
                await tell(self, "The note could not be saved", str(error))

    async def _delete_note(self, note: Note) -> None:
        await self._app.perform(lambda: self._history.annotation_editor.delete_note(note))

    async def _check_undo(self, call: ToolCall, tell: Callable[[str], None]) -> None:
        snapshot, conversation = self._snapshot, self.conversation
        if conversation and (
            reason := await self._tasks.read(
                lambda: self._history.reverts.obstacle(snapshot, conversation, call)
            )
        ):
            tell(reason)

    async def _copy(self, span: range) -> None:
        if transcript := self.view.transcript:
            text = await self._tasks.read(
                lambda: plain_text(transcript.uncut(e) for _, e in transcript.entries(span))
            )
            QGuiApplication.clipboard().setText(text)
            self._app.announced.emit("Copied.")

    async def _show_raw_record(self, entry: Entry) -> None:
        if transcript := self.view.transcript:
            await show_raw_record(
                self, await self._tasks.read(lambda: transcript.raw_record(entry)), self._tasks
            )


def _look(conversation: Conversation) -> object:
    copies = {(copy.number, copy.revision, copy.complete, copy.received) for copy in conversation.copies}
    return (
        conversation.id,
        conversation.title,
        conversation.parent_links,
        conversation.subagents,
        is_live(conversation),
        copies,
    )

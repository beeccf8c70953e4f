"""The box under the transcript. What is typed there is on disk within a moment."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPlainTextEdit, QVBoxLayout

from reread.model.errors import RereadError
from reread.ui.formatting import tooltip
from reread.ui.tasks import Tasks
from reread.ui.theme import font
from reread.ui.widgets.controls import arrange, button, label
from reread.ui.widgets.dialogs import typed_text

_SAVE_MILLISECONDS = 250
_RETRY_MILLISECONDS = 3000
_MOST_LINES = 8

Save = Callable[[str], object]


class DraftBox(QFrame):
    note_requested = Signal(str)
    # The conversation has gained or lost its draft.
    presence_changed = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.setObjectName("draft")
        self._tasks = tasks
        self._save: Save | None = None
        # What the box's draft belongs to, and the text that it last sent to be saved.
        self._owner: Hashable = None
        self._sent = ""
        # The newest text of each draft, on show or not, until it is known to be on disk.
        self._unsaved: dict[Hashable, tuple[str, Save]] = {}
        self._is_given_away = False
        self.editor = QPlainTextEdit()
        self.editor.setFont(font(14))
        self.editor.setPlaceholderText("Write a draft or a note")
        self.editor.setAccessibleName("Draft")
        self.editor.setTabChangesFocus(True)
        self.editor.setAcceptDrops(False)
        self.editor.document().setDocumentMargin(1)
        self.editor.installEventFilter(self)
        self.status = label(style="muted", size=12)
        self.note_button = button("Save as note", lambda: self.note_requested.emit(self.text))
        self.buttons = arrange(QHBoxLayout(), self.status, None, self.note_button, spacing=8)
        arrange(QVBoxLayout(self), self.editor, self.buttons, margins=(11, 9, 11, 9), spacing=4)
        # Not restarted by each key, so steady typing is saved too.
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_MILLISECONDS)
        self._timer.timeout.connect(self.flush)
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MILLISECONDS)
        self._retry.timeout.connect(lambda: tasks.start(self.save_all()))
        self.editor.textChanged.connect(self._edited)
        self.editor.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    @property
    def text(self) -> str:
        return typed_text(self.editor)

    @property
    def are_all_saved(self) -> bool:
        return self.is_saved and not self._unsaved

    @property
    def is_saved(self) -> bool:
        return self.text == self._sent and self._owner not in self._unsaved

    def edit(self, owner: Hashable, text: str, save: Save | None, *, takes_notes: bool = True) -> None:
        """Saves the draft that was there, and shows another. `save` runs on the writing thread."""
        self.flush()
        self._owner, self._save, self._sent, self._is_given_away = owner, save, text, False
        self.editor.setPlainText(text)
        self.editor.moveCursor(self.editor.textCursor().MoveOperation.End)
        self.note_button.setVisible(takes_notes)
        self._edited()

    def unsaved_text(self, owner: Hashable) -> str | None:
        return self._unsaved[owner][0] if owner in self._unsaved else None

    def give_away(self) -> None:
        """An action has taken the text. Until more is typed, Ctrl+Z undoes that action, which brings it back."""
        self.editor.clear()
        self._is_given_away = True

    def redirect(self, owner: Hashable, save: Save) -> None:
        """The same draft goes on, for a conversation that is now known by another name."""
        if self._owner in self._unsaved:
            self._unsaved[owner] = self._unsaved.pop(self._owner)
        self._owner, self._save = owner, save

    def flush(self) -> None:
        self._timer.stop()
        text, save = self.text, self._save
        if save and text != self._sent:
            changes_presence, self._sent = bool(text) != bool(self._sent), text
            self._unsaved[self._owner] = text, save
            self._tasks.start(
                self._report(
                    self._tasks.write(partial(save, text)), self._unsaved[self._owner], changes_presence
                )
            )

    async def save_all(self) -> list[str]:
        """Tries every draft that is not on disk yet, and gives the texts of those that still are not."""
        self.flush()
        saving = [(self._tasks.write(partial(draft[1], draft[0])), draft) for draft in self._unsaved.values()]
        for future, draft in saving:
            # The first failure was reported.
            with suppress(RereadError):
                await self._report(future, draft, changes_presence=True)
        return [text for text, _ in self._unsaved.values() if text]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self.setProperty("focused", event.type() == QEvent.Type.FocusIn)
            self.style().polish(self)
            self.update()
        return (
            self._is_given_away
            and event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.matches(QKeySequence.StandardKey.Undo)
        )

    async def _report(
        self, saving: "asyncio.Future[object]", draft: tuple[str, Save], changes_presence: bool
    ) -> None:
        try:
            await saving
            self._unsaved = {owner: each for owner, each in self._unsaved.items() if each is not draft}
            self.status.setToolTip("")
        except RereadError as error:
            self._retry.start()
            self.status.setToolTip(tooltip(str(error)))
            raise
        finally:
            self.status.setText(self._state_in_words())
        if changes_presence:
            self.presence_changed.emit()

    def _edited(self) -> None:
        text = self.text
        self._is_given_away &= not text
        self.note_button.setEnabled(bool(text.strip()))
        self.status.setText(self._state_in_words())
        if text != self._sent and not self._timer.isActive():
            self._timer.start()

    def _state_in_words(self) -> str:
        if self.is_saved:
            return "Draft saved" if self._sent else ""
        return "Draft not saved" if self._retry.isActive() else "Saving…"

    def _fit(self) -> None:
        lines = max(round(self.editor.document().size().height()), 1)
        self.editor.setFixedHeight(
            min(lines, _MOST_LINES) * (self.editor.fontMetrics().lineSpacing() + 1) + 4
        )
        policy = Qt.ScrollBarPolicy
        self.editor.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if lines > _MOST_LINES else policy.ScrollBarAlwaysOff
        )

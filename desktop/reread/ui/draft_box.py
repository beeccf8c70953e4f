"""The box under the transcript. What is typed there is on disk within a moment."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPlainTextEdit, QVBoxLayout

from reread.model.errors import RereadError
from reread.ui.controls import arrange, button, label
from reread.ui.dialogs import typed_text
from reread.ui.tasks import Tasks
from reread.ui.theme import font

_SAVE_MILLISECONDS = 250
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
        self._saved = ""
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
        self.editor.textChanged.connect(self._edited)
        self.editor.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    @property
    def text(self) -> str:
        return typed_text(self.editor)

    @property
    def is_saved(self) -> bool:
        return self.text == self._saved

    def edit(self, text: str, save: Save | None, *, takes_notes: bool = True) -> None:
        """Saves the draft that was there, and shows another. `save` runs on the writing thread."""
        self.flush()
        self._save, self._saved, self._is_given_away = save, text, False
        self.editor.setPlainText(text)
        self.editor.moveCursor(self.editor.textCursor().MoveOperation.End)
        self.note_button.setVisible(takes_notes)
        self._edited()

    def give_away(self) -> None:
        """An action has taken the text. Until more is typed, Ctrl+Z undoes that action, which brings it back."""
        self.editor.clear()
        self._is_given_away = True

    def redirect(self, save: Save) -> None:
        """The same draft goes on, for a conversation that is now known by another name."""
        self._save = save

    def flush(self) -> None:
        self._timer.stop()
        text, save = self.text, self._save
        if save and text != self._saved:
            changes_presence, self._saved = bool(text) != bool(self._saved), text
            self._tasks.start(self._report(self._tasks.write(lambda: save(text)), text, changes_presence))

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

    async def _report(self, saving: "asyncio.Future[object]", text: str, changes_presence: bool) -> None:
        try:
            await saving
        except RereadError as error:
            if self._saved == text:
                # No text equals this, so the next flush tries again.
                self._saved = "\u2029"
            self.status.setText("Draft not saved")
            self.status.setToolTip(str(error))
            raise
        if text == self.text:
            self.status.setText("Draft saved" if text else "")
        if changes_presence:
            self.presence_changed.emit()

    def _edited(self) -> None:
        text = self.text
        self._is_given_away &= not text
        self.note_button.setEnabled(bool(text.strip()))
        self.status.setText("Saving…" if text != self._saved else "Draft saved" if text else "")
        if text != self._saved and not self._timer.isActive():
            self._timer.start()

    def _fit(self) -> None:
        lines = max(round(self.editor.document().size().height()), 1)
        self.editor.setFixedHeight(
            min(lines, _MOST_LINES) * (self.editor.fontMetrics().lineSpacing() + 1) + 4
        )
        policy = Qt.ScrollBarPolicy
        self.editor.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if lines > _MOST_LINES else policy.ScrollBarAlwaysOff
        )

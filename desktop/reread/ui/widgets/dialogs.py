"""Dialogs are awaited, never `exec`ed: a nested event loop would break every other task."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from reread.ui.widgets.controls import arrange, label

_REST_SECONDS = 0.004


async def finished(dialog: QDialog) -> int:
    """The dialog can still be asked for its values, until control next returns to the event loop."""
    result: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if result.done() else result.set_result(code))
    try:
        # Building a dialog takes one frame, and showing it another.
        await asyncio.wait([result], timeout=_REST_SECONDS)
        if not result.done():
            dialog.open()
        return await result
    finally:
        dialog.hide()
        dialog.deleteLater()


class Question(QDialog):
    """A heading, some words, perhaps a widget, and buttons. It finishes with the chosen answer's number from 1."""

    def __init__(
        self,
        parent: QWidget,
        heading: str,
        text: str,
        answers: Sequence[str],
        *,
        body: QWidget | None = None,
        dismissal: str | None = "Cancel",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(heading.replace("[*]", "[ *]"))
        self.heading = label(heading, size=15, weight=600, wraps=True)
        self.text = label(text, wraps=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.buttons: dict[str, QPushButton] = {}
        for number, answer in [
            *([(0, dismissal)] if dismissal else []),
            *reversed(list(enumerate(answers, 1))),
        ]:
            choice = self.buttons[answer] = QPushButton(answer)
            choice.setAutoDefault(False)
            choice.clicked.connect(lambda _checked=False, number=number: self.done(number))
        row = arrange(QHBoxLayout(), None, *self.buttons.values(), margins=(0, 8, 0, 0), spacing=8)
        column = arrange(
            QVBoxLayout(self), self.heading, self.text, row, margins=(22, 20, 22, 18), spacing=10
        )
        # A minimum on the dialog itself would let a small screen squeeze it below what its body needs.
        column.addStrut(416)
        self.text.setVisible(bool(text))
        if body:
            column.insertWidget(2, body, 1)
        if self.buttons:
            self.make_default(list(self.buttons)[-1])

    def make_default(self, answer: str) -> None:
        self.buttons[answer].setDefault(True)
        self.buttons[answer].setFocus()


async def ask(
    parent: QWidget, heading: str, text: str, *answers: str, body: QWidget | None = None
) -> str | None:
    """The first answer is the default. None is Cancel."""
    number = await finished(Question(parent, heading, text, answers, body=body))
    return answers[number - 1] if number else None


async def tell(parent: QWidget, heading: str, text: str, body: QWidget | None = None) -> None:
    await finished(Question(parent, heading, text, [], body=body, dismissal="Close"))


async def edit_text(parent: QWidget, heading: str, text: str) -> str | None:
    editor = QPlainTextEdit()
    editor.setPlainText(text)
    editor.setAccessibleName(heading)
    editor.setTabChangesFocus(True)
    dialog = Question(parent, heading, "", ["Save"], body=editor)
    editor.setFocus()
    return typed_text(editor) if await finished(dialog) else None


def typed_text(editor: QPlainTextEdit) -> str:
    """`toPlainText` would turn no-break spaces into plain ones."""
    return editor.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")


async def choose_to_open(
    parent: QWidget, heading: str, *, folder: bool, start: Path | None = None
) -> list[str]:
    dialog = QFileDialog(parent, heading, str(start or Path.home()))
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles)
    return dialog.selectedFiles() if await finished(dialog) else []


async def choose_to_save(parent: QWidget, heading: str, suggestion: Path) -> str | None:
    dialog = QFileDialog(parent, heading, str(suggestion.parent))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    dialog.selectFile(suggestion.name)
    return dialog.selectedFiles()[0] if await finished(dialog) else None


def new_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def pop_up(parent: QWidget, actions: Sequence[QAction | None], at: QPoint) -> None:
    menu = new_menu(parent)
    for action in actions:
        if action:
            menu.addAction(action)
        else:
            menu.addSeparator()
    menu.popup(at)

"""Dialogs that are awaited. None is ever `exec`ed, since a nested event loop would break every other task."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QProgressBar,
    QPushButton,
    QWidget,
)

from reread.ui.widgets.controls import label, named
from reread.ui.widgets.layout import hbox, vbox


async def run_dialog(dialog: QDialog) -> int:
    """Shows the dialog until it is closed. Its widgets can still be read until the caller's next `await`."""
    result: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if result.done() else result.set_result(code))
    try:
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
        answers: Sequence[str] = (),
        body: QWidget | None = None,
        dismissal: str = "Cancel",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(heading.replace("[*]", "[ *]"))
        self._answers = answers
        self.text = label(text, wraps=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.buttons: dict[str, QPushButton] = {}
        for number, answer in [(0, dismissal), *reversed(list(enumerate(answers, 1)))]:
            choice = self.buttons[answer] = QPushButton(answer, autoDefault=False)
            choice.clicked.connect(lambda _checked=False, number=number: self.done(number))
        title = label(heading, size=15, weight=600, wraps=True)
        row = hbox(None, *self.buttons.values(), margins=(0, 8, 0, 0), spacing=8)
        column = vbox(title, self.text, row, on=self, margins=(22, 20, 22, 18), spacing=10)
        # Added last, so that Tab goes on from it to whatever it gains later, and only then round to the buttons.
        if body:
            column.insertWidget(2, body, 1)
        # A minimum on the dialog itself would let a small screen squeeze it below what its body needs.
        column.addStrut(416)
        self.text.setVisible(bool(text))
        self.make_default(answers[0] if answers else dismissal)

    def make_default(self, answer: str) -> None:
        self.buttons[answer].setDefault(True)
        self.buttons[answer].setFocus()

    async def answer(self, focus: QWidget | None = None) -> str | None:
        """Shows the dialog and gives the chosen answer, or None if it was dismissed."""
        if focus:
            focus.setFocus()
        number = await run_dialog(self)
        return self._answers[number - 1] if number else None


class ProgressDialog(Question):
    """A bar with Cancel, which is on show for the length of a `with` block."""

    def __init__(self, parent: QWidget, heading: str, text: str, total: int = 0) -> None:
        self.bar = named(QProgressBar(textVisible=False, maximum=total), heading)
        super().__init__(parent, heading, text, body=self.bar)

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_error: object) -> None:
        self.hide()
        self.deleteLater()


async def ask(
    parent: QWidget, heading: str, text: str, *answers: str, body: QWidget | None = None
) -> str | None:
    """Gives the chosen answer, or None for Cancel. The first answer is the default."""
    return await Question(parent, heading, text, answers, body).answer()


async def confirm_risk(parent: QWidget, heading: str, text: str, answer: str) -> bool:
    """Asks before something that cannot be taken back, so Enter means Cancel."""
    question = Question(parent, heading, text, [answer])
    question.make_default("Cancel")
    return bool(await question.answer())


async def tell(parent: QWidget, heading: str, text: str, body: QWidget | None = None) -> None:
    await Question(parent, heading, text, body=body, dismissal="Close").answer()


async def choose_to_open(
    parent: QWidget, heading: str, *, folder: bool, start: Path | None = None
) -> list[str]:
    dialog = QFileDialog(parent, heading, str(start or Path.home()))
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles)
    return dialog.selectedFiles() if await run_dialog(dialog) else []


async def choose_to_save(parent: QWidget, heading: str, suggestion: Path) -> str | None:
    dialog = QFileDialog(parent, heading, str(suggestion.parent))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    dialog.selectFile(suggestion.name)
    return dialog.selectedFiles()[0] if await run_dialog(dialog) else None

"""The Help menu's dialogs, and the demo."""

import sys

from PySide6.QtCore import QProcess
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QGridLayout, QWidget

from reread import __version__
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.widgets.controls import label
from reread.ui.widgets.dialogs import tell


async def show_shortcuts(parent: QWidget, commands: Commands) -> None:
    table, shortcuts = QWidget(), [*commands.shortcuts(), ("Tab", "Next control"), ("Space", "Press it")]
    grid = QGridLayout(table)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setHorizontalSpacing(22)
    grid.setVerticalSpacing(4)
    height = (len(shortcuts) + 1) // 2
    for index, (keys, text) in enumerate(shortcuts):
        column, row = divmod(index, height)
        grid.addWidget(label(keys, style="muted"), row, 2 * column)
        grid.addWidget(label(text.rstrip("…")), row, 2 * column + 1)
    await tell(parent, "Keyboard shortcuts", "", table)


async def show_about(parent: QWidget) -> None:
    text = (
        "A viewer for the history of AI chats and coding agents. Nothing that it reads leaves this machine."
    )
    await tell(parent, f"Reread {__version__}", text)


async def copy_diagnostics(app: AppState) -> None:
    def gather() -> str:
        from reread.features.diagnostics import as_text

        return as_text(app.history.sync.consistently(app.history.diagnostics.report))

    QGuiApplication.clipboard().setText(await app.tasks.read(gather))
    app.announced.emit("Copied the diagnostics. They name files, but hold no conversation text.")


def start_demo() -> None:
    """In a process of its own, because the demo has its own library and workspace."""
    module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "reread"]
    QProcess.startDetached(sys.executable, [*module, "--demo"])

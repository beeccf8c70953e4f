"""File > Preferences."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QScrollArea, QStackedWidget, QWidget

from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.folder_actions import FolderActions
from reread.ui.preferences.general import AppearancePage, FoldersPage
from reread.ui.preferences.keeping import KeepingPage
from reread.ui.preferences.memory import MemoryPage
from reread.ui.preferences.page import Page
from reread.ui.preferences.redaction import RedactionPage
from reread.ui.widgets.controls import arrange
from reread.ui.widgets.dialogs import Question, finished

_PAGES: tuple[type[Page], ...] = (AppearancePage, FoldersPage, KeepingPage, RedactionPage, MemoryPage)


async def show_preferences(
    window: QWidget, app: AppState, commands: Commands, folders: FolderActions, first: str = ""
) -> None:
    body, titles, stack = QWidget(), QListWidget(), QStackedWidget()
    body.setMinimumSize(700, 400)
    titles.setObjectName("pages")
    titles.setAccessibleName("Pages")
    titles.setFixedWidth(140)
    titles.currentRowChanged.connect(stack.setCurrentIndex)
    arrange(QHBoxLayout(body), titles, stack, spacing=20)
    dialog = Question(window, "Preferences", "", [], body=body, dismissal="Close")
    for kind in _PAGES:
        page, area = kind(app, commands, folders), QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(page)
        stack.addWidget(area)
        titles.addItem(kind.title)
        await page.fill()
        page.column.addStretch(1)
    titles.setCurrentRow(next((row for row, kind in enumerate(_PAGES) if kind.title == first), 0))
    titles.setFocus()
    await finished(dialog)
    app.request("refresh")

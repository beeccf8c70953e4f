"""File > Preferences. Each feature brings its own tab."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QListWidget,
    QScrollArea,
    QStackedWidget,
    QWidget,
)

from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.folders.preferences import FoldersTab
from reread.ui.keeping.preferences import KeepingTab
from reread.ui.memory.preferences import MemoryTab
from reread.ui.preferences_tab import PreferencesTab
from reread.ui.redaction.preferences import RedactionTab
from reread.ui.theme import CHOICES, TEXT_SIZES
from reread.ui.widgets.controls import add_field, named, styled
from reread.ui.widgets.dialogs import Question
from reread.ui.widgets.layout import hbox


class AppearanceTab(PreferencesTab):
    title = "Appearance"

    async def fill(self) -> None:
        form = QFormLayout(horizontalSpacing=16, verticalSpacing=10)
        for name, prefix, choices in (("Theme", "theme", CHOICES), ("Text size", "text", TEXT_SIZES)):
            box, actions = QComboBox(), [self.commands[f"{prefix}_{choice}"] for choice in choices]
            box.addItems([action.iconText() for action in actions])
            box.setCurrentIndex([action.isChecked() for action in actions].index(True))
            box.currentIndexChanged.connect(lambda index, actions=actions: actions[index].trigger())
            box.setFixedWidth(200)
            add_field(form, name, box)
        self.column.addLayout(form)
        self.explain(
            "Text size is that of the transcript. To scale the whole window, use your system's display settings."
        )


_TABS = (AppearanceTab, FoldersTab, KeepingTab, RedactionTab, MemoryTab)


async def show_preferences(app: AppState, commands: Commands, first: str = "") -> None:
    """Shows the dialog, at the tab with the title `first` if there is one."""
    body, titles, stack = QWidget(), named(styled(QListWidget(), "pages"), "Pages"), QStackedWidget()
    body.setMinimumSize(700, 400)
    titles.setFixedWidth(140)
    titles.currentRowChanged.connect(stack.setCurrentIndex)
    hbox(titles, stack, on=body, spacing=20)
    dialog = Question(app.window, "Preferences", "", body=body, dismissal="Close")
    for kind in _TABS:
        tab, area = kind(app, commands), QScrollArea(widgetResizable=True)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setWidget(tab)
        stack.addWidget(area)
        titles.addItem(kind.title)
        await tab.fill()
        tab.column.addStretch(1)
    titles.setCurrentRow(next((row for row, kind in enumerate(_TABS) if kind.title == first), 0))
    await dialog.answer(titles)
    app.sync()

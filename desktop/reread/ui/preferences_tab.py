"""The base class of the tabs of the Preferences dialog, in which every change takes effect at once."""

from collections.abc import Callable
from typing import ClassVar

from PySide6.QtWidgets import QCheckBox, QWidget

from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.widgets.controls import label
from reread.ui.widgets.layout import vbox


class PreferencesTab(QWidget):
    title: ClassVar[str]

    def __init__(self, app: AppState, commands: Commands) -> None:
        super().__init__()
        self.app, self.commands = app, commands
        self.column = vbox(on=self, margins=(0, 0, 8, 0), spacing=8)

    async def fill(self) -> None:
        raise NotImplementedError

    def explain(self, text: str) -> None:
        self.column.addWidget(label(text, style="muted", size=12, wraps=True))

    def add_heading(self, text: str) -> None:
        self.column.addSpacing(8 if self.column.count() else 0)
        self.column.addWidget(label(text, weight=600))

    def add_switch(self, text: str, turn: Callable[[bool], object], *, is_on: bool) -> QCheckBox:
        switch = QCheckBox(text.replace("&", "&&"))
        switch.setChecked(is_on)
        switch.toggled.connect(turn)
        self.column.addWidget(switch)
        return switch

"""The theme, the size of text, and the folders."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QVBoxLayout, QWidget

from reread.model.conversation import Folder
from reread.ui.preferences.page import Page
from reread.ui.theme import CHOICES, TEXT_SIZES, font
from reread.ui.widgets.controls import ElidedLabel, Link, add_field, arrange, button, label
from reread.ui.widgets.stack import discard


class AppearancePage(Page):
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


class FoldersPage(Page):
    title = "Folders"

    async def fill(self) -> None:
        self.explain(
            "The agents' usual folders are found by themselves. Received history is never merged with yours."
        )
        self._rows = arrange(QVBoxLayout(), spacing=10)
        self.column.addLayout(self._rows)
        self._add = button("Add folder…", self.commands["add_folder"].trigger)
        self.column.addLayout(arrange(QHBoxLayout(), self._add, None, margins=(0, 6, 0, 0)))
        self._shown: list[Folder] = []
        self.app.changed.connect(self._list)
        self._list()

    def _list(self) -> None:
        if self._shown == self.app.folders:
            return
        self._shown = self.app.folders
        while (old := self._rows.takeAt(0)) and (widget := old.widget()):
            discard(widget)
        for folder in self._shown:
            row, path = QWidget(), ElidedLabel(font(13), elide=Qt.TextElideMode.ElideMiddle)
            path.setText(folder.path)
            whose = label(
                "Found by itself" if folder.usual else "Received" if folder.received else "Mine",
                style="muted",
                size=12,
            )
            offers = {} if folder.usual else self.folders.offers_for(folder)
            links = [Link(None, text, act) for text, act in offers.items()]
            arrange(QVBoxLayout(row), path, arrange(QHBoxLayout(), whose, *links, None, spacing=8), spacing=1)
            self._rows.addWidget(row)
            for link in links:
                # Qt can only move a control behind another, so the two trade places.
                self.setTabOrder(self._add, link)
                self.setTabOrder(link, self._add)

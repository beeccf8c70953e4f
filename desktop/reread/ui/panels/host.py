"""The place at the right of the window, which holds one panel at a time."""

import re
import time
from collections.abc import Callable, Iterable
from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QStackedWidget, QVBoxLayout, QWidget

from reread.ui.commands import Commands
from reread.ui.tasks import Tasks
from reread.ui.widgets.controls import arrange, button, label, styled_frame
from reread.ui.widgets.stack import discard

_LONG_WORD = re.compile(r"[!-~]{22,}")
_BUILD_SECONDS = 0.006

Sections = Iterable[list[QWidget]]


class Panel(QFrame):
    """Filled only while it is in sight."""

    name: ClassVar[str]
    title: ClassVar[str]
    least_width: ClassVar[int] = 220

    def fill(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        if self.isVisible():
            self.fill()

    def showEvent(self, event: QShowEvent) -> None:
        self.fill()


class SectionPanel(Panel):
    """A scrolling column of sections with a line between them."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._area = QScrollArea(widgetResizable=True)
        self._area.setObjectName("panel")
        self._area.setAccessibleName(self.title)
        self._page = styled_frame("panel")
        self._column = arrange(QVBoxLayout(self._page), None, margins=(14, 0, 14, 10))
        self._area.setWidget(self._page)
        self._built: list[QWidget] = []
        self._shown: object = None
        arrange(QVBoxLayout(self), self._area)

    def is_showing(self, content: object) -> bool:
        """Notes what is about to be shown, so that an update that changes nothing disturbs nothing."""
        is_same, self._shown = content == self._shown, content
        return is_same

    def show_sections(self, build: Callable[[], Sections]) -> None:
        self._tasks.start(self._show_sections(build), replacing=f"sections of {self.name}")

    async def _show_sections(self, build: Callable[[], Sections]) -> None:
        """Each takes the place of the one that was there, a few to a frame."""
        frame, count = self._tasks.frame, 0
        await frame.begin_fresh()
        for count, widgets in enumerate(build(), 1):
            section, rule = QWidget(self._page), styled_frame("rule")
            rule.setFixedHeight(1)
            inner = arrange(QVBoxLayout(), *widgets, margins=(0, 9, 0, 9), spacing=3)
            arrange(QVBoxLayout(section), rule, inner)
            self._discard(self._built[count - 1 : count])
            self._built[count - 1 : count] = [section]
            self._column.insertWidget(count - 1, section)
            section.show()
            if time.perf_counter() > frame.begin() + _BUILD_SECONDS:
                await frame.begin_fresh()
        self._discard(self._built[count:])
        del self._built[count:]

    def _discard(self, sections: list[QWidget]) -> None:
        for section in sections:
            self._column.removeWidget(section)
            discard(section)


def breakable(text: str) -> str:
    """So that a label wraps inside paths and IDs too, which have no spaces."""
    return _LONG_WORD.sub(lambda word: "\u200b".join(word[0]), text)


def paragraph(text: str, *, style: str = "", size: int = 13, weight: int = 400) -> QWidget:
    result = label(breakable(text[:2000]), style=style, size=size, weight=weight, wraps=True)
    result.setAccessibleName(text)
    return result


def spread(left: QWidget, right: QWidget) -> QWidget:
    line = QWidget()
    arrange(QHBoxLayout(line), left, right).setStretch(0, 1)
    return line


class PanelHost(QFrame):
    changed = Signal()

    def __init__(self, commands: Commands, panels: list[Panel]) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._commands = commands
        self.panels = {panel.name: panel for panel in panels}
        self.open_name: str | None = None
        self._title = label(weight=600)
        self.chevron = button("›", lambda: self.open(None), style="flat", name="Collapse the panel")
        self.pages = QStackedWidget()
        for panel in panels:
            self.pages.addWidget(panel)
            commands[f"panel_{panel.name}"].triggered.connect(
                lambda is_on, name=panel.name: self.open(name if is_on else None)
            )
        heading = arrange(QHBoxLayout(), self._title, None, self.chevron, margins=(14, 10, 8, 7))
        arrange(QVBoxLayout(self), heading, self.pages)
        self.hide()

    def open(self, name: str | None) -> None:
        self.open_name = name if name in self.panels else None
        for each, panel in self.panels.items():
            self._commands[f"panel_{each}"].setChecked(each == name)
            if each == name:
                self._title.setText(panel.title)
                self.pages.setCurrentWidget(panel)
                self.setMinimumWidth(panel.least_width)
        self.setVisible(self.open_name is not None)
        self.changed.emit()

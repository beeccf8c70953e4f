"""Shows a long text in a dialog: a raw record, or the diff that an undo would write."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from reread.ui.tasks import Delay, Tasks
from reread.ui.text.block import TextBlock
from reread.ui.text.long_text import Content, LongText, code_content
from reread.ui.widgets.dialogs import Question


class TextArea(QScrollArea):
    def __init__(self, content: Content, tasks: Tasks) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._text = LongText(self, content, tasks, index=0, turned=self._turned, margins=(10, 8, 4, 8))
        self.setWidget(self._text)
        self._text.setAutoFillBackground(False)
        self._timer = Delay(self, 1, self._write_more)

    def sizeHint(self) -> QSize:
        return QSize(760, 440)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _write_more(self) -> None:
        for block in self._text.findChildren(TextBlock):
            block.advance(0)
        self._fit()

    def _turned(self, _index: int) -> None:
        self.verticalScrollBar().setValue(0)
        self._fit()

    def _fit(self) -> None:
        self._text.fit(self.viewport().width())
        if not all(block.is_finished for block in self._text.findChildren(TextBlock)):
            self._timer.start()


def preview_area(content: Content, tasks: Tasks) -> TextArea:
    """Makes a boxed area that is about as tall as its text."""
    area = TextArea(content, tasks)
    area.setObjectName("boxed")
    area.setMinimumWidth(720)
    area.setFixedHeight(max(90, min(20 * content.text.count("\n") + 44, 440)))
    return area


async def show_raw_record(parent: QWidget, text: str, tasks: Tasks) -> None:
    area = TextArea(code_content("", "json", load=lambda: text), tasks)
    if await Question(parent, "Raw record", "", ["Copy"], area, "Close").answer():
        QGuiApplication.clipboard().setText(text)

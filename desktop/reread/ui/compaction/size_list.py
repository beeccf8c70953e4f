"""Lists of names with columns of figures, as the dialogs about storage show them."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from reread.ui.formatting import dotted
from reread.ui.theme import colours, font
from reread.ui.widgets.controls import arrange
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import Span, draw_dot, draw_spans

_ROW_HEIGHT = 28
_COLUMN_WIDTH = 104
# What a table leaves on each side of a row's words.
_INSET = 17
_PADDING = 4


@dataclass(frozen=True, slots=True)
class SizeRow:
    identity: object
    name: str
    figures: tuple[str, ...]
    note: str = ""
    dot: str | None = None
    # Whether the last figure calls for attention.
    is_marked: bool = False

    def describe(self) -> str:
        return dotted(self.name, self.note, *self.figures)

    def draw(self, painter: QPainter, area: QRect) -> None:
        palette = colours()
        if self.dot:
            draw_dot(painter, area.left(), area.center().y(), self.dot)
        figures = [
            Span(
                text,
                font(12),
                palette.warning if self.is_marked and n == len(self.figures) else palette.muted,
            )
            for n, text in enumerate(self.figures, 1)
        ]
        words = [Span(self.name, font(13), palette.text, gap=8), Span(self.note, font(12), palette.muted)]
        _draw_columns(painter, area.adjusted(14 if self.dot else 0, 0, 0, 0), words, figures)


class SizeList(QWidget):
    """As tall as its lines, up to `most` of them; without that, as tall as there is room for."""

    def __init__(
        self, headings: Sequence[str], *, most: int | None = None, is_selectable: bool = False
    ) -> None:
        super().__init__()
        self._headings, self._most = headings, most
        self.list_view: ListView[SizeRow] = ListView("lines", headings[0], _ROW_HEIGHT)
        modes = ListView.SelectionMode
        self.list_view.setSelectionMode(modes.SingleSelection if is_selectable else modes.NoSelection)
        self.list_view.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.list_view.verticalScrollBar().rangeChanged.connect(lambda: self.update())
        arrange(QVBoxLayout(self), self.list_view, margins=(0, 22, 0, 0))
        self.setMinimumWidth(500)

    def show_rows(self, lines: Sequence[SizeRow]) -> None:
        if lines != self.list_view.rows:
            self.list_view.set_rows(lines)
        if self._most:
            self.list_view.setFixedHeight(
                min(max(len(lines), 1), self._most) * _ROW_HEIGHT + 2 * (_PADDING + 1)
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        viewport = self.list_view.viewport().geometry()
        right = _INSET - 7 if self.list_view.verticalScrollBar().isVisible() else _INSET
        area = QRect(viewport.left() + _INSET, 0, viewport.width() - _INSET - right, 20)
        spans = [Span(text.upper(), font(11, 600), colours().muted) for text in self._headings]
        with QPainter(self) as painter:
            _draw_columns(painter, area, spans[:1], spans[1:])


def _draw_columns(painter: QPainter, area: QRect, words: Sequence[Span], figures: Sequence[Span]) -> None:
    for figure in reversed(figures):
        draw_spans(painter, area, [], [figure])
        area = area.adjusted(0, 0, -_COLUMN_WIDTH, 0)
    draw_spans(painter, area, words)

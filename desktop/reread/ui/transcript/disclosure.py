"""The line that opens and closes a card, a fold or a thought."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from reread.ui.theme import colours
from reread.ui.widgets.controls import Link, PaintedButton
from reread.ui.widgets.painting import Span, draw_spans

_POINTING_DOWN = (-3.5, -2.5), (3.5, -2.5), (0, 3.5)
_POINTING_RIGHT = (-2.5, -3.5), (3.5, 0), (-2.5, 3.5)


class Disclosure(PaintedButton):
    def __init__(
        self,
        parent: QWidget,
        toggled: Callable[[bool], object],
        left: Sequence[Span],
        right: Sequence[Span] = (),
        *,
        is_open: bool,
        inset: int = 10,
        at: int | None = None,
    ) -> None:
        super().__init__(parent, lambda: toggled(self.isChecked()))
        self._left, self._right, self._inset, self.at = left, list(right), inset, at
        self.link: Link | None = None
        self.setCheckable(True)
        self.setChecked(is_open)
        self.setAccessibleName(" ".join(span.text for span in (*left, *right) if span.text))

    def fit(self, width: int) -> int:
        height = 30 if self._inset else 22
        self.resize(width, height)
        if link := self.link:
            link.move(width - self._inset - link.width() + Link.PADDING, (height - link.height()) // 2)
        return height

    def paintEvent(self, event: QPaintEvent) -> None:
        x, y = self._inset + 3.5, self.height() / 2
        corners = _POINTING_DOWN if self.isChecked() else _POINTING_RIGHT
        end = self._inset + (self.link.width() + 2 if self.link else 0)
        with QPainter(self) as painter:
            draw_spans(painter, self.rect().adjusted(self._inset + 16, 0, -end, 0), self._left, self._right)
            self.draw_focus(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours().accent if self.underMouse() else colours().muted))
            painter.drawPolygon([QPointF(x + dx, y + dy) for dx, dy in corners])

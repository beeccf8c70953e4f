"""One line of differently styled words, as lists and cards draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from reread.ui.formatting import isolated
from reread.ui.theme import text_width

_ALIGNMENT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextSingleLine
_LONGEST = 300


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    font: QFont
    colour: str
    # The room left after it.
    gap: int = 0
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight


def spans_width(spans: Sequence[Span]) -> int:
    return sum(text_width(span.text, span.font) + span.gap for span in spans if span.text)


def draw_spans(painter: QPainter, area: QRect, left: Sequence[Span], right: Sequence[Span] = ()) -> None:
    """The right spans are drawn whole; the left ones are cut to the room that remains."""
    right_width = spans_width(right)
    _draw(painter, area.adjusted(area.width() - right_width, 0, 0, 0), right)
    _draw(painter, area.adjusted(0, 0, -right_width - (10 if right_width else 0), 0), left)


def draw_box(
    painter: QPainter, area: QRect | QRectF, fill: str | None, border: str | None = None, radius: float = 7
) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.setPen(QColor(border or Qt.GlobalColor.transparent))
    inset = 0.5 if border else 0
    painter.drawRoundedRect(QRectF(area).adjusted(inset, inset, -inset, -inset), radius, radius)
    painter.restore()


def draw_dot(painter: QPainter, x: int, middle: int, colour: str) -> None:
    draw_box(painter, QRect(x, middle - 3, 8, 8), colour, radius=4)


def _draw(painter: QPainter, area: QRect, spans: Sequence[Span]) -> None:
    x = area.left()
    for span in spans:
        room = area.right() + 1 - x
        if not span.text or room <= 0:
            continue
        text = span.text[:_LONGEST]
        painter.setFont(span.font)
        painter.setPen(QColor(span.colour))
        fitted = _fitted(text, span.font, span.elide, room)
        painter.drawText(QRect(x, area.top(), room + 2, area.height()), _ALIGNMENT, fitted)
        if span is not spans[-1]:
            x += text_width(text, span.font) + span.gap


@lru_cache(maxsize=2048)
def _fitted(text: str, in_font: QFont, elide: Qt.TextElideMode, room: int) -> str:
    fitted = QFontMetrics(in_font).elidedText(text, elide, room)
    return fitted if text.isascii() else isolated(fitted)

"""Draws lines of differently styled words, and the boxes and dots that lists and cards put round them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from reread.ui.formatting import isolated, number
from reread.ui.theme import colours, font, text_width

_ALIGNMENT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextSingleLine
_LONGEST = 300


@dataclass(frozen=True, slots=True)
class Span:
    """A run of words in one font and colour."""

    text: str
    font: QFont
    colour: str
    # The room left after it.
    gap: int = 0
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight


def plain(text: str, size: int = 13, weight: int = 400, gap: int = 0) -> Span:
    return Span(text, font(size, weight), colours().text, gap)


def muted(text: str, size: int = 12, weight: int = 400, gap: int = 0) -> Span:
    return Span(text, font(size, weight), colours().muted, gap)


def line_counts(added: int, removed: int, gap: int = 0) -> list[Span]:
    """Gives "+3 −1" in green and red."""
    plus = Span(f"+{number(added)}", font(12), colours().good, 4)
    return [plus, Span(f"−{number(removed)}", font(12), colours().bad, gap)]


def line_in(area: QRect, top: int) -> QRect:
    """Gives the room for one line of words, that far down the area."""
    return QRect(area.left(), area.top() + top, area.width(), 20)


def spans_width(spans: Sequence[Span]) -> int:
    return sum(text_width(span.text, span.font) + span.gap for span in spans if span.text)


def draw_spans(painter: QPainter, area: QRect, left: Sequence[Span], right: Sequence[Span] = ()) -> None:
    """Draws the right spans whole, and cuts the left ones to the room that remains."""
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


def after_dot(painter: QPainter, area: QRect, colour: str | None, width: int = 13) -> QRect:
    """Draws a dot at the left of the area, if there is a colour, and gives the room that remains."""
    if not colour:
        return area
    draw_box(painter, QRect(area.left(), area.center().y() - 3, 8, 8), colour, radius=4)
    return area.adjusted(width, 0, 0, 0)


def draw_meter(painter: QPainter, track: QRectF, share: float, colour: str, track_colour: str) -> None:
    """Draws a rounded bar that is filled to `share`, from 0 to 1."""
    radius = track.height() / 2
    draw_box(painter, track, track_colour, radius=radius)
    if share:
        track.setWidth(max(track.height(), track.width() * share))
        draw_box(painter, track, colour, radius=radius)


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

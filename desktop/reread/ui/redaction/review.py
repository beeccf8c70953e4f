"""The findings in their context, each to be left ticked or spared."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QEvent, QModelIndex, QObject, QRect, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from reread.conversations.plain_text import displayable
from reread.features.redaction import Finding
from reread.ui.formatting import counted, dotted
from reread.ui.theme import colours, font, mono
from reread.ui.widgets.controls import arrange, button, named
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import Span, draw_box, draw_spans

_SHOWN_CHARACTERS, _LEAD_CHARACTERS = 60, 24


@dataclass(frozen=True, slots=True)
class ReviewRow:
    finding: Finding
    is_ticked: bool

    @property
    def identity(self) -> object:
        return self.finding.value

    def describe(self) -> str:
        return dotted(self.finding.label, self.finding.value[:_SHOWN_CHARACTERS], self._fate())

    def draw(self, painter: QPainter, area: QRect) -> None:
        finding, palette, box = self.finding, colours(), QRect(area.left(), area.top() + 7, 16, 16)
        draw_box(
            painter,
            box,
            palette.accent if self.is_ticked else None,
            palette.accent if self.is_ticked else palette.muted,
            4,
        )
        draw_spans(
            painter, box.adjusted(3, 0, 4, 0), [Span("✓" * self.is_ticked, font(12, 600), palette.on_accent)]
        )
        first = QRect(area.left() + 26, area.top() + 5, area.width() - 26, 20)
        name = [
            Span(finding.label, font(13, 500), palette.text, 8),
            Span(counted(finding.count, "time"), font(12), palette.muted),
        ]
        draw_spans(painter, first, name, [Span(self._fate(), font(12), palette.muted)])
        value = finding.value[:_SHOWN_CHARACTERS] + "…" * (len(finding.value) > _SHOWN_CHARACTERS)
        pieces = (
            (finding.before[-_LEAD_CHARACTERS:], palette.muted),
            (value, palette.bad),
            (finding.after, palette.muted),
        )
        draw_spans(
            painter,
            first.translated(0, 20),
            [Span(displayable(text).replace("\n", " "), mono(), colour) for text, colour in pieces],
        )

    def _fate(self) -> str:
        return f"becomes {self.finding.placeholder}" if self.is_ticked else "stays"


class Review(QWidget):
    def __init__(self, findings: list[Finding], spared: frozenset[str], add: Callable[[], object]) -> None:
        super().__init__()
        self.setMinimumWidth(720)
        self.list_view: ListView[ReviewRow] = ListView("lines", "Findings", 50)
        self.list_view.setSelectionMode(ListView.SelectionMode.SingleSelection)
        self.list_view.setMinimumHeight(320)
        in_order = sorted(findings, key=lambda finding: (finding.kind != "word", not finding.is_secret))
        self.list_view.set_rows([ReviewRow(finding, finding.value not in spared) for finding in in_order])
        self.list_view.clicked.connect(self._toggle)
        self.list_view.installEventFilter(self)
        self.word = named(
            QLineEdit(placeholderText="Another word or name to remove"), "Another word to remove"
        )
        row = arrange(QHBoxLayout(), self.word, button("Add", add), spacing=8)
        arrange(QVBoxLayout(self), self.list_view, row, spacing=10)
        self.list_view.setVisible(bool(findings))

    def spared(self) -> frozenset[str]:
        return frozenset(line.finding.value for line in self.list_view.items() if not line.is_ticked)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() == Qt.Key.Key_Space
        ):
            self._toggle(self.list_view.currentIndex())
            return True
        return False

    def _toggle(self, index: QModelIndex) -> None:
        if line := self.list_view.item_at(index):
            self.list_view.set_rows(
                [
                    replace(each, is_ticked=not each.is_ticked) if each is line else each
                    for each in self.list_view.items()
                ]
            )

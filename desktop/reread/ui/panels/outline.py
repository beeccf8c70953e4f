"""The open conversation's prompts."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QVBoxLayout

from reread.conversations.transcript import Transcript
from reread.model.entries import Entry
from reread.model.outline import TURN_STARTS
from reread.ui.formatting import day_and_clock
from reread.ui.panels.host import Panel
from reread.ui.tasks import Tasks
from reread.ui.theme import colours, font
from reread.ui.transcript.page_cache import PageCache
from reread.ui.transcript.view import TranscriptView
from reread.ui.widgets.controls import Placeholder, arrange
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import Span, draw_spans

_ROW_HEIGHT = 46


@dataclass(frozen=True, slots=True)
class PromptItem:
    """Its words are loaded when it is first drawn."""

    identity: int
    pages: PageCache

    def describe(self) -> str:
        return _words_of(self.pages.get(self.identity))

    def draw(self, painter: QPainter, area: QRect) -> None:
        entry = self.pages.get(self.identity)
        first, second = (QRect(area.left(), area.top() + y, area.width(), 19) for y in (4, 23))
        draw_spans(painter, first, [Span(_words_of(entry), font(13), colours().text)])
        draw_spans(
            painter, second, [Span(day_and_clock(entry.at if entry else None), font(11), colours().muted)]
        )


def _words_of(entry: Entry | None) -> str:
    return "…" if entry is None else " ".join(entry.text[:300].split()) or "Image"


class OutlinePanel(Panel):
    name = "outline"
    title = "Outline"

    def __init__(self, view: TranscriptView, tasks: Tasks, go_to: Callable[[int], None]) -> None:
        super().__init__()
        self._view, self._tasks, self._go_to = view, tasks, go_to
        self._transcript: Transcript | None = None
        self.list_view: ListView[PromptItem] = ListView("listing", "Prompts", _ROW_HEIGHT)
        self.list_view.setSelectionMode(ListView.SelectionMode.SingleSelection)
        self._placeholder = Placeholder()
        self._placeholder.say("", "The open conversation's prompts are listed here.")
        arrange(QVBoxLayout(self), self.list_view, self._placeholder)
        self.list_view.selectionModel().currentChanged.connect(self._moved)
        self.list_view.activated.connect(self._moved)
        view.renewed.connect(self.refresh)
        view.moved.connect(self._follow_view)

    def fill(self) -> None:
        transcript, rows = self._view.transcript, []
        if transcript and transcript is self._transcript:
            return
        self._transcript = transcript
        if transcript:
            pages = PageCache(transcript, self._tasks, self.list_view.viewport().update)
            rows = [PromptItem(position, pages) for position in transcript.outline.turn_starts()]
        self.list_view.set_rows(rows)
        self.list_view.setVisible(bool(rows))
        self._placeholder.setVisible(not rows)
        self._follow_view()

    def _follow_view(self) -> None:
        shown, transcript = self._view.shown, self._transcript
        if not (self.isVisible() and shown and transcript):
            return
        top, current = min(shown).position, self.list_view.item_at(self.list_view.currentIndex())
        if not (current and top <= current.identity <= max(shown).position):
            position = max(transcript.outline.marks.rfind(mark, 0, top + 2) for mark in TURN_STARTS)
            if not current or position != current.identity:
                self.list_view.choose([position], position, reveals=True)

    def _moved(self, index: QModelIndex) -> None:
        if not self.list_view.is_quiet and (item := self.list_view.item_at(index)):
            self._go_to(item.identity)

"""Lists the open conversation's prompts, and follows the transcript as it scrolls."""

from dataclasses import dataclass

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from reread.conversations.transcript import Transcript
from reread.model.outline import TURN_STARTS
from reread.ui.app_state import AppState
from reread.ui.formatting import day_and_clock, one_line
from reread.ui.pages.host import PageHost
from reread.ui.pages.location import Location
from reread.ui.panels import Panel
from reread.ui.transcript.entry_cache import EntryCache
from reread.ui.widgets.layout import vbox
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import draw_spans, line_in, muted, plain


@dataclass(frozen=True, slots=True)
class PromptItem:
    """A prompt, known by its position. Its words are loaded when it is first drawn."""

    identity: int
    entries: EntryCache

    def describe(self) -> str:
        entry = self.entries.get(self.identity)
        return "…" if entry is None else one_line(entry.text) or "Image"

    def draw(self, painter: QPainter, area: QRect) -> None:
        entry = self.entries.get(self.identity)
        draw_spans(painter, line_in(area, 4), [plain(self.describe())])
        draw_spans(painter, line_in(area, 22), [muted(day_and_clock(entry.at if entry else None), 11)])


class OutlinePanel(Panel):
    name, title = "outline", "Outline"

    def __init__(self, app: AppState, pages: PageHost) -> None:
        super().__init__(app, pages)
        self._transcript: Transcript | None = None
        self.list_view = ListView[PromptItem]("Prompts", 46)
        self.list_view.placeholder.set_text("", "The open conversation's prompts are listed here.")
        vbox(self.list_view, on=self)
        self.list_view.chosen.connect(lambda item: self.tasks.start(self._go_to(item), replacing="go"))
        self.list_view.activated.connect(self.list_view.choose_current)
        pages.scrolled.connect(self._follow_scrolling)

    async def fill(self) -> None:
        in_sight, rows = self.pages.in_sight(), []
        if in_sight and in_sight.transcript is self._transcript:
            return
        self._transcript = transcript = in_sight.transcript if in_sight else None
        if transcript:
            entries = EntryCache(transcript, self.tasks, self.list_view.viewport().update)
            rows = [PromptItem(position, entries) for position in transcript.outline.turn_starts()]
        self.list_view.set_rows(rows)
        self._follow_scrolling()

    def _follow_scrolling(self) -> None:
        if not (self.isVisible() and (in_sight := self.pages.in_sight()) and in_sight.positions):
            return
        (transcript, positions), current = in_sight, self.list_view.current
        if not (current and current.identity in positions):
            position = max(
                transcript.outline.marks.rfind(mark, 0, positions.start + 2) for mark in TURN_STARTS
            )
            if not current or position != current.identity:
                self.list_view.select(position)

    async def _go_to(self, item: PromptItem) -> None:
        if transcript := self._transcript:
            self.pages.go(Location.of(transcript.conversation, (await item.entries.fetch(item.identity)).key))

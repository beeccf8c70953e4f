"""The search box, and under it the list of conversations or, while there is a query, its hits."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from reread.features.search import parse_query
from reread.model.conversation import Conversation
from reread.ui.app_state import AppState
from reread.ui.formatting import counted
from reread.ui.search.hits import ROW_HEIGHT, HitItem, rows_by_conversation
from reread.ui.widgets.controls import Link, Placeholder, QueryBox, arrange, label
from reread.ui.widgets.keyboard import TO_LIST_KEYS
from reread.ui.widgets.list_view import ListView

if TYPE_CHECKING:
    from reread.features.search import Results

_FIRST_HITS = 50
# Beside a live session the library changes several times a second.
_REST_MILLISECONDS = 1000
_SYNTAX = 'Words, "a phrase", -word, source:, project:, tag:, role:, tool:, file:, is:error, after:2026-03-02, before:'


class SearchColumn(QFrame):
    # A hit, and the pattern to highlight.
    chosen = Signal(object, object)
    ended = Signal()
    export_requested = Signal()

    def __init__(self, app: AppState, browser: QWidget, keys: QKeySequence) -> None:
        super().__init__()
        self.setObjectName("listing")
        self._app, self._browser = app, browser
        self._results: Results | None = None
        # What the hits on show were asked with, and whether to open the first when they have caught up.
        self._answered: tuple[str, int] = ("", 0)
        self._opens_first = self._is_searching = self._is_stale = False
        self._limit = _FIRST_HITS
        self.box = QueryBox(placeholderText="Search everything", clearButtonEnabled=True)
        self.box.setAccessibleName("Search everything")
        self.box.setToolTip(_SYNTAX)
        self._hint = label(keys.toString(QKeySequence.SequenceFormat.NativeText), style="muted", size=12)
        arrange(QHBoxLayout(self.box), None, self._hint, margins=(0, 0, 9, 0))
        self.summary = label(style="muted", size=12, wraps=True)
        self.more = Link(None, "Show more", self._show_more)
        self.list_view: ListView[HitItem] = ListView("listing", "Search results", ROW_HEIGHT)
        self.list_view.setSelectionMode(ListView.SelectionMode.ExtendedSelection)
        self.export = Link(
            None, "Export…", self.export_requested.emit, tip="Exports every conversation with a hit."
        )
        self.placeholder = Placeholder()
        self._hits, self._pages = QWidget(), QStackedWidget()
        heading = arrange(QHBoxLayout(), self.summary, self.more, self.export, margins=(17, 2, 12, 0))
        heading.setStretch(0, 1)
        arrange(QVBoxLayout(self._hits), heading, self.list_view, self.placeholder).setStretch(2, 1)
        self._pages.addWidget(browser)
        self._pages.addWidget(self._hits)
        arrange(QVBoxLayout(self), arrange(QVBoxLayout(), self.box, margins=(8, 10, 8, 6)), self._pages)
        self.box.textChanged.connect(self._typed)
        self.list_view.selectionModel().currentChanged.connect(self._moved)
        self.list_view.activated.connect(self._moved)
        self._is_behind = False
        self._rest = QTimer(self, singleShot=True, interval=_REST_MILLISECONDS)
        self._rest.timeout.connect(self._catch_up)
        app.search_grew.connect(self._library_changed)
        app.changed.connect(self._library_changed)

    @property
    def query(self) -> str:
        return self.box.text() if self.box.text().strip() else ""

    def selected(self) -> list[Conversation]:
        ids = dict.fromkeys(item.hit.conversation.id for item in self.list_view.selected())
        return [found for each in ids if (found := self._app.snapshot.by_id.get(each))]

    def offer(self) -> None:
        self.box.setFocus()
        self.box.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key == Qt.Key.Key_Escape and self.box.text():
            self.box.clear()
            self.box.setFocus()
        elif key in TO_LIST_KEYS and self.box.hasFocus() and self.query:
            self._opens_first = True
            self._open_first()
        else:
            super().keyPressEvent(event)

    def _typed(self) -> None:
        self._hint.setVisible(not self.box.text())
        self._limit, self._opens_first = _FIRST_HITS, False
        self._search()
        if not self.query:
            self._results, self._answered = None, ("", 0)
            self._pages.setCurrentWidget(self._browser)
            self.ended.emit()

    def _show_more(self) -> None:
        self._limit *= 4
        self._search()

    def _library_changed(self) -> None:
        self._is_behind = bool(self.query)
        if not self._rest.isActive():
            self._catch_up()

    def _catch_up(self) -> None:
        if self._is_behind:
            self._is_behind = False
            self._rest.start()
            self._search()

    def _search(self) -> None:
        """Keys typed during one search fold into the next."""
        self._is_stale = bool(self.query)
        if self._is_stale and not self._is_searching:
            self._is_searching = True
            self._app.tasks.start(self._search_until_fresh())

    async def _search_until_fresh(self) -> None:
        try:
            while self._is_stale:
                self._is_stale = False
                await self._search_once(self.query, self._limit)
        finally:
            self._is_searching = False

    async def _search_once(self, query: str, limit: int) -> None:
        app, snapshot, is_complete = (
            self._app,
            self._app.snapshot,
            self._app.is_searchable,
        )
        results = await app.tasks.read(lambda: app.history.search.run(query, limit, snapshot))
        if not self.query:
            return
        if query != self._answered[0]:
            self.list_view.set_rows([])
        self._results, self._answered = results, (query, limit)
        self.list_view.set_rows(rows_by_conversation(results.hits))
        self._describe(results, is_complete=is_complete)
        self._pages.setCurrentWidget(self._hits)
        self._open_first()

    def _describe(self, results: "Results", *, is_complete: bool) -> None:
        hits = results.hits
        count = f"{'The best ' if results.has_more else ''}{counted(len(hits), 'hit')}"
        count += f" in {counted(len({hit.conversation.id for hit in hits}), 'conversation')}"
        caveat = "" if is_complete else "Still indexing, so some may be missing."
        self.summary.setText("\n".join(filter(None, (count if hits else "", caveat))))
        self.more.setVisible(results.has_more)
        self.list_view.setVisible(bool(hits))
        self.export.setVisible(bool(hits))
        self.placeholder.setVisible(not hits)
        if results.is_wordless:
            self.placeholder.say(
                "Type a word", "Signs alone are not indexed, but Find sees them in one conversation."
            )
        else:
            self.placeholder.say("Nothing found", " ".join(parse_query(self.query).doubts) or f"{_SYNTAX}.")

    def _open_first(self) -> None:
        if self._opens_first and self._answered[0] == self.query and (items := self.list_view.items()):
            self._opens_first = False
            self.list_view.choose([items[0].identity], items[0].identity, reveals=True)
            self.list_view.setFocus(Qt.FocusReason.TabFocusReason)
            self._moved(self.list_view.currentIndex())

    def _moved(self, index: QModelIndex) -> None:
        if not self.list_view.is_quiet and self._results and (item := self.list_view.item_at(index)):
            self.chosen.emit(item.hit, self._results.pattern)

    def positions_in(self, conversation_id: str) -> list[int]:
        hits = self._results.hits if self._results else []
        return [hit.spot.position for hit in hits if hit.conversation.id == conversation_id]

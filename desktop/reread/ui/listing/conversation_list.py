"""The list of conversations, kept in step with the sidebar, the filter and the library."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QVBoxLayout

from reread.conversations.selection import Selection
from reread.model.conversation import Conversation
from reread.model.entries import Json
from reread.ui.app_state import AppState
from reread.ui.commands import LIST_CONTEXT, Commands
from reread.ui.listing.filter_bar import FilterBar
from reread.ui.listing.items import (
    ROW_HEIGHT,
    TOGGLE_WIDTH,
    ConversationItem,
    ListItem,
    StrayDraftItem,
    rows_by_day,
)
from reread.ui.listing.scopes import DRAFTS, EVERYTHING, Scope, listed, scopes_of
from reread.ui.listing.sidebar import Sidebar, SidebarItem, sidebar_rows
from reread.ui.widgets.controls import Link, Placeholder, arrange
from reread.ui.widgets.dialogs import pop_up
from reread.ui.widgets.keyboard import TO_LIST_KEYS
from reread.ui.widgets.list_view import Heading, ListView

_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
_FOLD_KEYS = (Qt.Key.Key_Left, Qt.Key.Key_Right)


class ConversationList(QFrame):
    chosen = Signal(object)
    state_changed = Signal()

    def __init__(self, app: AppState, commands: Commands, sidebar: Sidebar) -> None:
        super().__init__()
        self.setObjectName("listing")
        self.setMinimumWidth(250)
        self._app, self._commands, self._sidebar = app, commands, sidebar
        self.scope = EVERYTHING
        self._open: object = None
        self._awaits_open = False
        self._unfolded: frozenset[object] = frozenset()
        self._listed: list[Conversation] = []
        self._only: frozenset[str] | None = None
        self.widen = Link(None, "", lambda: self.show_scope(self.scope))
        self.widen.hide()
        self.filter_bar = FilterBar()
        self.list_view: ListView[ListItem] = ListView("listing", "Conversations", ROW_HEIGHT)
        self.list_view.setSelectionMode(ListView.SelectionMode.ExtendedSelection)
        self.placeholder = Placeholder()
        self.pages = QStackedWidget()
        self.pages.addWidget(self.list_view)
        self.pages.addWidget(self.placeholder)
        top = arrange(QVBoxLayout(), self.filter_bar, self.widen, margins=(8, 0, 8, 0), spacing=4)
        arrange(QVBoxLayout(self), top, self.pages).setStretch(1, 1)
        app.changed.connect(self.refill)
        sidebar.scope_chosen.connect(self.show_scope)
        sidebar.clicked.connect(lambda: self._only is None or self.show_scope(self.scope))
        self.filter_bar.changed.connect(self._narrowed)
        self.list_view.selectionModel().currentChanged.connect(self._moved)
        self.list_view.clicked.connect(self._moved)
        self.list_view.customContextMenuRequested.connect(self._show_menu)
        self.list_view.installEventFilter(self)
        self.list_view.viewport().installEventFilter(self)
        commands.bind({"warmups": self._narrowed, "select_all": self.list_view.selectAll})

    def selected(self) -> list[Conversation]:
        """Selecting every row takes those that are folded away too."""
        items = self.list_view.selected()
        if len(items) > 1 and len(items) == len(self.list_view.items()):
            return self._listed
        return [item.conversation for item in items if isinstance(item, ConversationItem)]

    def narrow_to(self, name: str, ids: frozenset[str]) -> None:
        self.filter_bar.clear()
        self.show_scope(EVERYTHING, ids)
        self.widen.relabel(f"✕ Only {name[:32]}")

    def show_scope(self, scope: Scope, only: frozenset[str] | None = None) -> None:
        self.scope, self._only = scope, only
        self.widen.setVisible(only is not None)
        self.list_view.scrollToTop()
        self._narrowed()

    def mark_open(self, identity: object) -> None:
        """Selects what the reader shows, unless it is already among the selected."""
        if identity != self._open:
            self._open = identity
            self._awaits_open = identity not in [item.identity for item in self.list_view.selected()]
            self._select_open()
            snapshot = self._app.snapshot
            above = (
                {found.id for found in snapshot.ancestors(opened)}
                if (opened := snapshot.by_id.get(str(identity)))
                else set()
            )
            if not above <= self._unfolded:
                self._unfolded |= above
                self.refill()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in TO_LIST_KEYS and self.filter_bar.title.hasFocus() and self.list_view.isVisible():
            self.list_view.setFocus(Qt.FocusReason.TabFocusReason)
        else:
            super().keyPressEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A click on a row's count, or Left and Right, fold its family."""
        wanted: bool | None = None
        if (
            isinstance(event, QMouseEvent)
            and event.type() in _PRESSES
            and watched is self.list_view.viewport()
        ):
            at = event.position().toPoint()
            item = self.list_view.item_at(self.list_view.indexAt(at))
            if at.x() < self.list_view.viewport().width() - TOGGLE_WIDTH:
                return False
        elif (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in _FOLD_KEYS
        ):
            item, wanted = (
                self.list_view.item_at(self.list_view.currentIndex()),
                event.key() == Qt.Key.Key_Right,
            )
        else:
            return False
        if not (isinstance(item, ConversationItem) and item.below):
            return False
        if wanted != item.is_unfolded:
            self._unfolded ^= {item.identity}
            self.refill()
        return True

    def state(self) -> dict[str, Json]:
        return {"scope": list(self.scope), "filter": self.filter_bar.state()}

    def restore(self, state: dict[str, Json]) -> None:
        self.scope = Scope(*state.get("scope", EVERYTHING))
        self.filter_bar.restore(state.get("filter", {}))

    def refill(self) -> None:
        self._app.tasks.start(self._refill(), replacing="list")

    async def _refill(self) -> None:
        app, scope, selection = self._app, self.scope, self.filter_bar.selection()
        snapshot, folders, with_warmups = (
            app.snapshot,
            app.folders,
            self._commands["warmups"].isChecked(),
        )
        is_final, only, unfolded = app.is_up_to_date, self._only, self._unfolded

        def gather(
            pause: Callable[[], None],
        ) -> tuple[list[Conversation], list[SidebarItem | Heading], list[ListItem | Heading]]:
            in_scope = [
                found
                for found in listed(snapshot, with_warmups=with_warmups)
                if scope in scopes_of(found, snapshot) and (only is None or found.id in only)
            ]
            chosen = app.history.conversations.select(selection, in_scope)
            pause()
            rows = rows_by_day(chosen, snapshot, self._open, unfolded)
            if scope == DRAFTS and snapshot.stray_drafts:
                rows += [Heading("No longer on disk"), *map(StrayDraftItem, snapshot.stray_drafts)]
            pause()
            return chosen, sidebar_rows(snapshot, folders, with_warmups=with_warmups), rows

        self._listed, places, rows = await app.tasks.read_in_turns(gather)
        if is_final and not any(
            isinstance(place, SidebarItem) and place.identity == scope for place in places
        ):
            self.show_scope(EVERYTHING)
            return
        if places != self._sidebar.rows:
            self._sidebar.set_rows(places)
        self._sidebar.choose([scope], scope, reveals=False)
        self.list_view.set_rows(rows)
        self._awaits_open = self._awaits_open or not self.list_view.selectionModel().hasSelection()
        self._select_open()
        self._explain_emptiness(selection, is_final=is_final)
        self.pages.setCurrentWidget(self.list_view if rows else self.placeholder)

    def _select_open(self) -> None:
        if self._awaits_open:
            self.list_view.choose([self._open], self._open, reveals=True)
            self._awaits_open = not self.list_view.selectionModel().hasSelection()

    def _explain_emptiness(self, selection: Selection, *, is_final: bool) -> None:
        if selection != Selection():
            self.placeholder.say(
                "Nothing matches",
                "No conversation here fits the filter.",
                {"Clear filter": self.filter_bar.clear},
            )
        elif not is_final:
            self.placeholder.say("", "Looking for conversations…")
        elif self.scope == DRAFTS:
            self.placeholder.say("No drafts", "What you type under a conversation is kept here.")
        elif self.scope == EVERYTHING:
            self.placeholder.say("", "No conversations")
        else:
            self.placeholder.say("No conversations", "Nothing here is in a format that Reread reads.")

    def _narrowed(self) -> None:
        self.refill()
        self.state_changed.emit()

    def _moved(self, index: QModelIndex) -> None:
        if (
            not self.list_view.is_quiet
            and (item := self.list_view.item_at(index))
            and item.identity != self._open
        ):
            self._open, self._awaits_open = item.identity, False
            self.chosen.emit(item)

    def _show_menu(self, point: QPoint) -> None:
        if self.selected():
            pop_up(self, self._commands.listed(LIST_CONTEXT), self.list_view.viewport().mapToGlobal(point))

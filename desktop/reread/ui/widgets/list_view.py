"""A one-column list whose rows draw themselves, with headings between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    Qt,
)
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from reread.ui.formatting import tooltip
from reread.ui.theme import colours, font
from reread.ui.widgets.keyboard import ENTER_KEYS, came_by_keyboard
from reread.ui.widgets.painting import Span, draw_box, draw_spans

Index = QModelIndex | QPersistentModelIndex
_NO_INDEX = QModelIndex()
_HEADING_HEIGHT = 34
_MOVING_KEYS = range(Qt.Key.Key_Home, Qt.Key.Key_PageDown + 1)
_TAKING_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Space, *ENTER_KEYS)


class Item(Protocol):
    @property
    def identity(self) -> object:
        """Stays the same from one listing to the next."""

    def describe(self) -> str: ...

    def draw(self, painter: QPainter, area: QRect) -> None: ...


@dataclass(frozen=True, slots=True)
class Heading:
    text: str

    def draw(self, painter: QPainter, area: QRect) -> None:
        draw_spans(painter, area, [Span(self.text.upper(), font(11, 600), colours().muted)])


T = TypeVar("T", bound=Item)


class _Model(QAbstractTableModel, Generic[T]):
    rows: Sequence[T | Heading] = ()

    def rowCount(self, parent: Index = _NO_INDEX) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _NO_INDEX) -> int:
        return 0 if parent.isValid() else 1

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or isinstance(self.rows[index.row()], Heading):
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        row = self.rows[index.row()]
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return row.text if isinstance(row, Heading) else row.describe()
        return (
            tooltip(row.describe())
            if role == Qt.ItemDataRole.ToolTipRole and not isinstance(row, Heading)
            else None
        )


class _Delegate(QStyledItemDelegate):
    def __init__(self, table: "ListView[T]") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, area, state = self._table.rows[index.row()], option.rect.adjusted(8, 0, -8, 0), option.state
        if self._table.verticalScrollBar().isVisible():
            area.setRight(area.right() + 7)
        if isinstance(row, Heading):
            row.draw(painter, area.adjusted(9, 12, -9, 0))
            return
        is_selected = bool(state & QStyle.StateFlag.State_Selected)
        has_key_focus = self._table.shows_focus and state & QStyle.StateFlag.State_HasFocus
        if is_selected or has_key_focus or state & QStyle.StateFlag.State_MouseOver:
            fill = colours().selected if is_selected else colours().hover
            draw_box(painter, area.adjusted(0, 0, 0, -1), fill, colours().accent if has_key_focus else None)
        row.draw(painter, area.adjusted(9, 0, -9, -1))


class ListView(QTableView, Generic[T]):
    """A table, not a list view: only a table can have rows of two heights without asking each for its size."""

    def __init__(self, style: str, name: str, row_height: int) -> None:
        super().__init__()
        self.setObjectName(style)
        self.setAccessibleName(name)
        self._model: _Model[T] = _Model(self)
        self._rows_by_identity: dict[object, int] = {}
        # True while the program, not the user, changes the selection.
        self.is_quiet = False
        self.shows_focus = False
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setShowGrid(False)
        self.setMouseTracking(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.verticalScrollBar().setSingleStep(20)

    @property
    def rows(self) -> Sequence[T | Heading]:
        return self._model.rows

    def items(self) -> list[T]:
        return [row for row in self.rows if not isinstance(row, Heading)]

    def item_at(self, index: Index) -> T | None:
        row = self.rows[index.row()] if index.isValid() else None
        return None if isinstance(row, Heading) else row

    def selected(self) -> list[T]:
        numbers = {
            row
            for span in self.selectionModel().selection().toList()
            for row in range(span.top(), span.bottom() + 1)
        }
        return [row for row in map(self.rows.__getitem__, sorted(numbers)) if not isinstance(row, Heading)]

    def set_rows(self, rows: Sequence[T | Heading]) -> None:
        """Keeps the selection, and the row at the top unless the list was at its very start."""
        if len(rows) == len(self.rows) and all(map(_is_same_place, rows, self.rows)):
            self._replace_in_place(rows)
        else:
            self._reset(rows)

    def _replace_in_place(self, rows: Sequence[T | Heading]) -> None:
        """A live session changes its own row twice a second, which must not repaint all the others."""
        before, self._model.rows = self.rows, rows
        last = self.rowAt(self.viewport().height() - 1)
        for number in range(max(self.rowAt(0), 0), len(rows) if last < 0 else last + 1):
            if rows[number] != before[number]:
                index = self._model.index(number, 0)
                self._model.dataChanged.emit(index, index)

    def _reset(self, rows: Sequence[T | Heading]) -> None:
        selected, current = [item.identity for item in self.selected()], self.item_at(self.currentIndex())
        scrolled, top = self.verticalScrollBar().value(), max(self.rowAt(0), 0)
        steady = next(
            (
                (number, row)
                for number, row in enumerate(self.rows[top : top + 2], top)
                if not isinstance(row, Heading)
            ),
            None,
        )
        steady_y = self.rowViewportPosition(steady[0]) if steady else 0
        self.is_quiet = True
        # A reset keeps the rows' heights.
        for number, row in enumerate(self.rows):
            if isinstance(row, Heading):
                self.setRowHeight(number, self.verticalHeader().defaultSectionSize())
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        self._rows_by_identity = {}
        for number, row in enumerate(rows):
            if isinstance(row, Heading):
                self.setRowHeight(number, _HEADING_HEIGHT if row.text else 12)
            else:
                self._rows_by_identity[row.identity] = number
        self.choose(selected, current.identity if current else None, reveals=False)
        self.updateGeometries()
        if scrolled and steady and (moved_to := self._rows_by_identity.get(steady[1].identity)) is not None:
            self.verticalScrollBar().setValue(self.verticalHeader().sectionPosition(moved_to) - steady_y)

    def choose(self, identities: Sequence[object], current: object, *, reveals: bool) -> None:
        self.is_quiet = True
        selection = QItemSelection()
        numbers = sorted(
            self._rows_by_identity[each] for each in identities if each in self._rows_by_identity
        )
        for first, last in _runs(numbers):
            selection.select(self._model.index(first, 0), self._model.index(last, 0))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.setAutoScroll(reveals)
        index = self._model.index(self._rows_by_identity.get(current, -1), 0)
        if not index.isValid() and self.hasFocus() and self.shows_focus:
            self.setAutoScroll(False)
            index = self._item_from(0)
        self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)
        self.setAutoScroll(True)
        self.is_quiet = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.shows_focus and event.key() in _MOVING_KEYS:
            self.shows_focus = True
            self.update(self.currentIndex())
        if event.key() in _TAKING_KEYS and self._has_only_focus():
            self._take_current()
            # Enter goes on to activate the row.
            if event.key() not in ENTER_KEYS:
                return
        super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        # Else a click on the row that merely has the focus would be no change.
        if self._has_only_focus():
            self.selectionModel().clearCurrentIndex()
        super().mousePressEvent(event)

    def moveCursor(self, action: QTableView.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Qt's own Home and End go along a row, and it is stuck wherever it lands on a heading."""
        if action == self.CursorAction.MoveEnd:
            return self._item_from(len(self.rows) - 1)
        if action == self.CursorAction.MoveHome or not self.currentIndex().isValid():
            return self._item_from(0)
        index = super().moveCursor(action, modifiers)
        return self._item_from(index.row()) if index.isValid() else index

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt makes the first row current, which is no choice of the user's."""
        self.shows_focus = came_by_keyboard(event)
        self.is_quiet = True
        super().focusInEvent(event)
        self.is_quiet = False

    def _item_from(self, number: int) -> QModelIndex:
        """That row, or the first under it if it is a heading."""
        indexes = (self._model.index(each, 0) for each in range(number, len(self.rows)))
        return next(filter(self.item_at, indexes), _NO_INDEX)

    def _has_only_focus(self) -> bool:
        is_selectable = self.selectionMode() != self.SelectionMode.NoSelection
        return is_selectable and self.currentIndex().isValid() and not self.selectionModel().hasSelection()

    def _take_current(self) -> None:
        """As if the user had just moved to it, so that the first row is not passed over."""
        index = self.currentIndex()
        self.selectionModel().clearCurrentIndex()
        self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)


def _is_same_place(row: Item | Heading, other: Item | Heading) -> bool:
    if isinstance(row, Heading) or isinstance(other, Heading):
        return row == other
    return row.identity == other.identity


def _runs(numbers: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs

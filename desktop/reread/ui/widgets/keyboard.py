"""Keys that widgets share, and the order in which Tab and F6 go round the window.

Qt's own order is that of creation, which is of no use where rows come and go.
"""

from functools import cmp_to_key

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QWidget

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
# In a box above a list, these go on into the list.
TO_LIST_KEYS = (*ENTER_KEYS, Qt.Key.Key_Down)


def move_focus(window: QWidget, parts: list[QWidget], step: int) -> bool:
    """Moves the focus to the next or previous control, in reading order within each part."""
    stops = [stop for part in parts for stop in _stops_in(part)]
    return _step_among(window, stops, step)


def move_to_pane(window: QWidget, panes: list[QWidget], step: int) -> bool:
    return _step_among(window, [stops[0] for pane in panes if (stops := _stops_in(pane))], step, panes)


def pressed_key(event: QEvent) -> int | None:
    return event.key() if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress else None


def came_by_keyboard(event: QFocusEvent) -> bool:
    return event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)


def _step_among(
    window: QWidget, stops: list[QWidget], step: int, holders: list[QWidget] | None = None
) -> bool:
    at: QWidget | None = window.focusWidget()
    while at and at not in stops:
        inside = next((stop for stop in stops if holders and at in holders and at.isAncestorOf(stop)), None)
        at = inside or at.parentWidget()
    if stops:
        reason = Qt.FocusReason.TabFocusReason if step > 0 else Qt.FocusReason.BacktabFocusReason
        stops[(stops.index(at) + step) % len(stops) if at else 0].setFocus(reason)
    return bool(stops)


def _stops_in(part: QWidget) -> list[QWidget]:
    """Lists the controls that Tab reaches in this part, each before those inside it."""
    if not (part.isVisible() and part.isEnabled()) or part.isWindow():
        return []
    children = [child for child in part.children() if isinstance(child, QWidget) and child.isVisible()]
    children.sort(key=cmp_to_key(_compare))
    takes_tab = part.focusPolicy() & Qt.FocusPolicy.TabFocus and part.focusProxy() is None
    return [*[part] * bool(takes_tab), *(stop for child in children for stop in _stops_in(child))]


def _compare(one: QWidget, other: QWidget) -> int:
    are_level = one.y() < other.geometry().bottom() and other.y() < one.geometry().bottom()
    return one.x() - other.x() if are_level else one.y() - other.y()

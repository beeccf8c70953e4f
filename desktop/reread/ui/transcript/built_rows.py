"""The rows that exist as widgets: those in sight, and a few to either side."""

import time
from collections.abc import Callable, Collection

from PySide6.QtWidgets import QWidget

from reread.ui.transcript.row import Row
from reread.ui.transcript.row_factory import RowFactory
from reread.ui.transcript.slots import Slot, Slots

# For a row that is out of sight, and for one that the user is waiting for.
WORK_SECONDS, URGENT_WORK_SECONDS = 0.004, 0.009
_ROWS_AHEAD = 3
_SIDE_MARGIN, _WIDEST = 24, 900


class BuiltRows(dict[Slot, Row]):
    def __init__(self, canvas: QWidget) -> None:
        super().__init__()
        self._canvas = canvas

    def build(self, factory: RowFactory, slot: Slot, deadline: float) -> bool:
        """Builds the row, or gives False while its entry is still loading. `deadline` is in `time.perf_counter()`."""
        if (row := factory.make(self._canvas, slot)) is None:
            return False
        row.hide()
        # Else the style sheet is matched as the rows are shown, when the deadline has passed.
        row.ensurePolished()
        self[slot], row.inputs = row, factory.inputs_of(slot)
        self.height(slot)
        # Most rows need only a step or two more, which is cheaper now than painting twice.
        if not row.is_finished and time.perf_counter() < deadline:
            row.advance(min(deadline, time.perf_counter() + WORK_SECONDS))
        return True

    def width(self) -> int:
        return max(200, min(self._canvas.width() - 2 * _SIDE_MARGIN + 10, _WIDEST))

    def height(self, slot: Slot) -> int:
        return self[slot].height_at(self.width())

    def is_unchanged(self, factory: RowFactory, slot: Slot) -> bool:
        """Tells whether this factory would make the same row."""
        return factory.slots.nearest(slot) == slot and factory.inputs_of(slot) == self[slot].inputs


def worth_building(slots: Slots, shown: Collection[Slot]) -> list[Slot]:
    """Lists the rows in sight and a few to either side, the most urgent first."""
    return [*shown, *_walk(max(shown), slots.after), *_walk(min(shown), slots.before)]


def _walk(start: Slot, step: Callable[[Slot], Slot | None]) -> list[Slot]:
    slots: list[Slot] = []
    while len(slots) < _ROWS_AHEAD and (slot := step(slots[-1] if slots else start)):
        slots.append(slot)
    return slots

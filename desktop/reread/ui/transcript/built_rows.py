"""The rows that exist as widgets: those in sight, and a few to either side."""

import time
from collections.abc import Callable, Collection

from reread.ui.transcript.canvas import Canvas
from reread.ui.transcript.row import Row
from reread.ui.transcript.row_maker import RowMaker
from reread.ui.transcript.slots import Slot, Slots

WORK_SECONDS = 0.004
_SPARE_ROWS = 3


class BuiltRows(dict[Slot, Row]):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._essences: dict[Slot, object] = {}

    def build(self, maker: RowMaker, slot: Slot, deadline: float) -> bool:
        """False while the row's page is on its way. `deadline` is in `time.perf_counter()`."""
        if (row := maker.make(self._canvas, slot)) is None:
            return False
        row.hide()
        self[slot], self._essences[slot] = row, maker.essence(slot)
        self.height(slot)
        # Most rows need only a step or two more, which is cheaper now than painting twice.
        if not row.is_finished:
            row.advance(min(deadline, time.perf_counter() + WORK_SECONDS))
        return True

    def height(self, slot: Slot) -> int:
        return self[slot].height_at(self._canvas.row_width())

    def suits(self, maker: RowMaker, slot: Slot) -> bool:
        """Whether this maker would make the same row."""
        return maker.slots.nearest(slot) == slot and maker.essence(slot) == self._essences[slot]

    def drop(self, slot: Slot) -> None:
        self.pop(slot).discard()
        del self._essences[slot]


def worth_building(slots: Slots, shown: Collection[Slot]) -> list[Slot]:
    """The most urgent first."""
    return [*shown, *_walk(max(shown), slots.after), *_walk(min(shown), slots.before)]


def _walk(start: Slot, step: Callable[[Slot], Slot | None]) -> list[Slot]:
    slots: list[Slot] = []
    while len(slots) < _SPARE_ROWS and (slot := step(slots[-1] if slots else start)):
        slots.append(slot)
    return slots

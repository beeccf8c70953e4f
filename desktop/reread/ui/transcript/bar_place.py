"""Sets where the scroll bar stands. It measures entries, not pixels, since most rows have never been laid out."""

from collections.abc import Mapping

from PySide6.QtWidgets import QScrollBar

from reread.ui.transcript.row import Row
from reread.ui.transcript.slots import Slot, Slots

BAR_RANGE = 1_000_000


def place_bar(
    bar: QScrollBar, slots: Slots, shown: Mapping[Slot, Row], height: int, *, is_at_end: bool
) -> None:
    """Sets the bar for a view of this height, in which the rows `shown` are in sight."""
    if bar.isSliderDown():
        return
    if not shown or (is_at_end and slots.before(min(shown)) is None and shown[min(shown)].y() >= 0):
        bar.setRange(0, 0)
        return

    def entries_above(slot: Slot, y: int) -> float:
        row, following = shown[slot], slots.after(slot)
        length = (following.position if following else slots.span.stop) - slot.position
        share = min(max((y - row.y()) / max(row.height(), 1), 0), 1)
        return slot.position + length * share - slots.span.start

    top = max(entries_above(min(shown), 0), 0)
    in_sight = entries_above(max(shown), height) - top
    unseen = len(slots.span) - in_sight
    bar.setRange(0, BAR_RANGE)
    bar.setPageStep(round(BAR_RANGE * min(max(in_sight, 1) / max(unseen, 0.1), 8)))
    bar.setValue(BAR_RANGE if is_at_end else round(BAR_RANGE * min(top / max(unseen, 0.01), 1)))

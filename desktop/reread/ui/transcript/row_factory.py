"""Makes the row for a slot, once its entry is at hand."""

from collections.abc import Callable
from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from reread.model import times
from reread.model.entries import Divider, Entry, Message, Notice, ToolCall
from reread.ui.formatting import day_name
from reread.ui.theme import colours, font
from reread.ui.transcript.card import Card
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.lineage_rows import OriginRow, switcher
from reread.ui.transcript.page_cache import PageCache
from reread.ui.transcript.row import Row
from reread.ui.transcript.rows import AsideRow, DividerRow, FoldRow, MessageRow, NoteRow, NoticeRow
from reread.ui.transcript.slots import ENTRY, FOLD, ORIGIN, Slot, Slots
from reread.ui.widgets.painting import Span
from reread.ui.widgets.stack import Rule

_FOLD_INDENT = 16
_UNDATED_ROWS_PASSED = 20


class RowFactory:
    def __init__(
        self, context: RowContext, slots: Slots, pages: PageCache, refolded: Callable[[], None]
    ) -> None:
        self.context, self.slots, self.pages = context, slots, pages
        self._refolded = refolded
        outline = context.transcript.outline
        slots.unfolded = {at for key in context.unfolded.folds if (at := outline.position(key)) is not None}

    def inputs_of(self, slot: Slot) -> object:
        """All that the slot's row is made from, so that an update keeps the rows that it does not touch."""
        transcript = self.context.transcript
        if slot == ORIGIN:
            return transcript.conversation.parent_links, transcript.parent_title, self.slots.failed_subagents
        if slot.part > ENTRY:
            return self.slots.notes.get(slot)
        if (entry := self.pages.get(slot.position)) is None:
            return None
        fold = self.slots.fold_at(slot.position)
        marks = transcript.outline.marks[fold.span.start : fold.span.stop] if fold else None
        folding = (marks, slot.position in self.slots.unfolded) if slot.part == FOLD else bool(fold)
        return entry, self._new_day(slot, entry), folding, transcript.outline.rivals(slot.position)

    def make(self, parent: QWidget, slot: Slot, spares: list[MessageRow]) -> Row | None:
        """May take one of `spares`, which are emptied rows of the same context."""
        if slot == ORIGIN:
            return OriginRow(parent, self.context, self.slots.failed_subagents)
        if slot.part > ENTRY:
            return NoteRow(parent, self.context, self.slots.notes[slot])
        if (entry := self.pages.get(slot.position)) is None:
            return None
        fold = self.slots.fold_at(slot.position)
        row: Row
        if fold and slot.part == FOLD:
            is_open = slot.position in self.slots.unfolded
            row = FoldRow(parent, self.context, fold, self._fold_toggler(entry), is_open=is_open)
        else:
            row = self._entry_row(parent, entry, slot.position, spares)
            if fold:
                row.margins = (_FOLD_INDENT, *row.margins[1:])
            if len(rivals := self.context.transcript.outline.rivals(slot.position)) > 1:
                row.pieces.insert(0, switcher(row, slot.position, rivals))
                row.pieces[0].show()
        if day := self._new_day(slot, entry):
            row.add(Rule(row, Span(day_name(day), font(12, 500), colours().muted), Qt.PenStyle.SolidLine))
            row.pieces.insert(0, row.pieces.pop())
        return row

    def _entry_row(self, parent: QWidget, entry: Entry, position: int, spares: list[MessageRow]) -> Row:
        match entry:
            case ToolCall():
                return Card(parent, self.context, entry, position)
            case Divider():
                return DividerRow(parent, self.context, entry, position)
            case Notice():
                return NoticeRow(parent, self.context, entry, position)
            case Message() if entry.role != "system" and spares and entry.text.strip():
                spares[-1].fill(entry, position)
                return spares.pop()
            case Message() if entry.role != "system" or entry.starts_turn:
                return MessageRow(parent, self.context, entry, position)
        return AsideRow(parent, self.context, entry, position)

    def _fold_toggler(self, first: Entry) -> Callable[[bool], None]:
        # The row may outlive this factory, so it changes only what every factory starts from.
        folds, refolded = self.context.unfolded.folds, self._refolded

        def toggled(is_open: bool) -> None:
            (folds.add if is_open else folds.discard)(first.key)
            refolded()

        return toggled

    def _new_day(self, slot: Slot, entry: Entry) -> date | None:
        """The entry's day, if the rows above are of another. A divider names its own."""
        if entry.at is None or isinstance(entry, Divider):
            return None
        day, minutes, above = times.local(entry.at).date(), self.context.transcript.outline.minutes, slot
        for _ in range(_UNDATED_ROWS_PASSED):
            if (earlier := self.slots.before(above)) is None:
                break
            above = earlier
            if above.part <= ENTRY and minutes[above.position]:
                return None if times.local(minutes[above.position] * 60_000).date() == day else day
        return day

"""Makes the row for a slot, once its entry is at hand."""

from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from reread.model import times
from reread.model.entries import Divider, Entry, Message, Notice, ToolCall
from reread.ui.formatting import day_name
from reread.ui.transcript.card import Card
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.entry_cache import EntryCache
from reread.ui.transcript.lineage_rows import OriginRow, branch_switcher
from reread.ui.transcript.row import Row
from reread.ui.transcript.rows import AsideRow, DividerRow, FoldRow, MessageRow, NoteRow, NoticeRow
from reread.ui.transcript.slots import ENTRY, FOLD, ORIGIN, Slot, Slots
from reread.ui.widgets.painting import muted
from reread.ui.widgets.stack import Rule

_FOLD_INDENT = 16
_UNDATED_ROWS_PASSED = 20


class RowFactory:
    def __init__(self, context: RowContext, slots: Slots, entries: EntryCache) -> None:
        self.context, self.slots, self.entries = context, slots, entries
        outline = context.transcript.outline
        slots.unfolded = {at for key in context.unfolded.folds if (at := outline.position(key)) is not None}

    def inputs_of(self, slot: Slot) -> object:
        """Gives all that the slot's row is made from, so that an update keeps the rows that it does not touch."""
        transcript = self.context.transcript
        if slot == ORIGIN:
            return transcript.conversation.parent_links, transcript.parent_title, self.slots.failed_subagents
        if slot.part > ENTRY:
            return self.slots.notes.get(slot)
        if (entry := self.entries.get(slot.position)) is None:
            return None
        fold = self.slots.fold_at(slot.position)
        marks = transcript.outline.marks[fold.span.start : fold.span.stop] if fold else None
        folding = (marks, slot.position in self.slots.unfolded) if slot.part == FOLD else bool(fold)
        return entry, self._new_day(slot, entry), folding, transcript.outline.rivals(slot.position)

    def make(self, parent: QWidget, slot: Slot) -> Row | None:
        """Makes the row, or gives None while its entry is still loading."""
        if slot == ORIGIN:
            return OriginRow(parent, self.context, self.slots.failed_subagents)
        if slot.part > ENTRY:
            return NoteRow(parent, self.context, self.slots.notes[slot])
        if (entry := self.entries.get(slot.position)) is None:
            return None
        fold = self.slots.fold_at(slot.position)
        row: Row
        if fold and slot.part == FOLD:
            is_open = slot.position in self.slots.unfolded
            row = FoldRow(parent, self.context, fold, entry, is_open=is_open)
        else:
            row = self._entry_row(parent, entry, slot.position)
            if fold:
                row.margins = (_FOLD_INDENT, *row.margins[1:])
            if len(rivals := self.context.transcript.outline.rivals(slot.position)) > 1:
                row.pieces.insert(0, branch_switcher(row, entry, slot.position, rivals))
                row.pieces[0].show()
        if day := self._new_day(slot, entry):
            row.add(Rule(row, muted(day_name(day), weight=500), Qt.PenStyle.SolidLine))
            row.pieces.insert(0, row.pieces.pop())
        return row

    def _entry_row(self, parent: QWidget, entry: Entry, position: int) -> Row:
        match entry:
            case ToolCall():
                return Card(parent, self.context, entry, position)
            case Divider():
                return DividerRow(parent, self.context, entry, position)
            case Notice():
                return NoticeRow(parent, self.context, entry, position)
            case Message() if entry.role != "system" or entry.starts_turn:
                return MessageRow(parent, self.context, entry, position)
        return AsideRow(parent, self.context, entry, position)

    def _new_day(self, slot: Slot, entry: Entry) -> date | None:
        """Gives the entry's day, if the rows above are of another. A divider names its own."""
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

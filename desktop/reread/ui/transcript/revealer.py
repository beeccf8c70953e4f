"""Brings one spot of the transcript into sight, whatever hides it, and highlights the words looked for."""

import re
from dataclasses import dataclass

from PySide6.QtCore import QObject, QPoint

from reread.features.search import NOTE, Spot
from reread.model.entries import Entry, ToolCall
from reread.ui.commands import Commands
from reread.ui.text.block import TextBlock
from reread.ui.text.long_text import LongText
from reread.ui.transcript.row import EntryRow, Row
from reread.ui.transcript.slots import Slot
from reread.ui.transcript.view import TranscriptView

_EDGE = 40


@dataclass(slots=True)
class _Current:
    """Which of the matches in one part of an entry."""

    key: str
    part: str
    number: int
    is_awaited: bool = True


class Revealer(QObject):
    def __init__(self, view: TranscriptView, commands: Commands) -> None:
        super().__init__(view)
        self._view, self._commands = view, commands
        self._pattern: re.Pattern[str] | None = None
        self._current: _Current | None = None
        view.moved.connect(self._highlight)

    def look_for(self, pattern: re.Pattern[str] | None) -> None:
        self._pattern, self._current = pattern, None
        self._highlight()

    async def show_entry(self, position: int, *, opens: bool = False) -> None:
        if entry := await self._uncover(position):
            if opens:
                self._open(entry, position, with_details=False)
            self._view.go_to(Slot(position))

    async def show_spot(self, spot: Spot) -> None:
        view, pattern, self._current = self._view, self._pattern, None
        entry = await self._uncover(spot.position)
        if entry is None or view.factory is None:
            return
        if spot.part == NOTE:
            notes = {
                slot: note
                for slot, note in view.factory.slots.notes.items()
                if slot.position <= spot.position
            }
            slot = max((slot for slot in notes if pattern and pattern.search(notes[slot].text)), default=None)
            view.go_to(slot, view.viewport().height() // 3)
            return
        needs_details = isinstance(entry, ToolCall) and (
            spot.part == "request" or (spot.part == "text" and bool(entry.changes))
        )
        slot, was_in_sight = Slot(spot.position), Slot(spot.position) in view.shown
        self._open(entry, spot.position, with_details=needs_details)
        if was_in_sight:
            view.lay_out()
        if slot not in view.shown:
            view.go_to(slot, view.viewport().height() // 4)
        if spot.offset and view.factory:
            # Turning a long text to the spot builds as much again.
            await view.factory.context.tasks.frame.begin_fresh()
        text = _visible_text(view.shown.get(slot), spot.part)
        before = await text.show_offset(spot.offset) if text else entry.text[: spot.offset]
        self._current = _Current(entry.key, spot.part, len(pattern.findall(before)) if pattern else 0)
        if slot not in view.shown:
            view.go_to(slot, view.viewport().height() // 4)
        self._highlight()

    async def _uncover(self, position: int) -> Entry | None:
        """Turns off what filters the entry out, and opens its fold."""
        view = self._view
        while view.factory and view.transcript and position < len(view.transcript.outline):
            if position not in view.factory.slots.span:
                self._commands["archives"].trigger()
            if not view.factory.slots.is_shown(position):
                self._commands["show_everything"].trigger()
            factory, fold = view.factory, view.factory.slots.fold_at(position)
            first = await factory.pages.fetch(fold.span.start) if fold else None
            entry = await factory.pages.fetch(position)
            await factory.context.tasks.frame.begin_fresh()
            # A live conversation may have changed meanwhile.
            if view.factory is factory:
                if first and first.key not in factory.context.unfolded.folds:
                    factory.context.unfolded.folds.add(first.key)
                    view.refold()
                view.is_pinned = False
                return entry
        return None

    def _open(self, entry: Entry, position: int, *, with_details: bool) -> None:
        assert self._view.factory
        unfolded = self._view.factory.context.unfolded
        for keys in (unfolded.entries, *([unfolded.details] if with_details else [])):
            if entry.key not in keys:
                keys.add(entry.key)
                self._view.rebuild(Slot(position))

    def _highlight(self) -> None:
        current, target = self._current, None
        for row in self._view.shown.values():
            for block in (block for block in row.blocks() if block.is_finished):
                is_current = current is not None and _holds(row, block, current)
                top = block.highlight(self._pattern, current.number if current and is_current else None)
                if is_current:
                    target = block.mapTo(self._view.viewport(), QPoint(0, top or 0)).y()
        if current and current.is_awaited and target is not None:
            current.is_awaited, height = False, self._view.viewport().height()
            if not 0 <= target <= height - _EDGE:
                self._view.scroll_by(target - height // 3)


def _visible_text(row: Row | None, part: str) -> LongText | None:
    texts = row.findChildren(LongText, part) if row else []
    return next((text for text in texts if row and text.isVisibleTo(row)), None)


def _holds(row: Row, block: TextBlock, current: _Current) -> bool:
    holder = block.parentWidget()
    part = (holder and holder.objectName()) or "text"
    return isinstance(row, EntryRow) and (row.entry.key, part) == (current.key, current.part)

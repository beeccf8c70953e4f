"""Getting about: to a hit, to the next prompt, error or edit, and back again."""

import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from reread.conversations.relatives import key_in_parent, subagent_of
from reread.features.search import TITLE
from reread.model.conversation import Conversation
from reread.model.entries import Json, ToolCall
from reread.model.outline import ABANDONED, FAILED, TURN_STARTS, Mark, is_failure, mask_of
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.reader import Reader
from reread.ui.search.find_bar import FindBar
from reread.ui.transcript.revealer import Revealer
from reread.ui.transcript.slots import SHOWN, Slot
from reread.ui.widgets.controls import Banner

if TYPE_CHECKING:
    from reread.features.search import Hit

Place = tuple[Conversation, dict[str, Json]]
_MOST_PLACES = 100
_STOPS = {
    "prompt": mask_of(lambda mark: mark in TURN_STARTS),
    "error": mask_of(lambda mark: is_failure(mark) and not mark & ABANDONED),
    "edit": mask_of(lambda mark: mark & ~FAILED == Mark.EDIT),
}


class Navigation(QObject):
    def __init__(self, app: AppState, commands: Commands, reader: Reader) -> None:
        super().__init__(reader)
        self._app, self._commands, self._reader, self._view = app, commands, reader, reader.view
        self._revealer = Revealer(reader.view, commands)
        self._behind: list[Place] = []
        self._ahead: list[Place] = []
        # Near the end a row cannot be scrolled to the top, so the next jump counts from here instead.
        self._last_stop: Slot | None = None
        self.find_bar = FindBar(reader.view, self._revealer, app.tasks)
        # A filtered transcript must never pass for the whole one.
        self.filter_banner = Banner({"Show everything": commands["show_everything"].trigger})
        reader.column.insertWidget(1, self.find_bar)
        reader.column.insertWidget(1, self.filter_banner)
        reader.leaving.connect(self._remember_place)
        reader.changed.connect(self._hide_bars_if_empty)
        reader.view.requests.open_subagent.connect(self._open_subagent)
        reader.view.requests.open_conversation.connect(reader.open)
        reader.view.requests.open_parent.connect(lambda: app.tasks.start(self._open_parent()))
        reader.view.requests.switch_branch.connect(self._switch_branch)
        commands.bind({f"show_{name}": partial(self._show_only, name) for name in SHOWN})
        commands.bind({f"next_{name}": partial(self._jump, name, 1) for name in _STOPS})
        commands.bind({f"previous_{name}": partial(self._jump, name, -1) for name in _STOPS})
        commands.bind(
            {
                "back": partial(self._retrace, self._behind, self._ahead),
                "forward": partial(self._retrace, self._ahead, self._behind),
                "find": self.find_bar.offer,
                "find_next": partial(self.find_bar.step, 1),
                "find_previous": partial(self.find_bar.step, -1),
            }
        )
        self._enable_retracing()

    def show_hit(self, hit: "Hit", pattern: re.Pattern[str] | None, others: list[int]) -> None:
        """`others` are the positions of the conversation's hits."""

        async def land() -> None:
            transcript = self._view.transcript
            position = transcript.outline.position(hit.key or "") if transcript else None
            self._revealer.look_for(pattern)
            self._view.bar.mark_hits(others)
            if hit.kind != TITLE:
                await self._revealer.show_spot(
                    replace(hit.spot, position=hit.spot.position if position is None else position)
                )

        self.find_bar.dismiss()
        self._reader.visit(hit.conversation, None if hit.kind == TITLE else hit.key, land)

    def end_search(self) -> None:
        if self.find_bar.isHidden():
            self._revealer.look_for(None)
            self._view.bar.mark_hits([])

    def show_entry(self, position: int, *, opens: bool = False) -> None:
        self._remember_place()
        self._last_stop = Slot(position)
        self._app.tasks.start(self._revealer.show_entry(position, opens=opens), replacing="spot")

    def show_key(self, conversation: Conversation, key: str) -> None:
        async def land() -> None:
            if (
                self._view.transcript
                and (position := self._view.transcript.outline.position(key)) is not None
            ):
                await self._revealer.show_entry(position, opens=True)

        self._reader.visit(conversation, key, land)

    def _open_subagent(self, call: ToolCall) -> None:
        conversation = self._reader.conversation
        if found := conversation and subagent_of(self._app.snapshot, conversation, call):
            self._reader.open(found)
        else:
            self._app.announced.emit("That subagent's transcript is not in the library.")

    async def _open_parent(self) -> None:
        app, snapshot, child = self._app, self._app.snapshot, self._reader.conversation
        if child and (parent := snapshot.by_id.get(child.parent_id or "")):
            key = await app.tasks.read(
                lambda: key_in_parent(snapshot, child, app.history.annotations.open(snapshot, parent))
            )
            self.show_key(parent, key or "")

    def _switch_branch(self, left: int, wanted: int) -> None:
        if (factory := self._view.factory) and (first := factory.pages.get(left)):
            factory.context.unfolded.folds.discard(first.key)
            self._view.refold()
        self.show_entry(wanted)

    def _jump(self, kind: str, direction: int) -> None:
        view = self._view
        if not (view.transcript and view.factory and view.shown):
            return
        stops, span = view.transcript.outline.marks.translate(_STOPS[kind]), view.factory.slots.span
        if self._last_stop in view.shown and self._last_stop:
            after, before = self._last_stop.position + 1, self._last_stop.position
        else:
            top = min(view.shown)
            is_cut_off = view.shown[top].y() < 0
            is_passed = is_cut_off or (top == Slot(top.position) and kind == "prompt")
            after, before = top.position + is_passed, top.position + is_cut_off
        found = (
            stops.find(1, max(after, span.start), span.stop)
            if direction > 0
            else stops.rfind(1, span.start, max(before, 0))
        )
        if found < 0:
            self._app.announced.emit(f"There is no {'later' if direction > 0 else 'earlier'} {kind}.")
        else:
            self.show_entry(found, opens=kind != "prompt")
            # So that Tab goes on to what the entry offers, unless the user is typing.
            if not isinstance(view.window().focusWidget(), QLineEdit | QPlainTextEdit):
                view.setFocus()

    def _show_only(self, name: str) -> None:
        self._view.showing = name
        self._view.redraw()
        self._hide_bars_if_empty()

    def _hide_bars_if_empty(self) -> None:
        is_open = self._reader.conversation is not None
        showing = self._view.showing
        self.filter_banner.say(f"Showing {showing} only." if is_open and showing != "everything" else "")
        if not is_open:
            self.find_bar.dismiss()

    def _place(self) -> Place | None:
        conversation = self._reader.conversation
        return (conversation, self._view.state()) if conversation else None

    def _remember_place(self) -> None:
        self._last_stop = None
        if (place := self._place()) and [place] != self._behind[-1:]:
            self._behind.append(place)
            del self._behind[:-_MOST_PLACES]
            self._ahead.clear()
            self._enable_retracing()

    def _retrace(self, towards: list[Place], away: list[Place]) -> None:
        while towards:
            earlier, state = towards.pop()
            if conversation := self._app.snapshot.successor(earlier):
                away += filter(None, [self._place()])
                self._last_stop = None
                self._reader.return_to(conversation, state)
                break
        self._enable_retracing()

    def _enable_retracing(self) -> None:
        self._commands["back"].setEnabled(bool(self._behind))
        self._commands["forward"].setEnabled(bool(self._ahead))

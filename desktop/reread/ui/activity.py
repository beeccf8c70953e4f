"""Undoes the user's own actions, from Ctrl+Z or from the Activity panel, which lists them all."""

from functools import partial

from PySide6.QtWidgets import QWidget

from reread.model.actions import ActionRecord
from reread.ui.app_state import AppState
from reread.ui.formatting import day_and_clock
from reread.ui.panels import SectionPanel, Sections, caption, paragraph
from reread.ui.text.long_text import code_content
from reread.ui.text.text_area import preview_area
from reread.ui.widgets.controls import Link, named
from reread.ui.widgets.dialogs import ask
from reread.ui.widgets.layout import hbox

# About a screenful, since the panel is built anew after every action.
_FIRST_SHOWN = 12
_STATES = {"undone": "Undone", "undoing": "Being undone"}
_NOTHING_TO_UNDO = "There is nothing to undo since this launch. Tools > Activity has earlier actions."
_NOTHING_YET = "What you rename, tag, revert or compact is listed here, each with its own Undo."


async def undo_latest(app: AppState) -> None:
    own = app.own_actions[::-1]
    records = await app.tasks.write(lambda: [app.history.journal.record(number) for number in own])
    if record := next((each for each in records if each and each.state == "done"), None):
        await _undo(app, record.id)
    else:
        app.announced.emit(_NOTHING_TO_UNDO)


def start_undo(app: AppState, number: int) -> None:
    app.tasks.start(_undo(app, number), replacing="undo")


async def _undo(app: AppState, number: int) -> None:
    """Undoes the action with that number, after showing what it would write to any file."""
    activity = app.history.activity
    app.drafts.flush()
    record = await app.tasks.write(partial(activity.journal.record, number))
    writes_files = await app.tasks.write(partial(activity.writes_files, number))
    assert record
    if writes_files:
        preview = await app.tasks.read(lambda: activity.preview_undo(number))
        body = preview_area(code_content(preview, "diff"), app.tasks) if preview.startswith("--- ") else None
        text = f"{record.label}\n\n{'This writes the following.' if body else preview}"
        if not await ask(app.window, "Undo this action?", text, "Undo", body=body):
            return
        app.announced.emit("Undoing…")
    await (app.tasks.read if writes_files else app.tasks.write)(lambda: activity.undo(number))
    app.announced.emit(f"Undone: {record.label}")
    app.reload()
    app.sync()


class ActivityPanel(SectionPanel):
    name, title, follows_page = "activity", "Activity", False
    _limit = _FIRST_SHOWN

    async def fill(self) -> None:
        limit = self._limit
        records = await self.tasks.read(lambda: self.app.history.activity.records(limit + 1))
        self.show_sections((records, limit), self._sections(records, limit))

    def _sections(self, records: list[ActionRecord], limit: int) -> Sections:
        yield from map(self._section, records[:limit])
        if len(records) > limit:
            yield [Link(None, "Show earlier actions", self._show_more)]
        if not records:
            yield [paragraph(_NOTHING_YET, style="muted")]

    def _section(self, record: ActionRecord) -> list[QWidget]:
        is_done, last_line, when = record.state == "done", QWidget(), caption(day_and_clock(record.at))
        end = caption(_STATES.get(record.state, ""))
        if is_done:
            end = named(Link(None, "Undo", partial(start_undo, self.app, record.id)), f"Undo: {record.label}")
        hbox(when, end, on=last_line, grow=when)
        detail = [caption(record.detail)] if record.detail else []
        return [paragraph(record.label, style="" if is_done else "muted"), *detail, last_line]

    def _show_more(self) -> None:
        self._limit += _FIRST_SHOWN
        self.refresh()

"""Every action, each with its own Undo."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from reread.model.actions import ActionRecord
from reread.ui.app_state import AppState
from reread.ui.formatting import day_and_clock
from reread.ui.panels.host import SectionPanel, Sections, paragraph, spread
from reread.ui.widgets.controls import Link

# About a screenful, since the panel is built anew after every action.
_FIRST_SHOWN = 12
_STATES = {"undone": "Undone", "undoing": "Being undone"}


class ActivityPanel(SectionPanel):
    name = "activity"
    title = "Activity"

    def __init__(self, app: AppState, undo: Callable[[int], None]) -> None:
        super().__init__(app.tasks)
        self._app, self._undo, self._limit = app, undo, _FIRST_SHOWN
        app.changed.connect(self.refresh)

    def fill(self) -> None:
        self._app.tasks.start(self._fill(self._limit), replacing="activity")

    async def _fill(self, limit: int) -> None:
        records = await self._app.tasks.read(lambda: self._app.history.activity.records(limit + 1))
        if not self.is_showing((records, limit)):
            self.show_sections(lambda: self._sections(records, limit))

    def _sections(self, records: list[ActionRecord], limit: int) -> Sections:
        yield from map(self._section, records[:limit])
        if len(records) > limit:
            yield [Link(None, "Show earlier actions", self._show_more)]
        if not records:
            empty = "What you rename, tag, revert or compact is listed here, each with its own Undo."
            yield [paragraph(empty, style="muted")]

    def _section(self, record: ActionRecord) -> list[QWidget]:
        is_done = record.state == "done"
        end = paragraph(_STATES.get(record.state, ""), style="muted", size=12)
        if is_done:
            end = Link(None, "Undo", partial(self._undo, record.id))
            end.setAccessibleName(f"Undo: {record.label}")
        detail = [paragraph(record.detail, style="muted", size=12)] if record.detail else []
        when = paragraph(day_and_clock(record.at), style="muted", size=12)
        return [paragraph(record.label, style="" if is_done else "muted"), *detail, spread(when, end)]

    def _show_more(self) -> None:
        self._limit += _FIRST_SHOWN
        self.fill()

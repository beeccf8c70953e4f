"""The status bar: how much there is, what went wrong, and how far indexing has come."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtWidgets import QProgressBar, QStatusBar

from reread.conversations.snapshot import Snapshot
from reread.model.text import counted
from reread.ui.app_state import AppState
from reread.ui.formatting import number, tooltip
from reread.ui.listing.scopes import is_listed
from reread.ui.tasks import Delay
from reread.ui.theme import font
from reread.ui.widgets.controls import ElidedLabel, Link, label

_ANNOUNCEMENT_MILLISECONDS = 6000


@lru_cache(maxsize=1)
def _count_listed(snapshot: Snapshot) -> int:
    return sum(is_listed(each, snapshot, with_warmups=False) for each in snapshot.conversations)


class StatusBar(QStatusBar):
    def __init__(self, app: AppState, show_problems: Callable[[], object]) -> None:
        super().__init__()
        self._app = app
        self.setSizeGripEnabled(False)
        self.setContentsMargins(10, 0, 10, 0)
        self.summary = ElidedLabel(font(12), is_muted=True)
        self.problems = Link(None, "", show_problems)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(110)
        self.bar.setAccessibleName("Indexing")
        self.activity = label(style="muted", size=12)
        self.addWidget(self.summary, 1)
        for widget in (self.problems, self.bar, self.activity):
            self.addPermanentWidget(widget)
        self._announcement = Delay(self, _ANNOUNCEMENT_MILLISECONDS, self._refresh)
        app.progressed.connect(self._refresh)
        app.announced.connect(self._announce)
        self._refresh()

    def _announce(self, text: str) -> None:
        self.summary.setText(text)
        self._announcement.start()

    def _refresh(self) -> None:
        app, progress = self._app, self._app.progress or self._app.search_progress
        if app.snapshot.is_whole and not self._announcement.isActive():
            count = counted(_count_listed(app.snapshot), "conversation")
            self.summary.setText(f"{count} in {counted(len(app.folders), 'folder')}")
        kinds = (app.problems, "problem"), (app.skipped, "skipped file")
        self.problems.relabel(", ".join(counted(len(rows), name) for rows, name in kinds if rows))
        self.problems.setVisible(bool(app.problems or app.skipped))
        self.bar.setVisible(progress is not None)
        self.activity.setToolTip(tooltip(app.sync_failure or ""))
        if progress:
            self.bar.setRange(0, progress.total)
            self.bar.setValue(progress.done)
            self.activity.setText(f"{progress.label} {number(progress.done)} of {number(progress.total)}")
        elif app.sync_failure:
            self.activity.setText(app.sync_failure[:120])
        else:
            self.activity.setText("Up to date" if app.is_up_to_date else "Looking for changes…")

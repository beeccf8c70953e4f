"""The status bar: how much there is, what went wrong, and how far indexing has come."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from reread.ui.app_state import AppState
from reread.ui.formatting import counted, number, tooltip
from reread.ui.listing.scopes import is_listed
from reread.ui.theme import font
from reread.ui.widgets.controls import ElidedLabel, Link, label

_ANNOUNCEMENT_MILLISECONDS = 6000


class StatusBar(QStatusBar):
    def __init__(self, app: AppState, show_problems: Callable[[], object]) -> None:
        super().__init__()
        self._app = app
        # The last snapshot that was counted, with its count.
        self._count = app.snapshot, 0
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
        self._announcement = QTimer(self, singleShot=True, interval=_ANNOUNCEMENT_MILLISECONDS)
        self._announcement.timeout.connect(self._refresh)
        app.progressed.connect(self._refresh)
        app.announced.connect(self._announce)
        self._refresh()

    def _announce(self, text: str) -> None:
        self.summary.setText(text)
        self._announcement.start()

    def _refresh(self) -> None:
        app, progress = self._app, self._app.progress or self._app.search_progress
        if (snapshot := app.snapshot).is_whole and not self._announcement.isActive():
            if self._count[0] is not snapshot:
                listed = (is_listed(each, snapshot, with_warmups=False) for each in snapshot.conversations)
                self._count = snapshot, sum(listed)
            self.summary.setText(
                f"{counted(self._count[1], 'conversation')} in {counted(len(app.folders), 'folder')}"
            )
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

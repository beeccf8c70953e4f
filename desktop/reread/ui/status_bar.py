"""The status bar: how much there is, what went wrong, and how far indexing has come."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from reread.ui.app_state import AppState
from reread.ui.controls import ElidedLabel, Link, label
from reread.ui.formatting import counted, number, tooltip
from reread.ui.listing.scopes import listed
from reread.ui.theme import font

_ANNOUNCEMENT_MILLISECONDS = 6000


class StatusBar(QStatusBar):
    def __init__(self, app_state: AppState, show_problems: Callable[[], object]) -> None:
        super().__init__()
        self._app_state = app_state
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
        app_state.progressed.connect(self._refresh)
        app_state.announced.connect(self._announce)
        self._refresh()

    def _announce(self, text: str) -> None:
        self.summary.setText(text)
        self._announcement.start()

    def _refresh(self) -> None:
        app_state, progress = self._app_state, self._app_state.progress or self._app_state.search_progress
        if not self._announcement.isActive():
            count = counted(len(listed(app_state.snapshot, with_warmups=False)), "conversation")
            self.summary.setText(f"{count} in {counted(len(app_state.folders), 'folder')}")
        found = (app_state.problems, "problem"), (app_state.skipped, "skipped file")
        self.problems.relabel(", ".join(counted(len(rows), name) for rows, name in found if rows))
        self.problems.setVisible(bool(app_state.problems or app_state.skipped))
        self.bar.setVisible(progress is not None)
        self.activity.setToolTip(tooltip(app_state.indexing_failure or ""))
        if progress:
            self.bar.setRange(0, progress.total)
            self.bar.setValue(progress.done)
            self.activity.setText(f"{progress.label} {number(progress.done)} of {number(progress.total)}")
        elif app_state.indexing_failure:
            self.activity.setText(app_state.indexing_failure[:120])
        else:
            self.activity.setText("Up to date" if app_state.is_up_to_date else "Looking for changes…")

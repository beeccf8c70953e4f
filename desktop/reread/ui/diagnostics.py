"""Tells the user what went wrong: files that could not be read, and errors that nobody expected."""

import asyncio
import sys
import threading
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from shiboken6 import isValid

from reread.error_log import log_error
from reread.features import diagnostics
from reread.model.conversation import Problem
from reread.model.projects import project_name
from reread.ui.app_state import AppState
from reread.ui.formatting import number, tooltip
from reread.ui.panels import SectionPanel, Sections, caption, paragraph
from reread.ui.widgets.controls import Banner

_MOST_SHOWN = 100


class ProblemsPanel(SectionPanel):
    """Lists what could not be read and which received files were skipped, each with the reason."""

    name, title, follows_page = "problems", "Problems", False

    async def fill(self) -> None:
        problems, skipped = self.app.problems, self.app.skipped
        self.show_sections((problems, skipped), _sections(problems, skipped))


def _sections(problems: list[Problem], skipped: list[Problem]) -> Sections:
    yield from _problem_sections(problems)
    if skipped:
        yield [paragraph("Skipped files", style="muted", size=12, weight=600)]
        yield from _problem_sections(skipped)
    if not problems and not skipped:
        yield [paragraph("Everything could be read.", style="muted")]


def _problem_sections(problems: list[Problem]) -> Sections:
    for problem in problems[:_MOST_SHOWN]:
        name = paragraph(project_name(problem.location), weight=500)
        name.setToolTip(tooltip(problem.location))
        reason = paragraph(problem.reason[:1].upper() + problem.reason[1:].removesuffix(".") + ".", size=12)
        yield [name, reason, paragraph(problem.location, style="muted", size=11)]
    if len(problems) > _MOST_SHOWN:
        yield [caption(f"{number(len(problems) - _MOST_SHOWN)} more. “reread index --json” prints them all.")]


async def copy_diagnostics(app: AppState) -> None:
    history = app.history
    report = await app.tasks.read(lambda: history.sync.consistently(history.diagnostics.report))
    QGuiApplication.clipboard().setText(diagnostics.as_text(report))
    app.announced.emit("Copied the diagnostics. They name files, but hold no conversation text.")


class ErrorNotice(Banner):
    """Logs an unexpected error and tells of it calmly, so that the window can carry on."""

    # From any thread, and never in the middle of whatever failed.
    _logged = Signal(str)

    def __init__(self, app: AppState) -> None:
        super().__init__({"Dismiss": lambda: self.hide()})
        self._app, self._last = app, ""
        self._logged.connect(self._tell, Qt.ConnectionType.QueuedConnection)

    def catch_everything(self) -> None:
        def from_loop(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
            self._log(context.get("exception") or RuntimeError(context["message"]))

        sys.excepthook = lambda _kind, error, _trace: self._log(error)
        threading.excepthook = lambda failure: self._log(failure.exc_value or failure.exc_type())
        asyncio.get_running_loop().set_exception_handler(from_loop)

    def _log(self, error: BaseException) -> None:
        # One that a repaint raises again and again is logged once.
        if self._last != (same := repr(error)):
            self._last = same
            sentence = log_error(self._app.history.places, error)
            # A thread can fail after the window has gone.
            if isValid(self):
                self._logged.emit(sentence)

    def _tell(self, sentence: str) -> None:
        self._app.drafts.flush()
        self.set_text(f"{sentence}. Your draft is safe, and you can carry on.")

"""An unexpected error is logged and told calmly, and the window carries on."""

import asyncio
import sys
import threading
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from reread.error_log import log_error
from reread.ui.app_state import AppState
from reread.ui.reader import Reader
from reread.ui.widgets.controls import Banner


class ErrorNotice(QObject):
    # From any thread, and never in the middle of whatever failed.
    _logged = Signal(str)

    def __init__(self, app: AppState, reader: Reader) -> None:
        super().__init__(reader)
        self._app, self._reader = app, reader
        self._last = ""
        self.banner = Banner({"Dismiss": lambda: self.banner.hide()})
        reader.column.insertWidget(0, self.banner)
        self._logged.connect(self._tell, Qt.ConnectionType.QueuedConnection)

    def catch_everything(self) -> None:
        def from_loop(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
            self._note(context.get("exception") or RuntimeError(context["message"]))

        sys.excepthook = lambda _kind, error, _trace: self._note(error)
        threading.excepthook = lambda failure: self._note(failure.exc_value or failure.exc_type())
        asyncio.get_running_loop().set_exception_handler(from_loop)

    def _note(self, error: BaseException) -> None:
        # One that a repaint raises again and again is logged once.
        if self._last != (same := repr(error)):
            self._last = same
            sentence = log_error(self._app.history.places, error)
            # A thread can fail after the window has gone.
            if isValid(self):
                self._logged.emit(sentence)

    def _tell(self, sentence: str) -> None:
        self._reader.draft.flush()
        self.banner.say(f"{sentence}. Your draft is safe, and you can carry on.")

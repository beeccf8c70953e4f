"""Keeps the time between two paintings, which everything that builds widgets has to share."""

import asyncio
import time

from PySide6.QtCore import QTimer

# It runs out only once the event loop has its turn again, and so after painting and input.
_REST_MILLISECONDS = 4


class FrameClock:
    def __init__(self) -> None:
        self._began = 0.0
        self._rest = QTimer(singleShot=True, interval=_REST_MILLISECONDS)

    def begin(self) -> float:
        """Gives when this frame's work began, in `time.perf_counter()`: now, unless some has been done."""
        if not self._rest.isActive():
            self._began = time.perf_counter()
            self._rest.start()
        return self._began

    async def begin_fresh(self) -> None:
        """Waits until the work done so far has been painted."""
        while self._rest.isActive():
            await asyncio.sleep(0.001)
        self.begin()

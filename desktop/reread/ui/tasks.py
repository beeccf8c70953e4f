"""The one owner of the window's background work."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from reread.model.errors import RereadError
from reread.ui.frame import FrameClock

T = TypeVar("T")
Work = Coroutine[Any, Any, object]
_TURN_SECONDS = 0.003
# The loop takes no turn while it waits for its threads to end.
_LONGEST_PAUSE_SECONDS = 0.05


class Tasks:
    def __init__(self, report: Callable[[RereadError], None]) -> None:
        self.frame = FrameClock()
        self._report = report
        self._running: set[asyncio.Task[object]] = set()
        self._latest: dict[str, asyncio.Task[object]] = {}
        self._readers = ThreadPoolExecutor(3, "read")
        # One thread, so that the workspace sees changes in the order in which they were made.
        self._writer = ThreadPoolExecutor(1, "write")
        self._is_closed = False

    @property
    def is_idle(self) -> bool:
        return not self._running

    def start(self, work: Work, *, replacing: str | None = None) -> None:
        """`replacing` names a kind of work of which only the newest matters."""
        if self._is_closed:
            work.close()
            return
        task = asyncio.ensure_future(work)
        if replacing:
            self.cancel(replacing)
            self._latest[replacing] = task
        self._running.add(task)
        task.add_done_callback(self._finished)

    def cancel(self, name: str) -> None:
        if task := self._latest.pop(name, None):
            task.cancel()

    async def read(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(work))

    async def read_in_turns(self, work: Callable[[Callable[[], None]], T]) -> T:
        """For long work in Python, which would take half of every frame's time by holding the GIL.

        It must call its argument often, which now and then waits for the event loop to be free.
        """
        loop, resumed = asyncio.get_running_loop(), time.perf_counter()

        def pause() -> None:
            nonlocal resumed
            if time.perf_counter() > resumed + _TURN_SECONDS and not self._is_closed:
                is_free = threading.Event()
                loop.call_soon_threadsafe(is_free.set)
                is_free.wait(_LONGEST_PAUSE_SECONDS)
                resumed = time.perf_counter()

        return await self.read(lambda: work(pause))

    def write(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        """Queued at once, and carried out even if the caller is cancelled or the window closes."""
        return asyncio.shield(asyncio.wrap_future(self._writer.submit(work)))

    def write_soon(self, work: Callable[[], object]) -> None:
        if not self._is_closed:
            self.start(_awaited(self.write(work)))

    async def close(self) -> None:
        self._is_closed = True
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        self._writer.shutdown()
        self._readers.shutdown(cancel_futures=True)

    def _finished(self, task: "asyncio.Task[object]") -> None:
        self._running.discard(task)
        self._latest = {name: latest for name, latest in self._latest.items() if latest is not task}
        error = None if task.cancelled() else task.exception()
        if isinstance(error, RereadError):
            self._report(error)
        elif error:
            task.get_loop().call_exception_handler({"message": "Background work failed", "exception": error})


async def _awaited(future: "asyncio.Future[T]") -> T:
    return await future

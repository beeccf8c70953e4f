"""Starts a child process, and exchanges messages with it."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from reread.processes import become_background_process


class ChildProcess:
    """Runs `work(pipe, *arguments)`. Heavy Python in a thread would hold the GIL against the window."""

    def __init__(self, work: Callable[..., None], *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(work, theirs, *arguments))
        self._process.start()
        theirs.close()
        self._listener: threading.Thread | None = None

    def send(self, message: object) -> None:
        with suppress(OSError):
            self._pipe.send(message)

    def listen(self, receive: Callable[[Any], object]) -> None:
        """Calls `receive` on another thread with each message, and with None when the child has gone."""

        def relay() -> None:
            with suppress(EOFError, OSError):
                while True:
                    receive(self._pipe.recv())
            receive(None)

        self._listener = threading.Thread(target=relay, daemon=True)
        self._listener.start()

    def stop(self, grace_seconds: float = 0) -> None:
        self._process.join(grace_seconds)
        self._process.kill()
        self._process.join()
        if self._listener:
            self._listener.join(1)
        self._pipe.close()


def _run(work: Callable[..., None], pipe: Connection, *arguments: object) -> None:
    become_background_process()
    with suppress(EOFError, BrokenPipeError):
        work(pipe, *arguments)

"""Works through a survey a batch at a time, holding the lock that all of Reread's processes share."""

import shutil
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager

from reread.library.database import Database
from reread.library.intake import Task, take_in
from reread.library.locks import pages_lock, search_lock
from reread.library.survey import Survey
from reread.library.title_hints import settle, unsettle
from reread.model.errors import RereadError
from reread.model.progress import Progress

# The first batch is short, so that something shows at once.
_FIRST_BATCH_SECONDS, _BATCH_SECONDS = 0.4, 1.0
_WORTH_WORKERS_BYTES = 24 << 20


class Indexer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._survey = Survey()
        self._queue: deque[Task] = deque()
        self._done = 0
        self._pool: Executor | None = None

    @property
    def has_work(self) -> bool:
        return bool(self._queue or self._survey.vanished or self._survey.moved)

    @property
    def progress(self) -> Progress:
        return Progress("Reading", self._done, self._done + len(self._queue))

    def take_on(self, survey: Survey) -> None:
        """Replaces what was left of the last survey."""
        self._done = self._done if self._queue else 0
        self._survey, self._queue = survey, deque(survey.tasks)
        if not self.has_work:
            settle(self._database)

    def put_first(self, tasks: list[Task]) -> None:
        keys = {(task.unit.source, task.unit.key) for task in tasks}
        self._done = self._done if self._queue else 0
        self._queue = deque([*tasks, *(t for t in self._queue if (t.unit.source, t.unit.key) not in keys)])

    def hurry(self, name: str) -> None:
        """Moves to the front the units with this in a file's path."""
        self._queue = deque(sorted(self._queue, key=lambda task: not any(name in f for f in task.unit.files)))

    def run_batch(self, patience: float | None = None) -> None:
        """Raises Busy if the lock is not free within `patience` seconds."""
        with self.locked(patience):
            self._move_units()
            deadline = time.time() + (_BATCH_SECONDS if self._done else _FIRST_BATCH_SECONDS)
            if len(self._queue) > 1 and sum(task.work for task in self._queue) > _WORTH_WORKERS_BYTES:
                self._read_in_workers(deadline)
            else:
                self._read_here(deadline)
            if not self._queue:
                self.close()
                # Last, so that a conversation whose file was renamed is never missing in between.
                self._drop_vanished()
                settle(self._database)

    def give_up(self) -> None:
        """Forgets what is left, which the next survey finds again."""
        self.close()
        self._survey, self._queue = Survey(), deque()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def locked(self, patience: float | None = None) -> AbstractContextManager[None]:
        return pages_lock(self._database.cache, patience)

    def _read_here(self, deadline: float) -> None:
        while self._queue:
            task = self._queue.popleft()
            self._finish(task, take_in(self._database, task, deadline))
            if time.time() > deadline:
                return

    def _read_in_workers(self, deadline: float) -> None:
        from reread.library import workers

        pool = self._pool = self._pool or workers.start_pool()
        running: dict[Future[bool], Task] = {}
        try:
            while running or (self._queue and time.time() < deadline):
                while self._queue and len(running) < 2 * workers.WORKER_COUNT and time.time() < deadline:
                    task = self._queue.popleft()
                    running[pool.submit(workers.take_in_worker, self._database.cache, task, deadline)] = task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._finish(running.pop(future), future.result())
        except BrokenExecutor as error:
            self.close()
            raise RereadError("Indexing stopped because a worker process was killed.") from error

    def _finish(self, task: Task, is_up_to_date: bool) -> None:
        if is_up_to_date:
            self._done += 1
        else:
            self._queue.appendleft(task)

    def _move_units(self) -> None:
        moves = [(folder.path, folder.received, number) for number, folder in self._survey.moved]
        if moves:
            with self._database.writing() as connection:
                connection.executemany("UPDATE units SET folder = ?, received = ? WHERE number = ?", moves)
        self._survey.moved = []

    def _drop_vanished(self) -> None:
        if not self._survey.vanished:
            return
        if self._survey.drops_folder:
            # The index keeps a deleted entry's words until some later merge, so it starts again.
            with search_lock(self._database.cache):
                shutil.rmtree(self._database.search_folder, ignore_errors=True)
        with self._database.writing() as connection:
            for number in self._survey.vanished:
                unsettle(connection, number)
                connection.execute("DELETE FROM units WHERE number = ?", (number,))
        self._survey.vanished = []
        self._database.shrink()

"""Carries out an ingest plan in batches of about a second, under a lock that all of Reread's processes share."""

import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, ExitStack

from reread.library.catalogue import Catalogue
from reread.library.database import Database
from reread.library.ingest import Task, ingest
from reread.library.ingest_plan import IngestPlan
from reread.library.locks import is_pages_lock_awaited, pages_lock, search_lock
from reread.library.overlaps import update_overlaps
from reread.library.title_hints import mark_titles_stale, update_titles
from reread.model.errors import RereadError
from reread.model.progress import Progress

# The first batch is short, so that something shows at once.
_FIRST_BATCH_SECONDS, _BATCH_SECONDS = 0.4, 1.0
_WORTH_WORKERS_BYTES = 24 << 20
_TASKS_PER_WORKER = 2


class Indexer:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._database, self._catalogue = database, catalogue
        self._plan = IngestPlan()
        self._queue: deque[Task] = deque()
        self._done = 0
        self._pool: Executor | None = None
        # Workers carry on between batches unless another process wants the lock, which is held for them.
        self._running: dict[Future[bool], Task] = {}
        self._held_lock = ExitStack()

    @property
    def has_work(self) -> bool:
        return bool(self._queue or self._running or self._plan.gone_units or self._plan.moved_units)

    @property
    def progress(self) -> Progress:
        return Progress("Reading", self._done, self._done + len(self._running) + len(self._queue))

    def set_plan(self, plan: IngestPlan) -> None:
        """Replaces the remaining work with the plan's."""
        self._release_lock()
        self._done = self._done if self._queue else 0
        self._plan, self._queue = plan, deque(plan.tasks)
        if not self.has_work:
            self._stop_workers()
            self._update_cross_file_data()

    def put_first(self, tasks: list[Task]) -> None:
        """Queues the tasks ahead of all others, in place of any for the same units."""
        keys = {(task.unit.source, task.unit.key) for task in tasks}
        if any((task.unit.source, task.unit.key) in keys for task in self._running.values()):
            self._release_lock()
        self._done = self._done if self._queue or self._running else 0
        self._queue = deque([*tasks, *(t for t in self._queue if (t.unit.source, t.unit.key) not in keys)])

    def prioritise(self, name: str) -> None:
        """Moves to the front the units with this in a file's path."""
        self._queue = deque(sorted(self._queue, key=lambda task: not any(name in f for f in task.unit.files)))

    def run_batch(self, lock_timeout: float | None = None) -> None:
        """Reads queued units for about a second. Raises Busy if the lock is not free within `lock_timeout`."""
        if not self._running or is_pages_lock_awaited(self._database.cache):
            self._held_lock.enter_context(self.locked(lock_timeout))
        try:
            self._move_units()
            self._read(self._deadline())
            if not self._queue and not self._running:
                self._stop_workers()
                # Last, so that a conversation whose file was renamed is never missing in between.
                self._drop_gone_units()
                self._update_cross_file_data()
        except BaseException:
            self.close()
            raise
        if not self._running:
            self._release_lock()

    def discard_plan(self) -> None:
        """Drops the remaining work, which the next scan plans again."""
        self.close()
        self._plan, self._queue = IngestPlan(), deque()

    def close(self) -> None:
        self._stop_workers()
        self._release_lock()

    def erase_library(self) -> None:
        """Erases the library, once no other process is writing to it. The next scan builds it anew."""
        with self.locked(), search_lock(self._database.cache):
            self.discard_plan()
            self._database.erase()

    def locked(self, lock_timeout: float | None = None) -> AbstractContextManager[None]:
        """Takes the library's write lock, after letting this indexer's own workers finish."""
        self._release_lock()
        return pages_lock(self._database.cache, lock_timeout)

    def _update_cross_file_data(self) -> None:
        """Updates the titles and overlaps that depend on several files."""
        update_titles(self._database)
        update_overlaps(self._database, self._catalogue)

    def _stop_workers(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def _release_lock(self) -> None:
        """Waits for the workers and releases the lock. A failed task is queued again, to raise in a batch."""
        with self._held_lock:
            while self._running:
                future, task = self._running.popitem()
                self._finish(task, not future.cancelled() and not future.exception() and future.result())

    def _deadline(self) -> float:
        return time.time() + (_BATCH_SECONDS if self._done else _FIRST_BATCH_SECONDS)

    def _read(self, deadline: float) -> None:
        is_much = len(self._queue) > 1 and sum(task.work for task in self._queue) > _WORTH_WORKERS_BYTES
        if is_much or self._running:
            self._read_in_workers(deadline)
        else:
            self._read_here(deadline)

    def _read_here(self, deadline: float) -> None:
        while self._queue:
            task = self._queue.popleft()
            self._finish(task, ingest(self._database, task, deadline))
            if time.time() > deadline:
                return

    def _read_in_workers(self, deadline: float) -> None:
        from reread.library import workers

        pool = self._pool = self._pool or workers.start_pool()
        running, cache, has_waited = self._running, self._database.cache, False
        try:
            while True:
                while self._queue and len(running) < _TASKS_PER_WORKER * workers.WORKER_COUNT:
                    future = pool.submit(workers.ingest_in_worker, cache, self._queue[0], self._deadline())
                    running[future] = self._queue.popleft()
                if not running or (has_waited and time.time() > deadline):
                    return
                has_waited = True
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._finish(running[future], future.result())
                    del running[future]
        except BrokenExecutor as error:
            raise RereadError("Indexing stopped because a worker process was killed.") from error

    def _finish(self, task: Task, is_up_to_date: bool) -> None:
        if is_up_to_date:
            self._done += 1
        else:
            self._queue.appendleft(task)

    def _move_units(self) -> None:
        moves = [(folder.path, folder.received, number) for number, folder in self._plan.moved_units]
        if moves:
            with self._database.writing() as connection:
                connection.executemany("UPDATE units SET folder = ?, received = ? WHERE number = ?", moves)
        self._plan.moved_units = []

    def _drop_gone_units(self) -> None:
        if not self._plan.gone_units:
            return
        if self._plan.has_removed_folder:
            with search_lock(self._database.cache):
                self._database.erase_search_index()
            self._database.erase_other_versions()
        with self._database.writing() as connection:
            for number in self._plan.gone_units:
                mark_titles_stale(connection, number)
                connection.execute("DELETE FROM units WHERE number = ?", (number,))
        self._plan.gone_units = []
        self._database.shrink()

"""Runs ingest in a pool of worker processes, so that parsing uses several cores."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from reread.library.database import Database
from reread.library.ingest import Task, ingest
from reread.processes import become_background_process

WORKER_COUNT = min(os.cpu_count() or 1, 4)


def start_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(WORKER_COUNT, multiprocessing.get_context("spawn"), become_background_process)


def ingest_in_worker(cache_folder: Path, task: Task, deadline: float) -> bool:
    return ingest(_database(cache_folder), task, deadline)


@cache
def _database(cache_folder: Path) -> Database:
    return Database(cache_folder)

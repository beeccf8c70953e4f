"""Opens the workspace's SQLite file. It migrates one after a backup, and never overwrites one it cannot read."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from reread.model.entries import Json
from reread.model.errors import RereadError
from reread.workspace.schema import STEPS

_BUSY_SECONDS = 30


class Store:
    def __init__(self, folder: Path, steps: Sequence[str] = STEPS) -> None:
        self.folder = folder
        self._file = folder / "workspace.sqlite"
        self._lock = threading.RLock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._errors_explained():
            self._connection = sqlite3.connect(
                self._file, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                if self._version() != len(steps):
                    self._migrate(steps)
                self._connection.executescript(
                    "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA fullfsync = ON;"
                )
            except BaseException:
                self._connection.close()
                raise

    def query(self, statement: str, *values: Json) -> list[Json]:
        with self._lock, self._errors_explained():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Makes the queries inside it one change. It may be nested."""
        with self._lock, self._errors_explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _version(self) -> int:
        return int(self._connection.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self, steps: Sequence[str]) -> None:
        with FileLock(self.folder / "migrate.lock"):
            version = self._version()
            if version > len(steps):
                raise RereadError(f"The workspace {self._file} is from a newer Reread; upgrade to open it.")
            if 0 < version < len(steps):
                with closing(sqlite3.connect(self.folder / f"workspace-v{version}.backup.sqlite")) as backup:
                    self._connection.backup(backup)
            self._connection.execute("PRAGMA journal_mode = WAL")
            for number, step in enumerate(steps[version:], version + 1):
                self._connection.executescript(
                    f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {number}; COMMIT;"
                )

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise RereadError(
                f"The workspace {self._file} cannot be used and was left as it is: {error}."
            ) from error

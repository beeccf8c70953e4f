"""Opens the library's SQLite file, which threads and processes share, and explains its errors."""

import math
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
from filelock import FileLock

from reread import __version__
from reread.library.packing import pack, unpack
from reread.library.schema import SCHEMA
from reread.model.entries import Json
from reread.model.errors import LibraryDamaged, RereadError

# Raise it whenever the schema, or what a reader makes of a file, changes.
_LAYOUT = 38
_BUSY_SECONDS = 60
# Opening a library makes its write-ahead log, which sets its folder's time.
_UNUSED_SECONDS = 30 * 86_400
_NOT_DAMAGE = tuple(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "FULL", "IOERR", "READONLY", "CANTOPEN"))
# Ends a condition whose parameter is from `as_list`, since SQLite limits the number of parameters.
IN_LIST = "IN (SELECT value FROM json_each(?))"


def as_list(values: Iterable[int | str]) -> str:
    return orjson.dumps(list(values)).decode()


class Database:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.folder = cache / f"library-{__version__}-{_LAYOUT}"
        self.search_folder = self.folder / "search"
        self._file = self.folder / "library.sqlite"
        self._per_thread = threading.local()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Opens a read transaction, which sees one unchanging state of the library. It may be nested."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def fact(self, name: str) -> Json:
        """Returns the value stored under this name in the library's key-value table, or None."""
        with self.reading() as connection:
            row = connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return unpack(row[0]) if row else None

    def set_fact(self, name: str, value: Json) -> None:
        with self.writing() as connection:
            connection.execute("REPLACE INTO facts VALUES (?, ?)", (name, pack(value)))

    def shrink(self) -> None:
        """Gives freed pages back, and leaves nothing of what was deleted in the log."""
        with self._errors_explained():
            self._connection().executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def rewrite(self) -> None:
        """Rebuilds the file. Unlike `shrink`, this also removes the scraps of deleted rows that split pages keep."""
        with self._errors_explained():
            self._connection().executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def erase(self) -> None:
        self.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def erase_search_index(self) -> None:
        """Deletes the search index, which would otherwise keep a deleted entry's words until some later merge."""
        shutil.rmtree(self.search_folder, ignore_errors=True)

    def erase_other_versions(self, *, unused_for: float = -math.inf) -> None:
        """Deletes the libraries of other Reread versions, which rebuild theirs when they next run."""
        for folder in self.cache.glob("library-*"):
            with suppress(OSError):
                if folder != self.folder and time.time() - folder.stat().st_mtime > unused_for:
                    shutil.rmtree(folder)

    def close(self) -> None:
        """Closes this thread's connection."""
        if connection := self._per_thread.__dict__.pop("connection", None):
            connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._errors_explained():
            connection = self._connection()
            if connection.in_transaction:
                yield connection
                return
            connection.execute(begin)
            with connection:
                yield connection

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                raise RereadError(f"The library in {self.cache} cannot be used: {error}.") from error
            raise LibraryDamaged(f"The library is damaged: {error}.") from error

    def _connection(self) -> sqlite3.Connection:
        held = self._per_thread
        connection: sqlite3.Connection | None = getattr(held, "connection", None)
        # Another process may have rebuilt the library.
        if connection and (connection.in_transaction or held.identity == self._identity()):
            return connection
        self.close()
        if self._identity() is None:
            self._create()
        held.identity = self._identity()
        held.connection = connection = sqlite3.connect(self._file, _BUSY_SECONDS, isolation_level=None)
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;"
            "PRAGMA journal_size_limit = 33554432;"
        )
        return connection

    def _identity(self) -> int | None:
        try:
            return self._file.stat().st_ino
        except FileNotFoundError:
            return None

    def _create(self) -> None:
        self.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.cache / "create.lock"):
            if self._identity() is not None:
                return
            self.erase_other_versions(unused_for=_UNUSED_SECONDS)
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            staged = self.folder / "new.sqlite"
            connection = sqlite3.connect(staged)
            connection.executescript("PRAGMA synchronous = OFF;" + SCHEMA)
            # Numbers start again in a rebuilt library, so those who cache by number must be able to tell.
            connection.execute("INSERT INTO facts VALUES ('generation', ?)", (pack(time.time_ns()),))
            connection.commit()
            connection.close()
            staged.replace(self._file)

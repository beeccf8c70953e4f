"""The library's SQLite file, shared by threads and processes."""

import math
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from reread import __version__
from reread.library.packing import pack, unpack
from reread.model.entries import Json
from reread.model.errors import LibraryDamaged, RereadError

# Raise it whenever the schema, or what a reader makes of a file, changes.
_LAYOUT = 9
_BUSY_SECONDS = 60
# Opening a library makes its write-ahead log, which sets its folder's time.
_UNUSED_SECONDS = 30 * 86_400
_NOT_DAMAGE = (
    "SQLITE_BUSY",
    "SQLITE_LOCKED",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_READONLY",
    "SQLITE_CANTOPEN",
)
_SCHEMA = """
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = INCREMENTAL;
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE units (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL, key TEXT NOT NULL, directory TEXT NOT NULL,
    folder TEXT NOT NULL, received INTEGER NOT NULL,
    revision INTEGER NOT NULL, size INTEGER NOT NULL,
    fingerprint TEXT,  -- NULL until it has been read to the end
    kept_fingerprint TEXT, is_partial INTEGER NOT NULL,
    problem TEXT, files BLOB NOT NULL, checkpoint BLOB,
    unknown BLOB,  -- counts by the name of a record type that its reader does not know
    UNIQUE (source, key));
CREATE TABLE copies (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    unit INTEGER NOT NULL REFERENCES units ON DELETE CASCADE,
    native_id TEXT NOT NULL, variant TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0, hinted_title TEXT, summary BLOB, branches BLOB,
    UNIQUE (unit, native_id, variant));
-- A page never changes: its successor gets a new number.
CREATE TABLE pages (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    start INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (copy, start));
-- Those that the search index has yet to drop.
CREATE TABLE dead_pages (number INTEGER PRIMARY KEY);
CREATE TRIGGER note_dead_page AFTER DELETE ON pages BEGIN INSERT INTO dead_pages VALUES (old.number); END;
CREATE TABLE columns (
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    name TEXT NOT NULL, chunk INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (copy, name, chunk));
CREATE TABLE usage (
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    call TEXT NOT NULL, model TEXT, at INTEGER,
    input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER, cost REAL,
    cache_write_1h INTEGER, web_searches INTEGER, is_fast INTEGER NOT NULL,
    PRIMARY KEY (copy, call)) WITHOUT ROWID;
CREATE TABLE minutes (
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE, minute INTEGER NOT NULL,
    PRIMARY KEY (copy, minute)) WITHOUT ROWID;
CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE blob_uses (
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE, digest TEXT NOT NULL,
    PRIMARY KEY (copy, digest)) WITHOUT ROWID;
CREATE INDEX blob_users ON blob_uses (digest);
CREATE TRIGGER drop_unused_blob AFTER DELETE ON blob_uses
    WHEN NOT EXISTS (SELECT 1 FROM blob_uses WHERE digest = old.digest)
    BEGIN DELETE FROM blobs WHERE digest = old.digest; END;
CREATE TABLE title_hints (
    unit INTEGER NOT NULL REFERENCES units ON DELETE CASCADE, record TEXT NOT NULL, title TEXT NOT NULL,
    PRIMARY KEY (unit, record)) WITHOUT ROWID;
CREATE TABLE overlaps (
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    overlap BLOB NOT NULL, PRIMARY KEY (copy, other));
CREATE INDEX overlaps_by_other ON overlaps (other);
-- How each copy stood when it was last compared with the others.
CREATE TABLE compared (
    copy INTEGER PRIMARY KEY REFERENCES copies ON DELETE CASCADE, revision INTEGER NOT NULL, probes TEXT NOT NULL);
-- For recall by meaning: a row of bytes for each piece of dialogue before `stop`, since the last such row.
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    stop INTEGER NOT NULL, positions BLOB NOT NULL, data BLOB NOT NULL, UNIQUE (copy, stop));
CREATE TABLE memory_vectors (digest TEXT PRIMARY KEY, data BLOB NOT NULL) WITHOUT ROWID;
CREATE INDEX units_by_directory ON units (directory);
CREATE TABLE unsettled_directories (directory TEXT PRIMARY KEY) WITHOUT ROWID;
PRAGMA journal_mode = WAL;
"""


class Database:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.folder = cache / f"library-{__version__}-{_LAYOUT}"
        self.search_folder = self.folder / "search"
        self._file = self.folder / "library.sqlite"
        self._per_thread = threading.local()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One unchanging view for as long as it is held. It may be nested."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def fact(self, name: str) -> Json:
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
        """Like `shrink`, but slow and thorough: a page that was once split keeps scraps of the rows that left it."""
        with self._errors_explained():
            self._connection().executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def erase(self) -> None:
        self.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def erase_other_versions(self, *, unused_for: float = -math.inf) -> None:
        """Each installed version of Reread has a library of its own, which it builds again when that is gone."""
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
            connection.executescript("PRAGMA synchronous = OFF;" + _SCHEMA)
            # Numbers start again in a rebuilt library, so those who cache by number must be able to tell.
            connection.execute("INSERT INTO facts VALUES ('generation', ?)", (pack(time.time_ns()),))
            connection.commit()
            connection.close()
            staged.replace(self._file)

"""What rows share: corpora, scratch homes, and runs that more than one row reports on."""

import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from tests.benchmarks import processes
from tests.benchmarks.corpus import SHAPES, write_corpus
from tests.benchmarks.peer import Peer
from tests.benchmarks.table import Failure
from tests.benchmarks.truth import check_library, truth_of

_KEPT = ("year", "giant", "tenth", "crowd", "crowd-tenth")
_COMPLETE_COPIES = (
    "SELECT count(*) FROM copies JOIN units ON unit = units.number WHERE fingerprint IS NOT NULL"
)


@dataclass(frozen=True)
class ColdIndex:
    whole: processes.Run
    browsable_seconds: float
    browsable_cpu_seconds: float
    floor_seconds: float


class Bench:
    def __init__(self, corpora, scratch, peer_executable):
        self._corpora, self._scratch, self._peer_executable = corpora, scratch, peer_executable
        self._checked, self._cold, self._peers = {}, {}, {}

    def corpus(self, name):
        folder = (self._corpora if name in _KEPT else self._scratch) / name
        if not (folder / "truth.json").exists():
            write_corpus(folder, SHAPES[name])
        return folder

    @contextmanager
    def copy_of(self, name):
        """The name of a corpus that may be written to."""
        folder = shutil.copytree(self.corpus(name), self._scratch / f"copy-of-{name}")
        try:
            yield folder.name
        finally:
            shutil.rmtree(folder)

    def new_home(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def environment(self, name, home):
        """Reread finds the corpus as Claude Code's usual folder."""
        return processes.environment(home, REREAD_HOME=str(home), CLAUDE_CONFIG_DIR=str(self.corpus(name)))

    def reread(self, name, home, *arguments, watch=None):
        return processes.run(
            [sys.executable, "-m", "reread", *arguments], self.environment(name, home), watch
        )

    def checked_home(self, name):
        """A home in which the corpus is indexed, and agrees with its truth."""
        if name not in self._checked:
            home = self.new_home()
            self.reread(name, home, "index")
            check_library(home, self.corpus(name))
            self._checked[name] = home
        return self._checked[name]

    def cold_index(self, name):
        if name not in self._cold:
            self._cold[name] = self._index_cold(name)
        return self._cold[name]

    def peer(self, name):
        """The peer, with the corpus indexed; None if none was given."""
        if self._peer_executable and name not in self._peers:
            self._peers[name] = Peer(self._peer_executable, self.corpus(name), self.new_home())
        return self._peers.get(name)

    def floor_seconds(self, name):
        """One process parses every line, and keeps nothing."""
        started = time.monotonic()
        for file in self.corpus(name).rglob("*.jsonl"):
            with file.open("rb") as stream:
                for line in stream:
                    orjson.loads(line)
        return time.monotonic() - started

    def _index_cold(self, name):
        home, expected, browsable = self.new_home(), len(truth_of(self.corpus(name))), []

        def watch(run):
            if not browsable and _complete_copies(home) == expected:
                browsable.extend((time.monotonic() - run.started, run.cpu_seconds))

        # Kept copies come after all is searchable, and have a row of their own.
        self.reread(name, home, "keep", "--off")
        floor_before = self.floor_seconds(name)
        whole = self.reread(name, home, "index", watch=watch)
        # The faster of two, so that a noisy moment cannot flatter the ratio.
        floor = min(floor_before, self.floor_seconds(name))
        if not browsable:
            raise Failure(f"Not all of {name} became browsable.")
        check_library(home, self.corpus(name))
        shutil.rmtree(home)
        return ColdIndex(whole, *browsable, floor)


def _complete_copies(home):
    """Asks SQLite itself, since listing the catalogue at every sample would take CPU from the indexer."""
    for file in home.glob("cache/library-*/library.sqlite"):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file)) as connection:
            return connection.execute(_COMPLETE_COPIES).fetchone()[0]
    return 0

"""What rows share: corpora, scratch homes, and runs that more than one row reports on."""

import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import orjson

from tests.benchmarks import processes
from tests.benchmarks.corpus import SHAPES, write_corpus
from tests.benchmarks.peer import Peer
from tests.benchmarks.truth import check_library

_KEPT = ("year", "giant", "tenth", "crowd", "crowd-tenth")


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

    def reread(self, name, home, *arguments):
        return processes.run([sys.executable, "-m", "reread", *arguments], self.environment(name, home))

    def checked_home(self, name):
        """A home in which the corpus is indexed, and agrees with its truth."""
        if name not in self._checked:
            home = self.new_home()
            # Brings the files into the page cache.
            self.floor_seconds(name)
            self._cold[name] = self.reread(name, home, "index")
            check_library(home, self.corpus(name))
            self._checked[name] = home
        return self._checked[name]

    def cold_index(self, name):
        """The run of `reread index` that made the checked home."""
        self.checked_home(name)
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

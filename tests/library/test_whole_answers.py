"""An answer is whole or the command fails, and a passing fault or another version costs nothing for good."""

import errno
import json
import os
import subprocess
import sys
import time

import pytest

from reread.files.nodes import DiskNode
from reread.library.database import Database
from reread.sync import Stage
from tests.builders.claude_code import Session
from tests.conftest import exported


def write(folder, name, turns=1):
    chat = Session(name)
    for _ in range(turns):
        chat.turn("Hello", "Hi")
    return chat.write(folder / "-shop")


def test_an_export_waits_for_another_process_that_is_indexing(history, tmp_path):
    write(tmp_path, "one")
    history.folders.add(tmp_path, received=False)
    history.sync.run()
    write(tmp_path, "two")
    command = [sys.executable, "-m", "reread", "export", "--all", "-o", "-"]
    with history.sync.indexer.locked():
        export = subprocess.Popen(command, stdout=subprocess.PIPE)
        with pytest.raises(subprocess.TimeoutExpired):
            export.wait(2)
    assert len(json.loads(export.communicate(timeout=60)[0])["conversations"]) == 2


@pytest.mark.parametrize("was_read_before", [True, False])
def test_a_passing_read_error_is_tried_again(history, tmp_path, monkeypatch, was_read_before):
    write(tmp_path, "chat")
    history.folders.add(tmp_path, received=False)
    if was_read_before:
        history.sync.run()
    write(tmp_path, "chat", turns=2)
    history.sync.run(Stage.SCAN)

    def fail(_node):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as failing:
        failing.setattr(DiskNode, "open", fail)
        history.sync.indexer.run_batch()
    assert [problem.reason for problem in history.diagnostics.problems()] == ["Input/output error"]
    assert [found.copy.complete for found in history.conversations.all().conversations] == [
        False
    ] * was_read_before
    history.sync.run()
    assert (len(exported(history)[0]["entries"]), history.diagnostics.problems()) == (4, [])


def test_another_versions_library_stays_while_in_use_but_not_past_a_forget(history, tmp_path):
    cache = history.places.cache
    for name, days in (("library-0.0.1-1", 90), ("library-9.0.0-1", 1)):
        (cache / name).mkdir(parents=True)
        os.utime(cache / name, (time.time() - days * 86_400,) * 2)
    history.folders.add(write(tmp_path, "chat"), received=False)
    history.sync.run()
    assert set(cache.glob("library-*")) == {cache / "library-9.0.0-1", Database(cache).folder}
    history.eraser.forget(history.conversations.all(), history.conversations.all().conversations)
    assert set(cache.glob("library-*")) == {Database(cache).folder}

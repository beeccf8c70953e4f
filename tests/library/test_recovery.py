"""Resets, kills and damage all end in the library that a clean run gives."""

import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.history import History
from reread.places import Places
from reread.sync import Stage
from tests.builders import openclaw
from tests.builders.claude_code import Session
from tests.conftest import exported

# Kills itself at the given call into SQLite, tantivy or the file system, in the middle of many small batches.
_DOOMED_INDEXER = """
import os, sys
from reread.history import History
from reread.library import ingest
from reread.features.search import indexer as search_indexer
from reread.places import Places
from reread.sync import Stage
from reread.sources.base import jsonl as reader

reader.CHECKPOINT_BYTES, ingest._SAVE_AT_CHECKPOINT, search_indexer._BATCH_SECONDS = 20_000, 1, 0.002
names, left = sys.argv[1].split(), int(sys.argv[2])

def count(_frame, event, function):
    global left
    if event in ("c_call", "c_return") and function.__name__ in names and (left := left - 1) == 0:
        os.kill(os.getpid(), 9)

with History(Places.of_user()) as history:
    sys.setprofile(count)
    history.sync.run()
    history.sync.run(Stage.SEARCH)
"""


def contents(history, words=("word", "Output", "is:error")):
    history.sync.run()
    history.sync.run(Stage.SEARCH)
    snapshot = history.conversations.all()
    hits = [history.search.run(word, 100_000, snapshot).hits for word in words]
    places = [sorted((hit.conversation.id, hit.key, hit.spot.position) for hit in each) for each in hits]
    return exported(history), places


def cold(folder):
    with (
        tempfile.TemporaryDirectory() as scratch,
        History(Places.under(Path(scratch)), [str(folder)]) as history,
    ):
        return contents(history)


def write_chats(folder, turns):
    for number in range(3):
        chat = Session(f"chat{number}")
        for turn in range(turns):
            chat.turn(f"word {turn}", "Yes")
            chat.tool("Bash", f"Output {turn}", is_error=turn % 5 == 0, command="ls")
        chat.write(folder)


@settings(max_examples=12)
@given(
    st.lists(st.sampled_from(["turn", "call", "result", "cut", "rewrite", "reset"]), min_size=5, max_size=10)
)
def test_appends_cuts_rewrites_and_resets_give_the_entries_totals_and_hits_of_a_cold_index(steps):
    with tempfile.TemporaryDirectory() as scratch:
        agent, sessions = openclaw.Agent(Path(scratch, "state")), [openclaw.Session("s0").turn("word", "Yes")]
        with History(Places.under(Path(scratch, "warm")), [str(agent.folder)]) as warm:
            for number, step in enumerate(steps, 1):
                live = sessions[-1]
                if step == "reset":
                    agent.live(live).rename(agent.sessions / live.archive_name())
                    sessions.append(live := openclaw.Session(f"s{number}", hour=number))
                elif step == "rewrite":
                    sessions[-1] = live = openclaw.Session(live.id, hour=number)
                if step == "call":
                    live.assistant(openclaw.call("c", command="ls"))
                elif step == "result":
                    live.result("c", f"Output {number}", isError=number % 2 == 0)
                else:
                    live.turn(f"word {number}", "Yes")
                agent.index(
                    {"key": {"sessionId": live.id, "usageFamilySessionIds": [s.id for s in sessions]}}
                )
                agent.write(f"{live.id}.jsonl", live.data[:-25] if step == "cut" else live.data)
                found = contents(warm)
        assert found[1][0] and found == cold(agent.folder)


@pytest.mark.parametrize("seed", range(3))
def test_killing_the_indexer_anywhere_loses_and_repeats_nothing(history, tmp_path, seed):
    chance = random.Random(seed)
    history.folders.add(tmp_path, received=False)
    for turns, calls, most in [
        (40, "execute executemany", 150),
        (60, "commit", 2),
        (80, "add_document", 400),
        (100, "wait_merging_threads replace", 4),
    ]:
        write_chats(tmp_path, turns)
        doomed = subprocess.run([sys.executable, "-c", _DOOMED_INDEXER, calls, str(chance.randint(1, most))])
        assert doomed.returncode == -signal.SIGKILL
    assert contents(history) == cold(tmp_path)


@pytest.mark.parametrize("harm", ["delete", "truncate", "scramble"])
@pytest.mark.parametrize("target", ["library.sqlite", "*.idx", "*.term", "meta.json", "followed.json"])
def test_a_damaged_cache_ends_as_a_clean_one(tmp_path, target, harm):
    write_chats(tmp_path, 20)
    with History(Places.of_user()) as history:
        history.folders.add(tmp_path, received=False)
        clean = contents(history)
    file = next(history.places.cache.rglob(target))
    data = file.read_bytes()
    if harm == "delete":
        file.unlink()
    else:
        half = data[: len(data) // 2]
        file.write_bytes(half if harm == "truncate" else half + random.Random(1).randbytes(len(half)))
    with History(Places.of_user()) as history:
        history.sync.run()
        history.sync.run(Stage.SEARCH)
        history.sync.consistently(lambda: exported(history))
        assert contents(history) == clean

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from xxhash import xxh3_64_intdigest

from reread.sources.openclaw.source import OpenClaw
from reread.sources.scanning import Scan
from tests.builders.openclaw import Session, said

KEY = "agent:main:main"
WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
with connection:
    connection.execute("INSERT INTO transcript_events VALUES ('s', 3, ?, NULL)", sys.argv[2:])
connection.execute("DELETE FROM transcript_events")
print(flush=True)
input()
"""


@contextmanager
def live_writer(agent):
    """Commits a third message to the log alone, and keeps another transaction open."""
    session = Session("s").turn("a", "b").user("c")
    agent.window(KEY, session, count=3)
    command = [sys.executable, "-c", WRITER, agent.database, json.dumps(session.records[3])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        try:
            yield
        finally:
            writer.kill()


@pytest.fixture
def every_storage(agent):
    agent.blob(KEY, Session("plain").user("1"), "reset", "identity")
    agent.write(*agent.blob(KEY, Session("packed", hour=1).user("2"), "reset"))
    agent.cold(KEY, Session("in-file", hour=2).user("3"))
    agent.cold(KEY, Session("in-row", hour=3).user("4"), "sqlite")
    agent.archive(Session("s", hour=4).user("5"))
    agent.live(Session("s", hour=5).user("not imported again"))
    agent.window(KEY, Session("s", hour=5).user("6" * 2000), label="Everything")


@pytest.mark.usefixtures("every_storage")
def test_every_kind_of_storage_joins_one_chain(agent, only, read, tmp_path):
    conversation = only()
    assert said(conversation)[::2] == [*"12345", "6" * 2000]
    assert (conversation["reset_count"], conversation["title"]) == (5, "Everything")
    zipped = shutil.make_archive(tmp_path / "agent", "zip", agent.folder)
    for path in (zipped, agent.database, agent.database.parent, agent.sessions, agent.sessions / "cold"):
        assert read(path) == [conversation]
    assert list(agent.database.parent.iterdir()) == [agent.database]


@pytest.mark.usefixtures("every_storage")
def test_raw_records_come_back_from_every_storage(agent):
    source = OpenClaw()
    (unit,) = Scan([source]).units(str(agent.folder))
    refs = [ref for event in source.read(unit, None) for ref in getattr(event, "raw", ())]
    assert len(refs) == 6
    assert [xxh3_64_intdigest(source.raw_record(ref)) for ref in refs] == [ref.digest for ref in refs]


def test_beside_a_live_writer(agent, only):
    with live_writer(agent):
        assert said(only()) == ["a", "b", "c"]


def test_a_copied_log_is_read_without_writing_beside_it(agent, read, tmp_path):
    with live_writer(agent):
        copy = shutil.copytree(
            agent.database.parent, tmp_path / "c#?%", ignore=shutil.ignore_patterns("*-shm")
        )
    before = {path: path.read_bytes() for path in copy.iterdir()}
    for path in (copy, shutil.make_archive(tmp_path / "copy", "zip", copy)):
        assert [said(conversation) for conversation in read(path)] == [["a", "b", "c"]]
    assert {path: path.read_bytes() for path in copy.iterdir()} == before


def test_a_renamed_database_reads(agent, read, tmp_path):
    agent.window(KEY, Session("s").user("a"))
    assert read(shutil.copy(agent.database, tmp_path / "my chats?.db")) == read(agent.folder)


def test_a_rewind_supersedes_its_window(agent, only):
    old = Session("old").turn("a", "b").turn("c", "d")
    agent.window(KEY, old)
    agent.window(KEY, Session("new", hour=1).copy(old.records[1:]).add("leaf", targetId="old-2").user("e"))
    conversation = only()
    assert (said(conversation), len(conversation["entries"])) == (["a", "b", "e"], 5)


def test_a_database_without_sessions_leaves_the_files(agent, only, read):
    agent.sql("DROP TABLE transcript_events")
    assert (said(only(Session("s").user("a"))), read.problems) == (["a"], [])


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda agent: agent.sql("DROP TABLE session_windows"), "not supported"),
        (lambda agent: agent.database.write_bytes(agent.database.read_bytes()[:5000]), "malformed"),
        (lambda agent: agent.cold("k", Session("cold").user("x")).unlink(), "is missing"),
    ],
)
def test_a_bad_database_is_one_problem(agent, only, read, spoil, reason):
    agent.sql("SELECT 1")
    spoil(agent)
    assert said(only(Session("s").user("a"))) == ["a"]
    (problem,) = read.problems
    assert reason in problem.reason


def test_a_bad_event_is_one_notice(agent, only):
    agent.window(KEY, Session("s").user("a").user("b" * 2000).user("c"))
    agent.sql("UPDATE transcript_events SET event_zstd = x'28b52ffd0000ffffffff' WHERE seq = 2")
    assert said(only()) == [
        "a",
        "Event 2 of session s could not be read: its compressed data is damaged.",
        "c",
    ]

import sqlite3
from contextlib import closing

import pytest

from reread.model.errors import RereadError
from tests.builders.openclaw import Agent, Session, call, said
from tests.features.reverts.projects import revert


def test_writes_are_undone_unless_the_old_text_was_masked(history, home, tmp_path):
    session = Session("s", cwd=str(tmp_path))
    for name, details in {
        "new.txt": {"created": True},
        "old.txt": {"patch": "@@ -1 +1 @@\n-beans\n+peas\n"},
        "key.txt": {"patch": "@@ -1 +1 @@\n-KEY=***\n+peas\n"},
    }.items():
        (tmp_path / name).write_text("peas\n")
        session.assistant(call("c", "write", path=name, content="peas\n")).result("c", "ok", details=details)
    Agent(home / ".openclaw").live(session)
    history.sync.run()
    for key in ("s-1", "s-3"):
        revert(history, "s", key)
    with pytest.raises(RereadError, match="cannot be undone"):
        revert(history, "s", "s-5")
    assert {file.name: file.read_text() for file in tmp_path.glob("*.txt")} == {
        "old.txt": "beans\n",
        "key.txt": "peas\n",
    }


def test_unknown_tables_are_counted_and_shown(cli, read, home):
    agent = Agent(home / ".openclaw")
    agent.window("agent:main:main", Session("s").user("Go"))
    with closing(sqlite3.connect(agent.database)) as connection:
        connection.executescript(
            """CREATE TABLE remarks (session_id, body); INSERT INTO remarks VALUES ('s', 'Mulch'), ('t', 'Other');
            CREATE VIRTUAL TABLE words USING fts5 (body); INSERT INTO words VALUES ('Go');
            CREATE TABLE auth_profile_store (body); INSERT INTO auth_profile_store VALUES ('secret');"""
        )
    assert (said(read(agent.folder)[0]), read.problems) == (["Go", "remarks: Mulch"], [])
    assert cli("doctor", "--json")["unknown"] == [{"source": "openclaw", "type": "remarks", "count": 2}]


def test_a_database_in_an_unknown_layout_is_a_problem(read, home):
    agent = Agent(home / ".openclaw")
    agent.database.parent.mkdir()
    with closing(sqlite3.connect(agent.database)) as connection:
        connection.executescript("CREATE TABLE turns (body); INSERT INTO turns VALUES ('Go');")
    assert read(agent.folder) == []
    assert ["turns" in problem.reason for problem in read.problems] == [True]

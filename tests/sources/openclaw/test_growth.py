import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.history import History
from reread.model.entries import Message
from reread.model.events import Checkpoint, Restart
from reread.places import Places
from reread.sources.openclaw import reader
from reread.sources.openclaw.source import OpenClaw
from reread.sources.scanning import Scan
from tests.builders.openclaw import Agent, Session, call, said
from tests.conftest import exported

KEY = "agent:main:main"


def eventful(name, hour):
    session = Session(name, hour).user("Start", entry={"id": "clash"})
    session.assistant("Editing", call("c", "edit", path="p", oldText="1", newText="2"), call("c"))
    session.result("c", "ok", details={"diff": "-3 1\n+3 2"}).result("c", "é" * 900).assistant("Done").mirror(
        "Done"
    )
    session.turn("Left", "behind").add("leaf", targetId=f"{name}-6").user("Instead").add(
        "reset", reason="new"
    )
    session.records += [{"type": "message", "message": {"role": "user", "content": "No id"}}] * 2
    return session.add("compaction", summary="So far").assistant("The end")


@pytest.fixture
def follow(tmp_path, home):
    """Takes `steps(agent)`, and after each checks a library that kept up against a new one."""

    def follow(steps):
        scratch = tmp_path / tempfile.mkdtemp(dir=tmp_path)
        agent = Agent(scratch)
        with History(Places.under(scratch / "library"), [str(agent.folder)]) as history:
            for _ in steps(agent):
                history.sync.run()
                with history.of_paths([str(agent.folder)]) as cold:
                    cold.sync.run()
                    assert exported(history) == exported(cold)
            return exported(history)

    return follow


@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), max_size=2), st.floats(0, 1))
def test_files_read_in_cuts_and_across_a_reset_equal_cold(follow, first_cuts, second_cut):
    old, new = eventful("old", 0), eventful("new", 1)

    def steps(agent):
        for session, cuts in ((old, first_cuts), (new, [second_cut])):
            agent.index({KEY: {"sessionId": session.id, "usageFamilySessionIds": ["old", session.id]}})
            live = agent.sessions / f"{session.id}.jsonl"
            for cut in [*sorted(cuts), 1]:
                with live.open("ab") as stream:
                    stream.write(session.data[stream.tell() : int(cut * len(session.data))])
                yield
            live.rename(live.with_name(session.archive_name()))
        yield

    (conversation,) = follow(steps)
    assert (said(conversation).count("Start"), conversation["reset_count"]) == (2, 4)


def test_windows_read_event_by_event_equal_cold(follow):
    def steps(agent):
        for session in (eventful("old", 0), eventful("new", 1)):
            for count in range(len(session.records) + 1):
                yield agent.window(KEY, session, count)

    (conversation,) = follow(steps)
    assert conversation["reset_count"] == 3


@pytest.mark.parametrize("store", [Agent.live, lambda agent, session: agent.window(KEY, session)])
def test_a_rewrite_is_read_again(follow, store):
    def steps(agent):
        for session in (
            Session("s").turn("a", "b"),
            Session("s").turn("x", "b"),
            Session("s").turn("y", "b").user("c"),
        ):
            yield store(agent, session)

    assert said(follow(steps)[0]) == ["y", "b", "c"]


def test_keys_survive_a_reset(agent, only):
    old = eventful("old", 0)
    live = agent.chain(KEY, old)
    before = [entry["key"] for entry in only()["entries"]]
    live.unlink()
    agent.chain(KEY, old, eventful("new", 1))
    assert [entry["key"] for entry in only()["entries"]][: len(before)] == before


@pytest.mark.parametrize("store", [Agent.live, lambda agent, session: agent.window(KEY, session)])
def test_only_what_is_new_is_read(agent, monkeypatch, store):
    def events(checkpoint):
        (unit,) = Scan([OpenClaw()]).units(str(agent.folder))
        return list(OpenClaw().read(unit, checkpoint))

    def texts(found):
        assert Restart() not in found
        return [event.text for event in found if isinstance(event, Message)]

    monkeypatch.setattr(reader, "CHECKPOINT_BYTES", 1)
    agent.archive(Session("s").user("archived"))
    session = Session("s", hour=1).turn("a", "b")
    store(agent, session)
    first = events(None)
    store(agent, session.user("c"))
    states = [event.state for event in first if isinstance(event, Checkpoint) and event.state]
    assert [texts(events(state)) for state in states] == [[*"abc"], [*"bc"], ["c"], ["c"]]


def test_a_rescan_opens_nothing_that_is_unchanged(agent, monkeypatch):
    agent.chain(KEY, eventful("old", 0), eventful("new", 1))
    agent.window("other", eventful("stored", 2))
    first = Scan([OpenClaw()])
    units = list(first.units(str(agent.folder)))
    monkeypatch.setattr("reread.files.nodes.DiskNode.open", None)
    monkeypatch.delattr("sqlite3.connect")
    again = list(Scan([OpenClaw()], first.links, first.learned).units(str(agent.folder)))
    monkeypatch.undo()
    assert (len(again), again) == (2, units)

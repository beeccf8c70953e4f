import pytest

from tests.builders.openclaw import Agent, Session, said

KEY = "agent:main:main"


def counting(name, turns, hour=0):
    session = Session(name, hour)
    for number in range(turns):
        session.turn(f"{name} {number}?", f"{name} {number}.")
    return session


@pytest.mark.parametrize("name", ["openclaw:reap", "reap", "sow", "openclaw:sow", KEY, "re", "openclaw:"])
def test_names_of_one_conversation(run, chats, name):
    run("index", chats)
    assert run("show", name, "--json")["id"] == "openclaw:reap"


def test_a_whole_name_beats_a_prefix_and_a_shared_prefix_is_refused(run, tmp_path):
    agent = Agent(tmp_path / "state")
    for name in ("-a", "-ab"):
        agent.live(counting(name, 1))
    run("index", "state")
    assert run("show", "--json", "--", "-a")["id"] == "openclaw:-a"
    assert run("show", "openclaw:-", status=1).stderr == "openclaw:- could mean openclaw:-a, openclaw:-ab.\n"


def test_archives_are_shown_when_asked_for_or_when_nothing_else_is_left(run, chats):
    folder = chats / ".openclaw"
    assert said(run("show", folder, "--json")) == ["Ripe?", "Soon"]
    whole = run("show", folder, "--include-archived", "--json")
    assert said(whole) == ["Beans?", "In May", "session-reset", "Ripe?", "Soon"]
    assert (whole["total"], whole["next_cursor"], whole["draft"]) == (5, None, None)
    next(folder.rglob("reap.jsonl")).unlink()
    assert said(run("show", folder, "--json")) == ["Beans?", "In May"]


@pytest.mark.parametrize("limit", [1, 4, 11])
def test_cursors_give_each_entry_once_while_the_file_grows_and_is_reset(run, tmp_path, limit):
    agent, sessions = Agent(tmp_path / "state"), [counting("old", 2), counting("new", 3, hour=1)]
    live = agent.chain(KEY, *sessions)
    run("index", "state")
    show = ("show", "new", "--include-archived", "--json")
    wanted, page = run(*show)["entries"], run(*show, "--limit", limit)
    entries = page["entries"]
    assert entries == wanted[-limit:]
    while page["next_cursor"]:
        agent.live(sessions[-1].turn("More?", "More."))
        if len(entries) == 2 * limit:
            live.unlink()
            sessions.append(counting("newer", 1, hour=2))
            agent.chain(KEY, *sessions)
        page = run(*show, "--limit", limit, "--cursor", page["next_cursor"])
        assert page["total"] == 11
        entries = page["entries"] + entries
    assert entries == wanted


def test_a_rewind_meanwhile_does_not_disturb_the_pages(run, tmp_path):
    agent, session = Agent(tmp_path), counting("chat", 2)
    session.add("leaf", targetId="chat-2").tip = "chat-2"
    file = agent.live(session.turn("Second?", "Second.").turn("Third?", "Third."))
    cursor = run("show", file, "--limit", 2, "--json")["next_cursor"]
    session.add("leaf", targetId="chat-2").tip = "chat-2"
    agent.live(session.turn("Instead?", "Instead."))
    rest = run("show", file, "--cursor", cursor, "--json")["entries"]
    assert [entry["text"] for entry in rest] == ["chat 0?", "chat 0.", "Second?", "Second."]
    assert [entry["active"] for entry in rest] == [True, True, False, False]


def test_a_cursor_is_refused_after_a_rewrite(run, tmp_path):
    agent, session = Agent(tmp_path), counting("chat", 3)
    file = agent.live(session)
    cursor = run("show", file, "--limit", 2, "--json")["next_cursor"]
    assert said(run("show", file, "--limit", 1, "--cursor", cursor, "--json")) == ["chat 1."]
    del session.records[1:3]
    agent.live(session)
    assert "was rewritten" in run("show", file, "--cursor", cursor, status=1).stderr
    for nonsense in ("é", "", "e30=", "WzEsMiwzXQ=="):
        assert "not a cursor" in run("show", file, "--cursor", nonsense, status=1).stderr


def test_notes_and_the_draft_are_shown_and_only_notes_are_exported(run, chats, history):
    run("index", chats)
    snapshot = history.conversations.all()
    chat = snapshot.find("reap")
    history.annotation_editor.save_note(snapshot, chat, "At the top", None)
    history.annotation_editor.save_note(snapshot, chat, "Ask again", "reap-1")
    history.annotations.save_draft(snapshot, chat, "Unsent")
    indented = [line.strip() for line in run("show", "reap").stdout.splitlines() if line.startswith("  ")]
    assert indented == ["At the top", "Ripe?", "Ask again", "Soon", "Unsent"]
    assert run("show", "reap", "--json")["draft"] == "Unsent"
    exported = run("export", "reap", "-o", "-").stdout
    assert "Ask again" in exported and "Unsent" not in exported

import json
import shutil

import pytest

from reread.model.conversation import Folder
from reread.sources.openclaw.source import OpenClaw
from tests.builders.openclaw import Agent, Session, lines, packed, said
from tests.conftest import exported

KEY = "agent:main:main"
RESET = "session-reset"


@pytest.fixture
def old():
    return Session("old").turn("Sow when?", "In March.")


@pytest.fixture
def new():
    return Session("new", hour=1).turn("And harvest?", "In July.")


BOTH = ["Sow when?", "In March.", RESET, "And harvest?", "In July."]


def test_golden_keys(agent, only, old, new):
    thinking = {"type": "thinking", "thinking": "Hm."}
    new.assistant(thinking, "Or August.").add("reset", reason="idle").user("Clash", entry={"id": "old-1"})
    new.records += [{"type": "message", "message": {"role": "user", "content": "No id"}}] * 2
    agent.chain(KEY, old, new)
    assert [entry["key"] for entry in only()["entries"]] == [
        *("old-1", "old-2", "reset:old@1780000000000", "new-1", "new-2", "new-3", "new-3#1", "reset:new-4"),
        *("old-1@1780003605000", "h328290a438c05434-1", "h328290a438c05434-2"),
    ]


def test_a_trajectory_links_an_archive(agent, only, old, new):
    agent.archive(old, stem="old-topic-7")
    agent.write("old-topic-7.trajectory.jsonl", lines([{"sessionId": "old", "sessionKey": KEY}]))
    agent.index({KEY: {"sessionId": "new", "origin": {"label": "Beans"}}})
    conversation = only(new)
    assert said(conversation) == BOTH
    assert (conversation["title"], conversation["project"]) == ("Beans", "/home/demo/garden")


def test_a_windows_path_in_the_index_links_by_stem(agent, only, old, new):
    agent.archive(old, stem="shared")
    agent.live(new, stem="shared")
    agent.index({KEY: {"sessionId": "next", "sessionFile": "C:\\Users\\demo\\shared.jsonl"}})
    conversation = only()
    assert (said(conversation), conversation["native_id"]) == (BOTH, "next")


def test_without_evidence_archives_stand_alone(agent, read, old):
    agent.archive(old)
    agent.live(Session("older", hour=1).turn("Another", "chat"))
    Agent(agent.folder.parents[1], "other").chain(KEY, Session("third", hour=2).turn("A third", "chat"))
    found = read(agent.folder.parent)
    assert [(c["native_id"], c["state"]) for c in found] == [
        ("third", "live"),
        ("older", "live"),
        ("old", "archive-only"),
    ]


def test_links_outlast_their_evidence(agent, history, old, new):
    agent.chain(KEY, old, new, spawnedBy="agent:main:boss")
    history.settings.put_folder(Folder(str(agent.folder)))
    history.sync.run()
    agent.index({KEY: {"sessionId": "new"}})
    history.sync.indexer.erase_library()
    history.sync.run()
    (conversation,) = exported(history)
    assert (said(conversation), conversation["relationship"]["type"]) == (BOTH, "subagent")


@pytest.mark.parametrize("content", [b"", b'{"type":"sess', Session("new", hour=1).data])
def test_an_empty_live_file_shows_empty_but_stays_listed(agent, cli, old, new, content):
    agent.chain(KEY, old, new).write_bytes(content)
    shown = cli("show", agent.folder, "--json")
    assert (shown["state"], shown["entries"], shown["reset_count"]) == ("live", [], 1)


def test_bookkeeping_alone_is_not_listed(agent, read):
    agent.write("empty.jsonl", b"")
    agent.live(Session("quiet").add("model_change"))
    agent.archive(Session("gone"))
    assert (read(agent.folder), read.problems) == ([], [])


def test_a_compaction_successor_has_no_divider_and_no_repeats(agent, only, old):
    successor = Session("new", hour=1, parentSession="/x/old.jsonl").copy(old.records[2:]).user("Go on.")
    agent.live(old)
    agent.index({KEY: {"sessionId": "new", "usageFamilySessionIds": ["old", "new"]}})
    conversation = only(successor)
    assert said(conversation) == ["Sow when?", "In March.", "Go on."]
    assert (conversation["usage"]["output_tokens"], conversation["relationship"]["type"]) == (5, "root")


def test_a_recovery_reset_shows_copies_at_their_first_place(agent, only, old):
    agent.chain(KEY, old, Session("new", hour=1).copy(old.records[1:]).user("Go on."))
    assert said(only()) == ["Sow when?", "In March.", RESET, "Go on."]


def test_a_fork_is_related_and_counts_only_its_own_calls(agent, read, old):
    fork = Session("fork", hour=1, parentSession="/x/old.jsonl").copy(old.records[1:]).turn("Or?", "April.")
    agent.live(old)
    agent.live(fork, stem="2026-05-28T21-26-40-000Z_fork")
    agent.live(Session("apart", hour=-1).user("Same id").assistant("but later", entry={"id": "old-2"}))
    forked, original, apart = read(agent.folder)
    assert forked["relationship"] == {"type": "fork", "parent": "openclaw:old"}
    assert [call["id"].partition("@")[0] for call in forked["usage_calls"]] == ["fork-4"]
    assert apart["usage_calls"][0]["id"] != original["usage_calls"][0]["id"]


def test_backups_and_imports_are_passed_over(agent, only, old, new):
    for name in ("old.checkpoint.1.jsonl", "old.jsonl.bak-3", "old.jsonl.corrupt-1.jsonl", "old.jsonl.tmp"):
        agent.write(name, old.data)
    agent.write("session-sqlite-import-archive/old.jsonl", old.data)
    assert only(new)["native_id"] == "new"


def test_any_level_reads_the_chain(agent, read, old, new):
    live = agent.chain(KEY, old, new)
    for path in (live, agent.sessions / old.archive_name(), *live.parents[:5]):
        assert [said(conversation) for conversation in read(path)] == [BOTH]


def reindented(data):
    return "\n".join(
        json.dumps(json.loads(line), indent=2, sort_keys=True) for line in data.splitlines()
    ).encode()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("mon café.JSONL", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")),
        ("chat.txt", reindented),
        ("chat.bak", bytes.rstrip),
        ("chat.zst", packed),
    ],
)
def test_a_file_as_people_pass_it_on(agent, read, tmp_path, name, change):
    old = Session("old", cwd="/home/demo/.openclaw/workspace").turn("Sow when?", "In March.")
    (tmp_path / name).write_bytes(change(old.data))
    assert read(tmp_path / name) == read(agent.live(old))


def test_a_copy_beside_the_live_file_adds_nothing(agent, only, old):
    shutil.copy(agent.chain(KEY, old), agent.sessions / "old copy.jsonl")
    assert said(only(old.user("More"))) == ["Sow when?", "In March.", "More"]


def test_a_broken_index_is_one_problem(agent, only, read, old):
    agent.write("sessions.json", b'{"agent:main')
    assert said(only(old)) == ["Sow when?", "In March."]
    (problem,) = read.problems
    assert problem.location.endswith("sessions.json")


def test_usual_folders(home, monkeypatch, tmp_path):
    (home / ".openclaw-work").mkdir()
    (home / ".clawdbot").symlink_to(home / ".openclaw-work")
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path))
    folders = [folder.parent for folder in OpenClaw().usual_folders() if folder.name == "agents"]
    assert folders == [
        tmp_path,
        *(home / f".{n}" for n in ("openclaw", "openclaw-work", "moltbot", "moldbot")),
    ]
    monkeypatch.setenv("OPENCLAW_HOME", str(tmp_path))
    assert tmp_path / ".openclaw" / "agents" in OpenClaw().usual_folders()


def test_like_messages_under_another_agents_header_are_not_ours(read, tmp_path):
    session = Session("s").turn("a", "b")
    session.records[0] = {"type": "session_start", "id": "s"}
    (tmp_path / "s.jsonl").write_bytes(session.data)
    assert (read(tmp_path), read.problems) == ([], [])

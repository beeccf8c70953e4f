import json
import shutil
from contextlib import closing

import pytest

from reread.model.errors import RereadError
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan
from tests.builders.opencode import Session, open_database, tool
from tests.conftest import exported
from tests.features.reverts.projects import revert


@pytest.fixture
def root(home):
    return home.resolve() / ".local/share/opencode"


@pytest.fixture
def connection(root):
    """Stays open, as OpenCode's does, so that what is written stays in the log."""
    with closing(open_database(root)) as opened:
        yield opened


@pytest.fixture(params=["files", "database"])
def save(request, root):
    if request.param == "files":
        return lambda session: session.write(root)
    connection = request.getfixturevalue("connection")
    return lambda session: session.store(connection)


def fields(conversation, *names):
    return [tuple(map(entry.get, names)) for entry in conversation["entries"]]


def test_the_usual_folder_is_read_and_resumed(history, save):
    save(Session("a").turn("Hello", "Hi").turn("Again", "Yes"))
    history.sync.run()
    (found,), (listed,) = exported(history), history.conversations.all().conversations
    assert (found["id"], found["title"], found["project"]) == ("opencode:ses_a", "Hello", "/home/demo/garden")
    assert fields(found, "key") == [(f"prt_a00{number}a",) for number in range(1, 5)]
    assert list(found["usage"].values()) == [20, 10, 200, 0, 0.5]
    assert source_named("opencode").resume(listed.copy).arguments("Go") == ["opencode", "--session", "ses_a"]


def test_every_kind_of_part(read, root, save):
    picture = {"type": "file", "url": "data:image/png;base64,AAAA"}
    session = Session("a").user(picture, "Look", {"type": "text", "text": "Read x", "synthetic": True})
    session.assistant(
        {"type": "reasoning", "text": "Hm"},
        tool(command="make", metadata={"exit": 2}),
        tool("edit", "error", error="The user rejected permission to use this tool.", filePath="/x"),
        tool("task", description="Dig", metadata={"sessionId": "ses_b"}),
        {"type": "novel"},
        error={"name": "MessageAbortedError"},
    )
    save(session.user({"type": "compaction"}).assistant("So far", summary=True))
    (found,) = read(root)
    kinds = ["user", "system", "thinking", "error", "denied", "done", "notice", "notice", "divider", "system"]
    assert [role or status or kind for role, status, kind in fields(found, "role", "status", "kind")] == kinds
    assert fields(found, "category", "subject", "child")[3:6:2] == [
        ("run", "make", None),
        ("agent", "Dig", "ses_b"),
    ]
    assert (len(found["entries"][0]["images"]), read.problems) == (1, [])


def test_reasoning_counts_as_output_once_and_a_zero_cost_is_unknown(read, root):
    tokens = {"input": 1, "output": 10, "reasoning": 4}
    session = Session("a").assistant("Within", tokens=tokens | {"total": 11}, cost=0)
    session.assistant("Apart", tokens=tokens | {"total": 15}, cost=0).write(root)
    assert list(read(root)[0]["usage"].values()) == [2, 24, None, None, None]


def test_subagents_and_forks(history, root, connection):
    parent = Session("a").turn("One", "1")
    for session in (
        parent,
        parent.fork("b", 1).turn("Two", "2"),
        Session("c", 2, parentID="ses_a").turn("Dig", "Dug"),
    ):
        session.store(connection)
    history.folders.add(root, received=False)
    history.sync.run()
    fork, child = map(history.conversations.all().find, ("ses_b", "ses_c"))
    assert (child.relation, fork.relation) == ("subagent", "fork")
    assert child.parent_id == fork.parent_id == "opencode:ses_a"
    assert (fork.parent_links[0].copied_through, fork.usage.output_tokens) == ("prt_b002a", 5)


def test_every_change_reads_the_same_as_a_cold_start(history, read, root, save):
    def refreshed():
        save(session)
        history.sync.run()
        assert exported(history) == read(root)
        return exported(history)[0]

    session = Session("a").user("Go").assistant(tool(status="running", command="ls"))
    assert fields(refreshed(), "status")[1] == ("running",)
    session.messages[1][1][0]["state"] |= {"status": "completed", "output": "ok"}
    assert fields(refreshed(), "status", "output")[1] == ("done", "ok")
    for number in range(30):
        session.turn("More", str(number))
    assert len(refreshed()["entries"]) == 62
    session.info |= {"revert": {"messageID": "msg_a003"}, "title": "Beans"}
    assert fields(refreshed(), "active") == [(True,)] * 2 + [(False,)] * 60


def test_a_write_to_the_log_or_a_part_leads_to_its_session_alone(root, connection):
    Session("a").turn("One", "1").write(root)
    other = Session("b").turn("One", "1")
    other.store(connection)
    Session("c").turn("One", "1").store(connection)

    def stamps(path):
        return {
            unit.plan["id"]: unit.fingerprint
            for unit in Scan(SOURCES).units(str(path))
            if str(path) in unit.files
        }

    assert stamps(root / "storage/part/msg_a002/prt_a002a.json").keys() == {"ses_a"}
    before = stamps(root / "opencode.db-wal")
    other.user("Two").store(connection)
    assert [name for name, stamp in stamps(root / "opencode.db-wal").items() if stamp != before[name]] == [
        "ses_b"
    ]


def test_the_database_wins_at_any_level_and_in_a_zip(read, root, connection, tmp_path):
    file = Session("a").turn("Old", "1").turn("Longer", "2").write(root)
    Session("a").turn("New", "1").store(connection)
    for path in (root, file, file.parents[2], shutil.make_archive(tmp_path / "packed", "zip", root)):
        (found,) = read(path)
        assert (fields(found, "text"), read.problems) == ([("New",), ("1",)], [])


def test_damaged_files_cost_a_problem_each(read, root, tmp_path):
    file = Session("a").turn("One", "1").turn("Two", "2").write(root)
    with pytest.raises(RereadError, match="whole folder"):
        read(shutil.copy(file, tmp_path))
    for damaged in (
        file,
        root / "storage/message/ses_a/msg_a002.json",
        root / "storage/part/msg_a003/prt_a003a.json",
    ):
        damaged.write_text('{"half')
    (found,) = read(root)
    assert [tone or text for tone, text in fields(found, "tone", "text")] == [
        "One",
        "unreadable",
        "1",
        "unreadable",
        "2",
    ]
    assert len(read.problems) == 3


def test_edits_are_undone_only_where_the_old_text_is_known(history, root, save, tmp_path):
    file, new = tmp_path / "plan.txt", tmp_path / "new.txt"
    file.write_text("sow peas\nrest\n")
    new.write_text("fresh")
    whole = {"filediff": {"file": str(file), "before": "sow  beans\nwater\n", "after": "sow peas\nwater\n"}}
    near = {"diff": "@@ -2 +2 @@\n-weed\n+rest\n"}
    session = Session("a", directory=str(tmp_path)).user("Go")
    session.assistant(
        tool("edit", filePath=str(file), oldString="sow beans", newString="sow peas", metadata=whole),
        tool("edit", filePath=str(file), oldString="water", newString="rest"),
        tool("write", filePath=str(new), content="fresh", metadata={"exists": False}),
        tool("edit", filePath=str(file), oldString="water", newString="rest", metadata=near),
        tool("write", filePath=str(new), content="fresh", metadata={"exists": True}),
    )
    save(session)
    history.sync.run()
    for letter in "de":
        with pytest.raises(RereadError, match="cannot be undone"):
            revert(history, "ses_a", f"prt_a002{letter}")
    for letter in "cba":
        revert(history, "ses_a", f"prt_a002{letter}")
    assert (file.read_text(), new.exists()) == ("sow  beans\nwater\n", False)


def test_the_samples_match_a_plain_count(read, samples):
    found = {conversation["native_id"]: conversation for conversation in read(samples / "opencode")}
    # `ses_child` has only bookkeeping parts, and so is not listed.
    assert (len(found), read.problems) == (4, [])
    for name in ("ses_compact", "ses_multi", "ses_tool"):
        folder = samples / "opencode/storage/message" / name
        messages = [json.loads(file.read_bytes()) for file in folder.iterdir()]
        output = sum(message.get("tokens", {}).get("output", 0) for message in messages)
        assert found[folder.name]["usage"]["output_tokens"] == output
    assert found["test-session-123"]["relationship"]["parent"] == "opencode:parent-session-456"
    assert len(found["test-session-123"]["entries"]) == 4


def test_commands_start_turns_under_their_released_keys(history, read, root, save):
    session = Session("a").user(
        {"type": "text", "text": "The following tool was executed by the user", "synthetic": True}
    )
    save(session)
    history.sync.run()
    save(
        session.assistant(tool(command="ls")).user(
            {"type": "subtask", "command": "review", "prompt": "Check it"}
        )
    )
    history.sync.run()
    assert exported(history) == read(root)
    assert fields(read(root)[0], "key", "label", "text")[::2] == [
        ("prt_a001a", "Shell command", "!ls"),
        ("prt_a003a", "Command", "/review Check it"),
    ]


def test_a_patch_is_undone_with_the_indentation_that_its_diff_lacks(history, save, tmp_path):
    (tmp_path / "b.py").write_text("class A:\n    x = 2\n\n    y = 1\n")
    patch = "*** Update File: a.py\n*** Move to: b.py\n@@\n-    x = 1\n+    x = 2\n"
    paths = {"filePath": str(tmp_path / "a.py"), "movePath": str(tmp_path / "b.py")}
    recorded = {"files": [paths | {"patch": "@@ -2,3 +2,3 @@\n-x = 1\n+x = 2\n \n y = 1\n"}]}
    save(
        Session("a", directory=str(tmp_path)).assistant(
            tool("apply_patch", patchText=patch, metadata=recorded)
        )
    )
    history.sync.run()
    revert(history, "ses_a", "prt_a001a")
    assert [(file.name, file.read_text()) for file in tmp_path.glob("*.py")] == [
        ("a.py", "class A:\n    x = 1\n\n    y = 1\n")
    ]

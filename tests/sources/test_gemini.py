import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.features.resuming.commands import resume_of
from reread.model.errors import RereadError
from reread.model.events import Checkpoint, Restart
from reread.sources.gemini.source import Gemini
from reread.sources.registry import SOURCES
from reread.sources.scanning import Scan
from tests.builders.gemini import (
    ACKNOWLEDGEMENT,
    TOUCH,
    call,
    lines,
    made_up,
    reply,
    response,
    user,
    write_document,
    write_log,
)
from tests.conftest import exported
from tests.features.reverts.projects import revert

TOKENS = {"input": 100, "cached": 60, "output": 20, "thoughts": 10, "tool": 5, "total": 135}
OPENING = (user("u1", "Hello"), reply("a1", "Hi"))


@pytest.fixture
def chats(tmp_path):
    return tmp_path / "tmp" / "shop" / "chats"


def shown(conversation, *names):
    return [tuple(entry.get(name) for name in names) for entry in conversation["entries"]]


def indexed(history, folder):
    history.folders.add(str(folder), received=False)
    history.sync.run()
    return exported(history)


def test_the_samples_match_their_files(read, samples):
    log, document = read(samples / "gemini")
    assert read.problems == []
    assert shown(log, "key", "kind") == [
        ("g-user-1", "message"),
        ("g-assistant-1#2", "tool_call"),
        ("g-assistant-2", "message"),
    ]
    stored = json.loads(next((samples / "gemini").rglob("*.json")).read_bytes())["messages"]
    said = [entry["text"] for entry in document["entries"] if entry["kind"] == "message"]
    assert said == [message["content"] for message in stored]
    counted = sum(count or 0 for name, count in document["usage"].items() if name.endswith("_tokens"))
    assert counted == sum(message["tokens"]["total"] for message in stored if "tokens" in message)
    (change,) = [change for entry in document["entries"] for change in entry.get("changes", ())]
    assert (change["path"], change["kind"]) == ("myapp/hoge.py", "create")


@pytest.mark.parametrize("write", [write_log, write_document])
def test_keys_are_frozen_and_calls_become_cards(read, chats, write):
    calls = [
        call("run_shell_command", command="ls", description="List"),
        call("read_file", "No such file", status="error", absolute_path="/home/demo/shop/src/a.py"),
        call("replace", "[Operation Cancelled] Reason: User did not allow tool call", status="cancelled"),
    ]
    thoughts = [{"subject": "Plan", "description": "Look first."}]
    prompt = user("u1", [{"text": "Look"}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}])
    (found,) = read(write(chats, prompt, reply("a1", "On it", *calls, thoughts=thoughts), summary="A look"))
    assert shown(found, "key", "category", "subject", "status") == [
        ("u1", None, None, None),
        ("a1#1", None, None, None),
        ("a1", None, None, None),
        ("a1#2", "run", "ls", "done"),
        ("a1#3", "read", "/home/demo/shop/src/a.py", "error"),
        ("a1#4", "edit", None, "denied"),
    ]
    assert found["entries"][0]["images"][0]["data"] == "AAAA"
    # The project is known by its hash alone.
    assert (found["id"], found["title"], found["project"]) == ("gemini:chat", "A look", "/home/demo/shop")


def test_only_typed_text_is_a_prompt(read, chats):
    file = write_log(
        chats,
        user("u0", "<session_context>Linux</session_context>"),
        user("u1", "Read @a\n--- Content from referenced files ---\nA's text"),
        user("u2", [response("c1", output="ok")]),
        user("u3", "<state_snapshot>So far</state_snapshot>"),
        {"id": "e1", "type": "error", "content": "Quota exceeded"},
    )
    (found,) = read(file)
    assert found["title"] == "Read @a"
    assert shown(found, "key", "role", "divider", "tone") == [
        ("u0", "system", None, None),
        ("u1", "user", None, None),
        ("u1#1", "system", None, None),
        ("u3", None, "compaction", None),
        ("e1", None, None, "error"),
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([reply("a1", "Again")], "Hello Again More Sure"),
        ([{"$rewindTo": "u2"}, user("u3", "Else")], "Hello Hi (More) (Sure) Else"),
        ([{"$rewindTo": "u2"}], "Hello Hi (More) (Sure)"),
        ([{"$rewindTo": "unknown"}, user("u3", "Anew")], "(Hello) (Hi) (More) (Sure) Anew"),
        ([{"$set": {"messages": [OPENING[0], reply("a3", "New")]}}], "Hello (Hi) (More) (Sure) New"),
        ([{"$patch": {"id": "a1", "content": "Hey"}}], "Hello Hey More Sure"),
        (
            [{"$patch": {"updates": [{"id": "u2", "content": "Less"}], "removeIds": ["a1"]}}],
            "Hello (Hi) Less Sure",
        ),
        ([{"$patch": {"orderIds": ["u2", "a1"]}}], "Hello Sure More Hi"),
    ],
)
def test_the_log_is_replayed(read, chats, changes, expected):
    (found,) = read(write_log(chats, *OPENING, user("u2", "More"), reply("a2", "Sure"), *changes))
    assert (
        " ".join(text if active else f"({text})" for text, active in shown(found, "text", "active"))
        == expected
    )


def test_an_amended_result_goes_to_its_own_call(read, chats):
    both = [response("c1", output="one"), response("c2", output="two")]
    patch = {"id": "a1", "toolCalls": [{"id": name, "result": both} for name in ("c1", "c2")]}
    (found,) = read(write_log(chats, reply("a1", "", call(), call(call_id="c2")), {"$patch": patch}))
    assert shown(found, "output") == [("one",), ("two",)]


def test_each_call_is_counted_once_even_if_rewound(read, chats):
    first = reply("a1", "Hi", tokens=TOKENS)
    records = (*OPENING, first, first, reply("a2", "Gone", tokens=TOKENS), {"$rewindTo": "a2"})
    (found,) = read(write_log(chats, *records))
    assert list(found["usage"].values()) == [90, 60, 120, None, None]


IDS = st.sampled_from("abcde")
RECORDS = st.one_of(
    st.builds(user, IDS, st.sampled_from(["", "Why?"])),
    st.builds(
        lambda name, text, calls: reply(name, text, *[call()] * calls, tokens=TOKENS),
        IDS,
        st.sampled_from(["", "Because"]),
        st.integers(0, 2),
    ),
    st.builds(lambda name: {"$rewindTo": name}, IDS),
    st.builds(lambda name: {"$patch": {"removeIds": [name]}}, IDS),
    st.sampled_from([{"$set": {"summary": "Titled"}}, {"$set": {"messages": OPENING}}, "damage"]),
    st.sampled_from([TOUCH, {"$novel": "Words"}]),
    st.builds(
        made_up, IDS, st.sampled_from([ACKNOWLEDGEMENT, "Because", {"functionCall": {"name": "tool"}}])
    ),
    st.builds(user, IDS, st.just([response("c1", output="ok")])),
)


@given(records=st.lists(RECORDS, min_size=2, max_size=7))
def test_a_growing_log_reads_as_it_does_cold(history, read, chats, records):
    file = write_log(chats)
    for record in records:
        with file.open("ab") as stream:
            stream.write(lines(record))
        grown = indexed(history, chats)
    assert grown == read(file)


def test_added_messages_and_calls_are_read_without_starting_again(chats):
    def events(checkpoint):
        (unit,) = Scan(SOURCES).units(str(file))
        return list(Gemini().read(unit, checkpoint))

    file = write_log(chats, *OPENING)
    checkpoint = events(None)[-1]
    file.write_bytes(file.read_bytes() + lines(reply("a1", "Hi", call()), user("u2", "More")) + b'{"id": "a')
    later = events(checkpoint.state)
    assert [event.key for event in later if hasattr(event, "key")] == ["a1", "a1#2", "u2"]
    assert Restart() not in later
    assert isinstance(later[-1], Checkpoint)


@pytest.mark.parametrize("kept", [0, 0.03, 0.3, 0.6, 0.99])
def test_a_document_caught_half_written_loses_nothing(history, read, chats, kept):
    file = write_document(chats, *OPENING)
    before = indexed(history, chats)
    data = write_document(chats, *OPENING, user("u2", "More")).read_bytes()
    file.write_bytes(data[: int(len(data) * kept)])
    assert indexed(history, chats) == before != []
    file.write_bytes(data)
    assert indexed(history, chats) == read(file) != before
    assert history.diagnostics.problems() == []


def test_damage_costs_one_notice_each(read, chats):
    file = write_log(chats, OPENING[0])
    file.write_bytes(file.read_bytes() + b"not json\n" + lines({"id": "x", "type": 7}, OPENING[1]))
    (found,) = read(file)
    assert shown(found, "tone", "active") == [
        (None, True),
        ("unreadable", True),
        ("unreadable", True),
        (None, True),
    ]
    assert found["entries"][1]["text"].startswith("Line 3 of session-")


def test_sessions_without_messages_are_not_listed(read, chats):
    write_log(chats, {"$set": {"summary": "Nothing"}})
    write_document(chats, name="session-2026-05-04T10-01-other").write_bytes(b"")
    assert (read(chats), read.problems) == ([], [])


def test_a_resumed_document_gives_way_to_its_log(read, chats):
    write_document(chats, *OPENING)
    write_log(chats, *OPENING, {"$rewindTo": "a1"})
    (found,) = read(chats)
    assert shown(found, "key", "active") == [("u1", True), ("a1", False)]


@pytest.mark.parametrize("named_in", ["marker", "registry"])
def test_the_usual_folder_gives_projects_subagents_and_a_command(history, home, named_in):
    root = home / ".gemini"
    chats = root / "tmp" / "shop" / "chats"
    write_log(chats, OPENING[0], reply("a1", "", call("invoke_agent") | {"agentId": "helper"}))
    write_log(chats / "chat", user("s1", "Dig"), name="helper", session_id="helper", kind="subagent")
    if named_in == "marker":
        (chats.parent / ".project_root").write_text("/srv/shop\n")
    else:
        (root / "projects.json").write_text(
            json.dumps({"projects": {"/srv/other": "other", "/srv/shop": "shop"}})
        )
    history.sync.run()
    snapshot = history.conversations.all()
    helper = snapshot.find("helper")
    assert (helper.relation, helper.parent_id, helper.copy.metadata.project) == (
        "subagent",
        "gemini:chat",
        "/srv/shop",
    )
    assert len(helper.copy.files) == (2 if named_in == "marker" else 1)
    assert [entry.get("child") for found in exported(history) for entry in found["entries"]].count(
        "helper"
    ) == 1
    assert resume_of(snapshot, helper).arguments("Go on") == ["gemini", "--resume", "chat"]


def test_its_home_can_be_moved(history, tmp_path, monkeypatch):
    write_log(tmp_path / ".gemini" / "tmp" / "shop" / "chats", *OPENING)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    history.sync.run()
    assert [found["id"] for found in exported(history)] == ["gemini:chat"]


def snapshot(before, after):
    return {"fileDiff": "", "originalContent": before, "newContent": after}


@pytest.mark.parametrize("form", ["log", "document", "set"])
@pytest.mark.parametrize(
    ("tool", "details", "now", "then"),
    [
        # The user changed the proposal, and the file has CRLF.
        (
            "replace",
            {"old_string": "b", "new_string": "x", "display": snapshot("a\nb\n", "a\r\nB\r\n")},
            b"a\r\nB\r\n",
            b"a\r\nb\r\n",
        ),
        ("replace", {"old_string": "b", "new_string": "B"}, b"a\nB\nmine\n", b"a\nb\nmine\n"),
        ("write_file", {"content": "new", "display": snapshot("old\n", "new")}, b"new", b"old\n"),
        (
            "write_file",
            {"content": "new", "output": "Successfully created and wrote to new file"},
            b"new",
            None,
        ),
    ],
)
def test_an_edit_can_be_undone(history, chats, tmp_path, form, tool, details, now, then):
    file = tmp_path / "project" / "poem.txt"
    file.parent.mkdir()
    file.write_bytes(now)
    messages = [OPENING[0], reply("a1", "", call(), call(tool, file_path=str(file), **details))]
    write = write_document if form == "document" else write_log
    write(chats, *([{"$set": {"messages": messages}}] if form == "set" else messages), project=file.parent)
    indexed(history, chats)
    revert(history, "chat", "a1#3")
    assert (file.read_bytes() if file.exists() else None) == then


def test_an_overwrite_without_the_earlier_text_is_not_undone(history, chats, tmp_path):
    file = tmp_path / "project" / "poem.txt"
    file.parent.mkdir()
    file.write_text("new")
    overwrite = call("write_file", "Successfully overwrote file", file_path=str(file), content="new")
    write_log(chats, reply("a1", "", overwrite), project=file.parent)
    indexed(history, chats)
    with pytest.raises(RereadError, match="cannot be undone"):
        revert(history, "chat", "a1#2")
    assert file.read_text() == "new"


def test_a_zipped_folder_keeps_its_project(read, chats, tmp_path):
    write_log(chats, *OPENING)
    (chats.parent / ".project_root").write_text("/srv/shop")
    (found,) = read(shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "tmp"))
    assert found["project"] == "/srv/shop"

import json
import shutil

import pytest

from reread.sources.claude_ai import ClaudeAi
from tests.builders.claude_ai import ROOT, conversation, message, result, use, write_export
from tests.conftest import exported

OPENING = (
    message("u1", "human", "Hello", parent=ROOT),
    message("a1", "assistant", "Hi", parent="u1", minute=1),
)


def shown(found, *names):
    return [tuple(entry.get(name) for name in names) for entry in found["entries"]]


def test_the_sample_has_a_branched_chat_and_an_older_one(read, samples):
    branched, older = read(samples / "claude-ai")
    assert read.problems == []
    assert [(kind, role) for kind, role, active in shown(branched, "kind", "role", "active") if active] == [
        ("message", "user"),
        ("message", "system"),
        ("notice", None),
        ("thinking", None),
        ("message", "assistant"),
        ("message", "user"),
        ("tool_call", None),
        ("message", "assistant"),
    ]
    assert [text for text, active in shown(branched, "text", "active") if not active] == [
        "Write a plan for five years.",
        "Five years needs two more crop families.",
    ]
    assert shown(branched, "subject", "output")[-2] == ("Crop rotation", "OK")
    assert shown(older, "role", "active") == [("user", True), ("assistant", True)]


def test_keys_are_frozen_and_each_call_has_its_own_result(read, tmp_path):
    files = {
        "attachments": [{"file_name": "a.txt", "extracted_content": "A"}],
        "files": [{"file_name": "b.jpg"}],
    }
    blocks = [
        {"type": "thinking", "thinking": "Hm"},
        *(use("web_search", name, query=name) for name in ("x", "y")),
        *(result("web_search", f"About {name}", name) for name in ("y", "x")),
        *(use("repl", code=code) for code in ("1/0", "1+1")),
        *(result("repl", "Oops", is_error=True), result("repl", "2"), "Done"),
    ]
    stored = conversation(message("u1", "human", "Go", **files), message("a1", "assistant", *blocks))
    (found,) = read(write_export(tmp_path, stored))
    assert shown(found, "key", "text", "category", "subject", "output", "status") == [
        ("u1", "Go", None, None, None, None),
        ("u1#attachment-1", "A", None, None, None, None),
        ("u1#files", "Attached: b.jpg", None, None, None, None),
        ("a1", "Hm", None, None, None, None),
        ("a1#1", None, "web", "x", "About x", "done"),
        ("a1#2", None, "web", "y", "About y", "done"),
        ("a1#5", None, "run", "1/0", "Oops", "error"),
        ("a1#6", None, "run", "1+1", "2", "done"),
        ("a1#9", "Done", None, None, None, None),
    ]


@pytest.mark.parametrize(("leaf", "order"), [(None, ["a1", "a2"]), ("a1", ["a2", "a1"])])
def test_the_live_branch_is_the_named_one_or_else_the_newest(read, tmp_path, leaf, order):
    again = message("a2", "assistant", "Hey", parent="u1", minute=2)
    (found,) = read(write_export(tmp_path, conversation(*OPENING, again, current_leaf_message_uuid=leaf)))
    assert shown(found, "key", "active", "parent_key")[1:] == [
        (order[0], False, "u1"),
        (order[1], True, "u1"),
    ]


def test_a_later_zip_wins_and_personal_details_stay_out(history, tmp_path):
    write_export(tmp_path / "in", conversation(*OPENING, uuid="a b", minute=1))
    edited = message("u2", "human", "Good day", parent=ROOT, minute=5)
    later = write_export(
        tmp_path / "later", conversation(*OPENING, edited, uuid="a b", name="Renamed", minute=5)
    )
    later.with_name("users.json").write_text(json.dumps([{"uuid": "me", "full_name": "Demo"}]))
    shutil.make_archive(tmp_path / "in" / "data", "zip", later.parent)
    history.folders.add(str(tmp_path / "in"), received=False)
    history.sync.run()
    (found,) = exported(history)
    assert (found["id"], found["title"]) == ("claude-ai:a b", "Renamed")
    assert shown(found, "key", "active") == [("u1", False), ("a1", False), ("u2", True)]
    copy = history.conversations.all().conversations[0].copy
    assert copy.files == (f"{tmp_path / 'in' / 'data.zip'}!/conversations.json",)
    assert ClaudeAi().web_address(copy) == "https://claude.ai/chat/a%20b"


def test_damage_costs_one_notice_each(read, tmp_path):
    last = message("a2", "assistant", {"type": "novel"}, "Sure", parent="lost", minute=3)
    stored = conversation(*OPENING, 7, last)
    (found,) = read(write_export(tmp_path, conversation(uuid="empty"), stored))
    assert shown(found, "tone", "active") == [
        (tone, True) for tone in (None, None, "unreadable", "info", None)
    ]
    assert found["entries"][2]["text"].startswith("Message 3 of conversation 2 in conversations.json")

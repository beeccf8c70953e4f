"""A conversation is known by its content: what the user leaves on it follows it, and never goes to another."""

import pytest

from reread.files.kept.format import name_of
from tests.builders import gds_assistant as gds
from tests.builders.claude_code import Session

A, B = (f"0b0e7c1a-5d52-4c3e-9a11-3f2c7d9e6a0{digit}" for digit in "12")


def claude_code(name, file):
    session = Session(name)
    session.turn(f"From {name}", "Yes")
    file.write_bytes(session.data)


def without_an_id(name, file):
    gds.write_export(file, gds.conversation("", gds.user(f"From {name}"), gds.assistant("Yes")))


@pytest.fixture
def receive(history, tmp_path):
    def receive(write, name, folder="inbox", file="session.jsonl"):
        (tmp_path / folder).mkdir(exist_ok=True)
        write(name, tmp_path / folder / file)
        history.folders.add(tmp_path / folder, received=True)
        history.sync.run()

    return receive


def leave_draft(history):
    snapshot = history.conversations.all()
    history.annotations.save_draft(snapshot, snapshot.conversations[0], "For A")


def drafts(history):
    """By the last digit of each conversation's prompt."""
    snapshot = history.conversations.all()
    return {
        history.annotations.open(snapshot, found).entry(0).text[-1]: history.annotations.draft(
            snapshot, found
        )
        for found in snapshot.conversations
    }


@pytest.mark.parametrize("write", [claude_code, without_an_id])
def test_a_draft_follows_its_conversation_and_not_the_files_name(history, receive, write):
    receive(write, A)
    leave_draft(history)
    receive(write, B)
    assert drafts(history) == {"2": ""}
    receive(write, A, "elsewhere", "renamed.txt")
    assert drafts(history) == {"1": "For A", "2": ""}


@pytest.mark.parametrize("write", [claude_code, without_an_id])
def test_forget_follows_its_conversation_and_not_the_files_name(history, receive, write):
    receive(write, A)
    history.eraser.forget(history.conversations.all(), history.conversations.all().conversations)
    receive(write, B)
    receive(write, A, "elsewhere", "renamed.txt")
    assert drafts(history) == {"2": ""}


def test_ids_come_from_the_content_and_a_subagent_finds_its_parent(history, receive, tmp_path):
    receive(claude_code, B, "inbox")
    helper = Session(B).subagent("b1")
    helper.prompt("Task", agentId="b1")
    receive(lambda _name, file: file.write_bytes(helper.data), B, file="helper (1).txt")
    receive(claude_code, A, "earlier")
    parents = {found.id: found.parent_id for found in history.conversations.all().conversations}
    assert parents == {
        f"claude-code:{A}": None,
        f"claude-code:{B}": None,
        "claude-code:agent-b1": f"claude-code:{B}",
    }


def test_what_a_release_stored_under_the_files_name_stays_with_the_content(history, receive, tmp_path):
    insert = (
        "INSERT INTO subjects (source, native_id, scope, first_key, title, draft) VALUES (?, ?, ?, ?, '', ?)"
    )
    history._store.query(insert, "claude-code", "session", str(tmp_path / "inbox"), f"{A}-1", "For A")
    history.keep_rules.set_forgotten(frozenset([name_of(str(tmp_path / "gone"), "claude-code", "session")]))
    receive(claude_code, B)
    receive(claude_code, A, "moved")
    receive(claude_code, A[:-1] + "3", "gone")
    assert drafts(history) == {"1": "For A", "2": ""}
    receive(claude_code, A[:-1] + "4", "gone")
    assert drafts(history).keys() == {"1", "2", "4"}


def test_a_note_on_a_session_that_is_gone_does_not_pass_to_its_fork(history, tmp_path):
    original = Session(A)
    original.turn(f"From {A}", "Yes")
    history.folders.add(file := original.write(tmp_path), received=False)
    history.sync.run()
    leave_draft(history)
    file.unlink()
    history.folders.add(original.copied_as(B, keeps_id=False).write(tmp_path), received=False)
    history.sync.run()
    assert drafts(history) == {"1": ""}

"""A project is the folder that the work belongs to, and a caller's totals include its subagents."""

import subprocess

import pytest

from reread.conversations.selection import Selection
from tests.builders.claude_code import Session
from tests.features.reverts.projects import revert


def index(history, folder, *sessions):
    for session in sessions:
        session.write(folder)
    history.folders.add(folder, received=False)
    history.sync.run()
    return history.conversations.all()


def started_in(name, folder):
    session = Session(name, cwd=str(folder))
    session.turn("Hello", "Hi")
    return session


def test_a_subagent_belongs_to_its_caller_and_counts_in_its_totals(history, cli, tmp_path):
    chat = started_in("chat", "/code/shop")
    helper = chat.subagent("a1")
    helper.prompt("Look", cwd="/code/shop/types")
    helper.tool("Bash", "No such file", is_error=True)
    snapshot = index(history, tmp_path, chat, helper)
    assert len(history.conversations.select(Selection(project="shop"))) == 2
    assert list(history.usage.of(snapshot.conversations).groups["project"]) == ["/code/shop"]
    listed = {found["native_id"]: found for found in cli("list", "--json")}
    assert (listed["agent-a1"]["project"], listed["agent-a1"]["folder"]) == ("/code/shop", "/code/shop/types")
    assert [listed["chat"][name]["output_tokens"] for name in ("usage", "usage_with_subagents")] == [10, 20]
    assert "26 tokens and 1 error, with 1 subagent" in cli("show", "chat").stdout


@pytest.mark.parametrize(
    ("project", "other"),
    [
        ("/code/shop", "/code/shop/.claude/worktrees/agent-1"),
        ("/code/shop", "/home/demo/.codex/worktrees/a1b2/shop"),
        ("C:\\Code\\Shop", "c:\\code\\shop"),
        ("C:/Code/Shop", "c:\\code\\shop\\"),
    ],
)
def test_worktrees_and_spellings_are_one_project(history, tmp_path, project, other):
    snapshot = index(history, tmp_path, started_in("one", project), started_in("two", other))
    assert {found.project for found in snapshot.conversations} == {project}
    assert len(history.conversations.select(Selection(project=project))) == 2


def test_case_tells_projects_apart_where_the_system_does(history, tmp_path):
    snapshot = index(history, tmp_path, started_in("one", "/code/Shop"), started_in("two", "/code/shop"))
    assert len({found.project for found in snapshot.conversations}) == 2


def test_a_git_worktree_belongs_to_its_repository_and_is_undone_in_place(history, tmp_path):
    shop, tree = tmp_path / "shop", tmp_path / "elsewhere"
    git = ["git", "-C", shop, "-c", "user.name=x", "-c", "user.email=x"]
    shop.mkdir()
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", tree]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    chat = started_in("chat", tree)
    key = chat.create(tree / "new.txt", "new\n")
    assert index(history, tmp_path / "logs", chat).conversations[0].project == str(shop)
    revert(history, "chat", key)
    assert not (tree / "new.txt").exists()

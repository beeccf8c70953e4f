"""Undo this turn takes back that turn's edits, and no others."""

import pytest

from tests.features.reverts.projects import Project, contents


@pytest.fixture
def project(history, tmp_path):
    return Project(history, tmp_path / "shop")


@pytest.mark.parametrize("command", ["<command-name>/init</command-name>", "<bash-input>ls</bash-input>"])
def test_a_command_starts_a_turn(project, command):
    chat = project.session
    first = chat.create(project.folder / "first.txt", "1\n")
    later = chat.prompt(command)["uuid"]
    chat.create(project.folder / "second.txt", "2\n")
    project.revert(first, is_turn=True)
    assert contents(project.folder).keys() == {"poem.txt", "second.txt"}
    project.revert(later, is_turn=True)
    assert contents(project.folder).keys() == {"poem.txt"}


@pytest.mark.parametrize("undone", [0, 1])
def test_a_subagents_later_task_belongs_to_the_turn_that_gave_it(project, undone):
    chat, helper, keys = project.session, project.session.subagent("a1"), []
    for number in range(2):
        at = {"timestamp": f"2026-03-0{3 + number}T09:00:00Z"}
        keys.append(chat.prompt(f"Delegate {number}", **at)["uuid"])
        chat.tool("Agent", "Done", details={"agentId": "a1"})
        helper.prompt(f"Task {number}", **at, origin={"kind": "coordinator"} if number else None)
        helper.create(project.folder / f"{number}.txt", "made\n")
    helper.write(project.logs)
    project.revert(keys[undone], is_turn=True)
    assert contents(project.folder).keys() == {"poem.txt", f"{1 - undone}.txt"}

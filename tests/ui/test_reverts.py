import re

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

from reread.demo import demo_places
from tests.features.reverts.projects import POEM, Project


@pytest.fixture
def project(history, home, tmp_path):
    return Project(history, tmp_path / "shop", logs=home / ".claude/projects/-shop")


def opened(project, launch):
    project.session.write(project.logs)
    return launch()


def test_undo_on_a_card_asks_shows_and_is_itself_undone(project, launch):
    project.session.edit(project.file, "line 3\n", "three\n")
    project.session.tool("Bash", "fine", command="make")
    edited, user = project.file.read_text(), opened(project, launch)
    assert "No Undo: nothing records what a shell command changed" in user.text_of(user.expand("make"))
    assert "edit to poem.txt" in user.button("Undo", user.row("Edit")).toolTip()
    user.click_button("Undo", user.row("Edit"))
    assert str(project.file) in user.answer("Undo")
    user.until(lambda: any("Reverted: edit to poem.txt" in row for row in user.rows()))
    assert project.file.read_text() == POEM

    user = launch()
    assert "Undone" in user.row("Edit").accessibleName() and user.row("Reverted: ")
    user.menu("Tools", "Activity")
    user.click_button("Undo", user.window.panels)
    user.answer("Undo")
    user.until(lambda: not any("Reverted" in row for row in user.rows()))
    assert project.file.read_text() == edited


def test_activity_lists_each_action_once_and_in_order_as_it_grows(project, launch, history):
    user = opened(project, launch)
    snapshot, panel = history.conversations.all(), user.window.panels
    for number in range(30):
        history.annotation_editor.rename(snapshot, snapshot.conversations, f"Name {number}")

    def listed():
        user.settle()
        labels = [each for each in panel.findChildren(QLabel) if each.isVisible()]
        labels.sort(key=lambda each: each.mapTo(panel, QPoint()).y())
        return [int(found[1]) for each in labels if (found := re.search(r"to “Name (\d+)", each.text()))]

    user.menu("Tools", "Activity")
    assert listed() == list(range(29, 17, -1))
    user.click_button("Show earlier actions")
    assert listed() == list(range(29, 5, -1))


def test_a_refusal_offers_the_patch_the_earlier_file_and_undoing_together(project, launch, tmp_path):
    project.session.edit(project.file, "line 3\n", "three\n")
    project.session.edit(project.file, "three\n", "drei\n")
    user = opened(project, launch)

    def refused(answer):
        user.settle()
        user.click_button("Undo", user.row("Edit"))
        return user.answer(answer)

    assert "This later edit is in the way" in refused("Copy reverse patch")
    user.until(lambda: "+line 3" in QGuiApplication.clipboard().text())
    refused("Save earlier version")
    user.choose_file(tmp_path / "earlier.txt")
    user.until((tmp_path / "earlier.txt").exists)
    assert (tmp_path / "earlier.txt").read_text() == POEM
    refused("Undo them together")
    user.until(lambda: "Undo 2 edits?" in user.words(user.window))
    user.answer("Undo")
    user.until(lambda: project.file.read_text() == POEM)


def test_files_changed_undoes_a_turn_and_ctrl_z_takes_that_back(project, launch):
    project.session.edit(project.file, "line 3\n", "three\n")
    project.session.create(project.folder / "extra.txt", "more\n")
    user = opened(project, launch)
    user.menu("Conversation", "Files changed")
    table = user.window.panels.panels["files"].list_view
    user.until(lambda: len(table.items()) == 2)
    user.click_item(table, "extra.txt")
    user.click_button("Undo this turn", user.window.panels)
    user.answer("Undo")
    user.until(lambda: all(item.is_undone for item in table.items()))
    assert [file.read_text() for file in project.folder.iterdir()] == [POEM]
    user.press("Ctrl+Z")
    user.answer("Undo")
    user.until((project.folder / "extra.txt").exists)


def test_rename_tag_pin_and_hide(project, launch):
    user = opened(project, launch)
    for command, text, answer in (("Rename", "<b>Verse</b>", "Rename"), ("Tag", "poems", "Add tag")):
        user.menu("Conversation", command)
        user.dialog().focusWidget().setText(text)
        user.answer(answer)
        user.settle()
    user.menu("Conversation", "Pin")
    user.until(lambda: {"Pinned": 1, "poems": 1}.items() <= user.places().items())
    assert user.titles() == ["<b>Verse</b>"]
    user.menu("Conversation", "Hide")
    user.until(lambda: user.places().get("Hidden") == 1 and user.titles() == [])
    user.press("Ctrl+Z")
    user.until(lambda: user.titles() == ["<b>Verse</b>"])


def test_every_edit_in_the_demo_project_can_be_undone(launch):
    with demo_places() as places:
        history = launch(places=places).window.app.history
        snapshot = history.conversations.all()
        edits = [edit for found in snapshot.top_level() for edit in history.reverts.edits(snapshot, found)]
        possible = sorted((edit for edit in edits if edit.can_be_undone), key=lambda edit: -edit.call.at)
        for edit in possible:
            history.reverts.apply(
                snapshot, history.reverts.plan_call(snapshot, edit.conversation, edit.call.key)
            )
        assert len(history.activity.records()) == len(possible) > 3
        launch.quit()

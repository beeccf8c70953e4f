from tests.features.reverts.projects import POEM, Project


def test_revert_asks_and_undo_takes_it_back(cli, history, tmp_path):
    project = Project(history, tmp_path / "shop")
    key = project.session.edit(project.file, "line 3\n", "three\n")
    project.index()
    edited = project.file.read_text()
    assert "-three\n+line 3\n" in cli("revert", "chat", key, "--dry-run").stdout
    assert "--yes" in cli("revert", "chat", key, input="", status=1).stderr
    cli("revert", "chat", key, input="n\n", status=1)
    assert project.file.read_text() == edited
    cli("revert", "chat", key, input="y\n")
    assert project.file.read_text() == POEM
    cli("undo", input="", status=1)
    cli("undo", "--yes")
    assert project.file.read_text() == edited
    (action,) = cli("activity", "--json")
    assert (action["label"], action["undone"]) == ("Reverted edit to poem.txt", True)


def test_refusals_name_the_way_on(run, history, tmp_path):
    project = Project(history, tmp_path / "shop")
    key = project.session.edit(project.file, "line 3\n", "three\n")
    later = project.session.edit(project.file, "three\n", "drei\n")
    project.index()
    assert f"in the way ({later})" in run("revert", "chat", key, "--yes", status=1).stderr
    assert "no tool call with the key x" in run("revert", "chat", "x", status=1).stderr
    assert "nothing to undo" in run("undo", status=1).stderr
    moved = project.folder.rename(tmp_path / "moved")
    assert "--project" in run("revert", "chat", key, "--yes", status=1).stderr
    run("revert", "chat", key, "--yes", "--with-later", "--project", moved)
    assert (moved / "poem.txt").read_text() == POEM

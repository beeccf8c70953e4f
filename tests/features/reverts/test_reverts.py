import codecs
import itertools
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.features.reverts.plans import Blocked
from reread.features.reverts.projects import ProjectMissing
from reread.model.errors import RereadError
from tests.builders import neverwrite, openclaw
from tests.conftest import exported
from tests.exporting import export_all
from tests.features.reverts.projects import POEM, Project, contents, plan, revert, undo
from tests.features.steps import stop_at


@pytest.fixture
def project(history, tmp_path):
    return Project(history, tmp_path / "shop")


def test_a_revert_keeps_later_edits_shows_in_exports_and_is_undone(project, history):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    project.session.edit(project.file, "line 17\n", "seventeen\n")
    project.file.chmod(0o750)
    edited = project.file.read_bytes()
    number = project.revert(key)
    assert project.file.read_text() == POEM.replace("line 17", "seventeen")
    assert project.file.stat().st_mode & 0o777 == 0o750
    assert (project.logs / "chat.jsonl").read_bytes() == project.session.data
    (found,) = exported(history)
    assert [entry.get("status") for entry in found["entries"]] == [None, "undone", "done"]
    assert [(n["after_key"], n["kind"], n["text"]) for n in found["notes"]] == [
        (key, "revert", "Reverted: edit to poem.txt")
    ]
    with pytest.raises(RereadError, match="already undone"):
        project.plan(key)
    history.activity.undo(number)
    assert project.file.read_bytes() == edited
    assert exported(history)[0]["notes"] == []


def test_revert_then_undo_restores_the_exact_bytes(history, tmp_path):
    numbers = itertools.count()
    codings = [
        ("utf-8", b""),
        ("utf-8", codecs.BOM_UTF8),
        ("utf-16-le", codecs.BOM_UTF16_LE),
        ("cp1252", b""),
    ]

    @given(
        st.sampled_from(codings),
        st.sampled_from(["\n", "\r\n"]),
        st.booleans(),
        st.booleans(),
        st.integers(1, 19),
    )
    def check(coding, ending, is_ended, is_detailed, line):
        def saved(text):
            text = f"café\n{text}".replace("\n", ending)
            return coding[1] + (text if is_ended else text.removesuffix(ending)).encode(coding[0])

        project.file = project.put(f"{next(numbers)}.txt", POEM.encode())
        key = project.session.edit(project.file, f"line {line}\n", "a\nnew text\n", is_detailed=is_detailed)
        edited = saved(project.file.read_text())
        project.file.write_bytes(edited)
        number = project.revert(key)
        assert project.file.read_bytes() == saved(POEM)
        history.activity.undo(number)
        assert project.file.read_bytes() == edited

    project = Project(history, tmp_path / "shop")
    check()


def test_an_overlap_names_the_later_edits_and_offers_ways_on(project, history):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    project.session.edit(project.file, "line 17\n", "seventeen\n")
    later = project.session.edit(project.file, "three\n", "drei\n")
    edited = project.file.read_bytes()
    with pytest.raises(Blocked, match="changed again") as refusal:
        project.plan(key)
    blocked, snapshot = refusal.value, history.conversations.all()
    assert project.file.read_bytes() == edited
    assert [edit.call.key for edit in blocked.later] == [later]
    assert history.reverts.earlier_version(snapshot, blocked) == POEM
    assert "\n+line 3\n" in history.reverts.reverse_patch(blocked)
    history.reverts.apply(snapshot, blocked.together)
    assert project.file.read_text() == POEM.replace("line 17", "seventeen")


def test_a_file_that_changed_after_the_preview_is_left_alone(project, history):
    planned = project.plan(project.session.edit(project.file, "line 3\n", "three\n"))
    project.file.write_text("mine\n")
    with pytest.raises(RereadError, match="changed in the meantime"):
        history.reverts.apply(history.conversations.all(), planned)
    assert (project.file.read_text(), history.activity.records()) == ("mine\n", [])
    assert exported(history)[0]["notes"] == []


@pytest.mark.parametrize("is_detailed", [True, False])
def test_a_created_file_is_removed_only_if_unchanged(project, history, is_detailed):
    file = project.folder / "new/file.txt"
    key = project.session.create(file, "fresh\n", is_detailed=is_detailed)
    file.write_text("fresh\nand mine\n")
    with pytest.raises(Blocked, match="changed since it was created"):
        project.plan(key)
    file.write_text("fresh\n")
    number = project.revert(key)
    assert not file.exists()
    history.activity.undo(number)
    assert file.read_text() == "fresh\n"


def test_a_turn_is_undone_with_its_subagents_as_one_action(project, history):
    session = project.session
    first = session.edit(project.file, "line 3\n", "three\n")
    helper = session.subagent("a1")
    for _ in range(5):
        helper.prompt("Go on")
    helper.edit(project.file, "three\n", "drei\n", is_detailed=False)
    helper.create(project.folder / "extra.txt", "more\n", is_detailed=False)
    helper.write(project.logs / "chat/subagents")
    session.tool("Agent", "Done", details={"agentId": "a1"}, prompt="Go on")
    session.prompt("Next")
    session.edit(project.file, "line 17\n", "seventeen\n")
    edited = contents(project.folder)
    number = project.revert(first, is_turn=True)
    assert contents(project.folder) == {"poem.txt": POEM.replace("line 17", "seventeen").encode()}
    assert [record.label for record in history.activity.records()] == ["Reverted 3 edits in 2 files"]
    history.activity.undo(number)
    assert contents(project.folder) == edited


def test_an_openclaw_patch_is_undone_for_all_files_or_none(history, tmp_path):
    folder = tmp_path / "garden"
    folder.mkdir()
    (folder / "new.txt").write_text("sown\n")
    (folder / "moved.txt").write_text("beds\nrows: 9\n")
    (folder / "plan.txt").write_text("water at dusk\n")
    patch = "*** Add File: new.txt\n+sown\n"
    patch += "*** Update File: old.txt\n*** Move to: moved.txt\n@@\n beds\n-rows: 1\n+rows: 2\n"
    session = openclaw.Session("sow", cwd=str(folder)).user("Go")
    session.assistant(
        openclaw.call("p", "apply_patch", input=f"*** Begin Patch\n{patch}*** End Patch")
    ).result("p", "ok")
    session.assistant(openclaw.call("e", "edit", path="plan.txt", oldText="dawn", newText="dusk")).result(
        "e", "ok"
    )
    history.folders.add(str(openclaw.Agent(tmp_path / "state").live(session).parent), received=False)
    history.sync.run()
    before = contents(folder)
    with pytest.raises(Blocked):
        revert(history, "sow", "sow-2")
    assert contents(folder) == before
    (folder / "moved.txt").write_text("beds\nrows: 2\n")
    revert(history, "sow", "sow-2")
    revert(history, "sow", "sow-4")
    assert contents(folder) == {"old.txt": b"beds\nrows: 1\n", "plan.txt": b"water at dawn\n"}


def test_neverwrite_edits_and_deletions_are_undone(history, tmp_path):
    vault = tmp_path / "vault"
    diffs = [
        neverwrite.diff("a.md", "update", "old\n", "new\n"),
        neverwrite.diff("b.md", "delete", "gone\n", None),
    ]
    rows = [neverwrite.prompt("p", "Go"), neverwrite.tool("t", name="edit", diffs=diffs)]
    neverwrite.save(neverwrite.sessions_of(vault), "notes", rows)
    (vault / "a.md").write_text("new\n")
    history.folders.add(str(vault), received=False)
    history.sync.run()
    revert(history, "notes", "tool:t")
    assert [(vault / name).read_text() for name in ("a.md", "b.md")] == ["old\n", "gone\n"]
    assert "permissions were not recorded" in exported(history)[0]["entries"][1]["caveat"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("../outside.txt", "outside the project"),
        ("link/outside.txt", "outside the project"),
        ("alias.txt", "outside the project"),
        ("../shop-2/a.txt", "outside the project"),
        (".git/config", "under .git"),
        (".GIT/config", "under .git"),
    ],
)
def test_nothing_outside_the_project_or_under_git_is_written(project, tmp_path, name, reason):
    (project.folder / "link").symlink_to(tmp_path)
    (project.folder / "alias.txt").symlink_to(tmp_path / "outside.txt")
    file = project.folder / name
    key = project.session.create(file, "precious\n")
    with pytest.raises(RereadError, match=reason):
        project.revert(key)
    assert file.read_text() == "precious\n"


def test_a_home_folder_project_needs_a_second_confirmation(history, home, tmp_path):
    project = Project(history, home, logs=tmp_path / "logs")
    planned = project.plan(project.session.edit(project.file, "line 3\n", "three\n"))
    with pytest.raises(RereadError, match="far more than a project"):
        history.reverts.apply(history.conversations.all(), planned)
    history.reverts.apply(history.conversations.all(), planned, allows_broad_root=True)
    assert project.file.read_text() == POEM


def test_received_conversations_and_exports_have_no_undo(project, history, tmp_path):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    project.index(received=True)
    with pytest.raises(RereadError, match="was received"):
        plan(history, "chat", key)
    export_all(history, str(tmp_path / "out.json"))
    shutil.rmtree(project.logs)
    history.folders.add(str(tmp_path / "out.json"), received=False)
    history.sync.run()
    with pytest.raises(RereadError, match="is an export"):
        plan(history, "chat", key)


def test_a_shell_command_an_overwrite_and_a_huge_file_say_why_not(project):
    session = project.session
    command = session.tool("Bash", "", command="rm x")["parentUuid"]
    overwrite = session.tool("Write", "Updated.", file_path=str(project.file), content="x")["parentUuid"]
    edit = session.edit(project.file, "line 3\n", "three\n")
    os.truncate(project.file, (16 << 20) + 1)
    for key, reason in ((command, "shell command"), (overwrite, "earlier text"), (edit, "16 MiB")):
        with pytest.raises(RereadError, match=reason):
            project.plan(key)


def test_a_moved_project_can_be_pointed_to(project, history, tmp_path):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    moved = project.folder.rename(tmp_path / "moved")
    with pytest.raises(ProjectMissing) as missing:
        project.plan(key)
    history.reverts.projects.point_to(missing.value.name, str(moved))
    project.revert(key)
    assert (moved / "poem.txt").read_text() == POEM


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("is_undo", [False, True])
def test_stopped_at_any_step_it_is_finished_or_rolled_back(project, history, fault, is_undo):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    project.session.create(project.folder / "extra.txt", "more\n")
    project.index()
    edited, reverted, endings = contents(project.folder), {"poem.txt": POEM.encode()}, set()
    for step in itertools.count(1):
        work = (undo, revert(history, "chat", key, True)) if is_undo else (revert, "chat", key, True)
        if stop_at(step, fault, history.places, *work) is None:
            break
        assert project.file.read_bytes() in (edited["poem.txt"], reverted["poem.txt"])
        history.activity.recover()
        done = [record.id for record in history.activity.records() if record.state == "done"]
        assert history.diagnostics.problems() == []
        assert contents(project.folder) == (reverted if done else edited)
        assert len(exported(history)[0]["notes"]) == 2 * len(done)
        endings.add(bool(done))
        for number in done:
            history.activity.undo(number)
    assert endings == {True, False}


def test_a_revert_is_undone_where_the_project_is_now_and_a_move_back_is_followed(project, history, tmp_path):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    number = project.revert(key)
    moved = project.folder.rename(tmp_path / "moved")
    with pytest.raises(RereadError, match="shop is not there"):
        history.activity.undo(number)
    history.reverts.projects.point_to(str(project.folder), str(moved))
    history.activity.undo(number)
    assert "three" in (moved / "poem.txt").read_text()
    moved.rename(project.folder)
    project.revert(key)
    assert project.file.read_text() == POEM


def test_a_turn_leaves_what_lies_outside_the_project_and_says_so(project, tmp_path):
    key = project.session.edit(project.file, "line 3\n", "three\n")
    project.session.create(tmp_path / "outside.txt", "stays\n")
    planned = project.plan(key, is_turn=True)
    assert [rewrite.file for rewrite in planned.rewrites] == [project.file]
    assert "outside.txt is outside the project" in planned.caveats[0]

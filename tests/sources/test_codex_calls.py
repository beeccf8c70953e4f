"""How Codex's calls ended, and undoing its patches."""

import pytest

from reread.model.errors import RereadError
from tests.builders.codex import Rollout
from tests.conftest import exported
from tests.features.reverts.projects import revert
from tests.sources.test_codex import DIFF, calls, shelf_of

RUNNING = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"


@pytest.fixture
def only(read, tmp_path):
    def only(rollout):
        (found,) = read(rollout.write(tmp_path))
        return found

    return only


def update(diff, move_path=None):
    return {"type": "update", "unified_diff": diff, "move_path": move_path}


def test_calls_made_by_a_script_have_cards_of_their_own(only):
    rollout = (
        Rollout().prompt("Go").script("s", "await tools.exec_command({cmd}); await tools.apply_patch(p)")
    )
    rollout.completed(
        "CommandExecution", id="exec-1", command=["sh", "-c", "make"], exit_code=2, aggregated_output="No"
    )
    rollout.event("patch_apply_end", call_id="exec-2", success=True, changes={"/p": update(DIFF)})
    result = {"content": [{"type": "text", "text": "Sunny"}]}
    rollout.completed(
        "McpToolCall", id="exec-3", server="sky", tool="look", arguments={"query": "up"}, result=result
    )
    rollout.script_output("s", '{"exit_code":2}').script("t", "throw 1").script_output(
        "t", "Script error:\n1", "failed"
    )
    found = only(rollout)
    assert calls(found, "name", "category", "status") == [
        ("exec", "run", "done"),
        ("exec_command", "run", "error"),
        ("apply_patch", "edit", "done"),
        ("mcp__sky__look", "other", "done"),
        ("exec", "other", "error"),
    ]
    assert calls(found, "subject", "output")[1::2] == [("make", "No"), ("up", "Sunny")]
    assert [change["path"] for change in found["entries"][3]["changes"]] == ["/p"]


def test_a_script_carries_the_failure_of_a_command_that_has_no_record(only):
    rollout = Rollout().prompt("Go").script("s", "text(await tools.exec_command({cmd}))")
    assert calls(only(rollout.script_output("s", '{"exit_code":2,"output":""}')), "status") == [("error",)]


def test_a_report_before_its_call_gives_one_card(only):
    rollout = Rollout().prompt("Go").event("exec_command_end", call_id="a", exit_code=1).call("a", cmd="make")
    rollout.output("a", "No").completed("CommandExecution", id="b", source="user_shell")
    assert calls(only(rollout), "status", "output") == [("error", "No")]


def test_the_command_fails_and_not_its_polls(only):
    rollout = Rollout().prompt("Go").call("a", cmd="make").output("a", RUNNING)
    for name, output in (
        ("b", RUNNING),
        ("c", "write_stdin failed: closed"),
        ("d", "Process exited with code 2\nOutput:\n"),
    ):
        rollout.call(name, "write_stdin", session_id=7).output(name, output)
    assert calls(only(rollout), "status") == [("error",), ("done",), ("skipped",), ("done",)]


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("unsupported call: dig", "error"),
        ("unable to locate image at `a.png`", "error"),
        ("Wall time: 2 seconds\naborted by user", "error"),
        ("Command blocked by PreToolUse hook: no", "denied"),
        ("Process exited with code 0\nOutput:\napply_patch verification failed", "done"),
    ],
)
def test_an_output_tells_how_its_call_ended(only, output, status):
    assert calls(only(Rollout().prompt("Go").call("a").output("a", output)), "status") == [(status,)]


def test_a_subagent_is_named_by_its_activity(only):
    rollout = Rollout().prompt("Go").call("a", "spawn_agent")
    for name, kind in (("a", "started"), ("b", "completed")):
        rollout.completed("SubAgentActivity", id=name, kind=kind, agent_thread_id="kid")
    assert calls(only(rollout), "child") == [("kid",)]


@pytest.fixture
def undo_last(history, tmp_path):
    """Records patches made from a script, and undoes the last. Gives the project's files."""
    (project := tmp_path / "project").mkdir()

    def undo_last(files, *patches, summary=""):
        rollout = Rollout(cwd=str(project)).prompt("Go")
        for name, data in files.items():
            (project / name).write_bytes(data)
        for number, changes in enumerate(patches):
            changes = {str(project / name): change for name, change in changes.items()}
            rollout.completed("FileChange", id=f"exec-{number}", changes=changes, stdout=summary)
        rollout.write(tmp_path / "logs")
        shelf_of(history, tmp_path / "logs")
        revert(history, rollout.id, calls(exported(history)[0], "key")[-1][0])
        return {file.name: file.read_bytes() for file in project.iterdir()}

    return undo_last


def test_added_deleted_moved_and_newly_ended_files_are_undone_exactly(undo_last, tmp_path):
    changes = {
        "new": {"type": "add", "content": "a\n"},
        "gone": {"type": "delete", "content": "b\r\nc"},
        "old": update("", str(tmp_path / "project/moved")),
        "ended": update("@@ -1 +1 @@\n-d\n\\ No newline at end of file\n+e\n"),
    }
    now = {"new": b"a\n", "moved": b"m\n", "ended": b"e\n"}
    assert undo_last(now, changes) == {"gone": b"b\r\nc", "old": b"m\n", "ended": b"d"}


@pytest.mark.parametrize(
    ("earlier", "summary"), [([{"plan": update(DIFF)}], ""), ([], "Done:\nA plan\nD plan\n")]
)
def test_a_file_known_to_be_overwritten_is_not_deleted(undo_last, earlier, summary):
    with pytest.raises(RereadError, match="earlier text was not recorded"):
        undo_last({"plan": b"a\n"}, *earlier, {"plan": {"type": "add", "content": "a\n"}}, summary=summary)

import json
import shutil

from reread.sources.registry import source_named
from tests.actions.projects import revert
from tests.builders.openclaw import lines
from tests.builders.pi import Session, call, write
from tests.conftest import exported


def shown(conversation):
    return [(entry["key"], entry["active"]) for entry in conversation["entries"]]


def test_the_usual_folder_is_read_and_resumed(history, home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home / "pi"))
    file = write(home / "pi/sessions", Session("a").turn("Hello", "Hi").add("session_info", name="Beans"))
    history.refresh()
    (found,) = history.shelf().conversations
    assert (found.id, found.title, found.copy.about.project) == ("pi:a", "Beans", "/home/demo/garden")
    resume = source_named("pi").resume(found.copy)
    command = ["pi", "--session", str(file.resolve())]
    assert [resume.arguments(prompt) for prompt in ("Go", "- one", "@me")] == [
        [*command, prompt] for prompt in ("Go", " - one", " @me")
    ]


def test_the_folder_tells_it_from_openclaw_whose_wrappers_stay_text(read, tmp_path):
    file = write(tmp_path, Session("a").turn("[OpenClaw heartbeat poll]", "NO_REPLY"))
    (found,) = read(tmp_path)
    assert (found["source"], [entry["role"] for entry in found["entries"]]) == ("pi", ["user", "assistant"])
    assert read(shutil.copy(file, tmp_path))[0]["source"] == "openclaw"


def test_branches_left_behind_include_a_replaced_first_prompt(read, tmp_path):
    session = Session("a").turn("One", "1")
    session.tip = None
    session.turn("Two", "2").turn("Three", "3")
    session.tip = "a-4"
    session.add("branch_summary", summary="Tried three").turn("Four", "4")
    (found,) = read(write(tmp_path, session))
    assert shown(found) == [(f"a-{number}", number not in (1, 2, 5, 6)) for number in range(1, 10)]


def test_a_fork_counts_only_its_own_calls_with_or_without_its_parent(history, read, tmp_path):
    parent = Session("a").turn("One", "1")
    original = write(tmp_path, parent)
    fork = Session("b", hour=1, parentSession=str(original)).copy(parent.records[1:]).turn("Two", "2")
    (alone,) = read(write(tmp_path, fork))
    assert (alone["relationship"]["parent"], alone["usage"]["output_tokens"]) == ("pi:a", 5)
    history.folders.add(tmp_path, received=False)
    history.refresh()
    found = history.shelf().find("b")
    assert (found.relation, found.ties[0].copied_through, found.usage.cost_usd) == ("fork", "a-2", 0.25)


def test_a_file_without_ids_has_frozen_keys_and_survives_damage(read, tmp_path):
    session = Session("a").turn("One", "1")
    header, *records = session.records
    bare = [{name: record[name] for name in ("type", "timestamp", "message")} for record in records]
    file = write(tmp_path, session)
    file.write_bytes(lines([header, bare[0]]) + b"{broken\n" + lines(bare[1:]))
    (found,) = read(file)
    assert [entry["kind"] for entry in found["entries"]] == ["message", "notice", "message"]
    assert [entry["key"] for entry in found["entries"]] == [
        "h273bd85d6e60de00-1",
        "h85e8540b5da343ca-1",
        "hc98026628377d8c1-1",
    ]


def test_growth_reads_the_same_as_a_cold_start(history, read, tmp_path):
    session = Session("a").user("One").assistant(call("c1", "bash", command="ls")).result("c1", "ok")
    session.tip = "a-1"
    data = session.assistant("Again").add("compaction", summary="So far").data
    file = write(tmp_path, session)
    history.folders.add(tmp_path, received=False)
    for size in [*range(40, len(data), 170), len(data)]:
        file.write_bytes(data[:size])
        history.refresh()
        assert exported(history) == read(tmp_path)
    assert len(exported(history)[0]["entries"]) == 4


def test_an_edit_is_undone(history, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "plan.txt").write_text("sow peas\nwater\n")
    edit = call("c1", "edit", path="plan.txt", oldText="beans", newText="peas")
    session = Session("a", cwd=str(project)).user("Swap").assistant(edit).result("c1", "ok")
    history.folders.add(write(tmp_path, session), received=False)
    history.refresh()
    revert(history, "a", "a-2")
    assert (project / "plan.txt").read_text() == "sow beans\nwater\n"


def test_the_samples_match_a_plain_count(read, samples):
    files = sorted((samples / "pi").rglob("*.jsonl"))
    assert len(files) == 2
    for file in files:
        messages = [json.loads(line).get("message", {}) for line in file.read_bytes().splitlines()]
        replies = [message for message in messages if message.get("role") == "assistant"]
        (found,) = read(file)
        assert (found["source"], read.problems) == ("pi", [])
        assert found["usage"]["output_tokens"] == sum(reply["usage"]["output"] for reply in replies)
        assert [entry["call_id"] for entry in found["entries"] if entry["kind"] == "tool_call"] == [
            block["id"] for reply in replies for block in reply["content"] if block["type"] == "toolCall"
        ]

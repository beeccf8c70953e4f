import json

import pytest

from reread.model.errors import RereadError
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan
from tests.builders.codex import Rollout, uuid_at
from tests.builders.openclaw import START, lines, packed
from tests.conftest import exported
from tests.features.reverts.projects import revert

DIFF = "@@ -1,2 +1,2 @@\n-sow beans\n+sow peas\n water\n"


@pytest.fixture
def only(read, tmp_path):
    def only(rollout):
        (found,) = read(rollout.write(tmp_path))
        return found

    return only


def texts(conversation):
    return [entry.get("text", entry.get("output")) for entry in conversation["entries"]]


def calls(conversation, *names):
    entries = conversation["entries"]
    return [tuple(map(entry.get, names)) for entry in entries if entry["kind"] == "tool_call"]


def shelf_of(history, folder):
    history.folders.add(folder, received=False)
    history.sync.run()
    return history.conversations.all()


def test_the_usual_folders_titles_and_resuming(history, home):
    rollout = Rollout(git={"branch": "main"}).turn("Hello", "Hi")
    file, index = rollout.write(home / ".codex/sessions/2026/05/28"), home / ".codex/session_index.jsonl"
    index.write_bytes(lines({"id": rollout.id, "thread_name": name} for name in ("Old", "Beans")))
    Rollout(1).turn("Later", "Yes").event("thread_name_updated", thread_name="Peas").write(
        home / ".codex/archived_sessions"
    )
    history.sync.run()
    archived, found = history.conversations.all().conversations
    assert (archived.title, found.title, found.copy.metadata.git_branch) == ("Peas", "Beans", "main")
    assert found.copy.files == (str(file.resolve()), str(index.resolve()))
    assert source_named("codex").resume(found.copy).arguments("Go") == ["codex", "resume", rollout.id, "Go"]


def test_keys_are_frozen(only):
    found = only(Rollout().prompt("Hello").call("c1", cmd="ls").output("c1", "ok").reply("Hi"))
    assert [entry["key"] for entry in found["entries"]] == [
        "h884f8f4ecb937af6-1",
        "h08eb45f8e82bd510-1",
        "h4c7c23a6dd2ac1bb-1",
    ]


def test_what_is_written_twice_shows_once_and_what_is_said_twice_shows_twice(only):
    rollout = Rollout().message("developer", "Rules").message("user", "<environment_context>x")
    rollout.prompt("Yes").event("agent_reasoning", text="Hm")
    rollout.item("reasoning", summary=[{"type": "summary_text", "text": "Hm"}]).reply("Done").turn(
        "Yes", "Done"
    )
    rollout.event(
        "item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": "Yes"}]}
    )
    found = only(rollout.event("agent_message", message="Alone"))
    assert texts(found) == [
        "Rules",
        "<environment_context>x",
        "Yes",
        "Hm",
        "Done",
        "Yes",
        "Done",
        "Yes",
        "Alone",
    ]
    assert [entry["role"] for entry in found["entries"][:3]] == ["system", "system", "user"]


def test_cards_take_their_outcome_from_any_record(only):
    rollout = Rollout().prompt("Go").call("a", cmd="make").event("exec_command_end", call_id="a", exit_code=2)
    rollout.output("a", "broke").call("b", "shell", command=["bash", "-lc", "sleep 9"])
    rollout.output("b", "Wall time: 1 seconds\nProcess running with session ID 4\nOutput:\nstart")
    rollout.event("exec_command_end", call_id="b", exit_code=0, aggregated_output="start end")
    rollout.call("a", cmd="rm x").output("a", "exec command rejected by user").patch(
        "c", "/p", DIFF, success=False
    )
    rollout.call("d", "spawn_agent", message="Look").output("d", '{"agent_id": "kid"}')
    found = only(rollout.item("web_search_call", action={"query": "peas"}))
    assert calls(found, "category", "subject", "status") == [
        ("run", "make", "error"),
        ("run", "sleep 9", "done"),
        ("run", "rm x", "denied"),
        ("edit", "/p", "error"),
        ("agent", "Look", "done"),
        ("web", "peas", "done"),
    ]
    assert (texts(found)[2], calls(found, "child")[4], calls(found, "changes")[3]) == (
        "start end",
        ("kid",),
        (None,),
    )


def test_counters_that_repeat_rise_or_fall(only):
    rollout = Rollout().turn("One", "1")
    rollout.event("token_count", info=rollout.records[-2]["payload"]["info"]).event("token_count", info=None)
    for given, cached, output in ((130, 70, 12), (8, 0, 1)):
        total = {"input_tokens": given, "cached_input_tokens": cached, "output_tokens": output}
        rollout.event("token_count", info={"total_token_usage": total})
    assert list(only(rollout)["usage"].values()) == [68, 13, 70, None, None]


def test_compaction_and_rollback(only):
    rollout = Rollout().turn("One", "1").add("compacted", message="So far", replacement_history=["hidden"])
    rollout.event("context_compacted").turn("Two", "2").turn("Three", "3")
    found = only(rollout.event("thread_rolled_back", num_turns=2).turn("Two", "II"))
    live = [entry["text"] for entry in found["entries"] if entry["active"]]
    assert live == ["One", "1", "So far", "Rolled back 2 turns.", "Two", "II"]
    assert (len(found["entries"]), found["usage"]["output_tokens"]) == (10, 20)


@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_a_fork_folds_and_does_not_count_what_it_copied(history, read, tmp_path, has_turn_ids):
    parent = Rollout(has_turn_ids=has_turn_ids).turn("One", "1").turn("Two", "2")
    fork = parent.fork(1).turn("Three", "3")
    (original,), (alone,) = read(parent.write(tmp_path)), read(fork.write(tmp_path))
    assert alone["usage"]["output_tokens"] == (5 if has_turn_ids else 15)
    found = shelf_of(history, tmp_path).find(fork.id)
    assert (found.relation, found.parent_id, found.usage.output_tokens) == ("fork", f"codex:{parent.id}", 5)
    assert (
        found.parent_links[0].copied_through
        == found.parent_links[0].from_key
        == original["entries"][-1]["key"]
    )


def test_like_threads_have_calls_of_their_own(only):
    one, other = (only(Rollout(hour, has_turn_ids=False).turn("One", "1")) for hour in (0, 1))
    assert one["usage_calls"][0]["id"] != other["usage_calls"][0]["id"]


def test_a_subagent_wins_over_a_fork(only):
    parent = Rollout().turn("One", "1")
    child = parent.fork(1, source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}})
    found = only(child.turn("Look", "Seen"))
    assert (found["relationship"]["type"], found["relationship"]["parent"]) == (
        "subagent",
        f"codex:{parent.id}",
    )
    assert found["usage"]["output_tokens"] == 5


def test_a_rollout_that_builds_on_another_stands_for_the_thread(read, tmp_path):
    first = Rollout().turn("One", "1")
    base = {"thread_id": first.id, "end_byte_offset": len(first.data)}
    second = Rollout(99, id=first.id, history_base=base)
    second.total = first.total
    old = first.turn("Two", "2").write(tmp_path / "sessions/2026/05/28")
    new = second.turn("Two", "3").write(tmp_path / "sessions/2026/06/01", uuid_at(START + 9))
    (found,) = read(tmp_path)
    assert (texts(found), found["usage"]["output_tokens"]) == (["One", "1", "Two", "2", "Two", "3"], 15)
    assert [entry["active"] for entry in found["entries"]] == [True, True, False, False, True, True]
    assert [unit.files for unit in Scan(SOURCES).units(str(new))] == [(str(new), str(old))]
    old.unlink()
    assert "was not found" in texts(read(tmp_path)[0])[0]


def test_a_compressed_rollout_reads_the_same_and_keeps_its_raw_records(history, read, tmp_path):
    rollout = Rollout().turn("One", "1")
    file = rollout.write(tmp_path)
    plain = read(file)
    file.with_suffix(".jsonl.zst").write_bytes(packed(rollout.data))
    file.with_suffix(".jsonl.tmp").write_bytes(rollout.data)
    assert [unit.files for unit in Scan(SOURCES).units(str(tmp_path))] == [(str(file),)]
    file.unlink()
    snapshot = shelf_of(history, tmp_path)
    assert exported(history) == plain
    transcript = history.annotations.open(snapshot, snapshot.find(rollout.id))
    ((_, prompt),) = transcript.entries(range(1))
    assert [json.loads(data) for data in transcript.raw_records(prompt)] == rollout.records[3:5]


def test_the_oldest_form_and_damage(read, tmp_path):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hello"}]}
    odd = [{"type": "novel"}, {"type": "response_item", "payload": []}, said | {"content": [7]}]
    opening = [{"id": "old", "timestamp": "2025-08-01T00:00:00Z"}, {"record_type": "state"}]
    (tmp_path / "a.jsonl").write_bytes(lines(opening) + b"{broken\n" + lines([*odd, said]) + b'{"half')
    (found,) = read(tmp_path)
    assert (found["id"], texts(found)[-2]) == ("codex:old", "Hello")
    assert [entry.get("tone") for entry in found["entries"]] == ["unreadable"] * 3 + [None, "unreadable"]


def test_growth_reads_the_same_as_a_cold_start(history, read, tmp_path):
    fork = Rollout().turn("One", "1").fork(1).prompt("Two").patch("c", "/p", DIFF).reply("2")
    data = fork.event("thread_rolled_back", num_turns=1).turn("Two", "2").data
    file = fork.write(tmp_path)
    history.folders.add(tmp_path, received=False)
    for size in [*range(60, len(data), 290), len(data)]:
        file.write_bytes(data[:size])
        history.sync.run()
        assert exported(history) == read(tmp_path)
    assert len(exported(history)[0]["entries"]) == 8


def test_only_a_recorded_diff_is_undone(history, tmp_path):
    (project := tmp_path / "project").mkdir()
    (file := project / "plan.txt").write_text("sow peas\nwater\n")
    rollout = Rollout(cwd=str(project)).prompt("Swap").patch("a", file, DIFF)
    envelope = "*** Begin Patch\n*** Add File: plan.txt\n+sow peas\n+water\n*** End Patch"
    rollout.call("b", "shell", command=["apply_patch", envelope]).output("b", "ok").write(tmp_path / "logs")
    shelf_of(history, tmp_path / "logs")
    (recorded,), (requested,) = calls(exported(history)[0], "key")
    with pytest.raises(RereadError, match="cannot be undone"):
        revert(history, rollout.id, requested)
    revert(history, rollout.id, recorded)
    assert file.read_text() == "sow beans\nwater\n"

import json
import shutil

import pytest

from reread.conversations.paging import page_of
from reread.model.json_form import entry_json
from reread.sources.registry import SOURCES
from reread.sources.scanning import Scan


@pytest.fixture
def state(samples):
    return samples / "openclaw"


@pytest.fixture
def cases(state):
    expected = json.loads((state / "expected.json").read_text(encoding="utf-8"))
    return expected if isinstance(expected, list) else expected["conversations"]


def assert_same_items(entries, items):
    """The samples count records; an entry is one block, and a call holds its result."""
    entries = [entry for entry in entries if entry["active"] and entry["kind"] != "thinking"]
    calls = []
    for item in items:
        if item["kind"] == "reset":
            entry = entries.pop(0)
            assert (entry["divider"], entry.get("reason")) == ("session-reset", item.get("reason"))
        elif item["kind"] == "compaction":
            entry = entries.pop(0)
            assert (entry["divider"], entry["key"]) == ("compaction", item["id"])
        elif item["role"] == "toolResult":
            call = calls.pop(0)
            assert call["status"] == ("error" if item["is_error"] else "done")
            if "text" in item:
                assert call["output"] == item["text"]
            else:
                assert call["output"].startswith(item["text_starts"])
        else:
            entry = entries.pop(0)
            record_id = entry["key"].partition("#")[0]
            assert (record_id, entry["role"], entry["text"]) == (item["id"], item["role"], item["text"])
            for name in item.get("tool_calls", ()):
                calls.append(entries.pop(0))
                assert calls[-1]["name"] == name
    assert not entries
    assert not calls


def test_every_expected_value(read, state, cases):
    found = {conversation["native_id"]: conversation for conversation in read(state)}
    assert not read.problems
    assert found.keys() == {case["native_id"] for case in cases}
    units = {unit.plan["native_id"]: unit for unit in Scan(SOURCES).units(str(state))}
    ids_by_key = {case["session_key"]: f"openclaw:{case['native_id']}" for case in cases}
    for case in cases:
        conversation, unit = found[case["native_id"]], units[case["native_id"]]
        assert_same_items(conversation["entries"], case["with_archives"])
        assert (conversation["state"], conversation["reset_count"]) == (case["state"], case["reset_dividers"])
        names = {name.removeprefix("openclaw:") for name in (conversation["id"], *conversation["aliases"])}
        assert names == {*case["session_ids"], case["session_key"]} - {None}
        assert set(unit.files) == {str(state / file) for file in case["files"]}
        assert [segment["header_id"] for segment in unit.plan["segments"]] == case["session_ids"]
        spawner = case["spawned_by"]
        relationship = {"type": "subagent" if spawner else "root", "parent": spawner and ids_by_key[spawner]}
        assert conversation["relationship"] == relationship
        active = {entry["key"]: entry["active"] for entry in conversation["entries"]}
        for hidden in case["hidden"]:
            assert active.get(hidden["id"]) is (False if hidden["why"] == "abandoned branch" else None)
        assert [entry["seq"] for entry in conversation["entries"]] == list(range(1, len(active) + 1))


def test_without_archives(history, state, cases):
    with history.of_paths([str(state)]) as apart:
        apart.sync.run()
        snapshot = apart.conversations.all()
        for case in cases:
            transcript = apart.annotations.open(snapshot, snapshot.find(case["native_id"]))
            page = page_of(transcript, include_archived=False, limit=None, cursor=None)
            entries = dict(transcript.entries(range(page.positions[-1] + 1)))
            shown = [entry_json(transcript.whole(entries[at]), at + 1) for at in page.positions]
            assert_same_items(shown, case["without_archives"])


def test_each_file_brings_its_conversation(read, state, cases):
    for file in {file for case in cases for file in case["files"]}:
        wanted = {case["native_id"] for case in cases if file in case["files"]}
        assert {conversation["native_id"] for conversation in read(state / file)} == wanted


def test_zipped_reads_the_same(read, state, tmp_path):
    assert read(shutil.make_archive(tmp_path / "état", "zip", state)) == read(state)


def test_reading_changes_and_leaves_nothing(read, state):
    def snapshot():
        return {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}

    before = snapshot()
    assert read(state)
    assert snapshot() == before


def test_claims_only_its_own_samples_and_each_once(samples, state, cases):
    units = [unit for unit in Scan(SOURCES).units(str(samples)) if unit.source == "openclaw"]
    assert len(units) == len(cases)
    assert all(file.startswith(str(state)) for unit in units for file in unit.files)

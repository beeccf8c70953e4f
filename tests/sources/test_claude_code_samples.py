"""Recorded Claude Code files give the values counted for them."""

import json
from collections import Counter


def _counted(conversations, problems):
    entries = [entry for conversation in conversations for entry in conversation["entries"]]
    calls = [entry for entry in entries if entry["kind"] == "tool_call" and entry["name"] != "Result"]
    return {
        "bad_lines": len(problems),
        "tool_use_ids": len({call["call_id"] for call in calls}),
        "tool_calls_with_result": len({call["call_id"] for call in calls if call["output"] is not None}),
        "output_tokens": sum(found["usage"]["output_tokens"] or 0 for found in conversations),
        "compactions": sum(entry.get("divider") == "compaction" for entry in entries),
        "abandoned_prompts": sum(entry.get("role") == "user" and not entry["active"] for entry in entries),
    }


def _lines_of(file):
    return sum(bool(line.strip()) for line in file.read_bytes().split(b"\n"))


def test_each_file_alone_gives_its_expected_values(samples, read, tmp_path):
    files = json.loads((samples / "claude-code/expected.json").read_text())["files"]
    assert len(files) > 30
    for number, (name, expected) in enumerate(files.items()):
        original = samples / "claude-code" / name
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / original.name).write_bytes(original.read_bytes())
        conversations = read(folder)
        versions = {found["source_version"] for found in conversations} - {None}
        assert versions <= set(expected["versions"]) and bool(versions) == bool(expected["versions"]), name
        found = _counted(conversations, read.problems) | {"lines": _lines_of(original)}
        assert found | {"versions": expected["versions"]} == expected, name


def test_the_whole_folder_reads_without_problems_and_links_its_subagents(samples, read):
    conversations = {found["native_id"]: found for found in read(samples / "claude-code/projects")}
    assert read.problems == []
    assert "journal" not in conversations
    parent = conversations["ef958aa1-0e93-49f0-bb71-150f63befcd1"]
    children = [
        name for name, found in conversations.items() if found["relationship"]["parent"] == parent["id"]
    ]
    assert len(children) == 6
    assert {entry["child"] for entry in parent["entries"] if "child" in entry} <= set(children)
    for found in conversations.values():
        assert max(Counter(entry["key"] for entry in found["entries"]).values()) == 1


def test_every_catalogued_line_shape_is_understood(samples, read):
    assert read(samples / "claude-code/line-catalogue.jsonl")
    assert read.problems == []

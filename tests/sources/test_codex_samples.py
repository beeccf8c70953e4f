import json
from collections import Counter

from reread.model.conversation import Metadata
from reread.model.entries import ToolCall
from reread.model.events import Patch
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan


def expected_in(samples):
    return json.loads((samples / "codex/expected.json").read_bytes())


def rows_of(file):
    """From the reader itself, since a file with only a header is not listed."""
    (unit,) = Scan(SOURCES).units(str(file))
    events, session = list(source_named("codex").read(unit, None)), unit.plan["id"]
    metadata = [event for event in events if isinstance(event, Metadata)][-1]
    own = {
        "session": session,
        "source_session": metadata.source_session_id,
        "source_version": metadata.source_version,
    }
    yield own | {"type": "root", "related": None}
    yield from (
        own | {"type": parent_link.relation, "related": parent_link.parent}
        for parent_link in metadata.parent_links
    )
    cards = {event.key: event for event in events if isinstance(event, ToolCall)}
    for event in events:
        if isinstance(event, Patch) and (child := event.fields.get("child")):
            call = cards[event.key]
            link = {"type": "subagent", "session": child, "agent_id": child, "related": session}
            yield link | {"parent_tool_use_id": call.call_id} | call.input


def test_the_recording_matches_its_counts(read, samples):
    for name, expected in expected_in(samples)["files"].items():
        (found,) = read(samples / "codex" / name)
        calls = [entry for entry in found["entries"] if entry.get("call_id")]
        assert [found["source_version"]] == expected["versions"]
        assert len(read.problems) == expected["bad_lines"]
        assert len(calls) == len({call["call_id"] for call in calls}) == expected["tool_use_ids"]
        assert sum(call["status"] != "no_result" for call in calls) == expected["tool_calls_with_result"]
        assert found["usage"]["output_tokens"] == expected["output_tokens"]
        assert sum(entry["kind"] == "divider" for entry in found["entries"]) == expected["compactions"]


def test_the_recording_has_four_failed_commands(read, samples):
    (found,) = read(samples / "codex/sessions/2026/05/11")
    assert [entry["name"] for entry in found["entries"] if entry.get("status") == "error"] == [
        "exec_command"
    ] * 4


def test_the_relationships_match(samples):
    for case in expected_in(samples)["relationship_cases"]:
        rows = [row for name in case["files"] for row in rows_of(samples / "codex" / name)]
        counts = Counter(row["type"] for row in rows)
        assert {name: counts[name] for name in case["counts"]} == case["counts"]
        for wanted in case["must_have"]:
            assert any(wanted.items() <= row.items() for row in rows), wanted


def test_every_line_of_the_catalogue_is_understood(read, samples):
    (found,) = read(samples / "codex/line-catalogue.jsonl")
    assert read.problems == []
    assert [entry.get("text") for entry in found["entries"]].count("List the files") == 1

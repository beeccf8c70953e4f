import json
import tracemalloc
import zipfile
from importlib.resources import files

import jsonschema
import pytest

from reread.sources.export.source import Export
from reread.sources.scanning import Scan
from tests.builders.resaved import RESAVINGS

SCHEMA = json.loads(files("reread.resources").joinpath("conversation.schema.json").read_bytes())
AT = "2026-03-02T17:40:00.250Z"
USAGE = {
    "input_tokens": 9,
    "output_tokens": 4,
    "cache_read_tokens": 0,
    "cache_write_tokens": None,
    "cost_usd": 0.5,
}
HUNK = {"old_start": 3, "new_start": None, "lines": ["-a", "+b"]}
ENTRIES = [
    {
        "kind": "message",
        "role": "user",
        "text": "Café?",
        "images": [{"media_type": "", "data": None, "url": "u:x"}],
    },
    {
        "kind": "message",
        "role": "assistant",
        "text": "No",
        "model": "m1",
        "active": False,
        "parent_key": "k1",
    },
    {"kind": "message", "role": "system", "text": "Ping", "label": "Heartbeat", "at": None},
    {"kind": "thinking", "text": "Hm", "model": "m1", "parent_key": "k1"},
    {"kind": "divider", "divider": "session-reset", "reason": "new", "text": "Summary"},
    {
        "kind": "tool_call",
        "name": "mv",
        "call_id": "c1",
        "input": {"to": "b"},
        "output": "ok",
        "status": "undone",
        "category": "edit",
        "subject": "b",
        "ended_at": AT,
        "child": "kid",
        "view": {"type": "edit", "path": "b"},
        "model": "m1",
        "changes": [{"path": "b", "kind": "move", "hunks": [HUNK], "previous_path": "a"}],
    },
    {"kind": "notice", "tone": "unreadable", "text": "Line 2 could not be read.", "record": "{oops"},
]
FULL = {
    "id": "later-source:s1",
    "native_id": "s1",
    "source": "later-source",
    "title": "All",
    "project": "/p",
    "folder": "/p/sub",
    "started_at": AT,
    "updated_at": AT,
    "relationship": {"type": "fork", "parent": "later-source:s0"},
    "lineage": [
        {
            "type": "fork",
            "parent": "later-source:s0",
            "evidence": "So.",
            "from_key": "x",
            "copied_through": "y",
        }
    ],
    "usage": USAGE,
    "aliases": ["later-source:a:b"],
    "source_version": "1.2",
    "source_session_id": "x",
    "git_branch": "main",
    "state": "deleted",
    "warmup": True,
    "message_count": 1,
    "reset_count": 1,
    "problems": ["Odd.", "Line 2 could not be read."],
    "redacted": True,
    "notes": [{"after_key": "k1", "kind": "note", "text": "Mine", "at": AT}],
    "entries": [{"seq": n, "key": f"k{n}", "at": AT, "active": True} | e for n, e in enumerate(ENTRIES, 1)],
    "usage_calls": [{"id": "r1", "model": "m1", "at": AT} | USAGE],
}
_LEAST_KEYS = (
    "id",
    "native_id",
    "source",
    "title",
    "project",
    "started_at",
    "updated_at",
    "relationship",
    "usage",
)
LEAST = {name: FULL[name] for name in _LEAST_KEYS} | {
    "entries": [
        {"seq": 1, "key": "a", "kind": "message", "at": AT, "active": True, "role": "user", "text": "Why?"},
        {
            "seq": 2,
            "key": "b",
            "kind": "tool_call",
            "at": None,
            "active": True,
            "name": "bash",
            "call_id": "c",
        }
        | {"input": {"command": "ls"}, "output": "ok", "status": "done"},
    ]
}


def envelope(*conversations, version=1):
    return {"format": "reread.conversation", "version": version, "conversations": list(conversations)}


@pytest.fixture
def write(tmp_path):
    def write(*conversations, **more):
        (tmp_path / "export.json").write_text(json.dumps(envelope(*conversations, **more), indent=2))
        return tmp_path / "export.json"

    return write


def test_an_export_of_all_samples_is_valid_and_round_trips(samples, cli, tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    cli("export", samples, "-o", first)
    cli("export", first, "-o", second)
    document = json.loads(first.read_bytes())
    assert {"claude-code", "neverwrite", "gds-assistant"} <= {c["source"] for c in document["conversations"]}
    jsonschema.validate(document, SCHEMA)
    again = json.loads(second.read_bytes())["conversations"]
    assert [found["id"] for found in again] == [found["id"] for found in document["conversations"]]
    for reopened, original in zip(again, document["conversations"], strict=True):
        assert reopened == original


def test_the_schema_describes_every_key_and_refuses_wrong_values():
    definitions = SCHEMA["$defs"]
    assert {*FULL, "left_out"} == definitions["conversation"]["properties"].keys()
    for entry in FULL["entries"]:
        assert entry.keys() <= {
            *definitions["entry"]["properties"],
            *definitions[entry["kind"]]["properties"],
        }
    jsonschema.validate(envelope(FULL, LEAST), SCHEMA)
    for wrong in ({"status": "fine"}, {"at": "yesterday"}, {"kind": "message"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(envelope(LEAST | {"entries": [LEAST["entries"][1] | wrong]}), SCHEMA)


@pytest.mark.parametrize("resave", [bytes, *RESAVINGS.values()], ids=["as written", *RESAVINGS])
def test_every_field_comes_back(read, write, resave):
    file = write(FULL)
    file.write_bytes(resave(file.read_bytes()))
    assert read(file) == [FULL]


def test_a_zipped_export_with_sorted_keys_opens(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "sent.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes.txt", json.dumps(envelope(FULL), sort_keys=True))
    assert read(tmp_path / "sent.zip") == [FULL]


def test_a_file_with_the_fewest_keys_opens(read, write):
    (found,) = read(write(LEAST))
    assert (found["usage"], len(found["usage_calls"]), found["problems"]) == (USAGE, 1, [])
    assert found["entries"][1] == LEAST["entries"][1] | {
        "category": "run",
        "subject": "ls",
        "view": {"type": "command", "command": "ls"},
    }


def test_conversations_that_share_a_native_id_stay_apart(read, write):
    found = read(write(FULL, LEAST, LEAST | {"id": "other:s1", "source": "other"}))
    assert sorted((c["source"], len(c["entries"])) for c in found) == [
        ("later-source", 2),
        ("later-source", 7),
        ("other", 2),
    ]


def test_a_conversation_without_entries_comes_back(read, write):
    (found,) = read(write(LEAST | {"entries": []}))
    assert (found["id"], found["title"], found["entries"]) == (LEAST["id"], "All", [])


def test_a_newer_version_is_refused(read, write):
    assert read(write(FULL, version=2)) == []
    assert ["version 2" in p.reason and "update Reread" in p.reason for p in read.problems] == [True]


def test_an_unknown_entry_costs_one_notice(read, write):
    (found,) = read(write(LEAST | {"entries": [{"key": "z", "kind": "song"}, 7, *LEAST["entries"]]}))
    assert [entry.get("tone") for entry in found["entries"]] == ["info", "unreadable", None, None]
    assert (found["entries"][0]["key"], "song" in found["entries"][0]["record"]) == ("z", True)


def test_a_truncated_export_gives_what_was_whole(read, write):
    file = write(FULL)
    file.write_bytes(file.read_bytes().partition(b"Heartbeat")[0])
    (found,) = read(file)
    assert (found["id"], found["title"], found["entries"]) == (FULL["id"], "All", FULL["entries"][:2])
    assert any("ends too early" in problem.reason for problem in read.problems)


@pytest.mark.parametrize("sort_keys", [False, True])
def test_entries_stream_in_flat_memory(tmp_path, sort_keys):
    entries = [LEAST["entries"][0] | {"key": str(number), "text": "x" * 10_000} for number in range(2000)]
    file = tmp_path / "large.json"
    file.write_text(json.dumps(envelope(LEAST | {"entries": entries}), sort_keys=sort_keys))
    tracemalloc.start()
    (unit,) = Scan([Export()]).units(str(file))
    count = sum(hasattr(event, "key") for event in Export().read(unit, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < file.stat().st_size / 5


def test_json_sources_claim_no_other_sample(samples, history):
    with history.of_paths([str(samples)]) as apart:
        apart.sync.run()
        copies = [copy for found in apart.conversations.all().conversations for copy in found.copies]
        problems = [problem.location for problem in apart.diagnostics.problems()]
    for copy in (copy for copy in copies if copy.reader in ("neverwrite", "gds-assistant", "export")):
        assert all(file.startswith(str(samples / copy.reader)) for file in copy.files)
    read_folders = tuple(str(samples / name) for name in ("claude-code", "openclaw"))
    assert [location for location in problems if not location.startswith(read_folders)] == []

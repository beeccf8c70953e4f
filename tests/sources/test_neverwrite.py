"""Finding sessions and loading their rows. What each row becomes is in test_neverwrite_rows.py."""

import json
import os
import shutil
import zipfile
from codecs import BOM_UTF8

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.history import History
from reread.model import limits
from reread.model.events import Checkpoint, Restart
from reread.places import Places
from reread.sources.neverwrite.compacting.checks import leftovers
from reread.sources.neverwrite.source import NeverWrite
from reread.sources.scanning import Scan
from tests.builders.neverwrite import (
    START,
    device_sessions,
    interrupt_compaction,
    prompt,
    row,
    save,
    save_legacy,
    sessions_of,
    tool,
)
from tests.builders.resaved import RESAVINGS
from tests.conftest import exported

ROWS = [prompt("u1", "Read the café note\u2028please"), tool("c1", "Rye"), row("a1", "It says rye.")]
TEXTS = ["Read the café note\u2028please", "Rye", "It says rye."]


@pytest.fixture
def sessions(tmp_path):
    return sessions_of(tmp_path / "Mes notes é")


@pytest.fixture
def folder(sessions):
    """Has an obsolete row before the live ones, and one after them that never reached the index."""
    save(sessions, "s1", [ROWS[0], tool("c1", "Old", status="in_progress"), row("gone", "Removed")])
    folder = save(sessions, "s1", ROWS)
    with (folder / "transcript.jsonl").open("a") as transcript:
        transcript.write(json.dumps(row("a1", "Never indexed")) + "\n")
    return folder


def texts(found):
    return [entry.get("text", entry.get("output")) for entry in found["entries"]]


def edit(file, change):
    file.write_bytes(change(file.read_bytes()))


def edit_json(file, **fields):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | fields))


def each_row(spell):
    return lambda data: "".join(spell(json.loads(line)) + "\n" for line in data.split(b"\n") if line).encode()


def test_every_sample_matches_its_expected_values(samples, history):
    root = samples / "neverwrite"
    expected = json.loads((root / "expected.json").read_bytes())["sessions"]
    with history.of_paths([str(root)]) as apart:
        apart.sync.run()
        assert apart.diagnostics.problems() == []
        copies = {found.copy.native_id: found.copy for found in apart.conversations.all().conversations}
        forms = {form["native_id"]: form for form in exported(apart)}
    assert copies.keys() == {wanted["id"] for wanted in expected}
    for wanted in expected:
        copy, form, path = copies[wanted["id"]], forms[wanted["id"]], root / wanted["path"]
        assert form["title"] == wanted["title"]
        assert [entry["key"] for entry in form["entries"]] == wanted["message_ids"]
        assert copy.entry_count == wanted["visible_message_count"]
        assert (copy.metadata.live_bytes, copy.metadata.total_bytes) == (
            wanted["live_bytes"],
            wanted["total_bytes"],
        )
        starter, original = wanted["parent_session_id"], wanted["forked_from"]
        assert form["relationship"] == {
            "type": "subagent" if starter else "fork" if original else "root",
            "parent": f"neverwrite:{starter or original}" if starter or original else None,
        }
        assert form["project"] == ("/home/mara/Thesis" if "app-data" in path.parts else str(root / "vault"))
        if wanted["form"] == "folder":
            assert os.path.commonpath(copy.files) == str(path)
            assert bool(leftovers(path)) != wanted["passes_startup_check"]
        else:
            assert copy.files == (str(path),)


def test_only_indexed_rows_show(folder, read, sessions):
    (found,) = read(sessions.parent.parent)
    assert (found["id"], texts(found), found["problems"]) == ("neverwrite:s1", TEXTS, [])
    assert [entry["key"] for entry in found["entries"]] == ["u1", "tool:c1", "a1"]
    assert found["project"] == str(sessions.parent.parent)


def test_a_session_opens_from_its_folder_or_any_of_its_files(folder, read, sessions):
    save(sessions, "s2", ROWS)
    (folder / "conversation-bindings.json").write_text("{}")
    (whole,) = read(folder)
    for file in folder.iterdir():
        assert (read(file), read.problems) == ([whole], [])


def test_a_zipped_folder_with_other_file_names_reads_the_same(folder, read, tmp_path):
    names = {"transcript.jsonl": "chat (1).JSONL", "index.json": "INDEX.JSON"}
    with zipfile.ZipFile(tmp_path / "chat.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, names.get(file.name, file.name))
    assert read(tmp_path / "chat.zip") == [read(folder)[0] | {"project": None, "folder": None}]


def test_usual_folders_cover_app_data_recent_vaults_and_known_vaults(home, tmp_path, monkeypatch, cli):
    app_data = home / "NeverWrite data"
    monkeypatch.setenv("NEVERWRITE_APP_DATA_DIR", str(app_data))
    save(device_sessions(app_data, str(tmp_path / "known")), "device", ROWS)
    save(sessions_of(tmp_path / "known"), "known", ROWS)
    save(sessions_of(tmp_path / "recent"), "recent", ROWS)
    recent = [{"path": str(tmp_path / "recent")}, {"path": str(tmp_path / "gone")}, {"path": "a\0"}, 7]
    (app_data / "recent_vaults.json").write_text(json.dumps(recent))
    projects = {found["native_id"]: found["project"] for found in cli("list", "--json")}
    assert projects == {
        name: str(tmp_path / name.replace("device", "known")) for name in ("device", "known", "recent")
    }
    assert any(
        path.is_relative_to(home) and "NeverWrite Dev" in path.parts for path in NeverWrite().usual_folders()
    )


def test_the_better_rank_wins_and_then_the_later_update(sessions, read):
    save_legacy(sessions, "s1", [prompt("u", "legacy")], updated_at=START + 900_000)
    assert [texts(found) for found in read(sessions)] == [["legacy"]]
    save(sessions, "s1", [prompt("v", "later")], folder_name="b", updated_at=START + 800_000)
    save(sessions, "s1", [prompt("w", "earlier")], folder_name="a")
    assert [texts(found) for found in read(sessions)] == [["later"]]
    save(sessions, "s1", [prompt("x", "current")])
    assert [texts(found) for found in read(sessions)] == [["current"]]


@pytest.mark.parametrize("step", range(1, 10))
def test_an_interrupted_compaction_is_viewed_without_writing(folder, read, step):
    before = read(folder)
    interrupt_compaction(folder, step)
    files = {file: file.read_bytes() for file in folder.iterdir()}
    assert (read(folder.parent), read.problems) == (before, [])
    assert {file: file.read_bytes() for file in folder.iterdir()} == files


def test_a_marker_that_points_outside_costs_only_its_session(folder, sessions, read):
    save(sessions, "s2", ROWS)
    interrupt_compaction(folder, 4)
    edit_json(folder / "compact-state.json", index_backup="../index.json")
    assert [found["native_id"] for found in read(sessions)] == ["s2"]
    assert [(p.location, "compact-state.json" in p.reason) for p in read.problems] == [(str(folder), True)]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda data: data.replace(b"\n", b"\r\n"), "The line ends of transcript.jsonl were changed"),
        (lambda data: BOM_UTF8 + data, "transcript.jsonl was changed"),
        (lambda data: data.replace(b"\n", b"\n\n"), "transcript.jsonl was changed"),
        (each_row(lambda value: json.dumps(value, indent=2)), "transcript.jsonl was changed"),
        (each_row(lambda value: json.dumps(value, sort_keys=True)), "transcript.jsonl was changed"),
    ],
)
def test_shifted_rows_are_found_again_and_the_change_is_named(folder, read, change, told):
    edit(folder / "transcript.jsonl", change)
    (found,) = read(folder)
    assert texts(found) == TEXTS
    assert [problem.startswith(told) for problem in found["problems"]] == [True]


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_resaved_json_files_read_the_same(folder, sessions, read, resave):
    legacy = save_legacy(sessions, "s2", ROWS, name="Old chat.JSON", title="Old")
    before = read(sessions)
    assert [texts(found) for found in before] == [TEXTS, TEXTS]
    for file in (legacy, folder / "index.json", folder / "session-meta.json"):
        edit(file, resave)
    assert read(sessions) == before


def test_stale_lengths_and_hashes_still_load(folder, read):
    edit_json(folder / "index.json", message_lengths=[9, 400, 9], message_hashes=["", "", ""])
    (found,) = read(folder)
    assert (texts(found), found["problems"]) == (TEXTS, [])


def test_a_bad_row_costs_one_notice(sessions, read):
    cut = json.dumps(row("e", "Cut \ud83d")).encode()
    deep = row("d", meta=json.loads("[" * 201 + "]" * 201))
    (found,) = read(save(sessions, "s1", [b"{oops", {"id": "x"}, deep, cut]))
    assert texts(found) == [
        "Row 1 of transcript.jsonl could not be read: it is not valid JSON.",
        "Row 2 of transcript.jsonl could not be read: it is not a message.",
        f"Row 3 of transcript.jsonl could not be read: {limits.NESTED_TOO_DEEPLY}.",
        "Cut \ufffd",
    ]
    assert found["entries"][0]["record"] == "{oops"


def test_ranges_past_the_end_or_the_limit_are_named(folder, read):
    index = json.loads((folder / "index.json").read_bytes())
    index["message_offsets"][1], index["message_hashes"][1], index["message_lengths"][0] = (
        1 << 60,
        "",
        1 << 40,
    )
    edit_json(folder / "index.json", **index)
    first, second, third = texts(read(folder)[0])
    assert (limits.RECORD_TOO_LARGE in first, "ends before it" in second, third) == (True, True, TEXTS[2])


def test_counts_that_disagree_are_named(folder, read):
    edit_json(folder / "session-meta.json", message_count=4)
    (found,) = read(folder)
    assert (texts(found), ["disagree" in problem for problem in found["problems"]]) == (TEXTS, [True])


def test_a_lone_transcript_shows_the_last_version_of_each_row_and_says_so(sessions, read, tmp_path):
    save(sessions, "s1", [ROWS[0], tool("c1", status="pending"), ROWS[2]])
    lone = shutil.copy(save(sessions, "s1", ROWS) / "transcript.jsonl", tmp_path / "sent to me.txt")
    (found,) = read(lone)
    assert (found["source"], texts(found)) == ("neverwrite", TEXTS)
    assert any("index.json is missing" in problem for problem in found["problems"])


@pytest.mark.parametrize("name", ["session-meta.json", "index.json", "transcript.jsonl"])
@pytest.mark.parametrize("spoil", [os.unlink, lambda file: file.write_text("{")], ids=["missing", "cut"])
def test_a_spoilt_file_is_named_and_the_other_sessions_are_read(folder, sessions, read, name, spoil):
    save(sessions, "s2", ROWS)
    spoil(folder / name)
    found = {each["native_id"]: each for each in read(sessions)}
    assert texts(found.pop("s2")) == TEXTS
    assert any(name in problem.reason for problem in read.problems)
    assert name == "transcript.jsonl" or texts(*found.values())[0] == TEXTS[0]


def test_an_empty_session_and_a_strangers_index_are_passed_over(sessions, read):
    save(sessions, "s1", [])
    save_legacy(sessions, "s2", [])
    (sessions / "index.json").write_text('{"pages": []}')
    assert (read(sessions), read.problems) == ([], [])


def test_a_fork_keeps_its_parent_after_the_save_that_drops_it(sessions, cli):
    save(sessions, "s1", ROWS, forked_from="s0")
    cli("index", sessions)
    save(sessions, "s1", [*ROWS, prompt("u2", "More")])
    assert cli("list", "--json")[0]["relationship"] == {"type": "fork", "parent": "neverwrite:s0"}


def test_nothing_is_exported_into_a_storage_root(folder, sessions, cli):
    assert "stray file" in cli("export", folder, "-o", sessions, status=1).stderr
    assert list(sessions.iterdir()) == [folder]


def test_reading_resumes_only_while_earlier_rows_are_unchanged(sessions):
    def events(rows, state):
        (unit,) = Scan([NeverWrite()]).units(str(save(sessions, "s1", rows)))
        found = list(NeverWrite().read(unit, state))
        assert isinstance(found[-1], Checkpoint)
        return Restart() in found, [event.key for event in found if hasattr(event, "key")], found[-1].state

    *_, state = events(ROWS[:2], None)
    assert events(ROWS, state)[:2] == (False, ["a1"])
    assert events([ROWS[0], tool("c1", "Spelt")], state)[:2] == (True, ["u1", "tool:c1"])


steps = st.tuples(st.sampled_from(["add", "add", "change", "drop"]), st.integers(0, 3))


@given(st.lists(steps, min_size=1, max_size=4))
def test_incremental_equals_cold(tmp_path_factory, monkeypatch, read, changes):
    place = tmp_path_factory.mktemp("saves")
    monkeypatch.setenv("REREAD_HOME", str(place / "reread"))
    rows = [prompt("u", "Go", turn_provenance={"model_id": "m2"})]
    folder = save(sessions_of(place), "s1", rows)
    with History(Places.of_user(), [str(folder)]) as history:
        for number, (verb, pick) in enumerate(changes):
            history.sync.run()
            if verb == "add":
                rows.append(row(f"a{pick}", f"Reply {number}"))
            elif verb == "change":
                rows[pick % len(rows)] |= {"content": f"Changed {number}"}
            elif len(rows) > 1:
                rows.pop()
            save(sessions_of(place), "s1", rows, title=f"Save {number}")
        history.sync.run()
        (found,) = exported(history)
    assert [found] == read(folder)
    assert texts(found) == [each["content"] for each in rows]

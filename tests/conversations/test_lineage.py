import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.history import History
from reread.places import Places
from tests.builders import neverwrite, openclaw
from tests.builders.claude_code import Session
from tests.conftest import exported


def links(conversations):
    return {
        found["native_id"]: (
            parent_link["type"],
            parent_link["parent"] and parent_link["parent"].partition(":")[2],
        )
        for found in conversations
        for parent_link in [found["relationship"]]
    }


def family():
    """`trunk` was forked after one turn and resumed after two, and that was resumed again."""
    trunk = Session("trunk")
    trunk.turn("One", "1")
    fork = trunk.copied_as("fork")
    trunk.turn("Two", "2")
    fork.turn("Deux", "2b")
    resumed = trunk.copied_as("resumed", keeps_id=False)
    resumed.turn("Three", "3")
    again = resumed.copied_as("again")
    again.turn("Four", "4")
    hung = Session("hung")
    hung.go_back_to(fork.lines[-1])
    hung.turn("Trois", "3b")
    return [trunk, fork, resumed, again, hung]


FAMILY = {
    "trunk": ("root", None),
    "fork": ("fork", "trunk"),
    "resumed": ("continuation", "trunk"),
    "again": ("continuation", "resumed"),
    "hung": ("continuation", "fork"),
}


def test_copied_history_tells_forks_from_continuations_and_counts_once(read, tmp_path):
    for session in family():
        session.write(tmp_path / "logs")
    conversations = read(tmp_path / "logs")
    assert links(conversations) == FAMILY
    found = {each["native_id"]: each for each in conversations}
    assert {name: each["usage"]["output_tokens"] for name, each in found.items()} == dict.fromkeys(
        FAMILY, 10
    ) | {"trunk": 20}
    places = {
        name: (parent_link["from_key"], parent_link["copied_through"])
        for name, each in found.items()
        for parent_link in each["lineage"]
    }
    assert places == {
        "fork": ("trunk-2", "trunk-2"),
        "resumed": ("trunk-4", "trunk-4"),
        "again": ("resumed-6", "resumed-6"),
        "hung": ("fork-4", None),
    }
    (tmp_path / "out.json").write_text(
        json.dumps({"format": "reread.conversation", "version": 1, "conversations": conversations})
    )
    assert read(tmp_path / "out.json") == conversations


@settings(max_examples=15)
@given(
    steps=st.lists(st.tuples(st.integers(0, 4), st.integers(1, 8)), max_size=8),
    order=st.permutations(range(5)),
)
def test_the_order_and_number_of_indexings_do_not_matter(tmp_path_factory, steps, order):
    root, sessions = tmp_path_factory.mktemp("order"), family()
    (root / "logs").mkdir()
    with History(Places.under(root, reads_usual_folders=False)) as history:
        history.folders.add(str(root / "logs"), received=False)
        for index, count in [*steps, *((index, None) for index in order)]:
            sessions[index].write(
                root / "logs", b"".join(sessions[index].data.splitlines(keepends=True)[:count])
            )
            history.sync.run()
        gradual = exported(history)
        history.sync.indexer.erase_library()
        history.sync.run()
        assert gradual == exported(history)
        assert links(gradual) == FAMILY


def test_a_link_goes_with_its_evidence_and_a_received_copy_is_no_parent(history, tmp_path):
    trunk, fork, *_ = family()
    fork.write(tmp_path / "logs")
    trunk.write(tmp_path / "logs")
    history.folders.add(str(tmp_path / "logs"), received=False)
    history.sync.run()
    assert history.conversations.all().find("fork").parent_id == "claude-code:trunk"
    (tmp_path / "logs/trunk.jsonl").unlink()
    history.folders.add(str(trunk.write(tmp_path / "theirs").parent), received=True)
    history.sync.run()
    orphan = history.conversations.all().find("fork")
    assert (orphan.relation, orphan.usage.output_tokens) == ("root", 20)


def test_stamps_and_wrapped_commands_are_read_and_a_cycle_is_broken(read, tmp_path):
    wrapped = "<command-name>/resume</command-name><command-args>{}</command-args>"
    sessions = [Session(name) for name in ("a", "b", "c", "d")]
    sessions[0].turn(wrapped.format("b"), "Yes")
    sessions[1].turn("/CONTINUE a", "Yes")
    sessions[2].prompt("Hi", forkedFrom={"sessionId": "gone", "messageUuid": "x"})
    sessions[3].turn("/resumed files are odd", "Yes")
    for session in sessions:
        session.write(tmp_path)
    assert links(read(tmp_path)) == {
        "a": ("root", None),
        "b": ("continuation", "a"),
        "c": ("fork", "gone"),
        "d": ("root", None),
    }


def test_other_sources_forks_know_what_they_copied(read, tmp_path):
    agent, trunk = openclaw.Agent(tmp_path), openclaw.Session("trunk").turn("One", "1")
    fork = openclaw.Session("fork", hour=1, parentSession=str(agent.live(trunk)))
    agent.live(fork.copy(trunk.records[1:]).turn("Two", "2"))
    rows, sessions = (
        [neverwrite.prompt("p", "One"), neverwrite.row("r", "1")],
        neverwrite.sessions_of(tmp_path),
    )
    neverwrite.save(sessions, "first", rows)
    neverwrite.save(sessions, "second", [*rows, neverwrite.prompt("q", "Two")], forked_from="first")
    neverwrite.save(sessions, "stranger", rows)
    found = {each["native_id"]: each for each in read(tmp_path)}
    assert {
        name: parent_link["copied_through"] for name, each in found.items() for parent_link in each["lineage"]
    } == {
        "fork": "trunk-2",
        "second": "r",
    }
    assert found["fork"]["usage"]["output_tokens"] == 5


@pytest.fixture
def expected(samples):
    return json.loads((samples / "claude-code/expected.json").read_bytes())


def rows_of(conversations):
    """In the shape of the fixtures' answers, in which a subagent is named by its session and its first line."""
    names = {found["id"]: found["native_id"].removeprefix("agent-") for found in conversations}
    calls = {entry.get("child"): entry for found in conversations for entry in found["entries"]}
    for found in conversations:
        row = {
            "session": found["native_id"],
            "source_session": found["source_session_id"],
            "source_version": found["source_version"],
        }
        if found["relationship"]["type"] != "subagent":
            yield row | {"type": "root", "related": None}
        elif call := calls.get(found["native_id"]):
            row |= {
                "session": found["source_session_id"],
                "agent_id": names[found["id"]],
                "parent_tool_use_id": call["call_id"],
            }
            row |= {"subagent_type": call["input"]["subagent_type"], "description": found["title"]}
        for parent_link in found["lineage"]:
            yield row | {
                "type": parent_link["type"],
                "related": names.get(parent_link["parent"], parent_link["parent"].partition(":")[2]),
            }


def test_the_lineage_fixtures_give_their_answers(samples, expected, history, tmp_path):
    for number, case in enumerate(expected["relationship_cases"]):
        (folder := tmp_path / f"-case-{number}").mkdir()
        for name in case["files"]:
            # One case is stated for a file that is named after the id in its lines.
            stem = case["must_have"][0]["session"] if "note" in case else name.rpartition("/")[2][:-6]
            shutil.copyfile(samples / "claude-code" / name, folder / f"{stem}.jsonl")
        with history.of_paths([str(folder)]) as apart:
            apart.sync.run()
            rows = list(rows_of(exported(apart)))
            if "first_parent_uuid" in case:
                assert (
                    apart.conversations.all().find(stem).copy.metadata.first_parent
                    == case["first_parent_uuid"]
                )
        for wanted in case["must_have"]:
            assert any(wanted.items() <= row.items() for row in rows), (case["name"], wanted)
        for kind, count in case.get("counts", {}).items():
            assert sum(row["type"] == kind for row in rows) == count, case["name"]


def test_recorded_files_that_share_a_meta_line_or_a_parent_are_no_forks(samples, expected, read):
    found = links(read(samples / "claude-code/projects"))
    for name in (name for case in expected["unrelated"] for name in case["files"]):
        assert found[name.rpartition("/")[2][:-6]] == ("root", None)
    assert {relation for name, (relation, _) in found.items() if name.startswith("agent-")} == {"subagent"}
    assert {
        parent for _, parent in found.values() if parent and parent.startswith("11110000")
    } <= found.keys()
    assert found["sidechain-leading-then-main"] == ("continuation", "original-session")

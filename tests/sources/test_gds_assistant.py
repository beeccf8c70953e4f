import json
import zipfile

import pytest

from reread.model.entries import ToolCall
from reread.model.times import iso
from reread.sources.gds_assistant.source import GdsAssistant
from reread.sources.scanning import Scan
from tests.builders.gds_assistant import START, assistant, call, conversation, result, user, write_export
from tests.builders.resaved import RESAVINGS

NOTE = "↩ Reverted: Restore the page — Links need updating."
CHAT = conversation(
    "c1",
    user("Rename the café page."),
    assistant("Looking.", call("a", id=4), call("a", id=5)),
    user(result("a", {"link": "https://x.example/é"}), result("a", {"error": "Not found."}, is_error=True)),
    assistant("Done."),
    user(NOTE, ts=None),
)


@pytest.fixture
def entries(read, tmp_path):
    def entries(*messages):
        (found,) = read(write_export(tmp_path / "chat.json", conversation("c1", *messages)))
        return found["entries"]

    return entries


def of_kind(found, kind, **wanted):
    return [e for e in found["entries"] if e["kind"] == kind and wanted.items() <= e.items()]


def test_every_sample_matches_its_expected_values(samples, read):
    folder = samples / "gds-assistant"
    expected = json.loads((folder / "expected.json").read_bytes())
    for name, wanted_conversations in expected["files"].items():
        found_by_id = {found["native_id"]: found for found in read(folder / name)}
        assert found_by_id.keys() == {wanted["uuid"] for wanted in wanted_conversations}
        for wanted in wanted_conversations:
            audit = expected["audit"].get(f"audit-{wanted['uuid']}.json", [])
            undone_at = [row["call_at"] for row in audit if row["undo"] == "undone"]
            # This note follows the only change before it.
            undone_at += [[3, 0]] if "Rye loaf" in str(wanted["undo_notes"]) else []
            assert_matches(found_by_id[wanted["uuid"]], wanted, undone_at)
    assert len(read(folder)) == expected["unique_conversations"]
    assert read.problems == []


def assert_matches(found, wanted, undone_at):
    assert (found["title"], found["problems"]) == (wanted["title"], [])
    assert (found["started_at"], found["updated_at"]) == (wanted["created_at"], wanted["updated_at"])
    assert found["state"] == "live"
    for count in ("input_tokens", "output_tokens"):
        assert found["usage"][count] == wanted[count]
    assert [usage["model"] for usage in found["usage_calls"]] == [wanted["model"]]
    assert [e["text"] for e in of_kind(found, "message", role="user")] == wanted["user_texts"]
    assert [e["text"] for e in of_kind(found, "message", role="assistant")] == wanted["assistant_texts"]
    notes = [(note["text"], iso(wanted["ts"][note["at"][0]])) for note in wanted["undo_notes"]]
    assert [(e["text"], e["at"]) for e in of_kind(found, "notice", tone="revert")] == notes
    assert len(of_kind(found, "notice", tone="unreadable")) == len(wanted["other_blocks"])
    images = [image for entry in found["entries"] for image in entry.get("images", [])]
    assert ["base64" if image["data"] else "url" for image in images] == [i["kind"] for i in wanted["images"]]
    calls = of_kind(found, "tool_call")
    assert len(calls) == len(wanted["tool_calls"]) + len(wanted["orphan_results"])
    for got, want in zip(calls, wanted["tool_calls"], strict=True):
        assert (got["call_id"], got["name"], got["input"]) == (want["id"], want["name"], want["input"])
        assert json.loads(got["output"] or "null") == want["result"]
        assert got["status"] == ("undone" if want["at"] in undone_at else want["status"])


def test_sample_entries_point_at_the_expected_messages_and_carry_their_times(samples):
    folder, source = samples / "gds-assistant", GdsAssistant()
    for name, conversations in json.loads((folder / "expected.json").read_bytes())["files"].items():
        (unit,) = Scan([source]).units(str(folder / name))
        events = list(source.read(unit, None))
        starts = [n for n, e in enumerate(events) if hasattr(e, "native_id")] + [len(events)]
        for number, wanted in enumerate(conversations):
            own = [e for e in events[starts[number] : starts[number + 1]] if getattr(e, "raw", None)]
            refs = [e.raw[0] if isinstance(e.raw, tuple) else e.raw for e in own]
            places = {ref: place for place, ref in enumerate(dict.fromkeys(refs))}
            assert len(places) == wanted["stored_messages"]
            assert [json.loads(source.raw_record(ref)).get("ts") for ref in places] == wanted["ts"]
            assert all(e.at == wanted["ts"][places[e.raw[0]]] for e in own if hasattr(e, "at"))
            pictured = [places[e.raw[0]] for e in own for _ in getattr(e, "images", ())]
            assert pictured == [image["at"][0] for image in wanted["images"]]
            answers = {e.key: places[e.raw] for e in own if hasattr(e, "fields")}
            calls = [(places[e.raw[0]], answers.get(e.key)) for e in own if isinstance(e, ToolCall)]
            assert calls == [(c["at"][0], c["result_at"] and c["result_at"][0]) for c in wanted["tool_calls"]]


def test_a_call_shows_as_undone_only_where_that_is_proved(read, tmp_path):
    def update(number):
        return assistant(call(f"u{number}", "gds__content-update", id=number)), user(result(f"u{number}", {}))

    def outcomes(*messages):
        (found,) = read(write_export(tmp_path / "chat.json", conversation("c1", *messages)))
        return [(each["status"], each.get("caveat")) for each in of_kind(found, "tool_call")]

    assert outcomes(*update(1), user(NOTE)) == [("undone", "Links need updating.")]
    assert outcomes(*update(1), *update(2), user(NOTE)) == [("done", None), ("done", None)]
    undone = {"undone": True, "caveats": ["It has a new id."]}
    calls = [
        ("gds/content-update", {"id": 1}, {}),
        ("gds/content-update", {"id": 2}, {}),
        ("assistant/undo", {"id": 1}, undone),
    ]
    audit = [
        {
            "id": number,
            "conversation_uuid": "c1",
            "tool_name": name,
            "tool_input": asked,
            "tool_result": got,
            "undo_state": None,
        }
        for number, (name, asked, got) in enumerate(calls, 1)
    ]
    (tmp_path / "audit.json").write_text(json.dumps(audit))
    assert outcomes(*update(1), *update(2), user(NOTE)) == [("undone", "It has a new id."), ("done", None)]


def test_keys_are_frozen(entries):
    assert [entry["key"] for entry in entries(*CHAT["messages"])] == [
        "h0e9c998f7f6e8b90-1",
        "hcfdb1def250cbf4a-1",
        "h9ac8ae35aec2d914-1",
        "hc20bdc6b90091b2b-1",
        "h52aeab72ff4b4222-1",
        "h751c1cb9cd378334-1",
    ]


def test_keys_survive_merging_late_stamps_and_an_approval(entries):
    waiting = result("a", {"status": "pending_approval"})
    before = entries(
        user("Go", ts=None), assistant(call("a")), user(waiting), user(NOTE, ts=None), user("Go")
    )
    after = entries(user("Go"), assistant(call("a")), user(result("a", {}), NOTE, "Go"), assistant("Gone."))
    assert [entry["key"] for entry in after[:4]] == [entry["key"] for entry in before]
    assert (before[1]["status"], after[1]["status"]) == ("pending", "done")
    assert (before[0]["at"], after[0]["at"]) == (None, iso(START))
    assert (after[2]["tone"], after[2]["text"]) == ("revert", NOTE)


def test_a_repeated_id_never_takes_a_result_from_another_turn(entries):
    found = entries(
        assistant(call("a", id=1), call("a", id=1)),
        user(result("a", "first")),
        assistant(call("a", id=1)),
        user(result("a", "third"), result("b", "orphan")),
    )
    assert [entry["output"] for entry in found] == ["first", None, "third", "orphan"]
    assert found[1]["status"] == "no_result"


@pytest.mark.parametrize(
    ("error", "status"),
    [("User denied this action", "denied"), ("skipped — no result", "skipped"), ("Boom", "error")],
)
def test_failures_are_told_apart(entries, error, status):
    (card,) = entries(assistant(call("a")), user(result("a", {"error": error}, is_error=True)))
    assert (card["status"], card["name"], card["input"]) == (status, "gds/content-read", {})


def test_results_are_decoded_or_else_kept(entries):
    plain = {"type": "tool_result", "tool_use_id": "b", "content": '{"cut...'}
    found = entries(assistant(call("a"), call("b")), user(result("a", {"link": "/é"}), plain))
    assert [entry["output"] for entry in found] == ['{\n  "link": "/é"\n}', '{"cut...']


def test_blank_and_control_texts_are_hidden_and_a_linked_image_stays_a_link(entries):
    image = {"type": "image", "source": {"type": "url", "url": "https://x.example/a.png"}}
    (entry,) = entries(user("__tool_approved__:a"), assistant(" "), user(image))
    assert entry["images"] == [{"media_type": "", "data": None, "url": "https://x.example/a.png"}]


def test_a_providers_own_tool_is_a_card(entries):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "rye"}}
    (card,) = entries(
        assistant(search, {"type": "web_search_tool_result", "tool_use_id": "s", "content": [1]})
    )
    assert (card["category"], card["subject"], card["status"]) == ("web", "rye", "done")


def test_unknown_blocks_and_wrong_shapes_keep_their_raw_text(entries):
    found = entries(assistant({"type": "hologram"}, "Hello"), {"role": "user", "content": 7}, user("Bye"))
    assert [entry.get("tone") or entry["text"] for entry in found] == [
        "info",
        "Hello",
        "unreadable",
        "Bye",
    ]
    assert "hologram" in found[0]["record"]
    assert "Message 2 of conversation 1 in chat.json" in found[2]["text"]


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_a_resaved_and_renamed_export_reads_the_same(read, tmp_path, resave):
    original = write_export(tmp_path / "chat.json", CHAT, conversation("c2", user("Hi")))
    copy = tmp_path / "mes données.TXT"
    copy.write_bytes(resave(original.read_bytes()))
    assert len(read(original)) == 2
    assert read(copy) == read(original)


def test_a_bare_object_in_a_zip_reads_the_same(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "chats.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../reply.json", json.dumps(CHAT, sort_keys=True))
    (zipped,) = read(tmp_path / "chats.zip")
    assert [zipped] == read(write_export(tmp_path / "chat.json", CHAT))


def test_typed_columns_and_archiving(read, tmp_path):
    typed = conversation("c2", user("Hi"), archived=True, total_input_tokens=120, user_id=2)
    found = read(
        write_export(tmp_path / "chats.json", CHAT, typed, conversation("c3", user("Hi"), archived="1"))
    )
    assert [c["state"] for c in found] == ["live"] * 3
    assert [c["entries"][0]["text"] for c in found[1:]] == ["Hi", "Hi"]
    assert [c["usage"]["input_tokens"] for c in found] == [120, 120, 120]


def test_cut_emoji_and_bad_bytes_show_as_replacement_characters(read, tmp_path):
    file = write_export(tmp_path / "chat.json", conversation("c1", user("A CUT\u2028B BAD")))
    file.write_bytes(file.read_bytes().replace(b"CUT", b"\\ud83d").replace(b"BAD", b"\xff"))
    assert read(file)[0]["entries"][0]["text"] == "A \ufffd\u2028B \ufffd"


def test_bad_conversations_do_not_cost_the_others(read, tmp_path):
    shapeless, empty = conversation("c2", messages="gone"), conversation("c3")
    found = read(write_export(tmp_path / "chats.json", 7, shapeless, empty, CHAT))
    assert [(c["native_id"], len(c["entries"])) for c in found] == [("c1", 6), ("c2", 1), ("c3", 0)]
    assert '"messages" is not a list' in found[1]["problems"][0]
    assert any("item 1 of its list is not a conversation" in problem.reason for problem in read.problems)


def test_a_truncated_export_gives_what_was_whole(read, tmp_path):
    file = write_export(tmp_path / "chats.json", CHAT, conversation("c2", user("Kept"), user("Lost")))
    file.write_bytes(file.read_bytes().partition(b"Lost")[0])
    assert {c["native_id"]: len(c["entries"]) for c in read(file)} == {"c1": 6, "c2": 1}
    assert ["ends too early" in problem.reason for problem in read.problems] == [True]


def test_conversations_that_share_an_id_stay_apart(read, tmp_path):
    found = read(write_export(tmp_path / "chats.json", CHAT, CHAT, conversation("c1", user("Other"))))
    assert sorted(len(c["entries"]) for c in found) == [1, 6]

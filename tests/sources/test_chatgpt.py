import base64
import json
import shutil

import pytest

from reread.sources.chatgpt.source import ChatGpt
from tests.builders.chatgpt import Chat, image, parts, write_export
from tests.builders.resaved import RESAVINGS
from tests.conftest import exported

PNG = b"\x89PNG\r\n\x1a\n picture"
UPLOAD, DRAWN = "file-" + "A1" * 11, "file_" + "0f" * 16


def shown(conversation, *names):
    return [tuple(entry.get(name) for name in names) for entry in conversation["entries"]]


def indexed(history, folder):
    history.folders.add(str(folder), received=False)
    history.sync.run()
    return exported(history)


def opening(name="chat"):
    return Chat(name).user("u1", "Hello").reply("a1", "Hi")


def rivals(history, key):
    snapshot = history.conversations.all()
    outline = history.annotations.open(snapshot, snapshot.find("chat")).outline
    return outline.rivals(outline.position(key))


def test_the_sample_reads_alone_and_in_an_array(read, samples, tmp_path):
    file = samples / "chatgpt" / "one-conversation.json"
    (found,) = read(file)
    assert shown(found, "key", "kind", "active") == [
        ("context", "message", True),
        ("user", "message", True),
        ("user#1", "notice", True),
        ("answer-inactive", "message", False),
        ("thought-active", "thinking", True),
        ("tool-call", "tool_call", True),
        ("recap-active", "thinking", True),
        ("answer-active", "message", True),
    ]
    assert shown(found, "category", "subject", "status")[5] == ("web", "fixture evidence", "done")
    assert set(found["usage"].values()) == {None}
    (tmp_path / "conversations.json").write_bytes(b"[" + file.read_bytes() + b"]")
    assert (read(tmp_path), read.problems) == ([found], [])


def test_keys_are_frozen_and_calls_become_cards(read, tmp_path):
    chat = Chat().add("s", "system", "Be kind", is_visually_hidden_from_conversation=True)
    chat.user("u1", "Sum it", attachments=[{"name": "sales.csv"}])
    chat.reply("t1", {"content_type": "thoughts", "thoughts": [{"summary": "Plan", "content": "Add up."}]})
    failure = {"status": "failed_with_in_kernel_exception"}
    chat.tool(
        "c1", "python", "1/0", {"content_type": "execution_output", "text": "Oops"}, aggregate_result=failure
    )
    chat.tool("c2", "web.run", '{"search_query": [{"q": "sums"}]}', "One").add("more", "tool", "Two")
    chat.reply("a1", "It is 3. \ue200cite\ue202turn0search1\ue201")
    (found,) = read(write_export(tmp_path, chat))
    assert shown(found, "key", "text", "category", "subject", "status", "output") == [
        ("u1", "Sum it", None, None, None, None),
        ("u1#1", "Attached: sales.csv", None, None, None, None),
        ("t1", "**Plan**\n\nAdd up.", None, None, None, None),
        ("c1", None, "run", "1/0", "error", "Oops"),
        ("c2", None, "web", "sums", "done", "One\n\nTwo"),
        ("a1", "It is 3.", None, None, None, None),
    ]
    assert (found["id"], found["started_at"]) == ("chatgpt:chat", "2026-05-28T20:26:40.250Z")


@pytest.mark.parametrize("how", ["one line", "sorted keys", "reversed keys"])
def test_regenerated_answers_come_before_the_live_one(history, tmp_path, how):
    chat = opening().add("hidden", "system", "", under="u1").reply("z2", "Hey").reply("b3", "Yo", under="u1")
    chat.tip = "z2"
    file = write_export(tmp_path, chat)
    file.write_bytes(RESAVINGS[how](file.read_bytes()))
    (found,) = indexed(history, tmp_path)
    assert shown(found, "key", "active", "parent_key") == [
        ("u1", True, None),
        ("a1", False, "u1"),
        ("b3", False, "u1"),
        ("z2", True, "u1"),
    ]
    assert rivals(history, "z2") == [1, 2, 3]


def test_without_a_current_node_the_newest_leaf_is_live(read, tmp_path):
    chat = opening().reply("a2", "Hey", under="u1").user("u2", "More", under="a1")
    chat.tip = None
    (found,) = read(write_export(tmp_path, chat))
    assert [key for key, active in shown(found, "key", "active") if active] == ["u1", "a1", "u2"]


@pytest.mark.parametrize("tip", ["a1", "a2"])
def test_snapshots_merge_even_if_the_first_prompt_was_edited(history, tmp_path, tip):
    chat = opening()
    write_export(tmp_path / "z-earlier", chat)
    chat.user("u2", "Good day", under="root").reply("a2", "And to you")
    chat.title, chat.tip = "Renamed", tip
    write_export(tmp_path / "later", chat, name="conversations-000.json")
    (found,) = indexed(history, tmp_path)
    assert (found["id"], found["title"]) == ("chatgpt:chat", "Renamed")
    assert [key for key, active in shown(found, "key", "active") if active] == [f"u{tip[1]}", tip]
    assert rivals(history, "u2") == [0, 2]


@pytest.mark.parametrize("is_zipped", [False, True])
def test_images_come_from_the_export(history, tmp_path, is_zipped):
    folder = tmp_path / "export" / "part"
    chat = Chat().user(
        "u1", parts("Look", image(f"file-service://{UPLOAD}"), image("file-service://../user.json"))
    )
    chat.tool("c1", "dalle.text2im", '{"prompt": "a fox"}', parts("", image(f"sediment://{DRAWN}")))
    write_export(folder, chat)
    (folder / "user-abc").mkdir()
    for name in (f"{UPLOAD}-my chät.png", f"user-abc/{DRAWN}.dat"):
        (folder / name).write_bytes(PNG)
    (folder / "user.json").write_text('{"id": "user-abc"}')
    (found,) = indexed(
        history, shutil.make_archive(tmp_path / "all", "zip", folder.parent) if is_zipped else folder
    )
    data = base64.b64encode(PNG).decode()
    assert [[each.get("data") for each in entry["images"]] for entry in found["entries"]] == [
        [data, None],
        [data],
    ]
    files = history.conversations.all().find("chat").copy.files
    assert [name.rpartition(".")[2] for name in files] == ["json", "png", "dat"]


def test_an_image_that_is_a_link_is_not_followed(read, tmp_path):
    file = write_export(tmp_path / "export", Chat().user("u1", parts("", image(f"file-service://{UPLOAD}"))))
    (tmp_path / "private.png").write_bytes(PNG)
    file.with_name(f"{UPLOAD}-a.png").symlink_to(tmp_path / "private.png")
    assert not read(file)[0]["entries"][0]["images"][0].get("data")


def test_a_chat_branched_from_another_is_its_fork(history, tmp_path):
    branch = opening("branch").user("u2", "Else", branching_from_conversation_id="a/b")
    write_export(tmp_path, opening("a/b"), branch)
    indexed(history, tmp_path)
    snapshot = history.conversations.all()
    found = snapshot.find("branch")
    assert (found.relation, found.parent_id, found.copied_through) == ("fork", "chatgpt:a/b", "a1")
    assert ChatGpt().web_address(snapshot.find("a/b").copy) == "https://chatgpt.com/c/a%2Fb"


@pytest.mark.parametrize(("name", "parent"), [("u2", "gone"), ("u1", "a2"), ("u2", "u2")])
def test_missing_parents_and_cycles_lose_no_message(read, tmp_path, name, parent):
    chat = opening().user("u2", "More").reply("a2", "Sure")
    chat.mapping[name]["parent"] = parent
    assert shown(read(write_export(tmp_path, chat))[0], "key") == [("u1",), ("a1",), ("u2",), ("a2",)]


def test_damage_costs_one_notice_each(read, tmp_path):
    chat = opening().reply("odd", {"content_type": "novel"}).user("u2", "Cut \ud83d").reply("a2", "Sure")
    chat.mapping["a1"] = "BROKEN"
    file = write_export(tmp_path, chat, opening("other"))
    file.write_text(file.read_text().replace('"BROKEN"', "{broken}"))
    found, other = read(file)
    assert shown(found, "tone", "active") == [
        (tone, True) for tone in (None, "unreadable", "info", None, None)
    ]
    assert (found["entries"][3]["text"], len(other["entries"])) == ("Cut \ufffd", 2)


def test_a_file_cut_short_gives_what_it_has(read, tmp_path):
    file = write_export(tmp_path, opening(), opening("other"))
    file.write_text(file.read_text().rpartition('"Hi"')[0])
    assert sorted(len(found["entries"]) for found in read(file)) == [1, 2]
    assert any("ends too early" in problem.reason for problem in read.problems)


@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_file_caught_half_written_loses_nothing(history, read, tmp_path, kept):
    file = write_export(tmp_path, opening(), opening("other"))
    before = indexed(history, tmp_path)
    data = write_export(tmp_path, opening().user("u2", "More"), opening("other")).read_bytes()
    file.write_bytes(data[: int(len(data) * kept)])
    assert indexed(history, tmp_path) == before != []
    file.write_bytes(data)
    assert indexed(history, tmp_path) == read(file) != before
    assert history.diagnostics.problems() == []


def test_other_json_with_a_mapping_is_not_taken(read, tmp_path):
    (tmp_path / "index.json").write_text(json.dumps({"title": "Shop", "mapping": {"a": {"type": "text"}}}))
    assert (read(tmp_path), read.problems) == ([], [])


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        ('entity|["city","Marlow","a town"]', " Marlow"),
        ('product_entity|["turn0product1","Teapot"]', " Teapot"),
        ('products|{"selections":[["turn0product1","Pot"],["turn0product2","Cup"]]}', " Pot, Cup"),
        ("url|The map|https://example.com/map", " [The map](https://example.com/map)"),
        ("link_title|The map|turn0search1", " The map"),
        ('genui|{"math_block_widget":{"content":"a^2"}}', " a^2"),
        ("later_kind|x", " its alternative"),
        ("cite|turn0search1", ""),
    ],
)
def test_a_mark_keeps_its_words(read, tmp_path, mark, words):
    marked = "\ue200" + mark.replace("|", "\ue202") + "\ue201"
    references = [{"matched_text": marked, "alt": "its alternative"}]
    chat = Chat().user("u", "Where?").reply("a", f"See {marked}.", content_references=references)
    assert read(write_export(tmp_path, chat))[0]["entries"][-1]["text"] == f"See{words}."


def test_a_research_report_shows_once_after_its_call(read, tmp_path):
    report = {"id": "r", "content": {"content_type": "text", "parts": ["Thatch lasts."]}}
    widget = {"chatgpt_sdk": {"widget_state": json.dumps({"report_message": report})}}
    chat = Chat().user("u", "Research roofs").tool("c", "api_tool.call_tool", "{}", "started", **widget)
    chat.add("again", "tool", "", author="api_tool.widget_state", **widget).user("v", "Thanks")
    entries = read(write_export(tmp_path, chat))[0]["entries"]
    assert [entry.get("text", entry.get("output")) for entry in entries] == [
        *("Research roofs", "started", "Thatch lasts.", "Thanks")
    ]

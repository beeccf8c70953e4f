"""What Claude Code's lines mean."""

import json

import pytest

from tests.builders.claude_code import PIXEL, Session, image, shown, text, tool_use


@pytest.fixture
def chat():
    return Session()


@pytest.fixture
def seen(read, tmp_path, chat):
    """The one conversation that `chat` makes."""

    def seen(data=None):
        (conversation,) = read(chat.write(tmp_path, data))
        return conversation

    return seen


def by_name(conversations):
    return {found["native_id"]: found for found in conversations}


def test_keys_never_change(chat, seen):
    chat.prompt("Hello")
    chat.reply({"type": "thinking", "thinking": "Hm"}, "Hi", tool_use("call-1", command="ls"))
    chat.result("call-1", "a.txt")
    chat.result("call-unknown", "stray")
    chat.compact("So far")
    entries = seen(chat.data + b"broken\nbroken\n")["entries"]
    assert [entry["key"] for entry in entries] == [
        *("chat-1", "chat-2", "chat-2#1", "chat-2#2", "chat-4", "chat-5", "chat-6"),
        *("hd0f56eabae247905-1", "hd0f56eabae247905-2"),
    ]


def test_the_id_is_the_file_name_and_the_project_the_first_cwd(chat, read, tmp_path):
    chat.prompt("Hello", sessionId="another", gitBranch="main")
    chat.reply("Hi", sessionId="another", cwd="/tmp/elsewhere", gitBranch="fix")
    (found,) = read(chat.write(tmp_path / "-home-demo-shop"))
    assert (found["id"], found["source_session_id"]) == ("claude-code:chat", "another")
    assert (found["project"], found["git_branch"]) == ("/home/demo/shop", "fix")


# Titles


def test_a_custom_title_beats_a_generated_one_which_beats_the_first_prompt(chat, seen):
    chat.turn("First\nprompt", "Hi")
    assert seen()["title"] == "First prompt"
    chat.bookkeeping("summary", summary="Summarised", leafUuid=chat.tip)
    assert seen()["title"] == "Summarised"
    chat.bookkeeping("ai-title", aiTitle="Generated")
    assert seen()["title"] == "Generated"
    chat.bookkeeping("custom-title", customTitle="Old")
    chat.bookkeeping("custom-title", customTitle="Mine")
    chat.bookkeeping("ai-title", aiTitle="Generated again")
    assert seen()["title"] == "Mine"


def test_a_summary_titles_the_file_that_it_points_into_for_as_long_as_it_exists(chat, history, tmp_path):
    def titles():
        history.sync.run()
        return {found.copy.native_id: found.title for found in history.conversations.all().conversations}

    chat.turn("Fix the till", "Done")
    chat.write(tmp_path)
    history.folders.add(tmp_path, received=False)
    assert titles() == {"chat": "Fix the till"}
    later = Session("later")
    later.bookkeeping("summary", summary="Till repair", leafUuid=chat.tip)
    later.turn("Now the shelves", "Done")
    file = later.write(tmp_path)
    assert titles() == {"chat": "Till repair", "later": "Now the shelves"}
    file.unlink()
    assert titles() == {"chat": "Fix the till"}


def test_a_command_is_a_title_unless_it_is_a_leading_clear(chat, seen):
    chat.prompt("<command-name>/clear</command-name><command-args></command-args>")
    assert seen()["title"] == "/clear"
    chat.prompt(
        "<command-message>review</command-message><command-name>/review</command-name><command-args>12</command-args>"
    )
    chat.prompt("Thanks")
    assert seen()["title"] == "/review 12"


# Injected text


@pytest.mark.parametrize(
    ("content", "fields", "label", "words"),
    [
        ("<bash-input>ls</bash-input>", {}, "Shell command", "ls"),
        ("<bash-stdout>a.txt</bash-stdout><bash-stderr></bash-stderr>", {}, "Shell output", "a.txt"),
        ("<local-command-stdout>\x1b[1mSet\x1b[22m</local-command-stdout>", {}, "Command output", "Set"),
        ("[Request interrupted by user]", {}, "Interrupted", "[Request interrupted by user]"),
        ("Skill text", {"isMeta": True}, "Context", "Skill text"),
        ("<system-reminder>Be brief</system-reminder>Typed", {}, None, "Typed"),
        ([text("<ide_opened_file>a.py</ide_opened_file>"), text("Typed")], {}, None, "Typed"),
        ("Why <system-reminder> and </b>?", {}, None, "Why <system-reminder> and </b>?"),
    ],
)
def test_only_typed_text_has_the_users_role(chat, seen, content, fields, label, words):
    chat.prompt(content, **fields)
    (entry,) = seen()["entries"]
    assert (entry["role"], entry.get("label"), entry["text"]) == ("system" if label else "user", label, words)


def test_plumbing_is_hidden_but_a_prompt_typed_mid_turn_shows(chat, seen):
    chat.prompt("Go")
    chat.prompt("<system-reminder>Only this</system-reminder>")
    chat.line("progress", data={"message": {"type": "user", "message": {"content": "Nested"}}})
    chat.line("attachment", attachment={"type": "skill_listing", "content": "Skills"})
    chat.line("system", subtype="turn_duration", durationMs=5)
    chat.bookkeeping("a-future-kind", detail=1)
    chat.reply({"type": "thinking", "thinking": ""}, " ")
    chat.line("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Also"})
    assert [(entry["role"], entry["text"]) for entry in seen()["entries"]] == [
        ("user", "Go"),
        ("user", "Also"),
    ]


def test_an_image_alone_is_a_prompt(chat, seen):
    chat.prompt([image()])
    (entry,) = seen()["entries"]
    assert (entry["role"], entry["images"][0]["data"]) == ("user", PIXEL)


# The tree


def test_the_rival_that_was_carried_on_last_wins(chat, seen):
    fork = chat.turn("Start", "Ready")
    first_try = chat.turn("Red", "Painted red")
    chat.go_back_to(fork)
    chat.turn("Blue", "Painted blue")
    found = seen()
    assert shown(found, active=False) == ["Red", "Painted red"]
    assert [entry["text"] for entry in found["entries"] if entry.get("parent_key") == fork["uuid"]] == [
        "Red",
        "Blue",
    ]
    chat.go_back_to(first_try)
    chat.turn("Darker", "Painted darker")
    assert shown(seen(), active=False) == ["Blue", "Painted blue"]


def test_rivals_are_found_through_hidden_lines(chat, seen):
    fork = chat.turn("Start", "Ready")
    chat.line("progress")
    chat.turn("Red", "Painted red")
    chat.go_back_to(fork)
    chat.prompt("Caveat", isMeta=True)
    chat.turn("Blue", "Painted blue")
    assert shown(seen(), active=False) == ["Red", "Painted red"]


def test_parallel_calls_and_progress_are_no_branch(chat, seen):
    chat.prompt("Look")
    first = chat.reply(tool_use("a", command="one"), message_id="m")
    second = chat.reply(tool_use("b", command="two"), message_id="m")
    chat.result("b", "Two")
    chat.go_back_to(first)
    chat.result("a", "One")
    chat.go_back_to(second)
    chat.line("progress")
    chat.reply("Both done")
    assert shown(seen(), active=True) == ["Look", "One", "Two", "Both done"]


@pytest.mark.parametrize("parent", ["in-no-file", "chat-4", "chat-3", None])
def test_missing_parents_and_cycles_hide_nothing(chat, seen, parent):
    chat.turn("One", "Two")
    chat.prompt("Three", parentUuid=parent)
    chat.reply("Four")
    assert shown(seen(), active=True) == ["One", "Two", "Three", "Four"]


def test_a_cycle_through_the_first_line_hides_nothing(chat, seen):
    chat.prompt("One", parentUuid="chat-2")
    chat.reply("Two")
    chat.turn("Three", "Four")
    assert shown(seen(), active=True) == ["One", "Two", "Three", "Four"]


def test_what_came_before_a_compaction_stays(chat, seen):
    chat.turn("Before", "Yes")
    chat.compact("So far")
    chat.turn("After", "Yes again")
    found = seen()
    assert shown(found, active=True) == ["Before", "Yes", None, "So far", "After", "Yes again"]
    divider, summary = found["entries"][2:4]
    assert (divider["divider"], divider["reason"], summary["label"]) == ("compaction", "auto", "Summary")


def test_repeated_lines_show_and_count_once(chat, seen):
    chat.prompt("Go")
    chat.tool("Bash", "Out", command="ls")
    chat.reply("Done")
    once = seen()
    assert seen(chat.data * 2) == once
    assert shown(once) == ["Go", "Out", "Done"]


# Usage and calls


def test_a_streamed_reply_counts_its_largest_figure(chat, seen):
    chat.prompt("Go")
    chat.reply("Part", message_id="m", tokens=9)
    chat.reply("Rest", message_id="m", tokens=159)
    chat.reply("No answer", model="<synthetic>", tokens=1000)
    usage = seen()["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["cache_read_tokens"]) == (3, 159, None)


def test_reused_call_ids_each_get_their_own_result(chat, seen):
    chat.prompt("Go")
    chat.reply(tool_use("same", command="one"), tool_use("same", command="two"))
    chat.result("same", "One")
    chat.result("same", "Two", is_error=True)
    chat.reply(tool_use("same", command="never answered"))
    chat.prompt("Again")
    chat.reply(tool_use("same", command="three"))
    chat.result("same", "Three")
    calls = [
        (call["subject"], call["output"], call["status"]) for call in seen()["entries"] if "call_id" in call
    ]
    assert calls == [
        ("one", "One", "done"),
        ("two", "Two", "error"),
        ("never answered", None, "no_result"),
        ("three", "Three", "done"),
    ]


def test_a_result_may_follow_a_later_prompt_or_precede_its_call(chat, seen):
    chat.reply(tool_use("slow", command="sleep"))
    chat.prompt("Meanwhile")
    chat.result("slow", "Late")
    chat.result("early", "Early")
    chat.reply(tool_use("early", "Read", file_path="a.py"))
    calls = [(call["name"], call["output"]) for call in seen()["entries"] if "call_id" in call]
    assert calls == [("Bash", "Late"), ("Read", "Early")]


def test_an_edit_shows_what_was_done_not_what_was_proposed(chat, seen):
    edit = {"file_path": "a.py", "old_string": "old", "new_string": "proposed"}
    patch = [{"oldStart": 7, "newStart": 7, "lines": ["-old", "+mine", "\\ No newline at end of file"]}]
    chat.tool("Edit", "Updated", details={"filePath": "a.py", "structuredPatch": patch}, **edit)
    chat.tool("Edit", "Updated", **edit)
    chat.tool("Edit", "The user doesn't want to proceed with this tool use.", is_error=True, **edit)
    chat.tool("Write", "Created", details={"filePath": "b.py", "type": "create", "content": "new\n"})
    changed, unrecorded, denied, created = seen()["entries"]
    assert changed["changes"][0]["hunks"] == [{"old_start": 7, "new_start": 7, "lines": ["-old", "+mine"]}]
    assert unrecorded["changes"][0]["hunks"][0]["lines"] == ["-old", "+proposed"]
    assert denied["status"] == "denied" and "changes" not in denied
    assert (created["changes"][0]["kind"], created["changes"][0]["hunks"][0]["lines"]) == ("create", ["+new"])


def test_persisted_output_is_read_only_from_the_sessions_own_folder(chat, seen, tmp_path):
    def preview(path):
        return f"<persisted-output>\nFull output saved to: {path}\n\nPreview\n</persisted-output>"

    saved = tmp_path / "chat/tool-results"
    saved.mkdir(parents=True)
    (saved / "big.txt").write_text("All of it")
    outside = tmp_path / "outside.txt"
    outside.write_text("Not ours")
    (saved / "link.txt").symlink_to(outside)
    refused = [outside, "../../outside.txt", "link.txt", "..", "gone.txt"]
    for path in ["/another/machine/big.txt", "C:\\Users\\demo\\big.txt", *refused]:
        chat.tool("Bash", preview(path))
    assert shown(seen()) == ["All of it", "All of it", *map(preview, refused)]


# Subagents


@pytest.mark.parametrize("place", [".", "chat/subagents", "chat/subagents/workflows/run"])
def test_a_subagents_file_is_found_from_its_parent(chat, read, tmp_path, place):
    chat.prompt("Survey")
    chat.tool("Agent", "Found", details={"agentId": "a1"}, prompt="Look round")
    agent = chat.subagent("a1")
    agent.turn("Look round", "Found")
    agent.write(tmp_path / place).with_suffix(".meta.json").write_text(json.dumps({"description": "Scout"}))
    parent, child = read(chat.write(tmp_path))
    assert parent["entries"][1]["child"] == child["native_id"] == "agent-a1"
    assert (child["title"], child["relationship"]) == ("Scout", {"type": "subagent", "parent": parent["id"]})
    assert parent["usage"]["output_tokens"] == child["usage"]["output_tokens"] == 10


def test_interleaved_inline_subagents_are_told_apart_by_chain(chat, read, tmp_path):
    chat.prompt("Survey")
    calls = chat.reply(*(tool_use(name, "Task", prompt=f"Do {name}", description=name) for name in "ab"))
    starts = [chat.prompt(f"Do {name}", parentUuid=None, isSidechain=True) for name in "ba"]
    for name, start in zip("ba", starts, strict=True):
        chat.reply(f"Did {name}", parentUuid=start["uuid"], isSidechain=True)
    chat.go_back_to(calls)
    chat.result("a", "A")
    chat.result("b", "B")
    found = by_name(read(chat.write(tmp_path)))
    assert shown(found["chat"]) == ["Survey", "A", "B"]
    children = [found[call["child"]] for call in found["chat"]["entries"][1:]]
    assert [(child["title"], shown(child)) for child in children] == [
        ("a", ["Do a", "Did a"]),
        ("b", ["Do b", "Did b"]),
    ]


def test_an_orphaned_warm_up_is_listed_and_marked(chat, read, tmp_path):
    agent = chat.subagent("w")
    agent.turn("Warmup", "Ready")
    (found,) = read(agent.write(tmp_path))
    assert found["warmup"] and found["relationship"] == {"type": "subagent", "parent": "claude-code:chat"}

"""What no reader knows is counted and shown, and history that cannot be read is a Problem."""

import json
import sqlite3
from contextlib import closing

import pytest

from reread.sync import Stage
from tests.builders import chatgpt, claude_ai, gds_assistant, neverwrite
from tests.builders.claude_code import Session, encoded

NEW = {"type": "hologram", "scene": {"caption": "A zebra crossing"}, "id": "h1"}


def claude_code_with(add):
    def write(folder):
        chat = Session()
        chat.turn("Hello", "Hi")
        add(chat)
        return chat.write(folder)

    return "claude-code", write


def write_chatgpt(folder):
    chat = chatgpt.Chat().user("u", "Hello").reply("a", {"content_type": "hologram", "scene": NEW["scene"]})
    return chatgpt.write_export(folder, chat)


def write_claude_ai(folder):
    messages = claude_ai.message("u", "human", "Hello"), claude_ai.message("a", "assistant", NEW)
    return claude_ai.write_export(folder, claude_ai.conversation(*messages))


def write_gds(folder):
    chat = gds_assistant.conversation("chat", gds_assistant.user("Hello"), gds_assistant.assistant(NEW))
    return gds_assistant.write_export(folder / "chat.json", chat)


def write_neverwrite(folder):
    rows = [neverwrite.prompt("u", "Hello"), neverwrite.row("a", "A zebra crossing") | {"kind": "hologram"}]
    return neverwrite.save_legacy(folder, "chat", rows, "chat.json")


CASES = {
    "line": claude_code_with(lambda chat: chat.line("hologram", scene=NEW["scene"])),
    "line without a uuid": claude_code_with(lambda chat: chat.lines.append(NEW)),
    "system line": claude_code_with(lambda chat: chat.line("system", subtype="hologram", scene=NEW["scene"])),
    "attachment": claude_code_with(lambda chat: chat.line("attachment", attachment=NEW)),
    "block": claude_code_with(lambda chat: chat.reply(NEW)),
    "chatgpt": ("chatgpt", write_chatgpt),
    "claude-ai": ("claude-ai", write_claude_ai),
    "gds-assistant": ("gds-assistant", write_gds),
    "neverwrite": ("neverwrite", write_neverwrite),
}


@pytest.mark.parametrize("case", CASES)
def test_an_unknown_type_is_counted_and_its_text_is_found(history, tmp_path, case):
    source, write = CASES[case]
    history.folders.add(write(tmp_path), received=False)
    history.sync.run()
    history.sync.run(Stage.SEARCH)
    report = history.diagnostics.report()
    assert (report["unknown"], report["problems"]) == (
        [{"source": source, "type": "hologram", "count": 1}],
        [],
    )
    (hit,) = history.search.run("zebra", 5).hits
    assert hit.snippet.text.removeprefix("hologram: ") == "A zebra crossing"


def test_counts_follow_a_file_that_grows_or_is_rewritten_and_never_hold_content(history, tmp_path):
    chat = Session()
    chat.turn("Hello", "Hi")
    history.folders.add(file := chat.write(tmp_path), received=False)

    def counts(*records):
        file.write_bytes(chat.data + encoded(*records))
        history.sync.run()
        return {each["type"]: each["count"] for each in history.diagnostics.report()["unknown"]}

    assert counts({"type": "tick"}) == {"tick": 1}
    assert counts({"type": "tick"}, {"type": "tick"}, {"type": "my secret"}) == {"tick": 2, "(unnamed)": 1}
    assert history.conversations.all().conversations[0].copy.entry_count == 2
    assert counts() == {}


def test_history_in_an_unknown_format_is_a_problem_even_beside_healthy_sessions(history, home):
    folder, chat = home / ".claude/projects/-shop", Session()
    chat.turn("Hello", "Hi")
    chat.write(folder)
    (folder / "newer.jsonl").write_text(json.dumps({"v": 9, "said": "Hello"}) + "\n")
    (folder / "just-started.jsonl").write_text('{"type":"user","mess')
    (folder / "idle.jsonl").write_bytes(encoded({"type": "atis-latch", "sessionId": "idle"}))
    (folder / "sessions-index.json").write_text("{}")
    history.sync.run()
    (problem,) = history.diagnostics.problems()
    assert problem.location == str(folder / "newer.jsonl")
    assert "not in a Claude Code format that Reread knows" in problem.reason


def test_a_folder_with_data_and_no_conversation_is_a_problem(history, home):
    (folder := home / ".codex/sessions").mkdir(parents=True)
    history.sync.run()
    assert history.diagnostics.problems() == []
    with closing(sqlite3.connect(folder / "threads.sqlite")) as database:
        database.execute("CREATE TABLE threads (id)")
    history.sync.run()
    assert [(each.location, "threads.sqlite" in each.reason) for each in history.diagnostics.problems()] == [
        (str(folder), True)
    ]


def test_a_session_with_nothing_but_unknown_records_is_listed_or_a_problem(history, tmp_path):
    for name, record in (("wordy", NEW), ("mute", {"type": "tick"})):
        (tmp_path / f"{name}.jsonl").write_bytes(encoded({"type": "ai-title", "aiTitle": name}, record))
    history.folders.add(tmp_path, received=False)
    history.sync.run()
    assert [found.title for found in history.conversations.all().conversations] == ["wordy"]
    assert [problem.reason.rpartition(": ")[2] for problem in history.diagnostics.problems()] == ["tick"]

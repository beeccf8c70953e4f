"""Claude Code files that are damaged, misleading, passed on or very large."""

import json
import os
import shutil
import tracemalloc
from codecs import BOM_UTF8

import pytest

from reread.model import limits
from tests.builders.claude_code import START, Session, encoded, shown, tool_use


@pytest.fixture
def chat():
    chat = Session()
    chat.prompt("Café?")
    chat.tool("Bash", "Open", command="check")
    chat.reply("Yes")
    return chat


WHOLE = ["Café?", "Open", "Yes"]


def notices(conversation):
    return [entry for entry in conversation["entries"] if entry.get("tone") == "unreadable"]


def said(conversation):
    return shown({"entries": [entry for entry in conversation["entries"] if entry["kind"] != "notice"]})


def test_half_an_emoji_and_unicode_line_ends_stay_in_their_message(chat, read, tmp_path):
    chat.prompt("CUT one\u2028two\u0085three")
    (found,) = read(chat.write(tmp_path, chat.data.replace(b"CUT", rb"\ud83d")))
    assert shown(found) == [*WHOLE, "\ufffd one\u2028two\u0085three"]


@pytest.mark.parametrize("before", [0, 1, 3])
@pytest.mark.parametrize(
    "damage",
    [b"not JSON\n", b"\0" * 500, b'{"type":"user","message":{"content":"ha', b"[1]\n", b"{\n", b"\xff\xfe\n"],
    ids=["text", "NULs", "half a record", "an array", "a brace", "bad bytes"],
)
def test_damage_costs_one_notice(chat, read, tmp_path, damage, before):
    (found,) = read(
        chat.write(tmp_path, encoded(*chat.lines[:before]) + damage + encoded(*chat.lines[before:]))
    )
    assert said(found) == WHOLE and found["title"] == "Café?"
    (notice,) = notices(found)
    assert notice["text"].startswith(f"Line {before + 1} of chat.jsonl")
    assert [problem.reason for problem in read.problems] == [notice["text"]]


@pytest.mark.parametrize(
    "message",
    [
        None,
        7,
        {"content": None},
        {"content": {"a": 1}},
        {"content": [{"type": "text"}]},
        {"content": [3]},
    ],
)
@pytest.mark.parametrize("kind", ["user", "assistant"])
def test_a_wrong_shape_keeps_its_raw_record(chat, read, tmp_path, kind, message):
    line = chat.line(kind, message=message)
    chat.prompt("Later")
    (found,) = read(chat.write(tmp_path))
    assert said(found) == [*WHOLE, "Later"]
    assert [json.loads(notice["record"]) for notice in notices(found)] == [line]


def _with_each_field_replaced(value, wrong):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for name, member in members:
        for replacement in (wrong, *_with_each_field_replaced(member, wrong)):
            changed = value.copy()
            changed[name] = replacement
            yield changed


@pytest.mark.parametrize("wrong", [None, True, -1.5, "", [[]], {"a": {}}], ids=repr)
def test_no_mistyped_field_stops_the_reading(chat, read, tmp_path, wrong):
    edit = {"filePath": "a", "agentId": "b", "structuredPatch": [{"oldStart": 1, "lines": ["+a"]}]}
    chat.tool("Edit", [{"type": "text", "text": "Done"}], details=edit, file_path="a", old_string="b")
    chat.compact("So far")
    chat.line("system", subtype="api_error", error={"status": 500})
    chat.line("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Hi"})
    chat.bookkeeping("summary", summary="Title", leafUuid="chat-1")
    chat.lines += [
        changed
        for number, line in enumerate(list(chat.lines))
        for variant, changed in enumerate(_with_each_field_replaced(line, wrong))
        if changed.get("uuid") == wrong or not changed.update(uuid=f"{number}-{variant}")
    ]
    chat.prompt("The end")
    (found,) = read(chat.write(tmp_path))[:1]
    assert shown(found)[-1] == "The end"


def test_empty_and_bookkeeping_files_are_neither_listed_nor_problems(read, tmp_path):
    Session("empty").write(tmp_path)
    books = Session("books")
    books.bookkeeping("summary", summary="Elsewhere", leafUuid="x")
    books.bookkeeping("file-history-snapshot", snapshot={})
    books.write(tmp_path)
    assert (read(tmp_path), read.problems) == ([], [])


def test_projects_that_share_a_folder_name_stay_apart_and_dates_come_from_records(read, tmp_path):
    for name, cwd, year in [("new", "/a/b-c", 2026), ("old", "/a/b/c", 2024)]:
        session = Session(name, cwd=cwd, start=START.replace(year=year))
        session.turn("Hello", "Hi")
        os.utime(session.write(tmp_path / "-a-b-c"), (10**9 - year, 10**9 - year))
    assert [(found["project"], found["updated_at"]) for found in read(tmp_path)] == [
        ("/a/b-c", "2026-03-02T09:00:02Z"),
        ("/a/b/c", "2024-03-02T09:00:02Z"),
    ]


def test_a_copied_session_is_one_conversation(chat, read, tmp_path):
    chat.write(tmp_path / "backup")
    chat.prompt("Newer")
    chat.write(tmp_path / "live")
    (found,) = read(tmp_path)
    assert (shown(found), found["usage"]["output_tokens"]) == ([*WHOLE, "Newer"], 20)


def _respelled(data, **options):
    return "".join(json.dumps(json.loads(line), **options) + "\n" for line in data.splitlines()).encode()


PASSED_ON = {
    "byte-order mark": lambda data: BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "no last line end": bytes.rstrip,
    "sorted keys": lambda data: _respelled(data, sort_keys=True),
    "indented": lambda data: _respelled(data, indent=2),
    "indented on Windows": lambda data: BOM_UTF8 + _respelled(data, indent="\t").replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("how", PASSED_ON)
def test_a_resaved_file_reads_the_same(chat, read, tmp_path, how):
    original = read(chat.write(tmp_path))
    assert shown(original[0]) == WHOLE
    assert read(chat.write(tmp_path, PASSED_ON[how](chat.data))) == original


@pytest.mark.parametrize("name", ["chat.JSONL", "chat.txt", "chat"])
def test_a_renamed_moved_or_zipped_file_reads_the_same(chat, read, tmp_path, name):
    original = read(chat.write(tmp_path / "original"))
    folder = tmp_path / "Mes données"
    file = chat.write(folder).rename(folder / name)
    assert (
        read(file) == read(folder) == read(shutil.make_archive(tmp_path / "sent", "zip", folder)) == original
    )


def test_a_record_past_a_limit_is_refused_by_name_and_the_rest_is_read(chat, read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1 << 20)
    chat.prompt("x" * (3 << 20))
    for depth in (300, 100_000):
        chat.reply(tool_use(f"deep-{depth}", value=f"NEST{depth}"))
    chat.prompt("Later")
    data = chat.data
    for depth in (300, 100_000):
        data = data.replace(b'"NEST%d"' % depth, b"[" * depth + b"]" * depth)
    (found,) = read(chat.write(tmp_path, data))
    assert said(found) == [*WHOLE, "Later"]
    too_large, *too_deep = [notice["text"] for notice in notices(found)]
    assert "128 MiB" in too_large and ["200 levels" in text for text in too_deep] == [True, True]


def test_memory_does_not_follow_the_size_of_progress_lines(chat, history, tmp_path):
    for _ in range(2000):
        chat.line("progress", data={"output": "x" * 10_000})
    chat.reply("Finished")
    history.folders.add(chat.write(tmp_path), received=False)
    tracemalloc.start()
    history.sync.run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 << 20
    assert history.conversations.all().find("chat").copy.entry_count == 4

"""What is left out of an export is out everywhere, and still helps to recognise secrets in the rest."""

import re

import pytest

from tests.builders.claude_code import PIXEL, Session

# Nothing but its name gives it away.
PASSWORD = "plumvorkish"


@pytest.fixture
def export(cli, tmp_path):
    return lambda *flags: cli("export", tmp_path / "logs", "-o", "-", *flags).stdout


@pytest.mark.parametrize("flags", [("--without", "output"), ("--entries", "3-4")])
def test_a_secret_is_learned_from_a_part_that_is_left_out(export, tmp_path, flags):
    session = Session()
    session.prompt("Start")
    session.tool("Bash", f"DB_PASSWORD={PASSWORD}", command="env")
    session.turn(f"Retry with {PASSWORD}", "Done")
    session.write(tmp_path / "logs")
    written = export("--redact", *flags)
    assert "Retry with [password-1]" in written and PASSWORD not in written


def test_a_secret_is_learned_from_a_subagent_that_is_left_out(cli, home):
    session, folder = Session(), home / ".claude/projects/-shop"
    session.turn(f"Retry with {PASSWORD}", "Done")
    helper = session.subagent("helper")
    helper.turn("Look", f"DB_PASSWORD={PASSWORD}")
    session.write(folder)
    helper.write(folder / "chat/subagents")
    written = cli("export", "chat", "--redact", "--without", "subagents", "-o", "-").stdout
    assert "Retry with [password-1]" in written and PASSWORD not in written and "DB_PASSWORD" not in written


@pytest.mark.parametrize("more", [(), ("--raw",), ("--format", "markdown")])
def test_output_is_left_out_wherever_it_stands(export, tmp_path, more):
    session = Session()
    session.prompt("Start")
    session.tool("Read", "OUT_tool", file_path="a.txt")
    patch = [{"oldStart": 1, "newStart": 1, "lines": [" OUT_context", "-OUT_old", "+new"]}]
    details = {"type": "update", "filePath": "b.txt", "originalFile": "OUT_old\n", "structuredPatch": patch}
    session.tool("Write", "Written", details=details, file_path="b.txt", content="new\n")
    session.prompt("<bash-input>cat a.txt</bash-input>")
    session.prompt("<bash-stdout>OUT_shell</bash-stdout><bash-stderr></bash-stderr>")
    session.prompt("<local-command-stdout>OUT_slash</local-command-stdout>")
    session.prompt("<task-notification><task-id>a</task-id><result>OUT_task</result></task-notification>")
    session.write(tmp_path / "logs")
    assert len(set(re.findall(r"OUT_[a-z]+", export(*more)))) == 6
    written = export("--without", "output", *more)
    assert "OUT_" not in written and "cat a.txt" in written


def test_a_reminder_in_a_prompts_raw_record_is_left_out_with_output(export, tmp_path):
    session = Session()
    session.turn("Look<system-reminder>a.txt now holds walnuts</system-reminder>", "Yes")
    session.write(tmp_path / "logs")
    assert "walnuts" in export("--raw")
    assert "walnuts" not in export("--raw", "--without", "output")


def test_a_range_takes_its_title_from_its_own_entries(export, tmp_path):
    session = Session()
    session.turn("Confidential opening", "Yes")
    session.turn("Second question", "No")
    session.write(tmp_path / "logs")
    written = export("--entries", "3-4", "--format", "html")
    assert "Confidential" not in written and "<title>Second question" in written


@pytest.mark.parametrize("flags", [("--without", "images"), ("--redact", "--raw")])
def test_an_image_in_a_tools_text_is_left_out(export, tmp_path, flags):
    session, address = Session(), f"data:image/png;base64,{PIXEL}"
    session.prompt("Upload it")
    session.tool("upload", address, image=address)
    session.write(tmp_path / "logs")
    assert PIXEL in export()
    assert PIXEL[12:40] not in export(*flags)


def test_a_redacted_export_holds_notes_only_when_asked(cli, history, home):
    session = Session()
    session.turn("Hello", "Yes")
    session.write(home / ".claude/projects/-shop")
    history.sync.run()
    snapshot = history.conversations.all()
    history.annotation_editor.save_note(snapshot, snapshot.find("chat"), "a difficult customer", None)
    choices = ((), ("--redact",), ("--redact", "--notes"))
    held = ["difficult" in cli("export", "chat", "-o", "-", *flags).stdout for flags in choices]
    assert held == [True, False, True]

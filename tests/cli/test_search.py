import os

from tests.builders.claude_code import Session


def test_search_gives_the_keys_that_show_has(cli, home):
    chat = Session()
    chat.turn("Use force", "Then git push --force \x1b[2J")
    chat.write(home / ".claude/projects/shop")
    first, second = cli("search", "--force", "--json")
    entry = cli("show", first["id"], "--json")["entries"][1]
    assert [first[name] for name in ("key", "seq", "kind")] == [entry["key"], entry["seq"], "message"]
    assert first["score"] > second["score"] and "--force" in first["snippet"]
    assert len(cli("search", "force", "--json", "--limit", 1)) == 1
    assert [hit["seq"] for hit in cli("search", "-push force", "--json")] == [1]
    assert "\x1b" not in cli("search", "push").stdout


def test_an_incomplete_index_is_admitted(cli, home):
    chat = Session()
    chat.prompt("Hello")
    chat.write(home / ".claude/projects/shop")
    cli("list")
    assert "not complete" in cli("search", "hello", "--no-refresh").stderr
    assert cli("search", "hello").stderr == ""


def test_terminal_codes_are_no_part_of_the_words(run, tmp_path):
    chat = Session()
    chat.tool("Bash", "\x1b]0;pytest\x07\x1b[31mFAILED\x1b[0m test_\x1b[1mcart\x1b(B", command="make")
    run("index", chat.write(tmp_path / "logs"))
    assert [hit["snippet"] for hit in run("search", '"FAILED test_cart"', "--json")] == ["FAILED test_cart"]
    assert run("search", "31mFAILED", "--json") == []
    assert "  FAILED test_cart\n" in run("show", "chat").stdout


def test_redirected_output_is_utf8_whatever_the_code_page(cli, tmp_path):
    chat = Session()
    chat.turn("日本語", "はい")
    assert (
        "日本語" in cli("show", chat.write(tmp_path), env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
    )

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

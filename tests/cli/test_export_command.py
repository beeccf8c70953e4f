import json

import pytest


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["shop"], ["shop", "agent-a1"]),
        (["agent-a1", "site", "shop", "site"], ["site", "shop", "agent-a1"]),
        (["--all"], ["reap", "site", "shop", "agent-a1"]),
        (["site", "--all"], ["reap", "site", "shop", "agent-a1"]),
        (["--source", "openclaw"], ["reap"]),
        (["reap", "site", "--project", "garden"], ["reap"]),
        (["my chäts/site.json"], ["site"]),
        (["shop", "my chäts/site.json"], ["site", "shop", "agent-a1"]),
        (["site", "my chäts/site.json"], ["site"]),
    ],
)
def test_what_is_selected(run, chats, arguments, wanted):
    run("index", chats)
    document = json.loads(run("export", *arguments, "-o", "-").stdout)
    assert [found["native_id"] for found in document["conversations"]] == wanted


def test_an_id_beside_a_path_is_exported_as_it_is_alone(run, chats):
    run("index", chats / ".openclaw", "--received")
    alone = json.loads(run("export", "reap", "-o", "-").stdout)["conversations"]
    both = json.loads(run("export", "reap", chats / "site.json", "-o", "-").stdout)["conversations"]
    assert both[:1] == alone and both[1]["id"] == "gds-assistant:site"


def test_the_file_written_is_printed(run, chats, tmp_path):
    assert run("export", chats, "-o", "out/").stdout == f"{tmp_path}/out/reread-conversations.json\n"
    assert run("export", chats / ".claude", "-o", "out").stdout == f"{tmp_path}/out/conversation-shop.json\n"


def test_an_unknown_ending_is_refused_unless_the_format_is_named(run, chats, tmp_path):
    assert "no .csv files" in run("export", chats, "-o", "t.csv", status=1).stderr
    assert not (tmp_path / "t.csv").exists()
    run("export", chats, "-o", "t.txt", "--format", "json")
    assert json.loads((tmp_path / "t.txt").read_bytes())["conversations"]

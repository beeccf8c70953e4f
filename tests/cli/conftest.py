import gc
import json
import sys
from types import SimpleNamespace

import pytest

from reread.cli.main import run as run_reread
from tests.builders import gds_assistant as gds
from tests.builders import openclaw
from tests.builders.claude_code import Session


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """Like `cli`, but in this process, for cases too many to start one each."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.setattr(gc, "set_threshold", lambda _count: None)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["reread", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            run_reread()
        out, err = capfd.readouterr()
        assert stop.value.code == status, err
        if "--json" in arguments and status == 0:
            return json.loads(out)
        return SimpleNamespace(stdout=out, stderr=err)

    return run


@pytest.fixture
def chats(tmp_path):
    """Claude Code in March with a subagent, and in May OpenClaw with a reset and gds-assistant."""
    folder = tmp_path / "my chäts"
    session = Session("shop")
    session.turn("Fix the basket", "Fixed")
    session.write(folder / ".claude/projects/-shop")
    helper = session.subagent("a1")
    helper.turn("Look around", "Nothing")
    helper.write(folder / ".claude/projects/-shop/shop/subagents")
    openclaw.Agent(folder / ".openclaw").chain(
        "agent:main:main",
        openclaw.Session("sow").turn("Beans?", "In May"),
        openclaw.Session("reap", hour=48).turn("Ripe?", "Soon"),
    )
    gds.write_export(folder / "site.json", gds.conversation("site", gds.user("Hi"), gds.assistant("Hello")))
    return folder

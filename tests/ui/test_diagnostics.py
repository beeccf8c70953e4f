import sys
import threading

from PySide6.QtGui import QGuiApplication
from shiboken6 import isValid

from reread.error_log import log_error
from tests.builders.claude_code import Session


def test_an_unexpected_error_is_logged_and_told_and_the_draft_is_safe(
    home, history, launch, qt_loop, monkeypatch
):
    session = Session()
    session.turn("Hello", "Hi")
    session.write(home / ".claude/projects/-shop")
    user = launch()
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    notice = user.window.error_notice
    qt_loop.call_soon(notice.catch_everything)
    user.press("Ctrl+D")
    user.type("Half a thought")
    user.settle()
    monkeypatch.setattr("reread.ui.transcript.context.plain_text", lambda _entries: 1 / 0)
    user.hover(user.row("You"))
    user.click_button("Copy")
    user.until(lambda: "unexpected ZeroDivisionError" in user.words(notice))
    user.settle()
    assert "in copy" in history.places.log.read_text()
    assert (
        history.annotations.draft(history.conversations.all(), history.conversations.all().find("chat"))
        == "Half a thought"
    )


def test_a_thread_that_fails_after_the_window_has_gone_is_logged(history, launch, qt_loop, monkeypatch):
    user = launch()
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    notice = user.window.error_notice
    qt_loop.call_soon(notice.catch_everything)
    user.settle()
    launch.quit()
    user.until(lambda: not isValid(notice))
    threading.excepthook(threading.ExceptHookArgs((ValueError, ValueError("too late"), None, None)))
    assert "too late" in history.places.log.read_text()


def test_the_log_rotates(history):
    for _ in range(12):
        log_error(history.places, ValueError("x" * 100_000))
    assert sorted(file.name for file in history.places.data.glob("*.log*")) == [
        "reread.log",
        "reread.log.1",
        "reread.log.2",
    ]


def test_diagnostics_name_sources_and_problems_but_hold_no_words(home, cli, launch):
    session = Session()
    session.turn("The walrus plan", "A walrus")
    session.write(home / ".claude/projects/-shop", session.data + b"walrus, damaged\n")
    user = launch()
    user.menu("Help", "Copy diagnostics")
    user.settle()
    text = cli("doctor").stdout
    assert QGuiApplication.clipboard().text() + "\n" == text
    assert "claude-code: 1" in text and "Line 3" in text and "walrus" not in text and str(home) not in text

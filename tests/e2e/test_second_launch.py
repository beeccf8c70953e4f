import signal
import stat

import psutil
import pytest

from reread.places import Places
from reread.single_instance import Inbox, Request
from tests.builders.openclaw import Agent, Session
from tests.e2e.conftest import eventually


@pytest.fixture
def chats(home):
    agent = Agent(home / ".openclaw")
    for hour, name in enumerate(("older", "newer")):
        session = Session(name, hour=hour)
        session.turn(f"The {name} chat", "Yes")
        agent.live(session)


def shown(desktop, title):
    return eventually(lambda: desktop.do("search", "--onlyvisible", "--name", title))


def on_top(desktop):
    """The process whose window is uppermost. X lists windows from the bottom up."""
    return desktop.do("getwindowpid", shown(desktop, ". Reread$").split()[-1])


def test_later_launches_use_the_first_window_until_it_is_killed(desktop, chats, home, tmp_path):
    sent = Session("sent")
    sent.turn("A received chat", "Yes")
    Agent(folder := tmp_path / "from a colleague é").live(sent)
    first = desktop.start()
    window = shown(desktop, "The newer chat")
    assert desktop.start(folder).wait(30) == 0
    assert shown(desktop, "A received chat") == window

    # The demo has a window of its own, which covers the first.
    demo = desktop.start("--demo")
    eventually(lambda: on_top(desktop) == str(demo.pid))
    assert desktop.start("open", "older").wait(30) == 0
    assert shown(desktop, "The older chat") == window
    assert on_top(desktop) == str(first.pid)
    demo.terminate()

    assert desktop.start("--screenshot", tmp_path / "own.png").wait(30) == 0
    assert (tmp_path / "own.png").exists()
    assert psutil.Process(first.pid).net_connections("inet") == []
    assert stat.S_IMODE(Inbox(Places.of_user()).folder.stat().st_mode) == 0o700

    # It dies with a request waiting, whose sender takes its place.
    first.send_signal(signal.SIGSTOP)
    successor = desktop.start("open", "newer")
    eventually(lambda: list(Inbox(Places.of_user()).folder.glob("*.json")))
    first.kill()
    assert desktop.do("getwindowpid", shown(desktop, "The newer chat")) == str(successor.pid)
    assert desktop.start().wait(30) == 0


def test_two_launches_at_once_make_one_window(desktop, chats):
    launches = [desktop.start(), desktop.start()]
    (left,) = eventually(lambda: [each for each in launches if each.poll() is not None])
    (stayed,) = set(launches) - {left}
    assert left.returncode == 0
    assert desktop.do("getwindowpid", shown(desktop, "The newer chat")) == str(stayed.pid)


def test_a_request_that_is_not_answered_is_withdrawn(monkeypatch):
    monkeypatch.setattr("reread.single_instance._TIMEOUT_SECONDS", 0.05)
    hung = Inbox(Places.of_user())
    assert hung.claim_or_hand_over(Request()) == "claimed"
    assert Inbox(Places.of_user()).claim_or_hand_over(Request(("a",))) == "unanswered"
    (hung.folder / "cut-short.json").touch()
    assert (list(hung.take()), list(hung.folder.iterdir())) == ([], [])
    hung.release()

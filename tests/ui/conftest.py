import asyncio
import sys

import pytest
import qasync

from reread.background_sync import keep_in_sync
from reread.child_process import ChildProcess
from reread.history import History
from reread.launch import Launch
from reread.places import Places
from reread.ui import theme
from reread.ui.main_window import MainWindow
from tests.builders.openclaw import Agent
from tests.ui.driver import PATIENCE, Driver


@pytest.fixture(scope="session")
def qt_loop(qapp):
    theme.install(qapp)
    loop = qasync.QEventLoop(qapp, already_running=True)
    asyncio.set_event_loop(loop)
    yield loop
    loop.stop()
    loop.close()


@pytest.fixture
def agent(home):
    """An OpenClaw agent in its usual folder."""
    return Agent(home / ".openclaw")


@pytest.fixture
def launch(qt_loop, qtbot, monkeypatch):
    """Opens the window, with its real sync process. Launching again first quits the one before."""
    errors, running = [], []
    if sys.platform != "win32":
        from tests.ui import forking

        monkeypatch.setattr("reread.child_process.multiprocessing", forking)
    qt_loop.set_exception_handler(lambda _loop, context: errors.append(context))

    def run(coroutine):
        task = qt_loop.create_task(coroutine)
        qtbot.waitUntil(task.done, timeout=PATIENCE)
        return task.result()

    def quit_running():
        while running:
            window, sync_process, history = running.pop()
            run(window.shut_down())
            sync_process.stop()
            history.close()

    def launch(*paths, places=None, settles=True, **options):
        quit_running()
        request = Launch(places or Places.of_user(), tuple(map(str, paths)), **options)
        history = History(request.places)
        opened = [history.folders.open(path) for path in request.paths]
        sync_process = ChildProcess(keep_in_sync, request.places)
        window = MainWindow(history, sync_process, request)
        running.append((window, sync_process, history))
        run(window.start(opened))
        if not history.settings.get("window"):
            window.resize(1300, 780)
        driver = Driver(window, qtbot)
        if settles:
            driver.settle()
        return driver

    launch.quit = quit_running
    yield launch
    quit_running()
    assert not errors

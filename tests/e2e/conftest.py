"""The real program, in its own process, on a real X server."""

import os
import shutil
import subprocess
import sys
import time

import pytest

_PATIENCE_SECONDS = 30


def eventually(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


class Desktop:
    def __init__(self, display):
        self._environment = os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        self.processes = []

    def start(self, *arguments):
        command = [sys.executable, "-m", "reread", *map(str, arguments)]
        self.processes.append(subprocess.Popen(command, env=self._environment))
        return self.processes[-1]

    def do(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True).stdout.strip()

    def focus(self, title):
        """There is no window manager to do it."""
        window = eventually(lambda: self.do("search", "--onlyvisible", "--name", title)).split()[0]
        self.do("windowfocus", "--sync", window)
        time.sleep(0.3)


@pytest.fixture
def desktop(home):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Xvfb and xdotool are needed.")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        desktop = Desktop(f":{server.stdout.readline().strip()}")
        yield desktop
        for process in desktop.processes:
            process.kill()
            process.wait()
        server.terminate()

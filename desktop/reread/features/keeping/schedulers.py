"""Adds a daily command to the system's own scheduler, and removes it. No shell reads a path as code."""

import os
import plistlib
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar
from xml.sax.saxutils import escape

from reread.model.errors import RereadError, reason_of

_DESCRIPTION = "Keeps copies of AI conversations for Reread"
# Around midday, when a laptop is likeliest to be on. All but cron make up for a run that was missed.
_HOUR, _MINUTE = 12, 17
_TIMEOUT_SECONDS = 20


class Scheduler(ABC):
    name: ClassVar[str]

    def __init__(self, job: str) -> None:
        """Manages the entry named `job`, which must be safe in a file name."""
        self._job = job

    @abstractmethod
    def is_available(self) -> bool: ...

    @abstractmethod
    def has_job(self) -> bool: ...

    @abstractmethod
    def add(self, command: list[str]) -> None:
        """Schedules the command, replacing the job if it exists."""

    @abstractmethod
    def remove(self) -> None: ...


class Systemd(Scheduler):
    name = "systemd"

    def is_available(self) -> bool:
        return _succeeds("systemctl", "--user", "show-environment")

    def has_job(self) -> bool:
        timer = self._file("timer")
        # From a login that cannot reach systemd, the file has to do.
        return timer.exists() and (
            _succeeds("systemctl", "--user", "is-enabled", timer.name) or not self.is_available()
        )

    def add(self, command: list[str]) -> None:
        # Through env, since systemd refuses a program with a quote in its path.
        words = " ".join(map(_quoted_for_systemd, command))
        unit = f"[Unit]\nDescription={_DESCRIPTION}\n\n"
        _write(
            self._file("service"), f"{unit}[Service]\nType=oneshot\nNice=10\nExecStart=/usr/bin/env {words}\n"
        )
        _write(
            self._file("timer"),
            f"{unit}[Timer]\nOnCalendar=*-*-* {_HOUR}:{_MINUTE}\nPersistent=true\n\n"
            "[Install]\nWantedBy=timers.target\n",
        )
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", self._file("timer").name)

    def remove(self) -> None:
        timer = self._file("timer")
        _succeeds("systemctl", "--user", "disable", "--now", timer.name)
        for file in (timer.parent / "timers.target.wants" / timer.name, timer, self._file("service")):
            file.unlink(missing_ok=True)
        _succeeds("systemctl", "--user", "daemon-reload")

    def _file(self, kind: str) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config / "systemd" / "user" / f"{self._job}.{kind}"


class Cron(Scheduler):
    name = "cron"

    def is_available(self) -> bool:
        return shutil.which("crontab") is not None

    def has_job(self) -> bool:
        return self.is_available() and any(map(self._is_ours, self._lines()))

    def add(self, command: list[str]) -> None:
        if any("\n" in word or "\r" in word for word in command):
            raise RereadError("cron cannot be given a path with a line break in it.")
        words = " ".join(map(_quoted_for_cron, command))
        self._replace([f"{_MINUTE} {_HOUR} * * * {words} >/dev/null 2>&1 # {self._job}"])

    def remove(self) -> None:
        if self.has_job():
            self._replace([])

    def _is_ours(self, line: str) -> bool:
        return line.endswith(f"# {self._job}") and not line.startswith("#")

    def _replace(self, ours: list[str]) -> None:
        lines = [line for line in self._lines() if not self._is_ours(line)] + ours
        _run("crontab", "-", given="".join(f"{line}\n" for line in lines))

    def _lines(self) -> list[str]:
        try:
            table = _run("crontab", "-l")
        except RereadError as error:
            # Any other failure must not pass for an empty table, which would then replace the user's own.
            if "no crontab" in str(error).lower() or "no such file" in str(error).lower():
                return []
            raise
        return table.removesuffix("\n").split("\n") if table else []


class Launchd(Scheduler):
    name = "launchd"

    def is_available(self) -> bool:
        return True

    def has_job(self) -> bool:
        return self._file.exists()

    def add(self, command: list[str]) -> None:
        self.remove()
        agent = {
            "Label": self._job,
            "ProgramArguments": command,
            "StartCalendarInterval": {"Hour": _HOUR, "Minute": _MINUTE},
            # launchd makes up for a run missed asleep, but not for one missed while the machine was off.
            "RunAtLoad": True,
            "ProcessType": "Background",
        }
        try:
            _write(self._file, plistlib.dumps(agent).decode())
        except ValueError as error:
            raise RereadError("launchd cannot be given a path with a control character in it.") from error
        _run("launchctl", "bootstrap", self._domain, str(self._file))

    def remove(self) -> None:
        _succeeds("launchctl", "bootout", f"{self._domain}/{self._job}")
        self._file.unlink(missing_ok=True)

    @property
    def _domain(self) -> str:
        return f"gui/{Path.home().stat().st_uid}"

    @property
    def _file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self._job}.plist"


class TaskScheduler(Scheduler):
    name = "Task Scheduler"

    def is_available(self) -> bool:
        return True

    def has_job(self) -> bool:
        return _succeeds("schtasks", "/Query", "/TN", self._job)

    def add(self, command: list[str]) -> None:
        if any(word.count("%") > 1 for word in command):
            raise RereadError(
                "Task Scheduler would take the text between two % signs in a path for a variable."
            )
        task = f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{_DESCRIPTION}</Description></RegistrationInfo>
  <Triggers><CalendarTrigger>
    <StartBoundary>2026-01-01T{_HOUR}:{_MINUTE}:00</StartBoundary>
    <ScheduleByDay><DaysInterval>1</DaysInterval></ScheduleByDay>
  </CalendarTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
  </Settings>
  <Actions><Exec>
    <Command>{escape(command[0])}</Command>
    <Arguments>{escape(subprocess.list2cmdline(command[1:]))}</Arguments>
  </Exec></Actions>
</Task>
"""
        with tempfile.TemporaryDirectory(prefix="reread-") as folder:
            (file := Path(folder, "task.xml")).write_text(task, "utf-16")
            _run("schtasks", "/Create", "/F", "/TN", self._job, "/XML", str(file))

    def remove(self) -> None:
        if self.has_job():
            _run("schtasks", "/Delete", "/F", "/TN", self._job)


def schedulers_of(platform: str = sys.platform) -> tuple[type[Scheduler], ...]:
    """Gives the system's schedulers, the best first."""
    by_platform: dict[str, tuple[type[Scheduler], ...]] = {"darwin": (Launchd,), "win32": (TaskScheduler,)}
    return by_platform.get(platform, (Systemd, Cron))


def _quoted_for_systemd(word: str) -> str:
    spelled = "".join(f"\\x{ord(char):02x}" if char in '\\"' or char < " " else char for char in word)
    return '"' + spelled.replace("%", "%%").replace("$", "$$") + '"'


def _quoted_for_cron(word: str) -> str:
    """Quotes a word for cron, which ends a command at a bare %, and may fold two backslashes into one."""
    return "'" + word.translate({ord("'"): "'\"'\"'", ord("\\"): "\\''", ord("%"): "'\\%'"}) + "'"


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8", "surrogateescape")


def _run(*command: str, given: str = "") -> str:
    try:
        result = subprocess.run(
            command,
            input=os.fsencode(given),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            env=os.environ | {"LC_ALL": "C"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RereadError(f"{command[0]} cannot be run: {reason_of(error)}.") from error
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split()) or f"exit status {result.returncode}"
        raise RereadError(f"{command[0]} failed: {said.removesuffix('.')}.")
    return os.fsdecode(result.stdout)


def _succeeds(*command: str) -> bool:
    try:
        _run(*command)
    except RereadError:
        return False
    return True

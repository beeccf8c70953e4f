"""Sets up the daily run that keeps copies while Reread is not in use."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from reread.features.keeping.schedulers import Scheduler, schedulers_of
from reread.files.kept.format import name_of
from reread.model.errors import RereadError, file_errors_explained
from reread.places import Places
from reread.sources.registry import SOURCES
from reread.workspace.settings import Settings

_SETTING = "keeping_scheduler"
# A scheduler starts with none of the variables that the user's shell sets.
VARIABLES = frozenset(
    ["REREAD_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
    + [name for source in SOURCES for name in source.folder_variables]
)


class Schedule:
    def __init__(self, settings: Settings, places: Places) -> None:
        self._settings, self._places = settings, places
        # Each workspace has a job of its own.
        job = f"reread-keep-{name_of(ascii(str(places.data)))[:8]}"
        self._schedulers = [kind(job) for kind in schedulers_of()]

    def scheduler(self) -> str | None:
        """Gives the name of the scheduler that has the daily run, if one has."""
        with suppress(RereadError):
            if (chosen := self._chosen()) and chosen.has_job():
                return chosen.name
        return None

    def turn_on(self) -> None:
        if not self._places.reads_usual_folders:
            raise RereadError("The demo has nothing to keep.")
        chosen = next((each for each in self._schedulers if each.is_available()), None)
        if chosen is None:
            raise RereadError(
                "Neither systemd nor cron is there to start a daily run; have `reread keep --now` run some other way."
            )
        with file_errors_explained():
            if (earlier := self._chosen()) and earlier is not chosen:
                with suppress(RereadError):
                    earlier.remove()
            self._settings.put(_SETTING, chosen.name)
            try:
                chosen.add(daily_command())
            except (RereadError, OSError):
                with suppress(RereadError, OSError):
                    self.turn_off()
                raise

    def turn_off(self) -> None:
        if chosen := self._chosen():
            with file_errors_explained():
                chosen.remove()
            self._settings.put(_SETTING, None)

    def _chosen(self) -> Scheduler | None:
        name = self._settings.get(_SETTING)
        return next((each for each in self._schedulers if each.name == name), None)


def daily_command() -> list[str]:
    """Returns the command to schedule. Environment variables go as arguments, which every scheduler can pass."""
    program = Path(sys.executable)
    if (windowless := program.with_name("pythonw.exe")).exists():
        program = windowless
    start = [] if getattr(sys, "frozen", False) else ["-P", "-m", "reread"]
    settings = [f"--env={name}={_absolute_value(name)}" for name in sorted(VARIABLES) if os.environ.get(name)]
    return [str(program), *start, "keep", "--now", *settings]


def _absolute_value(name: str) -> str:
    """Returns the variable's path made absolute, since the scheduler has another working folder."""
    value = os.environ[name]
    # OpenCode takes its database's name from its own folder.
    return value if value.startswith("~") or name == "OPENCODE_DB" else str(Path(value).absolute())

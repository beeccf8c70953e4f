"""Whether copies are kept, of which folders, and by a daily run."""

from functools import partial

from PySide6.QtWidgets import QCheckBox
from shiboken6 import isValid

from reread.model.errors import RereadError
from reread.ui.controls import Link
from reread.ui.preferences.page import Page

_PATH_CHARACTERS = 64


class KeepingPage(Page):
    title = "Keeping"

    async def fill(self) -> None:
        rules = self.app_state.history.keep_rules
        paths = [folder.path for folder in self.app_state.folders if not folder.received]
        states, kept_state = await self.app_state.tasks.read(
            lambda: ([*map(rules.is_on, [None, *paths])], rules.kept_state())
        )
        everything = self.add_switch(
            "Keep a copy of my conversations", partial(self._turn, None), is_on=states[0]
        )
        self.explain(
            "They stay readable after an agent deletes them. Turning this off erases none.\n"
            f"They are in {rules.folder}"
        )
        await self._add_daily_run()
        if paths:
            self.add_heading("From these folders")
        for path, is_on in zip(paths, states[1:], strict=True):
            short = path if len(path) <= _PATH_CHARACTERS else f"…{path[-_PATH_CHARACTERS:]}"
            switch = self.add_switch(short, partial(self._turn, path), is_on=is_on)
            switch.setEnabled(states[0])
            everything.toggled.connect(switch.setEnabled)
        if kept_state.forgotten:
            self.add_heading("Forgotten conversations")
            again = Link(
                None,
                "Read them again, where their files still exist",
                lambda: self.app_state.tasks.start(self._unforget()),
            )
            self.column.addWidget(again)

    async def _add_daily_run(self) -> None:
        is_on = await self.app_state.tasks.read(lambda: bool(self.app_state.history.schedule.scheduler()))
        self.column.addSpacing(8)
        switch = self.add_switch(
            "Also copy once a day, while Reread is closed", lambda _is_on: None, is_on=is_on
        )
        switch.clicked.connect(lambda: self.app_state.tasks.start(self._schedule(switch)))
        self.explain("The system's own scheduler does it, so nothing is missed in a month without Reread.")

    async def _schedule(self, switch: QCheckBox) -> None:
        schedule, is_on = self.app_state.history.schedule, switch.isChecked()
        switch.setEnabled(False)
        try:
            await self.app_state.tasks.read(schedule.turn_on if is_on else schedule.turn_off)
        except RereadError:
            is_on = not is_on
            raise
        finally:
            # Preferences may have been closed meanwhile.
            if isValid(switch):
                switch.setChecked(is_on)
                switch.setEnabled(True)

    def _turn(self, folder: str | None, is_on: bool) -> None:
        self.app_state.tasks.write_soon(partial(self.app_state.history.keep_rules.turn, folder, is_on=is_on))

    async def _unforget(self) -> None:
        await self.app_state.tasks.write(lambda: self.app_state.history.keep_rules.set_forgotten(frozenset()))
        self.app_state.request("rebuild")

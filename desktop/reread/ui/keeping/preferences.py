"""Preferences > Keeping: whether copies are kept, of which folders, and by a daily run."""

from functools import partial

from PySide6.QtWidgets import QCheckBox
from shiboken6 import isValid

from reread.model.errors import RereadError
from reread.ui.preferences_tab import PreferencesTab
from reread.ui.widgets.controls import Link

_PATH_CHARACTERS = 64


class KeepingTab(PreferencesTab):
    title = "Keeping"

    async def fill(self) -> None:
        rules = self.app.history.keep_rules
        paths = [folder.path for folder in self.app.folders if not folder.received]
        states, kept_state = await self.app.tasks.read(
            lambda: ([*map(rules.is_on, [None, *paths])], rules.kept_state())
        )
        text = "Keep a copy of my conversations"
        everything = self.add_switch(text, partial(self._turn, None), is_on=states[0])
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
            text = "Read them again, where their files still exist"
            self.column.addWidget(Link(None, text, lambda: self.app.tasks.start(self._unforget())))

    async def _add_daily_run(self) -> None:
        is_on = await self.app.tasks.read(lambda: bool(self.app.history.schedule.scheduler()))
        self.column.addSpacing(8)
        text = "Also copy once a day, while Reread is closed"
        switch = self.add_switch(text, lambda _is_on: None, is_on=is_on)
        switch.clicked.connect(lambda: self.app.tasks.start(self._schedule(switch)))
        self.explain("The system's own scheduler does it, so nothing is missed in a month without Reread.")

    async def _schedule(self, switch: QCheckBox) -> None:
        schedule, is_on = self.app.history.schedule, switch.isChecked()
        switch.setEnabled(False)
        try:
            await self.app.tasks.read(schedule.turn_on if is_on else schedule.turn_off)
        except RereadError:
            is_on = not is_on
            raise
        finally:
            # Preferences may have been closed meanwhile.
            if isValid(switch):
                switch.setChecked(is_on)
                switch.setEnabled(True)

    def _turn(self, folder: str | None, is_on: bool) -> None:
        self.app.tasks.write_soon(partial(self.app.history.keep_rules.turn, folder, is_on=is_on))

    async def _unforget(self) -> None:
        await self.app.tasks.write(lambda: self.app.history.keep_rules.set_forgotten(frozenset()))
        self.app.sync("rebuild")

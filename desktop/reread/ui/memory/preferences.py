"""Preferences > Memory: how fast memories fade, and whether recall goes by meaning too."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout
from shiboken6 import isValid

from reread.features.memory import CONSENT, DECAY_SETTING
from reread.ui.preferences_tab import PreferencesTab
from reread.ui.widgets.controls import add_field, button, label
from reread.ui.widgets.dialogs import ask, choose_to_open
from reread.ui.widgets.layout import hbox


class MemoryTab(PreferencesTab):
    title = "Memory"

    async def fill(self) -> None:
        tasks, history = self.app.tasks, self.app.history
        self._multipliers = await tasks.read(lambda: history.recall.multipliers())
        self.add_heading("Fading")
        self.explain("Each type's half-life is multiplied by this. With both at 1, they fade alike.")
        form = QFormLayout(horizontalSpacing=16)
        for name, value in self._multipliers.items():
            box = QDoubleSpinBox(minimum=0.01, maximum=100, singleStep=0.1, value=value, prefix="× ")
            box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
            box.setFixedWidth(90)
            box.valueChanged.connect(partial(self._set_multiplier, name))
            add_field(form, name.capitalize(), box)
        self.column.addLayout(form)
        self.add_heading("Recall by meaning")
        self._state = label(style="muted", size=12, wraps=True)
        acts = {
            "Download the model…": self._download,
            "Use a folder…": self._choose,
            "Keywords alone": partial(self._use, None),
        }
        buttons = [button(text, lambda act=act: tasks.start(act())) for text, act in acts.items()]  # type: ignore[misc]
        self.column.addWidget(self._state)
        self.column.addLayout(hbox(*buttons, None, spacing=8))
        await self._describe()

    def _set_multiplier(self, name: str, value: float) -> None:
        self._multipliers = self._multipliers | {name: value}
        self.app.tasks.write_soon(partial(self.app.history.settings.put, DECAY_SETTING, self._multipliers))

    async def _describe(self) -> None:
        folder = await self.app.tasks.read(lambda: self.app.history.recall.models.folder)
        if isValid(self):
            off = "Off: recall goes by keywords. A small model on this machine also finds what was said in other words."
            self._state.setText(
                f"On, with the model in {folder}. Dialogue is embedded in the background." if folder else off
            )

    async def _download(self) -> None:
        models, read = self.app.history.recall.models, self.app.tasks.read
        await read(models.require_extra)
        if await ask(self.window(), "Download the model?", CONSENT, "Download"):
            self._state.setText("Downloading…")
            try:
                await read(models.download)
                self.app.sync()
            finally:
                await self._describe()

    async def _choose(self) -> None:
        for folder in await choose_to_open(self.window(), "Choose the model's folder", folder=True):
            await self._use(Path(folder))

    async def _use(self, folder: Path | None) -> None:
        await self.app.tasks.read(partial(self.app.history.recall.models.use, folder))
        await self._describe()

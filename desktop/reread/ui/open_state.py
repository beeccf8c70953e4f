"""Brings the window back as it was left, and notes each change to that."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QObject, QSize, QTimer
from PySide6.QtGui import QGuiApplication

from reread.launch import WINDOW_STATE, Launch
from reread.model.entries import Json
from reread.ui import landing, theme

if TYPE_CHECKING:
    from reread.ui.main_window import MainWindow

SETTING = WINDOW_STATE
_SIZE = QSize(1440, 900)
# Room for a title bar and borders, whose size is not known before the window is shown.
_FRAME = QSize(16, 48)
_WIDTHS = [200, 310, 660, 270]
_SAVE_MILLISECONDS = 400
_SWITCHES = ("archives", "warmups")


class OpenState(QObject):
    def __init__(self, window: "MainWindow", launch: Launch, state: dict[str, Json]) -> None:
        super().__init__(window)
        self._window, self._launch, self.state = window, launch, state
        self._saved: Json = None
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_MILLISECONDS)
        self._timer.timeout.connect(self.save)
        self._restore()
        window.commands.bind(
            {f"theme_{choice}": partial(self._choose, "theme", choice) for choice in theme.CHOICES}
        )
        window.commands.bind(
            {f"text_{choice}": partial(self._choose, "text", choice) for choice in theme.TEXT_SIZES}
        )
        steps = {"text_larger": partial(self._step_text, 1), "text_smaller": partial(self._step_text, -1)}
        window.commands.bind({"archives": self._apply_look, **steps})
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_look)
        for signal in (
            window.conversation_list.state_changed,
            window.panels.changed,
            window.splitter.splitterMoved,
            window.reader.changed,
        ):
            signal.connect(self._save_soon)
        window.installEventFilter(self)

    def save(self) -> None:
        window, state = self._window, self.state
        if self._launch.screenshot or not window.isVisible():
            return
        # A hidden panel's width is 0, so it keeps the one that it had.
        state["widths"] = [
            now or before
            for now, before in zip(window.splitter.sizes(), state.get("widths", _WIDTHS), strict=True)
        ]
        state["geometry"] = bytes(window.saveGeometry().toBase64().data()).decode()
        state |= {"list": window.conversation_list.state(), "panel": window.panels.open_name}
        state |= {name: window.commands[name].isChecked() for name in _SWITCHES}
        if window.reader.conversation:
            state["conversation"] = landing.remembered(window.reader.conversation)
        if state != self._saved:
            self._saved = dict(state)
            window.app.tasks.write_soon(partial(window.app.history.settings.put, SETTING, dict(state)))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Move, QEvent.Type.Resize):
            self._save_soon()
        return False

    def _restore(self) -> None:
        window, state, commands = self._window, self.state, self._window.commands
        is_restored = window.restoreGeometry(QByteArray.fromBase64(state.get("geometry", "").encode()))
        if self._launch.screenshot:
            window.resize(_SIZE)
        elif not is_restored:
            window.resize(_SIZE.boundedTo(window.screen().availableSize() - _FRAME))
        window.splitter.setSizes(state.get("widths", _WIDTHS))
        commands[f"theme_{self._launch.theme or state.get('theme', 'system')}"].setChecked(True)
        commands[f"text_{state.get('text', 'normal')}"].setChecked(True)
        for name in _SWITCHES:
            commands[name].setChecked(state.get(name, commands[name].isChecked()))
        self._apply_look()
        window.conversation_list.restore(state.get("list", {}))
        window.panels.open(state.get("panel"))

    def _choose(self, name: str, choice: str) -> None:
        self.state[name] = choice
        self._apply_look()

    def _step_text(self, step: int) -> None:
        sizes = list(theme.TEXT_SIZES)
        if 0 <= (index := sizes.index(self.state.get("text", "normal")) + step) < len(sizes):
            self._window.commands[f"text_{sizes[index]}"].trigger()

    def _apply_look(self) -> None:
        commands, view = self._window.commands, self._window.reader.view
        theme.apply(next(choice for choice in theme.CHOICES if commands[f"theme_{choice}"].isChecked()))
        theme.set_text_size(self.state.get("text", "normal"))
        view.includes_archived = commands["archives"].isChecked()
        view.redraw()
        self._save_soon()

    def _save_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

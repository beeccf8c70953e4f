"""Every command, declared once. Menus, shortcuts, context menus and help all come from this table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QMenu


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    text: str
    keys: str = ""
    # Whether it starts checked; None if it cannot be.
    checked: bool | None = None
    needs_conversation: bool = False


@dataclass(frozen=True, slots=True)
class Choice:
    """A submenu of which one command is checked."""

    text: str
    commands: tuple[Command, ...]


# None is a separator.
MENUS: dict[str, tuple[Command | Choice | None, ...]] = {
    "File": (
        Command("add_folder", "&Add folder…", "Ctrl+Shift+O"),
        Command("open_file", "&Open file…", "Ctrl+O"),
        Command("import_memories", "&Import memories…"),
        Command("refresh", "&Look for changes", "F5"),
        None,
        Command("export", "&Export…", "Ctrl+E"),
        None,
        Command("preferences", "&Preferences…", "Ctrl+,"),
        Command("quit", "&Quit", "Ctrl+Q"),
    ),
    "Edit": (
        Command("undo", "&Undo the last action", "Ctrl+Z"),
        None,
        Command("search", "&Search everything", "Ctrl+K"),
        Command("find", "&Find in this conversation", "Ctrl+F", needs_conversation=True),
        Command("find_next", "Next &match", "F3", needs_conversation=True),
        Command("find_previous", "&Previous match", "Shift+F3", needs_conversation=True),
        None,
        Command("filter", "Fi&lter the list", "Ctrl+L"),
        Command("select_all", "Select &all conversations", "Ctrl+Shift+A"),
        None,
        Command("draft", "Write a &draft", "Ctrl+D"),
        Command("note", "Save draft as &note", "Ctrl+Return", needs_conversation=True),
    ),
    "View": (
        Choice(
            "&Show",
            (
                Command("show_everything", "&Everything", "Ctrl+1", checked=True),
                Command("show_dialogue", "&Dialogue only", "Ctrl+2", checked=False),
                Command("show_edits", "Ed&its only", "Ctrl+3", checked=False),
                Command("show_errors", "E&rrors only", "Ctrl+4", checked=False),
            ),
        ),
        Command("archives", "&History before resets", checked=True),
        Command("warmups", "&Warm-up agents", checked=False),
        None,
        Choice(
            "&Theme",
            (
                Command("theme_system", "Follow the &system", checked=True),
                Command("theme_light", "&Light", checked=False),
                Command("theme_dark", "&Dark", checked=False),
            ),
        ),
        Choice(
            "Te&xt size",
            (
                Command("text_small", "&Small", checked=False),
                Command("text_normal", "&Normal size", "Ctrl+0", checked=True),
                Command("text_large", "&Large", checked=False),
                Command("text_largest", "Lar&gest", checked=False),
            ),
        ),
        Command("text_larger", "Larger text", "Ctrl++"),
        Command("text_smaller", "Smaller text", "Ctrl+-"),
    ),
    "Go": (
        Command("back", "&Back", "Alt+Left"),
        Command("forward", "&Forward", "Alt+Right"),
        None,
        Command("next_pane", "Next p&ane", "F6"),
        Command("previous_pane", "Previous pane", "Shift+F6"),
        None,
        Command("next_prompt", "&Next prompt", "Alt+Down", needs_conversation=True),
        Command("previous_prompt", "&Previous prompt", "Alt+Up", needs_conversation=True),
        Command("next_error", "Next e&rror", "F8", needs_conversation=True),
        Command("previous_error", "Previous err&or", "Shift+F8", needs_conversation=True),
        Command("next_edit", "Next &edit", "F7", needs_conversation=True),
        Command("previous_edit", "Previous e&dit", "Shift+F7", needs_conversation=True),
    ),
    "Conversation": (
        Command("panel_outline", "&Outline", "Ctrl+Shift+L", checked=False),
        Command("panel_files", "Files chan&ged", "Ctrl+Shift+F", checked=False),
        Command("panel_lineage", "&Lineage", "Ctrl+Shift+G", checked=False),
        Command("panel_details", "&Details", "Ctrl+I", checked=False),
        None,
        Command("rename", "&Rename…", "F2"),
        Command("tag", "&Tag…", "Ctrl+T"),
        Command("pin", "&Pin", "Ctrl+Shift+P"),
        Command("hide", "&Hide", "Ctrl+Shift+H"),
        Command("compact", "&Compact…"),
        Command("restore", "Re&store to the agent"),
        Command("forget", "Forget…", needs_conversation=True),
        None,
        Command("continue", "Co&ntinue in the agent", "Ctrl+Shift+Return"),
        Command("copy_resume", "Copy r&esume command", needs_conversation=True),
        Command("copy_id", "Copy &ID", needs_conversation=True),
        Command("show_in_folder", "Show in &folder", needs_conversation=True),
    ),
    "Tools": (
        Command("panel_memory", "&Memory", "Ctrl+M", checked=False),
        Command("panel_activity", "&Activity", "Ctrl+Shift+Y", checked=False),
        Command("usage", "&Usage…"),
        Command("storage", "&Storage…"),
        Command("panel_problems", "&Problems", checked=False),
    ),
    "Help": (
        Command("demo", "Open the &demo"),
        Command("shortcuts", "&Keyboard shortcuts", "F1"),
        Command("diagnostics", "&Copy diagnostics"),
        Command("about", "&About Reread"),
    ),
}
_OWN = ("rename", "tag", "pin", "hide", "compact", "forget")
_SHOWING = ("show_everything", "show_dialogue", "show_edits", "show_errors")
OVERFLOW = (
    "panel_outline",
    "panel_files",
    "panel_lineage",
    "panel_details",
    None,
    *_SHOWING,
    None,
    "archives",
    None,
    *_OWN,
    None,
    "copy_resume",
    "copy_id",
    "show_in_folder",
)
LIST_CONTEXT = ("export", None, *_OWN, None, "copy_id", "show_in_folder", None, "select_all")


class Commands(QObject):
    # Some menu is about to show commands, which may need new words.
    about_to_show = Signal()

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._actions: dict[str, QAction] = {}
        self._needing_conversation: list[QAction] = []
        for title, items in MENUS.items():
            menu = window.menuBar().addMenu(title)
            menu.aboutToShow.connect(self.about_to_show)
            self._fill(menu, items)
            # A mnemonic would do the same, but Fusion underlines those all the time.
            opener = QShortcut(QKeySequence(f"Alt+{title[0]}"), window)
            opener.activated.connect(partial(window.menuBar().setActiveAction, menu.menuAction()))

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def bind(self, handlers: dict[str, Callable[[], object]]) -> None:
        for name, handler in handlers.items():
            self[name].triggered.connect(lambda _checked=False, handler=handler: handler())

    def listed(self, names: Sequence[str | None]) -> list[QAction | None]:
        self.about_to_show.emit()
        return [self[name] if name else None for name in names]

    def set_has_conversation(self, has_one: bool) -> None:
        for action in self._needing_conversation:
            action.setEnabled(has_one)

    def shortcuts(self) -> list[tuple[str, str]]:
        return [
            (action.shortcut().toString(QKeySequence.SequenceFormat.NativeText), action.iconText())
            for action in self._actions.values()
            if not action.shortcut().isEmpty()
        ]

    def _fill(
        self, menu: QMenu, items: Sequence[Command | Choice | None], group: QActionGroup | None = None
    ) -> None:
        for item in items:
            if item is None:
                menu.addSeparator()
            elif isinstance(item, Choice):
                self._fill(menu.addMenu(item.text), item.commands, QActionGroup(menu))
            else:
                action = self._actions[item.name] = QAction(item.text, self._window)
                action.setObjectName(item.name)
                action.setShortcut(QKeySequence(item.keys))
                action.setCheckable(item.checked is not None)
                action.setChecked(bool(item.checked))
                if group:
                    group.addAction(action)
                if item.needs_conversation:
                    self._needing_conversation.append(action)
                menu.addAction(action)

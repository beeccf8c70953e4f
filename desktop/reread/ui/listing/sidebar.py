"""The sidebar: sources, projects, received folders and drafts, each with its count."""

from collections import Counter
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter

from reread.conversations.snapshot import Snapshot
from reread.conversations.source_info import source_colour, source_label
from reread.model.conversation import Folder
from reread.ui.formatting import number
from reread.ui.listing.scopes import (
    DRAFTS,
    EVERYTHING,
    HIDDEN,
    KEPT,
    OFFLINE,
    PINNED,
    Scope,
    listed,
    scopes_of,
)
from reread.ui.theme import colours, font
from reread.ui.widgets.keyboard import ENTER_KEYS
from reread.ui.widgets.list_view import Heading, ListView
from reread.ui.widgets.painting import Span, draw_dot, draw_spans

ADD_FOLDER = Scope("add")
_IF_ANY = {KEPT: "Kept after deletion", OFFLINE: "Folder offline", HIDDEN: "Hidden"}


@dataclass(frozen=True, slots=True)
class SidebarItem:
    identity: Scope
    text: str
    count: int | None = None
    colour: str | None = None

    def describe(self) -> str:
        return self.identity.value if self.identity.kind in ("project", "received", "folder") else self.text

    def draw(self, painter: QPainter, area: QRect) -> None:
        if self.colour:
            draw_dot(painter, area.left(), area.center().y(), self.colour)
            area = area.adjusted(16, 0, 0, 0)
        name = Span(self.text, font(13), colours().accent if self.identity == ADD_FOLDER else colours().text)
        count = Span("" if self.count is None else number(self.count), font(12), colours().muted)
        draw_spans(painter, area, [name], [count])


def sidebar_rows(
    snapshot: Snapshot, folders: list[Folder], *, with_warmups: bool
) -> list[SidebarItem | Heading]:
    """Safe on any thread."""
    counts = Counter(
        scope for found in listed(snapshot, with_warmups=with_warmups) for scope in scopes_of(found, snapshot)
    )
    sources = [scope for scope, _ in counts.most_common() if scope.kind == "source"]
    sections = {
        "Sources": [
            SidebarItem(s, source_label(s.value), counts[s], source_colour(s.value)) for s in sources
        ],
        "Tags": [
            SidebarItem(scope, scope.value, counts[scope]) for scope in sorted(counts) if scope.kind == "tag"
        ],
        "Received": _by_path(
            [Scope("received", folder.path) for folder in folders if folder.received], counts
        ),
        "My folders": _by_path(
            [Scope("folder", f.path) for f in folders if not f.received and not f.usual], counts
        ),
        # A counter keeps the order of first sight, so the project last worked on comes first.
        "Projects": _by_path([scope for scope in counts if scope.kind == "project"], counts),
    }
    rows: list[SidebarItem | Heading] = [
        SidebarItem(EVERYTHING, "All conversations", counts[EVERYTHING]),
        *([SidebarItem(PINNED, "Pinned", counts[PINNED])] if counts[PINNED] else []),
        SidebarItem(DRAFTS, "Drafts", counts[DRAFTS] + len(snapshot.stray_drafts)),
        *(SidebarItem(scope, name, counts[scope]) for scope, name in _IF_ANY.items() if counts[scope]),
    ]
    for title, places in sections.items():
        rows += [Heading(title), *places] if places else []
    return [*rows, Heading(""), SidebarItem(ADD_FOLDER, "+ Add folder…")]


def _by_path(scopes: list[Scope], counts: Counter[Scope]) -> list[SidebarItem]:
    """Each is shown by as many of its last parts as tell it from the others."""
    parts = {scope: scope.value.replace("\\", "/").rstrip("/").split("/") for scope in scopes}
    endings = Counter(
        "/".join(each[-length:]) for each in parts.values() for length in range(1, len(each) + 1)
    )
    places = []
    for scope, each in parts.items():
        names = ("/".join(each[-length:]) for length in range(1, len(each) + 1))
        places.append(
            SidebarItem(
                scope,
                next((name for name in names if name and endings[name] == 1), scope.value),
                counts[scope],
            )
        )
    return places


class Sidebar(ListView[SidebarItem]):
    scope_chosen = Signal(object)
    add_requested = Signal()

    def __init__(self) -> None:
        super().__init__("sidebar", "Sidebar", 28)
        self.setSelectionMode(ListView.SelectionMode.SingleSelection)
        self.setMinimumWidth(150)
        self.selectionModel().currentChanged.connect(self._moved)
        self.clicked.connect(self._activated)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Space):
            self._activated(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _moved(self, index: QModelIndex) -> None:
        if not self.is_quiet and (place := self.item_at(index)) and place.identity != ADD_FOLDER:
            self.scope_chosen.emit(place.identity)

    def _activated(self, index: QModelIndex) -> None:
        if (place := self.item_at(index)) and place.identity == ADD_FOLDER:
            self.add_requested.emit()

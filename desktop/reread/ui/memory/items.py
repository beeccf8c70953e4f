"""The rows of the Memory panel."""

from dataclasses import dataclass

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QPainter

from reread.conversations.snapshot import Snapshot
from reread.features import memory as memories
from reread.history import History
from reread.model.conversation import Conversation
from reread.model.memory import CATEGORIES, Memory
from reread.ui.formatting import dotted, one_line
from reread.ui.theme import colours
from reread.ui.widgets.list_view import Heading
from reread.ui.widgets.painting import draw_meter, draw_spans, line_in, muted, plain

_METER = 44


@dataclass(frozen=True, slots=True)
class MemoryItem:
    identity: str
    text: str
    caption: str
    # From 0 to 1: how strong a memory still is, or a hit's score.
    level: float
    explanation: str
    conversation: Conversation | None
    key: str | None
    memory: Memory | None

    def describe(self) -> str:
        return f"{self.text[:300]}\n{dotted(self.caption, f'{self.level:.0%}')}"

    def draw(self, painter: QPainter, area: QRect) -> None:
        draw_spans(painter, line_in(area, 5), [plain(one_line(self.text))])
        second = line_in(area, 24).adjusted(0, 0, -_METER - 6, 0)
        draw_spans(painter, second, [muted(self.caption)], [muted(f"{self.level:.0%}")])
        track = QRectF(area.right() - _METER + 1, second.center().y() - 1, _METER, 5)
        draw_meter(painter, track, self.level, colours().accent, colours().line)


def memory_rows(
    history: History, snapshot: Snapshot, memory_type: str, now: int
) -> list[MemoryItem | Heading]:
    """Lists the memories by type and category, the strongest first. It is safe on any thread."""
    order = {name: index for index, name in enumerate(CATEGORIES)}

    def place(memory: Memory) -> tuple[bool, int, str]:
        return memory.type != "knowledge", order.get(memory.category, len(order)), memory.category

    pairs = [pair for pair in history.recall.decays(now) if memory_type in ("both", pair[0].type)]
    rows: list[MemoryItem | Heading] = []
    heading = None
    for memory, fading in sorted(pairs, key=lambda pair: (place(pair[0]), -pair[1].composite)):
        if heading != (heading := Heading(dotted(memory.type, memory.category))):
            rows.append(heading)
        state = "expired" if memory.is_expired(now) else "stale" * fading.is_stale
        caption = dotted(state if memory.is_active(now) else "superseded", memory.scope, memory.tier)
        parts = f"recency {fading.recency:.0%}, use {fading.frequency:.0%} and worth {fading.intrinsic:.0%}"
        level, why = round(fading.composite, 2), f"Strength {fading.composite:.0%}, from {parts}."
        origin = memories.origin_of(memory, snapshot)
        rows.append(MemoryItem(memory.id, memory.text, caption, level, why, origin, memory.key, memory))
    return rows


def hit_row(hit: "memories.Hit") -> MemoryItem:
    origin = hit.memory.category if hit.memory else hit.conversation.title if hit.conversation else ""
    caption, level = dotted(hit.memory_type, origin), round(hit.score, 2)
    why = f"Score {hit.score:.0%}, from {'; '.join(hit.reasons)}."
    return MemoryItem(hit.id, hit.text, caption, level, why, hit.conversation, hit.key, hit.memory)

"""The rows of the Memory panel."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QPainter

from reread.model.conversation import Conversation
from reread.model.memory import CATEGORIES, Memory
from reread.ui.formatting import dotted
from reread.ui.theme import colours, font
from reread.ui.widgets.list_view import Heading
from reread.ui.widgets.painting import Span, draw_box, draw_spans

if TYPE_CHECKING:
    from reread.conversations.snapshot import Snapshot
    from reread.features.memory import Hit
    from reread.history import History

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
        palette, first = colours(), QRect(area.left(), area.top() + 5, area.width(), 20)
        draw_spans(painter, first, [Span(" ".join(self.text[:300].split()), font(13), palette.text)])
        second = first.adjusted(0, 19, -_METER - 6, 19)
        draw_spans(
            painter,
            second,
            [Span(self.caption, font(12), palette.muted)],
            [Span(f"{self.level:.0%}", font(12), palette.muted)],
        )
        meter = QRectF(area.right() - _METER + 1, second.center().y() - 1, _METER, 5)
        draw_box(painter, meter, palette.line, radius=2.5)
        meter.setWidth(max(5, _METER * self.level))
        draw_box(painter, meter, palette.accent, radius=2.5)


def listed(
    history: "History", snapshot: "Snapshot", memory_type: str, now: int
) -> list[MemoryItem | Heading]:
    """By type and category, the strongest first. Safe on any thread."""
    from reread.features.memory import origin_of

    order = {name: index for index, name in enumerate(CATEGORIES)}
    pairs = [pair for pair in history.recall.decays(now) if memory_type in ("both", pair[0].type)]
    pairs.sort(
        key=lambda pair: (
            pair[0].type != "knowledge",
            order.get(pair[0].category, len(order)),
            pair[0].category,
            -pair[1].composite,
        )
    )
    rows: list[MemoryItem | Heading] = []
    heading = None
    for memory, fading in pairs:
        if heading != (heading := Heading(dotted(memory.type, memory.category))):
            rows.append(heading)
        state = (
            "superseded"
            if not memory.is_active(now)
            else "expired"
            if memory.is_expired(now)
            else "stale" * fading.is_stale
        )
        parts = f"recency {fading.recency:.0%}, use {fading.frequency:.0%} and worth {fading.intrinsic:.0%}"
        explanation = f"Strength {fading.composite:.0%}, from {parts}."
        caption = dotted(state, memory.scope, memory.tier)
        rows.append(
            MemoryItem(
                memory.id,
                memory.text,
                caption,
                round(fading.composite, 2),
                explanation,
                origin_of(memory, snapshot),
                memory.key,
                memory,
            )
        )
    return rows


def of_hit(hit: "Hit") -> MemoryItem:
    origin = hit.memory.category if hit.memory else hit.conversation.title if hit.conversation else ""
    explanation = f"Score {hit.score:.0%}, from {'; '.join(hit.reasons)}."
    return MemoryItem(
        hit.id,
        hit.text,
        dotted(hit.memory_type, origin),
        round(hit.score, 2),
        explanation,
        hit.conversation,
        hit.key,
        hit.memory,
    )

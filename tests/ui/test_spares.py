"""A message's row that is used again keeps nothing of what it showed before."""

import random

from PySide6.QtGui import QGuiApplication

from reread.ui.transcript.slots import Slot
from tests.builders.claude_code import Session

_TEXTS = (
    "Plain words that wrap. " * 9,
    "- one\n- [two](https://example.com)\n\n| a | b |\n|---|---|\n| 1 | 2 |",
    "```python\nprint('code')\n```",
    "x" * 500,
    "# Heading\n\n> quoted",
)


def test_used_rows_look_and_act_like_new_ones(launch, home):
    chat, chance = Session(), random.Random(0)
    for number in range(60):
        chat.turn(f"{chance.choice(_TEXTS)}\n\nAsked {number}", f"{chance.choice(_TEXTS)}\n\nSaid {number}")
    chat.write(home / ".claude/projects/shop")
    app = launch()
    view, earlier = app.view, []
    for position in (20, 41, 60, 81, 100):
        for row in view.shown.values():
            earlier.append(row)
            app.hover(row)
            row.blocks()[0].selectAll()
        view.go_to(Slot(position))
        app.settle()
        app.qtbot.wait(50)
    reused = next(row for row in view.shown.values() if row in earlier)
    assert not reused.selected
    reused.offers["Copy"]()
    app.until(lambda: reused.entry.text in QGuiApplication.clipboard().text())
    used = view.viewport().grab().toImage()
    view.redraw()
    app.settle()
    assert not any(row in earlier for row in view.shown.values())
    assert view.viewport().grab().toImage() == used

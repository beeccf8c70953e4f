"""A text block or a message's row that is used again keeps nothing of what it showed before."""

import math
import random
import re
from itertools import permutations

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from reread.ui.text.block import TextBlock
from reread.ui.text.code import write_centred, write_code, write_diff
from reread.ui.text.markdown import write_markdown
from reread.ui.transcript.slots import Slot
from tests.builders.claude_code import Session

_ANSWER = "- one\n- [two](https://example.com)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```\ncode\n```"
_WRITERS = (
    ("prose", lambda block: write_markdown(block, "Plain words that wrap. " * 9)),
    ("answer", lambda block: write_markdown(block, _ANSWER)),
    ("x" * 500, lambda block: write_code(block, "x" * 500)),
    ("diff", lambda block: write_diff(block, "-old\n+new", [1, 1], "")),
    ("centred", lambda block: write_centred(block, "In the middle", "muted")),
)
_TEXTS = (
    "Plain words that wrap. " * 9,
    "- one\n- [two](https://example.com)\n\n| a | b |\n|---|---|\n| 1 | 2 |",
    "```python\nprint('code')\n```",
    "x" * 500,
    "# Heading\n\n> quoted",
)


def picture_of(block):
    block.fit(400)
    block.advance(math.inf)
    block.fit(400)
    return block.grab().toImage()


def test_a_reused_block_looks_like_a_new_one(qt_loop, qtbot):
    parent = QWidget()
    qtbot.addWidget(parent)
    for earlier, later in permutations(_WRITERS, 2):
        used = TextBlock(parent, *earlier)
        picture_of(used)
        used.highlight(re.compile("."), 0)
        used.selectAll()
        used.empty()
        used.begin(*later)
        assert picture_of(used) == picture_of(TextBlock(parent, *later)), (earlier[0][:9], later[0][:9])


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
            app.until(lambda row=row: app.button("Remember this", row))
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

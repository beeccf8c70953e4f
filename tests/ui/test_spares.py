"""A text block that is used again keeps nothing of what it showed before."""

import math
import re
from itertools import permutations

from PySide6.QtWidgets import QWidget

from reread.ui.text.block import TextBlock
from reread.ui.text.code import write_centred, write_code, write_diff
from reread.ui.text.markdown import write_markdown
from reread.ui.text.spares import SpareBlocks

_ANSWER = "- one\n- [two](https://example.com)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```\ncode\n```"
_WRITERS = (
    ("prose", lambda block: write_markdown(block, "Plain words that wrap. " * 9)),
    ("answer", lambda block: write_markdown(block, _ANSWER)),
    ("x" * 500, lambda block: write_code(block, "x" * 500)),
    ("diff", lambda block: write_diff(block, "-old\n+new", [1, 1], "")),
    ("centred", lambda block: write_centred(block, "In the middle", "muted")),
)


def picture_of(block):
    block.fit(400)
    block.advance(math.inf)
    block.fit(400)
    return block.grab().toImage()


def test_a_reused_block_looks_like_a_new_one(qt_loop, qtbot):
    parent = QWidget()
    qtbot.addWidget(parent)
    spares = SpareBlocks(parent)
    for earlier, later in permutations(_WRITERS, 2):
        used = TextBlock(parent, *earlier)
        picture_of(used)
        used.highlight(re.compile("."), 0)
        used.selectAll()
        spares.keep(used)
        assert spares.take(parent, *later) is used
        assert picture_of(used) == picture_of(TextBlock(parent, *later)), (earlier[0][:9], later[0][:9])

"""A diff in a dialog."""

from collections.abc import Sequence

from reread.conversations.plain_text import diff_of
from reread.model.changes import FileChange
from reread.ui.tasks import Tasks
from reread.ui.text.block import Steps, TextBlock
from reread.ui.text.code import write_diff
from reread.ui.text.long_text import Content
from reread.ui.text.text_area import TextArea

_LINE_HEIGHT, _MARGINS = 20, 24
_LEAST_HEIGHT, _MOST_HEIGHT, _WIDTH = 90, 440, 720


def diff_content(changes: Sequence[FileChange]) -> Content:
    """Safe on any thread."""
    text, numbers = diff_of(changes)
    language = "." + changes[0].path.rpartition(".")[2]

    def write(block: TextBlock, piece: str, first_line: int) -> Steps:
        return write_diff(block, piece, numbers[first_line : first_line + piece.count("\n") + 1], language)

    return Content(text, write, line_count=len(numbers))


def fitted_area(content: Content, tasks: Tasks) -> TextArea:
    area = TextArea(content, tasks)
    area.setObjectName("boxed")
    height = (content.line_count or 0) * _LINE_HEIGHT + _MARGINS
    area.setMinimumWidth(_WIDTH)
    area.setFixedHeight(max(_LEAST_HEIGHT, min(height, _MOST_HEIGHT)))
    return area

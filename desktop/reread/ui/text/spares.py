"""Text blocks kept for reuse, since a new one is six widgets for the style sheet to match."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from reread.ui.text.block import Steps, TextBlock

_MOST_BLOCKS = 24


class SpareBlocks(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.hide()
        self._blocks: list[TextBlock] = []

    def take(self, parent: QWidget, source: str, write: Callable[[TextBlock], Steps]) -> TextBlock:
        if not self._blocks:
            return TextBlock(parent, source, write)
        block = self._blocks.pop()
        block.setParent(parent)
        block.begin(source, write)
        return block

    def keep(self, block: TextBlock) -> None:
        """Takes the block from its parent, unless there are enough."""
        if len(self._blocks) < _MOST_BLOCKS:
            block.setParent(self)
            block.empty()
            self._blocks.append(block)

"""Tools > Usage: tokens and cost as bars, with the most used and most failing tools."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QModelIndex, QRect, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QButtonGroup, QWidget

from reread.conversations.source_info import source_label
from reread.features.usage import GROUPINGS, Tally, Totals
from reread.model.projects import project_name
from reread.model.text import counted
from reread.ui.app_state import AppState
from reread.ui.formatting import dotted, number, short_number
from reread.ui.theme import colours
from reread.ui.usage.text import cost_text
from reread.ui.widgets.controls import button, label
from reread.ui.widgets.dialogs import Question
from reread.ui.widgets.layout import hbox, vbox
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import draw_meter, draw_spans, line_in, muted, plain

_MEASURES = ("tokens", "cost")


@dataclass(frozen=True, slots=True)
class Bar:
    # Its name.
    identity: str
    figure: str
    # From 0 to 1.
    share: float
    conversations: Set[str]
    colour: str = "accent"

    def describe(self) -> str:
        return f"{self.identity}\n{self.figure}"

    def draw(self, painter: QPainter, area: QRect) -> None:
        draw_spans(painter, line_in(area, 3), [plain(self.identity)], [muted(self.figure)])
        track = QRectF(area.left(), area.top() + 25, area.width(), 6)
        draw_meter(painter, track, self.share, getattr(colours(), self.colour), colours().sunken)


class _Plots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(800, 440)
        self._totals = Totals()
        self.main, self.used, self.failing = (
            ListView[Bar](name, 38, "lines") for name in ("Usage", "Most used tools", "Most failing tools")
        )
        self._grouping, self._measure = (self._choice(names) for names in (GROUPINGS, _MEASURES))
        choices = hbox(*self._grouping.buttons(), None, *self._measure.buttons(), spacing=4)
        tools = vbox(margins=(0, 10, 0, 0), spacing=8)
        for bars in (self.used, self.failing):
            tools.addWidget(label(bars.accessibleName(), weight=600))
            tools.addWidget(bars)
        row = hbox(on=self, spacing=16)
        row.addLayout(vbox(choices, self.main, spacing=8), 5)
        row.addLayout(tools, 3)

    def show_totals(self, totals: Totals) -> None:
        self._totals = totals
        self._plot()
        used, failing = [], []
        most = max((tool.calls for tool in totals.tools.values()), default=0)
        for name, tool in sorted(totals.tools.items(), key=lambda pair: -pair[1].calls):
            used.append(Bar(name, number(tool.calls), tool.calls / most, tool.conversations))
        most = max((tool.failures for tool in totals.tools.values()), default=0)
        for name, tool in sorted(totals.tools.items(), key=lambda pair: -pair[1].failures):
            if tool.failures:
                figure = f"{number(tool.failures)} of {number(tool.calls)}"
                failing.append(Bar(name, figure, tool.failures / most, tool.failing_conversations, "bad"))
        self.used.set_rows(used)
        self.failing.set_rows(failing)

    def _choice(self, names: tuple[str, ...]) -> QButtonGroup:
        group = QButtonGroup(self)
        for index, name in enumerate(names):
            choice = button(name.capitalize(), self._plot)
            choice.setCheckable(True)
            choice.setChecked(index == 0)
            group.addButton(choice, index)
        return group

    def _plot(self) -> None:
        grouping = GROUPINGS[self._grouping.checkedId()]
        is_cost = _MEASURES[self._measure.checkedId()] == "cost"
        rows = self._totals.rows(grouping)
        sizes = [(tally.usage.cost_usd if is_cost else tally.usage.total_tokens) or 0 for _, tally in rows]
        largest = max(sizes, default=0) or 1
        spelled = {"project": project_name, "source": source_label}.get(grouping, str)
        bars = []
        for (key, tally), size in zip(rows, sizes, strict=True):
            name = spelled(key) if key else f"Unknown {grouping}"
            bars.append(Bar(name, _figures(tally), size / largest, tally.conversations))
        self.main.set_rows(bars)


def _figures(tally: Tally) -> str:
    tokens = tally.usage.total_tokens
    return dotted("Tokens unknown" if tokens is None else f"{short_number(tokens)} tokens", cost_text(tally))


async def show_usage(app: AppState, narrow_list: Callable[[str, frozenset[str]], None]) -> None:
    """Shows the dialog. A click on a bar closes it, and gives `narrow_list` the bar's name and conversations."""
    plots, history = _Plots(), app.history
    dialog = Question(app.window, "Usage", "Adding up…", body=plots, dismissal="Close")
    # The summary, which comes later, takes two lines.
    dialog.text.setMinimumHeight(2 * dialog.text.fontMetrics().lineSpacing())

    def narrow(bars: ListView[Bar], index: QModelIndex) -> None:
        if bar := bars.item_at(index):
            narrow_list(bar.identity, frozenset(bar.conversations))
            dialog.reject()

    async def fill() -> None:
        totals = await app.tasks.read(lambda: history.usage.of(history.conversations.all().own()))
        plots.show_totals(totals)
        dialog.text.setText(_summary(totals.total))

    for bars in (plots.main, plots.used, plots.failing):
        bars.clicked.connect(partial(narrow, bars))
        bars.activated.connect(partial(narrow, bars))
    app.tasks.start(fill(), replacing="usage")
    await dialog.answer()
    app.tasks.cancel("usage")


def _summary(total: Tally) -> str:
    if not total.calls:
        return "None of your own conversations records its usage. Received ones are not counted."
    sentences = [f"{_figures(total)} in {counted(total.calls, 'API call')}, each counted once."]
    if total.is_estimate:
        sentences.append("≈ marks an estimate from list prices.")
    if total.unpriced_calls:
        sentences.append(f"The cost of {counted(total.unpriced_calls, 'call')} is unknown.")
    return " ".join([*sentences, "Click a bar to list its conversations."])

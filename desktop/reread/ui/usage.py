"""Tools > Usage: tokens and cost as bars, with the most used and most failing tools."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QModelIndex, QRect, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QVBoxLayout, QWidget

from reread.conversations.source_info import source_label
from reread.features.usage import GROUPINGS, Tally, Totals
from reread.model.projects import project_name
from reread.ui.app_state import AppState
from reread.ui.formatting import counted, dotted, number, short_number
from reread.ui.header import cost_text
from reread.ui.listing.conversation_list import ConversationList
from reread.ui.theme import colours, font
from reread.ui.widgets.controls import arrange, button, label
from reread.ui.widgets.dialogs import Question, finished
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import Span, draw_box, draw_spans

_MEASURES = ("tokens", "cost")


@dataclass(frozen=True, slots=True)
class Bar:
    name: str
    figure: str
    # From 0 to 1.
    share: float
    conversations: frozenset[str]
    colour: str = "accent"

    @property
    def identity(self) -> object:
        return self.name

    def describe(self) -> str:
        return f"{self.name}\n{self.figure}"

    def draw(self, painter: QPainter, area: QRect) -> None:
        words = QRect(area.left(), area.top() + 3, area.width(), 20)
        draw_spans(
            painter,
            words,
            [Span(self.name, font(13), colours().text)],
            [Span(self.figure, font(12), colours().muted)],
        )
        track = QRectF(area.left(), area.top() + 25, area.width(), 6)
        draw_box(painter, track, colours().sunken, radius=3)
        if self.share:
            track.setWidth(max(6, track.width() * self.share))
            draw_box(painter, track, getattr(colours(), self.colour), radius=3)


class _Plots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(800, 440)
        self._totals = Totals()
        self.main, self.used, self.failing = (
            ListView[Bar]("lines", name, 38) for name in ("Usage", "Most used tools", "Most failing tools")
        )
        self._grouping, self._measure = (self._choice(names) for names in (GROUPINGS, _MEASURES))
        choices = arrange(QHBoxLayout(), *self._grouping.buttons(), None, *self._measure.buttons(), spacing=4)
        tools = arrange(QVBoxLayout(), margins=(0, 10, 0, 0), spacing=8)
        for table in (self.used, self.failing):
            tools.addWidget(label(table.accessibleName(), weight=600))
            tools.addWidget(table)
        row = arrange(
            QHBoxLayout(self), arrange(QVBoxLayout(), choices, self.main, spacing=8), tools, spacing=16
        )
        row.setStretch(0, 5)
        row.setStretch(1, 3)

    def show_totals(self, totals: Totals) -> None:
        self._totals = totals
        self._plot()
        tools = totals.tools.items()
        used = sorted(tools, key=lambda pair: -pair[1].calls)
        failing = sorted((pair for pair in tools if pair[1].failures), key=lambda pair: -pair[1].failures)
        self.used.set_rows(
            [
                Bar(name, number(tool.calls), tool.calls / used[0][1].calls, frozenset(tool.conversations))
                for name, tool in used
            ]
        )
        self.failing.set_rows(
            [
                Bar(
                    name,
                    f"{number(tool.failures)} of {number(tool.calls)}",
                    tool.failures / failing[0][1].failures,
                    frozenset(tool.failing_conversations),
                    "bad",
                )
                for name, tool in failing
            ]
        )

    def _choice(self, names: tuple[str, ...]) -> QButtonGroup:
        group = QButtonGroup(self)
        for index, name in enumerate(names):
            choice = button(name.capitalize(), self._plot)
            choice.setCheckable(True)
            choice.setChecked(index == 0)
            group.addButton(choice, index)
        return group

    def _plot(self) -> None:
        grouping, is_cost = (
            GROUPINGS[self._grouping.checkedId()],
            _MEASURES[self._measure.checkedId()] == "cost",
        )
        rows = self._totals.rows(grouping)
        sizes = [(tally.usage.cost_usd if is_cost else tally.usage.total_tokens) or 0 for _, tally in rows]
        largest = max(sizes, default=0) or 1
        spelled = {"project": project_name, "source": source_label}.get(grouping, str)
        self.main.set_rows(
            [
                Bar(
                    spelled(key) if key else f"Unknown {grouping}",
                    _figures(tally),
                    size / largest,
                    frozenset(tally.conversations),
                )
                for (key, tally), size in zip(rows, sizes, strict=True)
            ]
        )


def _figures(tally: Tally) -> str:
    tokens = tally.usage.total_tokens
    return dotted("Tokens unknown" if tokens is None else f"{short_number(tokens)} tokens", cost_text(tally))


async def show_usage(window: QWidget, app: AppState, browser: ConversationList) -> None:
    plots, snapshot = _Plots(), app.snapshot
    dialog = Question(window, "Usage", "Adding up…", [], body=plots, dismissal="Close")

    def narrow(table: ListView[Bar], index: QModelIndex) -> None:
        if bar := table.item_at(index):
            browser.narrow_to(bar.name, bar.conversations)
            dialog.reject()

    async def fill() -> None:
        totals = await app.tasks.read(lambda: app.history.usage.of(snapshot.own()))
        plots.show_totals(totals)
        dialog.text.setText(_summary(totals.total))

    for table in (plots.main, plots.used, plots.failing):
        table.clicked.connect(partial(narrow, table))
        table.activated.connect(partial(narrow, table))
    app.tasks.start(fill(), replacing="usage")
    await finished(dialog)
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

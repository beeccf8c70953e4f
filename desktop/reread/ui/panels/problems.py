"""Lists what could not be read and which received files were skipped, each with the reason."""

from reread.model.conversation import Problem
from reread.model.projects import project_name
from reread.ui.app_state import AppState
from reread.ui.formatting import number, tooltip
from reread.ui.panels.host import SectionPanel, Sections, paragraph

_MOST_SHOWN = 100


class ProblemsPanel(SectionPanel):
    name = "problems"
    title = "Problems"

    def __init__(self, app: AppState) -> None:
        super().__init__(app.tasks)
        self._app = app
        app.changed.connect(self.refresh)

    def fill(self) -> None:
        if not self.is_showing((self._app.problems, self._app.skipped)):
            self.show_sections(self._sections)

    def _sections(self) -> Sections:
        problems, skipped = self._app.problems, self._app.skipped
        yield from _rows(problems)
        if skipped:
            yield [paragraph("Skipped files", style="muted", size=12, weight=600)]
            yield from _rows(skipped)
        if not problems and not skipped:
            yield [paragraph("Everything could be read.", style="muted")]


def _rows(problems: list[Problem]) -> Sections:
    for problem in problems[:_MOST_SHOWN]:
        name = paragraph(project_name(problem.location), weight=500)
        name.setToolTip(tooltip(problem.location))
        reason = paragraph(problem.reason[:1].upper() + problem.reason[1:].removesuffix(".") + ".", size=12)
        yield [name, reason, paragraph(problem.location, style="muted", size=11)]
    if len(problems) > _MOST_SHOWN:
        more = f"{number(len(problems) - _MOST_SHOWN)} more. “reread index --json” prints them all."
        yield [paragraph(more, style="muted", size=12)]

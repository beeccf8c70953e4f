"""The facts about the open conversation, and every place where it is stored."""

from functools import partial

from PySide6.QtWidgets import QWidget

from reread.conversations.source_info import source_label
from reread.model.conversation import Conversation
from reread.ui.formatting import counted, day_and_clock, dotted
from reread.ui.header import usage_lines
from reread.ui.panels.host import SectionPanel, Sections, paragraph
from reread.ui.reader import Reader
from reread.ui.tasks import Tasks
from reread.ui.widgets.controls import Link

_MOST_FILES = 12


class DetailsPanel(SectionPanel):
    name = "details"
    title = "Details"

    def __init__(self, reader: Reader, tasks: Tasks) -> None:
        super().__init__(tasks)
        self._reader = reader
        reader.changed.connect(self.refresh)

    def fill(self) -> None:
        self.show_sections(self._sections)

    def _sections(self) -> Sections:
        conversation = self._reader.conversation
        if conversation is None:
            return [[paragraph("Open a conversation to see its details.", style="muted")]]
        copy, metadata = conversation.copy, conversation.copy.metadata
        facts = {
            "ID": conversation.id,
            "Source": dotted(source_label(copy.source), metadata.source_version),
            "Project": dotted(conversation.project, metadata.git_branch),
            "Started in": metadata.project if metadata.project != conversation.project else None,
            "Started": day_and_clock(copy.started_at),
            "Last active": day_and_clock(copy.updated_at),
            "Tokens": "\n".join(usage_lines(conversation)),
            f"{conversation.relation.capitalize()} of": conversation.parent_id,
            "Also known as": "\n".join(metadata.aliases),
            "Problems": "\n".join(copy.problems),
        }
        sections = [[_caption(name), paragraph(value)] for name, value in facts.items() if value]
        return [*sections, *self._copies(conversation)]

    def _copies(self, conversation: Conversation) -> Sections:
        sections = []
        for copy in conversation.copies:
            is_open = copy is conversation.copy
            caption = dotted(
                "This copy" if is_open else "Another copy", counted(copy.message_count, "message")
            )
            section = [_caption(caption), *(paragraph(file, size=12) for file in copy.files[:_MOST_FILES])]
            if not is_open:
                section.append(
                    Link(None, "Open this copy", partial(self._reader.open, conversation, copy.number))
                )
            sections.append(section)
        return sections


def _caption(text: str) -> QWidget:
    return paragraph(text, style="muted", size=12)

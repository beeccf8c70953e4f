"""Lists the facts about the open conversation, and every place where it is stored."""

from dataclasses import replace
from functools import partial

from reread.conversations.source_info import source_label
from reread.model.conversation import Conversation
from reread.model.text import counted
from reread.ui.formatting import day_and_clock, dotted
from reread.ui.pages.location import Location
from reread.ui.panels import SectionPanel, Sections, caption, paragraph
from reread.ui.usage.text import usage_lines
from reread.ui.widgets.controls import Link

_MOST_FILES = 12


class DetailsPanel(SectionPanel):
    name, title = "details", "Details"

    async def fill(self) -> None:
        self.show_sections(self.pages.conversation, self._sections(self.pages.conversation))

    def _sections(self, conversation: Conversation | None) -> Sections:
        if conversation is None:
            yield [paragraph("Open a conversation to see its details.", style="muted")]
            return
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
        yield from ([caption(name), paragraph(value)] for name, value in facts.items() if value)
        for each in conversation.copies:
            heading = dotted(
                "This copy" if each is copy else "Another copy", counted(each.message_count, "message")
            )
            section = [caption(heading), *(paragraph(file, size=12) for file in each.files[:_MOST_FILES])]
            if each is not copy:
                location = replace(Location.of(conversation), view={"copy": each.number})
                section.append(Link(None, "Open this copy", partial(self.pages.go, location)))
            yield section

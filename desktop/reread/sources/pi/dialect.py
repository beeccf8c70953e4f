"""What Pi puts into a prompt besides the user's words: a skill's text, and attached files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reread.model.entries import COMMAND, Message
from reread.model.events import Event
from reread.sources.pi_format.entries import EntryReader
from reread.sources.pi_format.items import Content, Item

_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n(.*?)\n</skill>(?:\n\n(.*))?', re.DOTALL)
_FILE = re.compile(r'<file name="[^"\n]+">(?:\n.*?\n|[^\n]*?(?:\n\[[^\n]*?)*)</file>\n', re.DOTALL)


@dataclass
class PiEntries(EntryReader):
    def prompt(self, item: Item, content: Content) -> Iterator[Event]:
        if skill := _SKILL.fullmatch(content.text):
            typed = f"/skill:{skill[1]} {skill[3] or ''}".strip()
            yield Message(**item.place(), role="system", label=COMMAND, text=typed, images=content.images)
            yield Message(**item.named_place("skill"), role="system", label="Skill", text=skill[2])
            return
        start = 0
        while file := _FILE.match(content.text, start):
            start = file.end()
        if start and (typed := content.text[start:].strip()):
            yield Message(**item.place(), role="user", text=typed, images=content.images)
            yield Message(
                **item.named_place("files"), role="system", label="Attached files", text=content.text[:start]
            )
        else:
            yield from super().prompt(item, content)

"""Takes secrets out of replies. What it has once recognised is replaced everywhere, under one placeholder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from reread.conversations.transcript import Transcript
from reread.features.redaction import Replacer, Scanner
from reread.mcp.capping import HANDLES, Form
from reread.model.entries import Json
from reread.model.json_form import entry_json
from reread.model.outline import TURN_STARTS

# A password may be given away in one entry and stand bare in another, so an entry's neighbours are read too.
# All of a very long conversation would take too long.
_BLOCK, _BLOCKS_EACH_SIDE = 250, 2


class Screen:
    """Lets everything through."""

    def learn(self, value: Json) -> None:
        pass

    def learn_near(self, transcript: Transcript, positions: Iterable[int]) -> None:
        pass

    def learn_title(self, transcript: Transcript) -> None:
        pass

    def redacted(self, value: Json) -> Json:
        return value

    def form(self, form: Form) -> Form:
        return {name: value if name in HANDLES else self.redacted(value) for name, value in form.items()}


class SecretScreen(Screen):
    def __init__(self, words: Sequence[str], patterns: Sequence[str]) -> None:
        # Personal data stays: a path without its user name is of no use to an agent.
        self._scanner = Scanner(words, patterns, secrets_only=True)
        self._replacer: Replacer | None = None
        self._read: dict[str, tuple[object, set[int]]] = {}

    def learn(self, value: Json) -> None:
        self._scanner.scan(value)
        self._replacer = None

    def learn_near(self, transcript: Transcript, positions: Iterable[int]) -> None:
        conversation, count = transcript.conversation, len(transcript.outline)
        copy = conversation.copy
        stamp = (copy.number, copy.revision, copy.updated_at, count)
        if self._read.get(conversation.id, (None,))[0] != stamp:
            self._read[conversation.id] = stamp, set()
        done = self._read[conversation.id][1]
        steps = range(-_BLOCKS_EACH_SIDE, _BLOCKS_EACH_SIDE + 1)
        for block in sorted({position // _BLOCK + step for position in positions for step in steps} - done):
            if 0 <= block * _BLOCK < count:
                self._learn_entries(transcript, range(block * _BLOCK, min(count, (block + 1) * _BLOCK)))
                done.add(block)

    def learn_title(self, transcript: Transcript) -> None:
        """A title is often the first prompt cut short, perhaps inside a secret."""
        for mark in TURN_STARTS:
            if (first := transcript.outline.marks.find(mark)) >= 0:
                self._learn_entries(transcript, range(first, first + 1))
        self.learn(transcript.conversation.title)

    def redacted(self, value: Json) -> Json:
        if self._replacer is None:
            self._replacer = Replacer(self._scanner.findings())
        return self._replacer.redacted(value)

    def _learn_entries(self, transcript: Transcript, span: range) -> None:
        for _, entry in transcript.entries(span):
            form = entry_json(replace(transcript.uncut(entry), images=()), 0)
            self.learn([value for name, value in form.items() if value and name not in HANDLES])

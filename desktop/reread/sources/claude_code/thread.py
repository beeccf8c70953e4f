"""What is remembered of one Claude Code conversation from line to line."""

from dataclasses import dataclass, field

from reread.model.entries import COMMAND, Json, Message
from reread.model.json_values import as_text
from reread.sources.calls import Pairing
from reread.sources.claude_code.origins import Origins

_TITLE_CHARACTERS = 400


@dataclass(slots=True)
class Thread:
    parent: str | None = None
    description: str | None = None
    # The first prompt, or the first command that the model answered.
    opening: str | None = None
    # The latest command or message, while there is no opening.
    unanswered: str | None = None
    project: str | None = None
    version: str | None = None
    session_id: str | None = None
    git_branch: str | None = None
    prompt_count: int = 0
    pairing: Pairing = field(default_factory=Pairing)
    # The input of each Write that awaits its result, by call id.
    writes: dict[str, Json] = field(default_factory=dict)
    # The key of each call that went on in the background, by call id and by task id.
    background: dict[str, str] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)

    @staticmethod
    def restored(saved: dict[str, Json]) -> "Thread":
        parts: dict[str, Json] = {
            "pairing": Pairing(**saved["pairing"]),
            "origins": Origins(**saved["origins"]),
        }
        return Thread(**saved | parts)

    def note_setting(self, name: str, line: dict[str, Json]) -> None:
        """Every line repeats these. The first of each counts, but the last branch."""
        if self.project is None:
            self.project = as_text(line.get("cwd")) or None
        if self.version is None:
            self.version = as_text(line.get("version")) or None
        if (branch := line.get("gitBranch")) != self.git_branch:
            self.git_branch = as_text(branch) or self.git_branch
        if self.session_id in (None, name) and (session := line.get("sessionId")) != self.session_id:
            self.session_id = as_text(session) or self.session_id

    def start_turn(self, message: Message, *, is_prompt: bool) -> None:
        if is_prompt:
            self.opening = self.opening or message.text[:_TITLE_CHARACTERS]
        elif not self.opening and (message.text != "/clear" or not self.unanswered):
            self.unanswered = message.text[:_TITLE_CHARACTERS]
        if message.label in (None, COMMAND):
            self.origins.see_prompt(message.text)
        self.prompt_count += 1
        self.pairing.start_turn()

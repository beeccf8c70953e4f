"""What the catalogue keeps of one copy of a conversation."""

from dataclasses import dataclass, field

from reread.model.conversation import About, Note
from reread.model.entries import Json
from reread.model.usage import Usage

MOST_PROBLEMS = 100


@dataclass(slots=True)
class Summary:
    about: About = field(default_factory=About)
    first_key: str = ""
    first_prompt: str | None = None
    earliest: int | None = None
    latest: int | None = None
    # False while there are only notices and dividers.
    has_content: bool = False
    entry_count: int = 0
    message_count: int = 0
    reset_count: int = 0
    usage: Usage = field(default_factory=Usage)
    problems: list[str] = field(default_factory=list)

    @staticmethod
    def restored(saved: dict[str, Json]) -> "Summary":
        about = saved["about"]
        about["aliases"], about["problems"] = tuple(about["aliases"]), tuple(about["problems"])
        about["notes"] = tuple(Note(**note) for note in about["notes"])
        saved["about"], saved["usage"] = About(**about), Usage(**saved["usage"])
        return Summary(**saved)

    @property
    def is_listed(self) -> bool:
        """A source that gives a start time vouches for the conversation even if it is empty."""
        return self.has_content or self.about.started_at is not None

    @property
    def all_problems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.about.problems, *self.problems)))

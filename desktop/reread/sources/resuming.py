"""How an agent is told to pick a session up again."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Resume:
    program: str
    # What comes before the session's name.
    options: tuple[str, ...]
    session: str
    # The option that takes the next prompt. Empty if it is the last argument; None if there is no way.
    prompt_option: str | None = ""

    def arguments(self, prompt: str = "") -> list[str]:
        command = [self.program, *self.options, self.session]
        if not prompt or self.prompt_option is None:
            return command
        if not prompt.startswith("-"):
            return [*command, *filter(None, [self.prompt_option]), prompt]
        return (
            [*command, f"{self.prompt_option}={prompt}"] if self.prompt_option else [*command, "--", prompt]
        )


@dataclass(frozen=True, slots=True)
class ImportFile:
    """A session as JSON that its agent can import."""

    data: bytes
    # What comes before the file's path.
    command: tuple[str, ...]

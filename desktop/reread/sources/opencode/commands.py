"""Recognises OpenCode's own slash commands, which it stores only as the prompts that they expand to."""

import re

from reread.model.entries import COMMAND, Message

_TEMPLATES = {
    "/init": re.compile(
        r"Create or update `AGENTS\.md` for this repository\.\n\n.*?\(honor these\):\n(.*?)\n## ", re.DOTALL
    ),
    "/review": re.compile(r"You are a code reviewer\.[^\n]*\n\n---\n\nInput: (.*?)\n---\n", re.DOTALL),
}


def mark_command(prompt: Message) -> None:
    """Turns the prompt into the command that the user typed, if it came from one."""
    for name, template in _TEMPLATES.items():
        if found := template.match(prompt.text):
            prompt.role, prompt.label = "system", COMMAND
            prompt.text = f"{name} {found[1].strip()}".strip()

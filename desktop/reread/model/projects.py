"""Compares the paths of projects from any system, and gives a worktree its repository's."""

import re
from collections import defaultdict
from collections.abc import Iterable

from reread.model.conversation import Conversation

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
# Agents make their worktrees inside the repository, all but Codex, which names its own after it.
_INNER_WORKTREE = re.compile(r"[\\/]\.(?:(?:claude|gemini|opencode)[\\/])?worktrees[\\/][^\\/]+")
_CODEX_WORKTREE = re.compile(r"[\\/]\.codex[\\/]worktrees[\\/][^\\/]+[\\/][^\\/]+$")


def project_name(project: str | None) -> str:
    """Returns the last part of a path from any system."""
    return project.rstrip("/\\").replace("\\", "/").rpartition("/")[2] or project if project else ""


def comparable(path: str) -> str:
    """Gives every spelling of one folder the same text. Windows ignores case, and takes either slash."""
    path = path.removeprefix("\\\\?\\")
    return (path.replace("\\", "/").casefold() if _WINDOWS_PATH.match(path) else path).rstrip("/")


def is_project(folder: str, wanted: str) -> bool:
    """Tells whether `wanted` is the folder's path or its last part."""
    path, name = comparable(folder), wanted.rstrip("/\\")
    name = name.casefold() if _WINDOWS_PATH.match(folder) else name
    return comparable(wanted) == path or name == project_name(path)


def is_in_project(conversation: Conversation, wanted: str) -> bool:
    """Tells whether `wanted` is the path of the conversation's project or worktree, or its project's name."""
    project, folder = conversation.project, conversation.copy.metadata.project
    return project is not None and (
        is_project(project, wanted) or comparable(folder or project) == comparable(wanted)
    )


def project_spellings(folders: Iterable[str]) -> dict[str, str]:
    """Gives the project that each folder counts for, spelled the same for all of that project's folders."""
    outside_worktree = {folder: _INNER_WORKTREE.sub("", folder) for folder in folders}
    usual = _usual_spellings(set(outside_worktree.values()))
    return {folder: usual[project] for folder, project in outside_worktree.items()}


def _usual_spellings(folders: set[str]) -> dict[str, str]:
    # Capitals sort first, so a spelling that an agent has lower-cased gives way.
    first: dict[str, str] = {}
    spellings = {folder: first.setdefault(comparable(folder), folder) for folder in sorted(folders)}
    by_name = defaultdict(list)
    for folder in first.values():
        if not _CODEX_WORKTREE.search(folder):
            by_name[project_name(folder)].append(folder)
    for folder in filter(_CODEX_WORKTREE.search, folders):
        if len(namesakes := by_name[project_name(folder)]) == 1:
            spellings[folder] = namesakes[0]
    return spellings

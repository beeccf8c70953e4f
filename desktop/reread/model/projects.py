"""Decides which project each conversation belongs to, and compares projects' paths from any system."""

import re
from collections import defaultdict
from collections.abc import Sequence

from reread.model.conversation import Conversation

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
# Agents make their worktrees inside the repository, all but Codex, which names its own after it.
_INNER_WORKTREE = re.compile(r"[\\/]\.(?:(?:claude|gemini|opencode)[\\/])?worktrees[\\/][^\\/]+")
_CODEX_WORKTREE = re.compile(r"[\\/]\.codex[\\/]worktrees[\\/][^\\/]+[\\/][^\\/]+$")


def project_name(project: str | None) -> str:
    """The last part of a path from any system."""
    return project.rstrip("/\\").replace("\\", "/").rpartition("/")[2] or project if project else ""


def comparable(path: str) -> str:
    """Gives every spelling of one folder the same text. Windows ignores case, and takes either slash."""
    path = path.removeprefix("\\\\?\\")
    return (path.replace("\\", "/").casefold() if _WINDOWS_PATH.match(path) else path).rstrip("/")


def is_in_project(conversation: Conversation, wanted: str) -> bool:
    """Whether `wanted` is the path of its project or worktree, or the last part of its project's."""
    project, folder = conversation.project, conversation.copy.metadata.project
    if project is None:
        return False
    path, name = comparable(project), wanted.rstrip("/\\")
    name = name.casefold() if _WINDOWS_PATH.match(project) else name
    return comparable(wanted) in (path, comparable(folder or project)) or name == project_name(path)


def projects_of(conversations: Sequence[Conversation]) -> dict[str, str]:
    """Gives each conversation's project by its ID: a subagent's is its caller's, a worktree's its repository's."""
    folders = {
        conversation.id: _INNER_WORKTREE.sub("", folder)
        for conversation in conversations
        if (folder := conversation.copy.metadata.repository or conversation.copy.metadata.project)
    }
    spellings = _usual_spellings(set(folders.values()))
    by_id, projects = {conversation.id: conversation for conversation in conversations}, {}
    for conversation in conversations:
        folder, caller = folders.get(conversation.id), conversation
        while caller.is_subagent and caller.parent_id in by_id:
            caller = by_id[caller.parent_id]
            folder = folders.get(caller.id, folder)
        if folder:
            projects[conversation.id] = spellings[folder]
    return projects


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

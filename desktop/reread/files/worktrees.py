"""Finds the repository that a git worktree on this machine belongs to."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_GIT_FILE_BYTES = 4096


@lru_cache(maxsize=4096)
def repository_of(folder: str) -> str | None:
    """Gives the same place in the main checkout, or None if the folder is in no worktree."""
    path = Path(folder)
    with suppress(OSError, ValueError):
        for root in (path, *path.parents) if path.is_absolute() else ():
            if (git := root / ".git").is_dir():
                return None
            if git.is_file():
                with git.open(encoding="utf-8") as stream:
                    own = (root / stream.read(_GIT_FILE_BYTES).removeprefix("gitdir:").strip()).resolve()
                # A submodule has such a file too, which leads to `modules`.
                if own.parent.name != "worktrees":
                    return None
                shared = own.parent.parent
                checkout = shared.parent if shared.name.startswith(".") else shared
                return str(checkout / path.relative_to(root))
    return None

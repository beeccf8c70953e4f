"""The action that takes a folder off the list of those that Reread reads."""

from dataclasses import dataclass
from pathlib import Path

from reread.conversations.folders import Folders
from reread.features.activity import Action, ActionContext, Activity, quoted
from reread.model.conversation import Folder
from reread.model.errors import RereadError
from reread.model.projects import project_name


@dataclass(kw_only=True)
class RemoveFolder(Action):
    kind = "remove-folder"
    path: str
    received: bool

    def apply(self, context: ActionContext) -> None:
        context.settings.remove_folder(self.path)

    def undo(self, context: ActionContext) -> None:
        if any(folder.path == self.path for folder in context.settings.folders()):
            raise RereadError(f"{self.path} has been added again since.")
        context.settings.put_folder(Folder(self.path, self.received))


def remove_folder(activity: Activity, folders: Folders, path: str | Path) -> int:
    """Returns the action's id. The folder's files are left alone."""
    folder = folders.removable(path)
    label = f"Removed the folder {quoted(project_name(folder.path))}"
    return activity.perform(RemoveFolder(label=label, path=folder.path, received=folder.received))

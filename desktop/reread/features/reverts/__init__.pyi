from .edits import Edit, can_be_undone, described, may_have_edits, short_path, why_no_undo
from .plans import Blocked, Plan
from .projects import ProjectMissing, Projects, name_of
from .revert import Revert
from .reverts import Reverts

__all__ = [
    "Blocked",
    "Edit",
    "Plan",
    "ProjectMissing",
    "Projects",
    "Revert",
    "Reverts",
    "can_be_undone",
    "described",
    "may_have_edits",
    "name_of",
    "short_path",
    "why_no_undo",
]

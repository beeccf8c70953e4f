from .action import Action, ActionContext, ForgottenItems
from .activity import Activity
from .labels import one_line, quoted

__all__ = ["Action", "ActionContext", "Activity", "ForgottenItems", "one_line", "quoted"]

"""Starts undoing an agent's edit."""

from reread.model.conversation import Conversation
from reread.ui.app_state import AppState


def start_revert(app: AppState, conversation: Conversation, key: str, *, is_turn: bool = False) -> None:
    """Offers to undo the call with that key, or all the edits of its turn."""
    # Late, since most launches never revert anything.
    from reread.ui.reverts.flow import RevertFlow

    app.tasks.start(RevertFlow(app, conversation).run(key, is_turn=is_turn), replacing="revert")

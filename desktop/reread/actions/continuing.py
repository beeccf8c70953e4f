"""Hands a conversation back to its agent, with the draft as the next prompt."""

from pathlib import Path

from reread.actions.activity import Activity
from reread.actions.own_kinds import ClearDraft
from reread.actions.programs import command_to_paste
from reread.actions.reverting.projects import Projects
from reread.actions.terminal import run_in_terminal
from reread.model.conversation import Conversation
from reread.reading.desk import Desk
from reread.reading.resumes import resume_of
from reread.reading.shelf import Shelf
from reread.sources.registry import source_named
from reread.workspace.settings import Settings


class Continuing:
    def __init__(self, activity: Activity, desk: Desk, settings: Settings) -> None:
        self._activity, self._desk, self._projects = activity, desk, Projects(settings)

    def command_line(self, shelf: Shelf, conversation: Conversation) -> str:
        """For the user to paste: the command, quoted for a shell, or else the chat's web address."""
        copy = shelf.callers(conversation)[-1].copy
        source = source_named(copy.source)
        if source and (address := source.web_address(copy)):
            return address
        arguments = resume_of(shelf, conversation).arguments()
        project = copy.about.project
        return command_to_paste(arguments, project if project and project.isprintable() else None)

    def launch(self, shelf: Shelf, conversation: Conversation, draft: str) -> bool:
        """True if the agent was given the draft."""
        resume, top = resume_of(shelf, conversation), shelf.callers(conversation)[-1]
        folder = self._projects.root_of(top) if top.copy.about.project else Path.home()
        prompt = "\n\n".join(filter(None, (self._told_of_reverts(shelf, top), draft.strip())))
        run_in_terminal(resume.arguments(prompt), folder)
        return resume.prompt_option is not None and bool(draft.strip())

    def clear_draft(self, shelf: Shelf, conversation: Conversation, draft: str) -> int:
        subjects = self._desk.subjects(shelf, conversation, create=True)
        label = f"Cleared the draft of “{conversation.title}”, which went to the agent"
        return self._activity.perform(ClearDraft(label=label, subjects=subjects, text=draft))

    def _told_of_reverts(self, shelf: Shelf, conversation: Conversation) -> str:
        lines = [
            f"- {reverted.text}"
            for found in shelf.with_subagents([conversation])
            for reverted in self._desk.margins.reverted(self._desk.subjects(shelf, found))
            if reverted.at > (conversation.copy.updated_at or 0)
        ]
        return "\n".join(["Since your last turn I took back some of your edits:", *lines]) if lines else ""

"""The kinds of page that a `Location` can name. A new kind is a subclass of `Page`, added here."""

from reread.ui.conversation.orphaned_draft_page import OrphanedDraftPage
from reread.ui.conversation.page import ConversationPage
from reread.ui.pages.start import StartPage

PAGE_KINDS = (StartPage, ConversationPage, OrphanedDraftPage)

"""The kinds of page that a `Location` can name. A new kind is a subclass of `Page`, added here."""

from reread.ui.conversation.page import ConversationPage
from reread.ui.conversation.stray_draft_page import StrayDraftPage
from reread.ui.pages.start import StartPage

PAGE_KINDS = (StartPage, ConversationPage, StrayDraftPage)

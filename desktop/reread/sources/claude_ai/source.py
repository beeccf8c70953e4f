"""Recognises Claude.ai's data export."""

from urllib.parse import quote

from reread.model.conversation import Copy, Metadata
from reread.model.json_values import as_object, as_text
from reread.model.times import parse_time
from reread.sources.branching import Step
from reread.sources.claude_ai.messages import entries_of
from reread.sources.keys import content_key
from reread.sources.site_exports import Chat, SiteExport, Stored

_ROOT = "00000000-0000-4000-8000-000000000000"


class ClaudeAi(SiteExport):
    name = "claude-ai"
    label = "Claude.ai"
    colour = "#b5835a"
    acts_remotely = True
    messages_field = "chat_messages"
    messages_bracket = b"["
    signatures = (frozenset({"uuid"}), frozenset({"name", "created_at"}))

    def web_address(self, copy: Copy) -> str:
        return f"https://claude.ai/chat/{quote(copy.native_id, safe='')}"

    def chat(self, stored: Stored) -> Chat:
        steps = []
        occurrences: dict[str, int] = {}
        for number, part in stored.messages.items():
            message = as_object(part.value)
            key = as_text(message.get("uuid")) or content_key(part.data, occurrences)
            # Older exports name no parents, and an unknown one stands for the message before.
            parent, at = as_text(message.get("parent_message_uuid")), parse_time(message.get("created_at"))
            entries = entries_of(key, at, part, f"message {number} of {stored.where}")
            steps.append(Step.of(key, None if parent == _ROOT else parent, entries, at))
        fields = stored.fields
        metadata = Metadata(
            title=as_text(fields.get("name")).strip() or None,
            started_at=parse_time(fields.get("created_at")),
            updated_at=parse_time(fields.get("updated_at")),
        )
        return Chat(
            as_text(fields.get("uuid")), metadata, steps, as_text(fields.get("current_leaf_message_uuid"))
        )

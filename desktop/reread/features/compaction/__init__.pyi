from .actions import COMPACTION_KINDS
from .compactable import is_taken_by_all, is_worth_compacting, objection, reclaimable, target_of
from .storage import ConversationSize, Interruption, Outcome, SourceSize, Storage

__all__ = [
    "COMPACTION_KINDS",
    "ConversationSize",
    "Interruption",
    "Outcome",
    "SourceSize",
    "Storage",
    "is_taken_by_all",
    "is_worth_compacting",
    "objection",
    "reclaimable",
    "target_of",
]

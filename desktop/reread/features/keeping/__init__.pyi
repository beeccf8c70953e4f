from .forget import ConversationEraser
from .keeper import Keeper
from .ledger import ledger_of
from .restoring import Restore, restore
from .rules import KeepRules, Verify
from .schedule import Schedule

__all__ = [
    "ConversationEraser",
    "KeepRules",
    "Keeper",
    "Restore",
    "Schedule",
    "Verify",
    "ledger_of",
    "restore",
]

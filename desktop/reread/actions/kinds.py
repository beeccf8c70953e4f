"""Every kind of action, by the name that the journal stores."""

from reread.actions.action import Action
from reread.actions.compaction import COMPACTION_KINDS
from reread.actions.keeping.restore import Restore
from reread.actions.own_kinds import (
    ChangeMemories,
    ClearDraft,
    DeleteNote,
    EditNote,
    Relabel,
    RemoveFolder,
    SaveNote,
)
from reread.actions.reverting.revert import Revert

_ALL: tuple[type[Action], ...] = (
    *COMPACTION_KINDS,
    Revert,
    Restore,
    Relabel,
    SaveNote,
    ClearDraft,
    EditNote,
    DeleteNote,
    RemoveFolder,
    ChangeMemories,
)
KINDS = {kind.kind: kind for kind in _ALL}

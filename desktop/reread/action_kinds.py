"""Every kind of action, by the name that the journal stores."""

from reread.features.activity import Action
from reread.features.annotations import ClearDraft, DeleteNote, EditNote, Relabel, SaveNote
from reread.features.compaction import COMPACTION_KINDS
from reread.features.folders import RemoveFolder
from reread.features.keeping import Restore
from reread.features.memory import ChangeMemories
from reread.features.reverts import Revert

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

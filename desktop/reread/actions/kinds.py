"""Every kind of action, by the name that the journal stores."""

from reread.actions.action import Action
from reread.actions.compaction import COMPACTION_KINDS

KINDS: dict[str, type[Action]] = {kind.kind: kind for kind in (*COMPACTION_KINDS,)}

from reread.actions.action import Action

COMPACTION_KINDS: tuple[type[Action], ...] = ()

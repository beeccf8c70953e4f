from reread.actions.activity import Activity


class Storage:
    def __init__(self, activity: Activity) -> None:
        self._activity = activity

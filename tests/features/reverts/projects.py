"""A project on disk, with a Claude Code session that edits it."""

from tests.builders.claude_code import Session

POEM = "".join(f"line {number}\n" for number in range(1, 21))


class Project:
    def __init__(self, history, folder, *, logs=None):
        self.history, self.folder = history, folder
        folder.mkdir(exist_ok=True)
        self.logs = logs or folder.parent / "logs"
        self.session = Session("chat", cwd=str(folder))
        self.session.prompt("Tidy the poem")
        self.file = self.put("poem.txt", POEM.encode())

    def put(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def index(self, *, received=False):
        self.session.write(self.logs)
        self.history.folders.add(str(self.logs), received=received)
        self.history.sync.run()

    def plan(self, key, *, is_turn=False):
        self.index()
        return plan(self.history, "chat", key, is_turn=is_turn)

    def revert(self, key, *, is_turn=False):
        self.index()
        return revert(self.history, "chat", key, is_turn)


def plan(history, name, key, *, is_turn=False):
    snapshot = history.conversations.all()
    return (history.reverts.plan_turn if is_turn else history.reverts.plan_call)(
        snapshot, snapshot.find(name), key
    )


def revert(history, name, key, is_turn=False):
    return history.reverts.apply(history.conversations.all(), plan(history, name, key, is_turn=is_turn))


def undo(history, number):
    history.activity.undo(number)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}

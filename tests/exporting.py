"""Exports a whole library, for the tests that compare or re-read exports."""

from reread.model.progress import ignore


def export_all(history, out, report=ignore, options=None):
    def write():
        snapshot = history.conversations.all()
        return history.exports.of(snapshot, snapshot.conversations, options, report).write(out)

    return history.sync.consistently(write)

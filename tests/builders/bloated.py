"""NeverWrite chats whose transcripts are mostly obsolete."""

from tests.builders import neverwrite as nw


def bloated(vault, session_id="links", saves=8, **meta):
    """One save for each update of a tool's output. Returns the session's folder."""
    for count in range(1, saves + 1):
        output = "".join(f"Note {number}: é\u2028 fine\n" for number in range(10 * count))
        rows = [nw.prompt("p", f"Check the {session_id}"), nw.tool("t", output), nw.row("a", "All sound")]
        folder = nw.save(nw.sessions_of(vault), session_id, rows, **{"title": session_id.title()} | meta)
    return folder


def shelved(history, folder, session_id="links"):
    """The conversation, once the folder has been added and read."""
    history.folders.add(folder, received=False)
    history.sync.run()
    return history.conversations.all().find(f"neverwrite:{session_id}")

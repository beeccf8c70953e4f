"""Builds small OpenCode 2 sessions, as rows."""

import json
import zlib

from tests.builders.openclaw import START

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session_v2 (id TEXT PRIMARY KEY, parent_id TEXT, fork_session_id TEXT, directory TEXT,
    title TEXT, version TEXT, revert TEXT, cost REAL, tokens_input INTEGER, tokens_output INTEGER,
    time_created INTEGER, time_updated INTEGER);
CREATE TABLE IF NOT EXISTS session_message (
    id TEXT PRIMARY KEY, session_id TEXT, type TEXT, seq INTEGER, time_created INTEGER,
    time_updated INTEGER, data TEXT);
CREATE TABLE IF NOT EXISTS session_part (
    message_id TEXT, session_id TEXT, ordinal INTEGER, time_updated INTEGER, data TEXT);
CREATE TABLE IF NOT EXISTS session_inbox (
    id TEXT, session_id TEXT, type TEXT, payload TEXT, enqueued_seq INTEGER, time_created INTEGER);
CREATE TABLE IF NOT EXISTS blob (hash TEXT PRIMARY KEY, data BLOB);
"""


def tool(name="shell", output="ok", error=None, metadata=None, **arguments):
    state = {"status": "error", "error": error} if error else {"status": "completed"}
    state |= {"input": arguments, "content": [{"type": "text", "text": output}], "metadata": metadata or {}}
    return {"type": "tool", "id": "c1", "name": name, "state": state}


class Session:
    """Messages are a second apart, and get the ids `msg_<name>001`… Keywords set the session's columns."""

    def __init__(self, name, hour=0, **columns):
        self.name, self.id, self.now = name, f"ses_{name}", START + hour * 3_600_000
        self.columns = {"id": self.id, "directory": "/home/demo/garden", "version": "2.2.0"}
        self.columns |= {"time_created": self.now} | columns
        self.messages = []

    def add(self, kind, **data):
        self.now += 1000
        self.messages.append((f"msg_{self.name}{len(self.messages) + 1:03}", kind, self.now, data))
        return self

    def user(self, text, **data):
        return self.add("user", text=text, **data)

    def assistant(self, *blocks, **data):
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        usual = {
            "model": {"id": "demo-model", "providerID": "demo"},
            "cost": 0.25,
            "tokens": {"input": 10, "output": 5},
        }
        return self.add("assistant", **usual | data, content=content)

    def turn(self, prompt, reply):
        return self.user(prompt).assistant(reply).add("idle", outcome="succeeded")

    def store(self, connection, *, parts_apart=False):
        """With `parts_apart`, replies keep their blocks in `session_part`."""
        connection.executescript(SCHEMA)
        with connection:
            names, marks = ", ".join(self.columns), ", ".join("?" * len(self.columns))
            connection.execute(
                f"REPLACE INTO session_v2 ({names}) VALUES ({marks})", [*self.columns.values()]
            )
            for table in ("session_message", "session_part"):
                connection.execute(f"DELETE FROM {table} WHERE session_id = ?", (self.id,))
            for seq, (name, kind, at, data) in enumerate(self.messages):
                apart = data.get("content", []) if parts_apart else []
                row = (name, self.id, kind, seq, at, *_stamped(data | {"content": []} if apart else data))
                connection.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)
                rows = [(name, self.id, ordinal, *_stamped(block)) for ordinal, block in enumerate(apart)]
                connection.executemany("INSERT INTO session_part VALUES (?, ?, ?, ?, ?)", rows)


def _stamped(value):
    data = json.dumps(value)
    return START + zlib.crc32(data.encode()), data

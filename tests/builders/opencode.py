"""Builds small OpenCode sessions, as files or as rows."""

import json
import sqlite3
import zlib

from tests.builders.openclaw import START

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT,
    version TEXT, time_created INTEGER, time_updated INTEGER, revert TEXT);
CREATE TABLE IF NOT EXISTS message (
    id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
CREATE TABLE IF NOT EXISTS part (
    id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_updated INTEGER, data TEXT);
"""


def tool(name="bash", status="completed", metadata=None, error=None, **arguments):
    state = {"status": status, "input": arguments, "metadata": metadata or {}}
    state |= {"output": "ok"} if status == "completed" else {"error": error}
    return {"type": "tool", "tool": name, "callID": "c1", "state": state}


def open_database(root):
    root.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(root / "opencode.db")
    connection.executescript(_SCHEMA)
    return connection


class Session:
    """Messages are a second apart, and get the ids `msg_<name>001`…; their parts `prt_<name>001a`…"""

    def __init__(self, name, hour=0, **fields):
        self.name, self.id, self.now = name, f"ses_{name}", START + hour * 3_600_000
        self.info = {
            "id": self.id,
            "projectID": "global",
            "directory": "/home/demo/garden",
            "version": "1.2.0",
        }
        self.info |= {
            "title": "New session - 2026-05-28T20:26:40.000Z",
            "time": {"created": self.now},
        } | fields
        self.messages = []

    def add(self, role, parts, **fields):
        self.now += 1000
        number = f"{self.name}{len(self.messages) + 1:03}"
        message = {"role": role, "time": {"created": self.now}} | fields | {"id": f"msg_{number}"}
        parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        self.messages.append(
            (message, [part | {"id": f"prt_{number}{chr(97 + at)}"} for at, part in enumerate(parts)])
        )
        return self

    def user(self, *parts):
        return self.add("user", parts)

    def assistant(self, *parts, **fields):
        tokens = {"input": 10, "output": 5, "reasoning": 0, "cache": {"read": 100, "write": 0}}
        finish = {"type": "step-finish", "tokens": tokens}
        return self.add(
            "assistant",
            [*parts, finish],
            **{"modelID": "demo-model", "cost": 0.25, "tokens": tokens} | fields,
        )

    def turn(self, prompt, reply):
        return self.user(prompt).assistant(reply)

    def fork(self, name, hour):
        fork = Session(name, hour)
        for message, parts in self.messages:
            fork.add(
                message["role"], parts, **{key: value for key, value in message.items() if key != "role"}
            )
        return fork

    def write(self, root):
        """Gives the session's own file. Unchanged files are left alone."""
        files = {f"session/global/{self.id}": self.info}
        for message, parts in self.messages:
            files[f"message/{self.id}/{message['id']}"] = message | {"sessionID": self.id}
            owners = {"sessionID": self.id, "messageID": message["id"]}
            files |= {f"part/{message['id']}/{part['id']}": part | owners for part in parts}
        for name, value in files.items():
            file, text = root / "storage" / f"{name}.json", json.dumps(value, indent=2)
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists() or file.read_text() != text:
                file.write_text(text)
        return root / "storage/session/global" / f"{self.id}.json"

    def store(self, connection):
        def changing(value):
            data = json.dumps({name: field for name, field in value.items() if name != "id"})
            return START + zlib.crc32(data.encode()), data

        info = self.info
        revert = json.dumps(info["revert"]) if "revert" in info else None
        row = (
            self.id,
            *map(info.get, ("parentID", "directory", "title", "version")),
            info["time"]["created"],
        )
        with connection:
            connection.execute(
                "REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, self.now, revert)
            )
            for message, parts in self.messages:
                row = (message["id"], self.id, message["time"]["created"], *changing(message))
                connection.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
                rows = [(part["id"], message["id"], self.id, *changing(part)) for part in parts]
                connection.executemany("REPLACE INTO part VALUES (?, ?, ?, ?, ?)", rows)


def write_turns(folder, turns):
    """The session's own file, which leads to those of its messages."""
    session = Session("chat")
    for asked, answer in turns:
        session.user(asked).assistant(tool(), answer)
    return session.write(folder.parents[2] if folder.name == "global" else folder)

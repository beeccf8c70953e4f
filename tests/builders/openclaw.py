"""Builds small OpenClaw agents, in JSON Lines files and in SQLite."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import zstandard

from reread.model.times import iso

START = 1_780_000_000_000
MODEL = "demo-model"
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT, entry_json TEXT);
CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, created_at INTEGER);
CREATE TABLE transcript_events (
    session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB, PRIMARY KEY (session_id, seq));
CREATE TABLE session_transcript_archives (
    session_id TEXT, session_key TEXT, reason TEXT, encoding TEXT, archive_blob BLOB, archive_name TEXT UNIQUE);
CREATE TABLE session_transcript_cold_archives (
    session_id TEXT PRIMARY KEY, storage TEXT, archive_name TEXT, archive_blob BLOB);
"""
_COMPRESS_FROM = 1024


def text(words):
    return {"type": "text", "text": words}


def call(call_id, name="exec", **arguments):
    return {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}


def lines(records):
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


def packed(data):
    """Without its size in the frame, as OpenClaw writes archives."""
    return zstandard.ZstdCompressor(write_content_size=False).compress(data)


class Session:
    """One transcript. Entries are a second apart, follow one another, and get the ids `<id>-1`, `<id>-2`…

    Each method returns the session. `entry` overrides fields of the entry round a message.
    """

    def __init__(self, session_id, hour=0, **header):
        self.id, self.now, self.tip = session_id, START + hour * 3_600_000, None
        first = {"type": "session", "version": 3, "id": session_id, "timestamp": iso(self.now)}
        self.records = [first | {"cwd": "/home/demo/garden"} | header]

    @property
    def data(self):
        return lines(self.records)

    def add(self, kind, **fields):
        self.now += 1000
        place = {"id": f"{self.id}-{len(self.records)}", "parentId": self.tip, "timestamp": iso(self.now)}
        self.records.append({"type": kind} | place | fields)
        self.tip = self.records[-1]["id"]
        return self

    def message(self, role, content, entry=None, **fields):
        return self.add("message", message={"role": role, "content": content} | fields, **(entry or {}))

    def user(self, content, **fields):
        return self.message("user", content, **fields)

    def assistant(self, *blocks, **fields):
        usage = {"input": 10, "output": 5, "cacheRead": 100, "cacheWrite": 0, "cost": {"total": 0.25}}
        content = [text(block) if isinstance(block, str) else block for block in blocks]
        return self.message("assistant", content, **{"model": MODEL, "usage": usage} | fields)

    def mirror(self, words):
        return self.assistant(words, provider="openclaw", model="delivery-mirror")

    def result(self, call_id, output, **fields):
        return self.message("toolResult", [text(output)], toolCallId=call_id, **fields)

    def turn(self, prompt, reply):
        return self.user(prompt).assistant(reply)

    def copy(self, records):
        self.records += records
        self.tip = records[-1]["id"]
        return self

    def archive_name(self, ending="reset", stem=None):
        return f"{stem or self.id}.jsonl.{ending}.{iso(self.now + 1001).replace(':', '-')}"


class Agent:
    """An agent's folder under a state folder."""

    def __init__(self, state, name="main"):
        self.folder = Path(state, "agents", name)
        self.sessions = self.folder / "sessions"
        self.database = self.folder / "agent" / "openclaw-agent.sqlite"
        self.sessions.mkdir(parents=True, exist_ok=True)

    def write(self, name, data):
        path = self.sessions / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    def live(self, session, stem=None):
        return self.write(f"{stem or session.id}.jsonl", session.data)

    def archive(self, session, ending="reset", stem=None):
        return self.write(session.archive_name(ending, stem), session.data)

    def index(self, entries):
        return self.write("sessions.json", json.dumps(entries).encode())

    def chain(self, key, *sessions, **entry):
        """Archives all but the last session, and links them as OpenClaw does."""
        for session in sessions[:-1]:
            self.archive(session)
        family = [session.id for session in sessions]
        self.index({key: {"sessionId": family[-1], "usageFamilySessionIds": family} | entry})
        return self.live(sessions[-1])

    def sql(self, statement, *rows):
        is_new = not self.database.exists()
        self.database.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.database)) as connection, connection:
            if is_new:
                connection.executescript(_SCHEMA)
            connection.executemany(statement, rows) if rows else connection.execute(statement)

    def window(self, key, session, count=None, **entry):
        """Makes it the key's current window, with its first `count` events. Call again to add more."""
        self.sql("REPLACE INTO session_nodes VALUES (?, ?, ?)", (key, session.id, json.dumps(entry)))
        self.sql("REPLACE INTO session_windows VALUES (?, ?, ?)", (session.id, key, START))
        rows = []
        for seq, record in enumerate(session.records[:count]):
            event = json.dumps(record)
            stored = (event, None) if len(event) < _COMPRESS_FROM else (None, packed(event.encode()))
            rows.append((session.id, seq, *stored))
        if rows:
            self.sql("REPLACE INTO transcript_events VALUES (?, ?, ?, ?)", *rows)

    def blob(self, key, session, ending="deleted", encoding="zstd"):
        """Returns the name and bytes of the file that OpenClaw leaves as well."""
        name = f"{session.archive_name(ending)}.{'0' * 32}" + (".zst" if encoding == "zstd" else "")
        data = packed(session.data) if encoding == "zstd" else session.data
        row = (session.id, key, ending, encoding, data, name)
        self.sql("INSERT INTO session_transcript_archives VALUES (?, ?, ?, ?, ?, ?)", row)
        return name, data

    def cold(self, key, session, storage="file"):
        self.window(key, session, count=0)
        events = [{"kind": "event", "row": {"event_json": json.dumps(record)}} for record in session.records]
        data = packed(lines([{"kind": "header"}, *events, {"kind": "identity", "row": {}}]))
        name = f"{session.id}-cold.jsonl.zst"
        row = (session.id, storage, name, data if storage == "sqlite" else None)
        self.sql("INSERT INTO session_transcript_cold_archives VALUES (?, ?, ?, ?)", row)
        return self.write(f"cold/{name}", data) if storage == "file" else None


def said(conversation):
    """An exported conversation's active entries: a divider's kind, a call's name, or else the text."""
    entries = (entry for entry in conversation["entries"] if entry["active"])
    return [entry.get("divider") or entry.get("name") or entry["text"] for entry in entries]


def write_turns(folder, turns):
    session = Session("chat").add("custom", customType="model-snapshot")
    for asked, answer in turns:
        session.user(asked).assistant(call("c1")).result("c1", "ok").assistant(answer)
    (folder / "chat.jsonl").write_bytes(session.data)
    return folder / "chat.jsonl"

"""Writes Claude Code sessions. Each method adds a line under the last one, and returns it."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
# A PNG of one pixel.
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def encoded(*records):
    return b"".join(
        json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n" for record in records
    )


def text(words):
    return {"type": "text", "text": words}


def image(data=PIXEL):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def tool_use(call_id, name="Bash", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


class Session:
    """Lines are `<name>-1`, `<name>-2` and so on, a second apart. Keyword arguments override a line's fields."""

    def __init__(self, name="chat", *, cwd="/home/demo/shop", start=START, **shared):
        self.name, self.lines, self.tip = name, [], None
        self._start, self._count = start, 0
        self._shared = {"sessionId": name, "cwd": cwd, "version": "2.1.0", "isSidechain": False} | shared

    def subagent(self, agent_id):
        """The session of a subagent's own file."""
        return Session(f"agent-{agent_id}", **self._shared | {"isSidechain": True}, start=self._start)

    def copied_as(self, name, *, keeps_id=True):
        """A new file that starts with copies of these lines, and goes on an hour later."""
        copy = Session(name, **self._shared | {"sessionId": name}, start=self._start + timedelta(hours=1))
        copy.lines = [line if keeps_id else line | {"sessionId": name} for line in self.lines]
        copy.tip, copy._count = self.tip, self._count
        return copy

    def go_back_to(self, line):
        self.tip = line and line["uuid"]

    def line(self, kind, **fields):
        self._count += 1
        at = (self._start + timedelta(seconds=self._count)).isoformat(timespec="milliseconds")
        own = {"uuid": f"{self.name}-{self._count}", "timestamp": at.replace("+00:00", "Z")}
        line = {"parentUuid": self.tip, "type": kind} | self._shared | own | fields
        self.lines.append(line)
        self.tip = line["uuid"]
        return line

    def bookkeeping(self, kind, **fields):
        self.lines.append({"type": kind} | fields)
        return self.lines[-1]

    def prompt(self, content, **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def reply(self, *blocks, tokens=10, message_id=None, model="claude-test", **fields):
        message = {
            "id": message_id or f"msg-{self.name}-{self._count + 1}",
            "role": "assistant",
            "model": model,
            "content": [text(block) if isinstance(block, str) else block for block in blocks],
            "usage": {"input_tokens": 3, "output_tokens": tokens},
        }
        return self.line("assistant", message=message, **fields)

    def result(self, call_id, content, *, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}
        return self.prompt([block], **fields)

    def turn(self, prompt, reply):
        self.prompt(prompt)
        return self.reply(reply)

    def tool(self, name, output, *, is_error=False, details=None, **arguments):
        """A call and its result. `details` is the result's `toolUseResult`."""
        call_id = f"toolu-{self.name}-{self._count + 1}"
        self.reply(tool_use(call_id, name, **arguments))
        return self.result(call_id, output, is_error=is_error, toolUseResult=details)

    def edit(self, file, old, new, *, is_detailed=True):
        """Really edits the file, and gives the call's key. A subagent's results are not detailed."""
        before = file.read_bytes().decode()
        ending = "\r\n" if "\r\n" in before else "\n"
        assert old.replace("\n", ending) in before
        file.write_bytes(before.replace(old.replace("\n", ending), new.replace("\n", ending), 1).encode())
        signed = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
        details = {"filePath": str(file), "oldString": old, "newString": new, "originalFile": before}
        details["structuredPatch"] = [{"oldStart": 1, "newStart": 1, "lines": signed}]
        arguments = {"file_path": str(file), "old_string": old, "new_string": new}
        return self.tool("Edit", "Updated.", details=details if is_detailed else None, **arguments)[
            "parentUuid"
        ]

    def create(self, file, content, *, is_detailed=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode())
        details = {"type": "create", "filePath": str(file), "content": content} if is_detailed else None
        output = f"File created successfully at: {file}"
        return self.tool("Write", output, details=details, file_path=str(file), content=content)["parentUuid"]

    def compact(self, summary):
        before, self.tip = self.tip, None
        metadata = {"trigger": "auto", "preTokens": 150_000}
        self.line("system", subtype="compact_boundary", logicalParentUuid=before, compactMetadata=metadata)
        return self.prompt(summary, isCompactSummary=True)

    @property
    def data(self):
        return encoded(*self.lines)

    def write(self, folder, data=None):
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"{self.name}.jsonl"
        file.write_bytes(self.data if data is None else data)
        return file


def shown(conversation, *, active=None):
    """The texts of an exported conversation's entries; for a call, its output."""
    entries = [entry for entry in conversation["entries"] if active in (None, entry["active"])]
    return [entry.get("text", entry.get("output")) for entry in entries]


def write_turns(folder, turns):
    session = Session("chat")
    for asked, answer in turns:
        session.prompt(asked)
        session.reply(tool_use("c1"))
        session.result("c1", "ok")
        session.reply(answer)
    return session.write(folder)

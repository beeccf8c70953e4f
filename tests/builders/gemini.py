"""Gemini CLI sessions, in both forms."""

import hashlib
import json

AT = "2026-05-04T10:00:00.000Z"
NAME = "session-2026-05-04T10-00-chat"
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
# Follows every change that Gemini CLI makes by itself.
TOUCH = {"$set": {"lastUpdated": AT}}


def header(session_id="chat", project="/home/demo/shop", **fields):
    project_hash = hashlib.sha256(str(project).encode()).hexdigest()
    return {
        "sessionId": session_id,
        "projectHash": project_hash,
        "startTime": AT,
        "lastUpdated": AT,
        **fields,
    }


def user(name, content, **fields):
    parts = [{"text": content}] if isinstance(content, str) else content
    return {"id": name, "timestamp": AT, "type": "user", "content": parts, **fields}


def reply(name, text, *calls, **fields):
    message = {"id": name, "timestamp": AT, "type": "gemini", "content": text, "model": "gemini-2.5-pro"}
    return message | ({"toolCalls": list(calls)} if calls else {}) | fields


def made_up(name, *parts):
    """A reply that Gemini CLI wrote in the model's name."""
    content = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"id": name, "timestamp": AT, "type": "gemini", "content": content}


def notice(name, text, kind="info"):
    return {"id": name, "timestamp": AT, "type": kind, "content": text}


def response(call_id, **said):
    return {"functionResponse": {"id": call_id, "name": "tool", "response": said}}


def call(name="read_file", output="ok", *, call_id="c1", status="success", display="", **arguments):
    said = {"output" if status == "success" else "error": output}
    result = {"result": [response(call_id, **said)], "resultDisplay": display}
    return {"id": call_id, "name": name, "args": arguments, "status": status, "timestamp": AT, **result}


def lines(*records):
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


def write_log(folder, *records, name=NAME, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.jsonl").write_bytes(lines(header(**fields), *records))
    return folder / f"{name}.jsonl"


def write_document(folder, *messages, name=NAME, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(header(**fields) | {"messages": messages}, indent=2))
    return folder / f"{name}.json"


def write_turns(folder, turns):
    records = []
    for number, (asked, answer) in enumerate(turns):
        records += [user(f"u{number}", asked), reply(f"c{number}", "", call())]
        records.append(reply(f"a{number}", answer))
    return write_log(folder, *records)

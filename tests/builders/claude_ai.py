"""Claude.ai's data export."""

import json

ROOT = "00000000-0000-4000-8000-000000000000"


def message(name, sender, *blocks, parent=None, minute=0, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    text = " ".join(block for block in blocks if isinstance(block, str))
    stored = {"uuid": name, "sender": sender, "created_at": _at(minute), "text": text, "content": content}
    return stored | ({"parent_message_uuid": parent} if parent else {}) | fields


def use(name, call_id=None, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(name, text, call_id=None, *, is_error=False):
    content = [{"type": "text", "text": text}]
    return {
        "type": "tool_result",
        "tool_use_id": call_id,
        "name": name,
        "content": content,
        "is_error": is_error,
    }


def conversation(*messages, uuid="chat", name="A chat", minute=0, **fields):
    times = {"created_at": _at(0), "updated_at": _at(minute)}
    return {"uuid": uuid, "name": name, **times, "chat_messages": list(messages), **fields}


def write_export(folder, *conversations):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "conversations.json").write_text(json.dumps(conversations, indent=1))
    return folder / "conversations.json"


def _at(minute):
    return f"2026-05-04T10:{minute:02}:00.000000Z"


def write_turns(folder, turns):
    messages = []
    for number, (asked, answer) in enumerate(turns):
        blocks = (use("repl"), result("repl", "ok"), answer)
        messages += [
            message(f"u{number}", "human", asked),
            message(f"a{number}", "assistant", *blocks),
        ]
    return write_export(folder, conversation(*messages))

"""Writes gds-assistant exports as the plugin would."""

import json

START = 1_780_000_000_000


def text(words):
    return {"type": "text", "text": words}


def call(call_id, name="gds__content-read", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments or []}


def result(call_id, value, is_error=False):
    content = json.dumps(value).replace("/", "\\/")
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}


def message(role, *blocks, ts=START):
    """One string is stored bare, and anything else as blocks."""
    if len(blocks) == 1 and isinstance(blocks[0], str):
        content = blocks[0]
    else:
        content = [text(block) if isinstance(block, str) else block for block in blocks]
    return {"role": role, "content": content} | ({"ts": ts} if ts else {})


def user(*blocks, **more):
    return message("user", *blocks, **more)


def assistant(*blocks, **more):
    return message("assistant", *blocks, **more)


def conversation(uuid, *messages, **more):
    return {
        "id": "5",
        "uuid": uuid,
        "user_id": "2",
        "title": f"Chat {uuid}",
        "messages": list(messages),
        "summary": "",
        "model": "m1",
        "archived": "0",
        "total_input_tokens": "120",
        "total_output_tokens": "8",
        "created_at": "2026-05-28 20:26:40",
        "updated_at": "2026-05-28 20:30:00",
    } | more


def write_export(file, *conversations):
    file.write_text(json.dumps(conversations, indent=2, ensure_ascii=False), encoding="utf-8")
    return file


def write_turns(folder, turns):
    messages = []
    for asked, answer in turns:
        messages += [user(asked), assistant(call("c1"))]
        messages += [user(result("c1", "ok")), assistant(answer)]
    return write_export(folder / "chat.json", conversation("chat", *messages))

"""Reread's own export."""

import json


def write_turns(folder, turns):
    entries = []
    for asked, answer in turns:
        entries.append({"kind": "message", "role": "user", "text": asked})
        entries.append({"kind": "tool_call", "name": "read", "output": "ok", "status": "done"})
        entries.append({"kind": "message", "role": "assistant", "text": answer})
    keyed = [entry | {"key": f"k{number}"} for number, entry in enumerate(entries)]
    conversations = [{"source": "openclaw", "native_id": "chat", "entries": keyed}]
    document = {"format": "reread.conversation", "version": 1, "conversations": conversations}
    (folder / "chat.json").write_text(json.dumps(document, indent=2))
    return folder / "chat.json"

"""Writes NeverWrite sessions as the app would."""

import json
from hashlib import sha256

START = 1_780_000_000_000


def row(row_id, content="", role="assistant", kind="text", second=0, **more):
    return {
        "id": row_id,
        "role": role,
        "kind": kind,
        "content": content,
        "timestamp": START + second * 1000,
    } | more


def prompt(row_id, content, **more):
    return row(row_id, content, role="user", **more)


def tool(call_id, output="", name="read", status="completed", target=None, title="Read a note", **more):
    meta = {"tool": name, "status": status, "target": target}
    return row(f"tool:{call_id}", output, kind="tool", title=title, meta=meta, **more)


def diff(path, kind, old, new, **more):
    return {"path": path, "kind": kind, "reversible": True, "old_text": old, "new_text": new} | more


def sessions_of(vault):
    return vault / ".neverwrite" / "sessions"


def device_sessions(app_data, vault_path):
    namespace = app_data / "ai-history" / "v1" / "vaults" / sha256(vault_path.encode()).hexdigest()
    namespace.mkdir(parents=True)
    state = {"version": 1, "vault_path": vault_path, "kind": {"status": "ready", "scope": "device"}}
    (namespace / "state.json").write_text(json.dumps(state))
    return namespace / "history" / "sessions"


def meta_of(session_id, **more):
    times = {"created_at": START, "updated_at": START + 60_000}
    return {"version": 1, "session_id": session_id, "model_id": "m1", "mode_id": "default"} | times | more


def encoded(item):
    """Bytes stand for themselves, so that a test can index a damaged row."""
    if isinstance(item, bytes):
        return item
    return json.dumps(item, ensure_ascii=False, separators=(",", ":")).encode()


def save(sessions, session_id, rows, folder_name=None, **meta):
    """Appends the first changed row and all after it, as a save does. Returns the session's folder."""
    folder = sessions / (folder_name or "session-" + sha256(session_id.encode()).hexdigest())
    folder.mkdir(parents=True, exist_ok=True)
    index = {"version": 1, "message_offsets": [], "message_lengths": [], "message_hashes": []}
    if (folder / "index.json").exists():
        index = json.loads((folder / "index.json").read_bytes())
    lines = [encoded(item) for item in rows]
    hashes = [sha256(line).hexdigest() for line in lines]
    same = 0
    while (
        same < min(len(hashes), len(index["message_hashes"]))
        and hashes[same] == index["message_hashes"][same]
    ):
        same += 1
    offsets = index["message_offsets"][:same]
    with (folder / "transcript.jsonl").open("ab") as transcript:
        for line in lines[same:]:
            offsets.append(transcript.tell())
            transcript.write(line + b"\n")
    lengths = [len(line) + 1 for line in lines]
    index |= {"message_offsets": offsets, "message_lengths": lengths, "message_hashes": hashes}
    fields = meta_of(session_id, message_count=len(rows)) | meta
    (folder / "session-meta.json").write_text(json.dumps(fields, indent=2))
    (folder / "index.json").write_text(json.dumps(index, indent=2))
    return folder


def save_legacy(sessions, session_id, rows, name="old.json", **meta):
    sessions.mkdir(parents=True, exist_ok=True)
    (sessions / name).write_text(json.dumps(meta_of(session_id, **meta) | {"messages": rows}, indent=2))
    return sessions / name


def add_blob(owner, data, blob_id="ma_" + "0" * 32):
    """Returns the attachment that names it."""
    folder = owner / "assets" / "chat" / ".neverwrite-managed" / "v1" / "blobs" / blob_id
    folder.mkdir(parents=True)
    (folder / "blob").write_bytes(data)
    return {"type": "file", "label": "Screenshot 1", "managedAttachmentId": blob_id, "mimeType": "image/png"}


def interrupt_compaction(folder, after_step):
    """Leaves the folder as NeverWrite's own compaction would, if killed after that step, from 1 to 9."""
    index = json.loads((folder / "index.json").read_bytes())
    data = (folder / "transcript.jsonl").read_bytes()
    lengths = index["message_lengths"]
    live = b"".join(
        data[at : at + length] for at, length in zip(index["message_offsets"], lengths, strict=True)
    )
    index["message_offsets"] = [sum(lengths[:number]) for number in range(len(lengths))]
    files = {
        "transcript": ("transcript.jsonl", live),
        "index": ("index.json", json.dumps(index).encode()),
        "metadata": ("session-meta.json", (folder / "session-meta.json").read_bytes()),
    }
    marker, backups, swaps = {"version": 1}, [], []
    for kind, (name, content) in files.items():
        staged, backup = f"{name}.compact-tmp.7.99", f"{name}.compact-bak.7.99"
        (folder / staged).write_bytes(content)
        marker |= {f"{kind}_tmp": staged, f"{kind}_backup": backup}
        backups.append((name, backup))
        swaps.append((staged, name))
    (folder / "compact-state.5.tmp").write_text(json.dumps(marker))
    for old, new in [("compact-state.5.tmp", "compact-state.json"), *backups, *swaps][: after_step - 1]:
        (folder / old).rename(folder / new)
    if after_step == 9:
        (folder / "compact-state.json").unlink()


def write_turns(folder, turns):
    """The one-file form: the other is addressed by byte offset, so it cannot be saved again."""
    rows = []
    for number, (asked, answer) in enumerate(turns):
        rows += [prompt(f"u{number}", asked), tool(number, "ok")]
        rows.append(row(f"a{number}", answer))
    return save_legacy(folder, "chat", rows, "chat.json")

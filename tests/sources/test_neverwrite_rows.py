from base64 import b64decode

import pytest

from tests.builders.neverwrite import add_blob, device_sessions, diff, prompt, row, save, sessions_of, tool

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
OPTIONS = [
    {"option_id": "1", "name": "Allow", "kind": "allow_once"},
    {"option_id": "2", "kind": "reject_once"},
]


@pytest.fixture
def entries(read, tmp_path):
    return lambda *rows: read(save(sessions_of(tmp_path), "s1", rows))[0]["entries"]


def request(kind, **meta):
    return row(f"{kind}:1", "May I?", kind=kind, meta=meta, permission_options=OPTIONS)


CASES = {
    "thinking": (row("t", "Hm", kind="thinking"), {"kind": "thinking", "text": "Hm"}),
    "read": (
        tool("c1", "Rye", target="a.md"),
        {
            "name": "read",
            "category": "read",
            "call_id": "c1",
            "subject": "a.md",
            "output": "Rye",
            "status": "done",
        },
    ),
    "command": (
        tool("c1", "ls", "execute", "in_progress", title="ls"),
        {"category": "run", "subject": "ls", "output": "", "status": "running"},
    ),
    "failure": (tool("c1", "Boom", status="failed"), {"status": "error"}),
    "subagent": (tool("c1", tool_action={"kind": "open_session", "session_id": "s2"}), {"child": "s2"}),
    "plan": (
        row("p", kind="plan", plan_entries=[{"content": "A", "status": "completed"}, {"content": "B"}]),
        {"category": "plan", "subject": "1 of 2 steps done", "output": "[x] A\n[ ] B"},
    ),
    "allowed": (
        request("permission", status="resolved", resolved_option="1"),
        {"status": "done", "output": "Allow"},
    ),
    "refused": (request("permission", status="resolved", resolved_option="2"), {"status": "denied"}),
    "waiting": (request("user_input_request", status="pending"), {"subject": "May I?", "status": "pending"}),
    "declined": (
        request("url_elicitation_request", action="decline"),
        {"category": "web", "status": "denied"},
    ),
    "picture": (request("image", image_status="failed", error="No"), {"status": "error", "output": "No"}),
    "turn": (
        row("s", "New turn", "system", "status", meta={"status_event": "turn_started"}),
        {"kind": "notice", "tone": "info", "text": ""},
    ),
    "status": (
        row("s", "Audit", "system", "status", title="Started"),
        {"tone": "info", "text": "Started: Audit"},
    ),
    "error": (
        row("e", "Lost", kind="error", title="Lost"),
        {"kind": "notice", "tone": "error", "text": "Lost"},
    ),
    "unknown": (row("x", "Hi", "critic", "poem"), {"role": "system", "label": "critic", "text": "Hi"}),
    "selection": (prompt("u", "<attached_selection a>"), {"role": "system", "label": "Attached selection"}),
    "hand-off": (
        prompt("u", "Saved transcript:\nA\nNew user message:\nB"),
        {"role": "system", "label": "Context hand-off"},
    ),
    "mentions": (
        prompt("u", "[@|A%20%5Bb%5D] [📎|caf%C3%A9] [@📁|x%20y] [@50%25]"),
        {"role": "user", "text": "[@A [b]] [📎 café] [@📁 x y] [@50%25]"},
    ),
    "attachments": (
        prompt(
            "u",
            "See [@A]",
            attachments=[{"label": "A"}, {"label": "B"}, {"label": "C", "transcription": "Hi"}],
        ),
        {"text": "See [@A]\n\n[📎 B]\n\n[📎 C] Hi"},
    ),
}


@pytest.mark.parametrize(("stored", "wanted"), CASES.values(), ids=CASES)
def test_what_each_row_becomes(entries, stored, wanted):
    _, entry = entries(prompt("first", "Go"), stored)
    assert {name: entry.get(name) for name in wanted} == wanted


def test_keys_are_frozen(entries):
    restored = request("user_input_request") | {"id": "restored:user-input:1"}
    found = entries(prompt("u", "A"), prompt("u", "B"), row("blank", " "), restored, tool("c1"), b"{oops")
    assert [entry["key"] for entry in found] == [
        "u",
        "u#1",
        "user-input:1",
        "tool:c1",
        "damaged:064c53c178d1c9df",
    ]


def test_replies_carry_the_model_of_their_turn(entries):
    turns = [prompt(model, "Go", turn_provenance={"model_id": model}) for model in ("m1", "m2")]
    found = entries(turns[0], row("a", "One"), turns[1], row("b", "Two"))
    assert [entry.get("model") for entry in found] == [None, "m1", None, "m2"]


def test_diffs_become_changes(entries):
    hunk = {
        "old_start": 6,
        "new_start": 7,
        "lines": [{"type": "context", "text": "k"}, {"type": "add", "text": "n"}],
    }
    diffs = [
        diff("a", "add", None, "x\n"),
        diff("b", "update", "x\n", "y\n"),
        diff("c", "update", "", "n\n", hunks=[hunk]),
        diff("d", "update", None, "x\n", reversible=False),
        diff("e", "delete", "[file deleted]", None),
        diff("f", "move", "x\n", "x\n", previous_path="g"),
    ]
    (card,) = entries(tool("c1", name="edit", diffs=[diff("ignored", "add", None, "")], review_diffs=diffs))
    assert [(c["path"], c["kind"], [tuple(h.values()) for h in c["hunks"]]) for c in card["changes"]] == [
        ("a", "create", [(1, 1, ["+x"])]),
        ("b", "edit", [(None, None, ["-x", "+y"])]),
        ("c", "edit", [(6, 7, [" k", "+n"])]),
        ("d", "edit", [(None, None, [" x"])]),
        ("e", "delete", []),
        ("f", "move", []),
    ]
    assert card["changes"][-1]["previous_path"] == "g"


@pytest.mark.parametrize("scope", ["vault", "device"])
def test_a_pasted_image_comes_from_the_owner_of_the_storage_root(read, tmp_path, scope):
    sessions = sessions_of(tmp_path) if scope == "vault" else device_sessions(tmp_path, "/notes")
    attachment = add_blob(sessions.parent.parent, b64decode(PNG))
    (found,) = read(save(sessions, "s1", [prompt("u", "[Screenshot 1]", attachments=[attachment])]))
    assert found["entries"][0]["images"] == [{"media_type": "image/png", "data": PNG, "url": None}]


def test_no_image_comes_from_outside_the_blobs(read, tmp_path):
    outside, vault = tmp_path / "private.png", tmp_path / "vault"
    outside.write_bytes(b64decode(PNG))
    linked = add_blob(vault, b"")
    (blob,) = vault.rglob("blob")
    blob.unlink()
    blob.symlink_to(outside)
    named = {"label": "P", "path": str(outside), "filePath": str(outside), "managedAttachmentId": "../../x"}
    (found,) = read(save(sessions_of(vault), "s1", [prompt("u", "See", attachments=[linked, named])]))
    assert "images" not in found["entries"][0]
    assert found["entries"][0]["text"] == "See\n\n[📎 Screenshot 1]\n\n[📎 P]"

"""Each recorded edit, reverted in the file as that edit left it, with a line added above."""

import json

from reread.features.reverts.reversal import reversed_in
from reread.model.json_values import parse_json
from reread.sources.claude_code.source import ClaudeCode


def patched(before, hunks):
    """Applies the recorded patch, which the revert never uses, and so checks it."""
    lines = before.split("\n")
    for hunk in reversed(hunks):
        start = hunk["oldStart"] - 1
        lines[start : start + hunk["oldLines"]] = [line[1:] for line in hunk["lines"] if line[0] in " +"]
    return "\n".join(lines)


def test_every_recorded_edit_with_its_earlier_text_is_reverted_exactly(samples, history):
    history.folders.add(str(samples / "claude-code/projects"), received=False)
    history.sync.run()
    snapshot, count = history.conversations.all(), 0
    for edit in (edit for found in snapshot.top_level() for edit in history.reverts.edits(snapshot, found)):
        records = edit.transcript.raw_records(edit.call)
        result = json.loads(records[-1]).get("toolUseResult") or {}
        if before := result.get("originalFile") or result.get("originalFileContents"):
            call = edit.transcript.uncut(edit.call)
            texts = ClaudeCode().exact_texts(call, call.changes[0], [*map(parse_json, records)])
            after = patched(before, result["structuredPatch"])
            assert edit.can_be_undone
            assert texts.after.rstrip("\n") == after.rstrip("\n")
            later = "added\n" if result["structuredPatch"][0]["oldStart"] > 1 else ""
            assert reversed_in(later + texts.after, texts) == later + before
            count += 1
    assert count >= 80

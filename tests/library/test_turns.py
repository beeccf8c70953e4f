"""The rows that ingest writes for turns and file changes."""

from reread.library.turns import changed_files_of, turns_of
from tests.builders.claude_code import Session, tool_use
from tests.exporting import export_all


def rows_of(history):
    history.sync.run()
    (conversation,) = history.conversations.all().conversations
    database, copy = history.sync.database, conversation.copy.number
    return turns_of(database, copy), changed_files_of(database, copy)


def test_turns_and_changes_are_counted_as_they_arrive_and_survive_an_export(history, tmp_path):
    chat, file = Session(), tmp_path / "shop.py"
    first = chat.prompt("Make the shop")
    chat.create(file, "one\ntwo\n")
    chat.reply(tool_use("slow", command="make"), tokens=5)
    chat.write(tmp_path / "logs")
    history.folders.add(tmp_path / "logs", received=False)
    assert [(turn.calls, turn.failures) for turn in rows_of(history)[0]] == [(2, 0)]

    second = chat.prompt("Mend it")
    chat.result("slow", "No rule", is_error=True)
    chat.edit(file, "two\n", "three\nfour\n")
    chat.reply("Mended", tokens=100)
    chat.write(tmp_path / "logs")
    turns, changes = rows_of(history)
    assert [(turn.key, turn.calls, turn.failures, turn.usage.output_tokens) for turn in turns] == [
        (first["uuid"], 2, 1, 15),
        (second["uuid"], 1, 0, 110),
    ]
    assert turns[0].started_at < turns[0].ended_at < turns[1].started_at < turns[1].ended_at
    assert all(0 < turn.context_tokens < turn.usage.total_tokens for turn in turns)
    assert [
        (each.path, each.kind, each.status, each.lines_added, each.lines_removed) for each in changes
    ] == [
        (str(file), "create", "done", 2, 0),
        (str(file), "edit", "done", 2, 1),
    ]

    # An export lists all usage after its last entry.
    with history.of_paths([export_all(history, str(tmp_path / "out.json")).files[0]]) as apart:
        exported_turns, exported_changes = rows_of(apart)
    assert [turn.usage for turn in exported_turns] == [turn.usage for turn in turns]
    assert exported_changes == changes

"""A reading that ends after its batch's deadline is taken up again from its last checkpoint."""

import pytest

from reread.model.conversation import Metadata
from reread.model.events import Checkpoint, Select
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan
from tests.builders import chatgpt, claude_ai, gemini

SAID = (gemini.user("u1", "Hello"), gemini.reply("a1", "Hi"))
WRITERS = {
    "chatgpt": lambda folder: chatgpt.write_export(folder, chatgpt.Chat().user("u1", "Hello")),
    "claude-ai": lambda folder: claude_ai.write_export(
        folder, claude_ai.conversation(claude_ai.message("u1", "human", "Hello"))
    ),
    "gemini document": lambda folder: gemini.write_document(folder, *SAID),
    "gemini rewound log": lambda folder: gemini.write_log(folder, *SAID, {"$rewindTo": "a1"}),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_that_was_read_whole_is_not_started_again(tmp_path, form):
    (unit,) = Scan(SOURCES).units(str(WRITERS[form](tmp_path)))
    source = source_named(unit.source)
    *_, checkpoint = source.read(unit, None)
    assert {type(event) for event in source.read(unit, checkpoint.state)} <= {Select, Metadata, Checkpoint}

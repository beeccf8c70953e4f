"""Compares what Reread made of a corpus with the corpus's `truth.json`."""

import json
import re

from reread.history import History
from reread.model.outline import Mark
from reread.reading.places import Places
from tests.benchmarks.table import Failure

_EXPORTED_CALL = re.compile(rb'"kind": ?"tool_call"')


def truth_of(corpus):
    return json.loads((corpus / "truth.json").read_bytes())


def check_library(home, corpus):
    truth = truth_of(corpus)
    with History(Places.under(home, reads_usual_folders=False)) as history:
        shelf = history.shelf()
        names = sorted(found.copy.native_id for found in shelf.conversations)
        if names != sorted(truth):
            raise Failure(
                f"The {len(names)} conversations of {corpus.name} are not the {len(truth)} expected."
            )
        if problems := history.problems():
            raise Failure(f"{problems[0].location}: {problems[0].reason}")
        for found in shelf.conversations:
            facts, expected = _facts(history.open(shelf, found)), truth[found.copy.native_id]
            if facts != expected:
                raise Failure(f"{found.id} in {corpus.name} has {facts}, not {expected}.")


def check_export(file, corpus):
    with file.open("rb") as stream:
        calls = sum(len(_EXPORTED_CALL.findall(line)) for line in stream)
    expected = sum(session["tool_calls"] for session in truth_of(corpus).values())
    if calls != expected:
        raise Failure(f"The export of {corpus.name} has {calls} tool calls, not {expected}.")


def _facts(transcript):
    marks = transcript.outline.marks.replace(bytes([Mark.EDIT]), bytes([Mark.CALL]))

    def last_word_of_first(mark):
        return (
            transcript.uncut(transcript.entry(marks.index(mark))).text.split()[-1] if mark in marks else None
        )

    return {
        "prompts": marks.count(Mark.PROMPT),
        "tool_calls": marks.count(Mark.CALL),
        "output_tokens": transcript.conversation.copy.usage.output_tokens,
        "prompt_word": last_word_of_first(Mark.PROMPT),
        "output_word": last_word_of_first(Mark.CALL),
    }

"""What must hold for any input. Each raises when it does not."""

import io
import json
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

import jsonschema

from reread.features.memory.stores import read_store
from reread.features.search import queries
from reread.features.search.syntax import parse_query
from reread.files.nodes import READ_ERRORS
from reread.history import History
from reread.model.errors import RereadError
from reread.places import Places
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan
from tests.exporting import export_all


@cache
def _validator():
    schema = json.loads(files("reread.resources").joinpath("conversation.schema.json").read_bytes())
    return jsonschema.validators.validator_for(schema)(schema)


@contextmanager
def _empty_history(*paths):
    with tempfile.TemporaryDirectory() as home:
        places = Places(cache=Path(home, "cache"), data=Path(home, "data"))
        with History(places, [str(path) for path in paths]) as history:
            yield history


def _none_is_our_fault(problems):
    faults = [each.reason for each in problems if "Reread failed" in each.reason]
    assert not faults, faults


def export_of(folder):
    out = io.BytesIO()
    with _empty_history(folder) as history:
        history.sync.run()
        _none_is_our_fault(history.diagnostics.problems())
        if history.conversations.all().conversations:
            export_all(history, out)
    return out.getvalue()


def readers_cope(folder):
    """A reader may refuse a file, but only with a reason."""
    if folder.name == "memories":
        with suppress(RereadError):
            read_store(folder / "memories.json")
    scan = Scan(SOURCES)
    for unit in scan.units(str(folder)):
        with suppress(*READ_ERRORS):
            list(source_named(unit.source).read(unit, None))
    _none_is_our_fault(scan.problems)


def library_copes(folder):
    """Whatever was read can be stored, and exports as the schema says."""
    if folder.name == "memories":
        with _empty_history() as history, suppress(RereadError):
            history.memory_editor.import_from(folder / "memories.json")
            history.recall.decays(1_780_000_000_000)
    elif data := export_of(folder):
        document = json.loads(data)
        _validator().validate(document)
        for conversation in document["conversations"]:
            keys = [entry["key"] for entry in conversation["entries"]]
            assert len(set(keys)) == len(keys), "Two entries share a key."


def query_is_understood(text):
    query = parse_query(text)
    assert all(term.text for term in query.terms) and all(each.value for each in query.filters)
    assert not any(term.is_open for term in query.terms[:-1])
    assert list(queries.tiers(query, queries.Scope([1], [2])))

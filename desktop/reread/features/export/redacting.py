"""Scans and redacts every string of an export, except the fixed words of the export format."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields
from itertools import chain

import orjson

from reread.features.redaction import Replacer, Scanner, suspect_lines
from reread.files.json_writer import Serialised, serialised
from reread.model.entries import Json
from reread.model.usage import Usage
from reread.sources.export.writer import Forms

Form = dict[str, Json]
_FORMAT_FIELDS = {
    *("seq", "kind", "at", "active", "role", "status", "category", "divider", "tone", "ended_at", "data"),
    *("source", "started_at", "updated_at", "type", "state", "left_out", "old_start", "new_start"),
    *("usage", "message_count", "reset_count", "warmup", "redacted"),
    *(field.name for field in fields(Usage)),
}
_NESTED = frozenset(("changes", "hunks", "images", "notes", "lineage", "relationship", "view"))
_IDS = frozenset(("id", "parent", "aliases"))
_IDENTIFIER_FIELDS = _IDS | {
    *("key", "parent_key", "after_key", "from_key", "copied_through", "call_id", "child"),
    *("native_id", "source_session_id"),
}
_RUNS_AHEAD = 3


def scan(forms: Forms, scanner: Scanner) -> None:
    for form in chain([forms.head], forms.entries, forms.usage_calls):
        scan_form(form, scanner)


def scan_form(form: Form, scanner: Scanner) -> None:
    scanner.scan([*_values(form)])


def watched(forms: Forms, scanner: Scanner) -> Forms:
    """Serialises the entries unchanged, and scans those that may hold a secret so that the user can be warned."""
    scanner.scan([*_values(forms.head)])
    return forms._replace(entries=_watched(serialised(forms.entries), scanner))


def _watched(runs: Iterable[Serialised], scanner: Scanner) -> Iterator[Serialised]:
    """Yields each batch of serialised entries while another thread picks the lines to scan."""
    pending: deque[Future[list[bytes]]] = deque()

    def scan_oldest() -> None:
        for line in pending.popleft().result():
            scanner.scan([*_values(orjson.loads(line.rstrip(b",")))])

    with ThreadPoolExecutor(1, "watcher") as thread:
        for run in runs:
            pending.append(thread.submit(suspect_lines, run.data))
            if len(pending) > _RUNS_AHEAD:
                scan_oldest()
            yield run
        while pending:
            scan_oldest()


def redacted(forms: Forms, replacer: Replacer) -> Forms:
    prefix = f"{forms.head['source']}:"

    def of_id(value: Json) -> Json:
        if isinstance(value, list):
            return [*map(of_id, value)]
        return value and prefix + replacer.redacted(value.removeprefix(prefix))

    def of_form(form: Form) -> Form:
        return _mapped(form, replacer.redacted, replacer.redacted)

    head = _mapped(forms.head, replacer.redacted, of_id) | {"redacted": True}
    return Forms(head, map(of_form, forms.entries), map(of_form, forms.usage_calls))


def _values(form: Form) -> Iterator[Json]:
    for name, value in form.items():
        if name in _NESTED:
            for each in value if isinstance(value, list) else [value]:
                yield from _values(each)
        elif value and name not in _FORMAT_FIELDS:
            # Called an ID, a random string is not taken for a secret.
            yield {"id": value} if name in _IDENTIFIER_FIELDS and isinstance(value, str) else value


def _mapped(form: Form, of_text: Callable[[Json], Json], of_id: Callable[[Json], Json]) -> Form:
    result = {}
    for name, value in form.items():
        if name in _FORMAT_FIELDS or not value:
            result[name] = value
        elif name not in _NESTED:
            result[name] = (of_id if name in _IDS else of_text)(value)
        elif isinstance(value, list):
            result[name] = [_mapped(each, of_text, of_id) for each in value]
        else:
            result[name] = _mapped(value, of_text, of_id)
    return result

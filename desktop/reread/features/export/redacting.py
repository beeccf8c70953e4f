"""Scans and redacts every string of an export, except the fixed words of the export format."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import fields
from functools import lru_cache, partial

import orjson

from reread.features.export.workers import Workers
from reread.features.redaction import Replacer, Scanner, Sighting, suspect_lines
from reread.files.json_writer import Serialised, serialised
from reread.model.entries import Json
from reread.model.json_values import as_object
from reread.model.usage import Usage
from reread.sources.export.writer import Forms

Form = dict[str, Json]
Sightings = dict[str, Sighting]
_FORMAT_FIELDS = {
    *("seq", "kind", "at", "active", "role", "status", "category", "divider", "tone", "ended_at", "data"),
    *("source", "started_at", "updated_at", "type", "state", "left_out", "old_start", "new_start"),
    *("usage", "message_count", "reset_count", "warmup", "redacted"),
    *(field.name for field in fields(Usage)),
}
_NESTED = frozenset(("changes", "hunks", "images", "notes", "lineage", "relationship", "view"))
# These mostly repeat one of a call's arguments, which is scanned and counted once.
_REPEATS = frozenset(("subject", "command", "path"))
_IDS = frozenset(("id", "parent", "aliases"))
_IDENTIFIER_FIELDS = _IDS | {
    *("key", "parent_key", "after_key", "from_key", "copied_through", "call_id", "child"),
    *("native_id", "source_session_id"),
}


class Scan:
    """Hands values to the workers in batches, and gives the scanner what they saw, in the values' order."""

    def __init__(self, scanner: Scanner, workers: Workers) -> None:
        self._scanner, self._workers = scanner, workers
        self._batches: deque[Future[Sightings]] = deque()

    def add(self, values: Iterable[Json]) -> None:
        for run in serialised(values):
            self._submit(_sightings_in, run)

    def watched(self, forms: Forms) -> Forms:
        """Serialises the entries unchanged, and scans those that may hold a secret so that the user can be warned."""

        def entries() -> Iterator[Serialised]:
            for run in serialised(forms.entries):
                self._submit(_sightings_in_suspects, run)
                yield run

        self.add([values_of(forms.head)])
        return forms._replace(entries=entries())

    def finished(self) -> Scanner:
        while self._batches:
            self._scanner.merge(self._batches.popleft().result())
        return self._scanner

    def _submit(self, work: Callable[[Callable[[], Scanner], bytes], Sightings], run: Serialised) -> None:
        self._batches.append(self._workers.submit(partial(work, self._scanner.another), run.data))
        while self._batches and self._batches[0].done():
            self._scanner.merge(self._batches.popleft().result())


def _sightings_in(new_scanner: Callable[[], Scanner], batch: bytes) -> Sightings:
    scanner = new_scanner()
    for value in orjson.loads(b"[%b]" % batch):
        scanner.scan(value)
    return scanner.sightings


def _sightings_in_suspects(new_scanner: Callable[[], Scanner], batch: bytes) -> Sightings:
    scanner = new_scanner()
    for line in suspect_lines(batch):
        scanner.scan(values_of(orjson.loads(line.rstrip(b","))))
    return scanner.sightings


def values_of(form: Form) -> list[Json]:
    """Returns what is to be scanned of a header, an entry or a usage call."""
    return [*_values(form, [*as_object(form.get("input")).values()])]


def redacted(forms: Forms, replacer: Replacer, workers: Workers | None = None) -> Forms:
    """Puts the placeholders in. With `workers`, the entries come back serialised."""
    prefix = f"{forms.head['source']}:"

    def of_id(value: Json) -> Json:
        if isinstance(value, list):
            return [*map(of_id, value)]
        return value and prefix + replacer.redacted(value.removeprefix(prefix))

    def of_form(form: Form) -> Form:
        return _mapped(form, replacer.redacted, replacer.redacted)

    head = _mapped(forms.head, replacer.redacted, of_id) | {"redacted": True}
    entries = _redacted_by(workers, forms.entries, replacer) if workers else map(of_form, forms.entries)
    return Forms(head, entries, map(of_form, forms.usage_calls))


def _redacted_by(workers: Workers, entries: Iterable[Form], replacer: Replacer) -> Iterator[Serialised]:
    work = partial(_redacted_batch, pickle.dumps(replacer.findings))
    for data, used in workers.map(work, (run.data for run in serialised(entries))):
        replacer.used |= used
        yield Serialised(data)


def _redacted_batch(findings: bytes, batch: bytes) -> tuple[bytes, set[str]]:
    replacer = _replacer_of(findings)
    forms = (_mapped(form, replacer.redacted, replacer.redacted) for form in orjson.loads(b"[%b]" % batch))
    return b",\n".join(map(orjson.dumps, forms)), replacer.used


@lru_cache(maxsize=1)
def _replacer_of(findings: bytes) -> Replacer:
    return Replacer(pickle.loads(findings))


def _values(form: Form, arguments: list[Json]) -> Iterator[Json]:
    for name, value in form.items():
        if name in _NESTED:
            for each in value if isinstance(value, list) else [value]:
                yield from _values(each, arguments)
        elif value and name not in _FORMAT_FIELDS and not (name in _REPEATS and value in arguments):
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

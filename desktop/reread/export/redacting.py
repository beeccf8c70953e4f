"""Shows the scanner, and then the replacer, every string of an export but the format's own words."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields
from itertools import chain

import orjson

from reread.model.entries import Json
from reread.model.usage import Usage
from reread.redaction.replacer import Replacer
from reread.redaction.scanner import Scanner, suspect_lines
from reread.sources.export.writer import Forms

Form = dict[str, Json]
_OURS = {
    *("seq", "kind", "at", "active", "role", "status", "category", "divider", "tone", "ended_at", "data"),
    *("source", "started_at", "updated_at", "type", "state", "left_out", "old_start", "new_start"),
    *(
        "usage",
        "message_count",
        "reset_count",
        "warmup",
        "redacted",
        *(field.name for field in fields(Usage)),
    ),
}
_NESTED = frozenset(("changes", "hunks", "images", "notes", "lineage", "relationship"))
_IDS = frozenset(("id", "parent", "aliases"))
_BATCH_BYTES = 1 << 20


def scan(forms: Forms, scanner: Scanner) -> None:
    for form in chain([forms.head], forms.entries, forms.usage_calls):
        scanner.scan([*_values(form)])


def watched(forms: Forms, scanner: Scanner) -> Forms:
    """The same, with a scan on the way of whatever may hold a secret."""
    scanner.scan([*_values(forms.head)])
    return forms._replace(entries=_watched(forms.entries, scanner))


def _watched(entries: Iterable[Form], scanner: Scanner) -> Iterator[Form]:
    """Another thread sifts each batch while the next is being written."""

    def scan_suspects(sifted: Future[list[bytes]]) -> None:
        for line in sifted.result():
            scanner.scan([*_values(orjson.loads(line))])

    with ThreadPoolExecutor(1, "watcher") as thread:
        lines, size, sifted = [], 0, thread.submit(suspect_lines, b"")
        for form in entries:
            has_images = "images" in form
            lines.append(
                orjson.dumps(form | {"images": _without_data(form["images"])} if has_images else form)
            )
            if (size := size + len(lines[-1])) > _BATCH_BYTES:
                scan_suspects(sifted)
                lines, size, sifted = [], 0, thread.submit(suspect_lines, b"\n".join(lines))
            yield form
        scan_suspects(sifted)
        scan_suspects(thread.submit(suspect_lines, b"\n".join(lines)))


def _without_data(images: list[Form]) -> list[Form]:
    return [image | {"data": None} for image in images]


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
        elif value and name not in _OURS:
            yield value


def _mapped(form: Form, of_text: Callable[[Json], Json], of_id: Callable[[Json], Json]) -> Form:
    result = {}
    for name, value in form.items():
        if name in _OURS or not value:
            result[name] = value
        elif name not in _NESTED:
            result[name] = (of_id if name in _IDS else of_text)(value)
        elif isinstance(value, list):
            result[name] = [_mapped(each, of_text, of_id) for each in value]
        else:
            result[name] = _mapped(value, of_text, of_id)
    return result

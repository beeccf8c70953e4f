"""Stores images and very large texts outside the pages, once each, under their hash."""

import binascii
import sqlite3
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

import orjson

from reread.library.packing import compress, expand
from reread.library.rows import changes_of
from reread.model.changes import FileChange
from reread.model.entries import Cut, Entry, Image, Json, ToolCall
from reread.model.errors import Outdated

LARGEST_ROW_BYTES = 128 << 10
_PREVIEW_CHARACTERS = 12_000
_PREVIEW_HUNK_LINES = 60
_PREVIEW_CHANGES = 50


def load_blob(connection: sqlite3.Connection, digest: str) -> bytes:
    row = connection.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
    if row is None:
        raise Outdated
    return expand(row[0])


def uncut(entry: Entry, load: Callable[[str], bytes]) -> Entry:
    """Returns the entry with the full text and details that `NewBlobs.cut` moved into blobs."""
    cut = entry.cut
    if cut is None:
        return entry
    if cut.text_digest:
        entry = replace(entry, text=load(cut.text_digest).decode())
    if cut.details_digest and isinstance(entry, ToolCall):
        arguments, changes, request, result = orjson.loads(load(cut.details_digest))
        entry = replace(entry, input=arguments, changes=changes_of(changes))
        entry = replace(entry, view_request=request, view_result=result)
    return replace(entry, cut=None)


def with_image_data(entry: Entry, load: Callable[[str], bytes]) -> Entry:
    """Returns the entry with the bytes of its images loaded from their blobs."""
    if not entry.images:
        return entry
    images = tuple(
        replace(image, data=b64encode(load(image.digest)).decode()) if image.digest else image
        for image in entry.images
    )
    return replace(entry, images=images)


class NewBlobs:
    """Collects new blobs until the transaction that saves their pages."""

    def __init__(self) -> None:
        self._waiting: dict[str, bytes] = {}

    def store_images(self, images: tuple[Image, ...]) -> tuple[Image, ...]:
        return tuple(self._store_image(image) for image in images)

    def cut(self, entry: Entry) -> Entry:
        """Shrinks an entry that is too large for a page, by moving its large parts into blobs and keeping previews."""
        cut = Cut()
        if len(entry.text) > _PREVIEW_CHARACTERS:
            cut = Cut(self._add(entry.text.encode()), entry.text.rstrip("\n").count("\n") + 1)
            entry = replace(entry, text=entry.text[:_PREVIEW_CHARACTERS])
        if isinstance(entry, ToolCall):
            details = orjson.dumps([entry.input, entry.changes, entry.view_request, entry.view_result])
            if len(details) > LARGEST_ROW_BYTES // 2:
                cut = replace(cut, details_digest=self._add(details))
                changes = tuple(map(_change_preview, entry.changes[:_PREVIEW_CHANGES]))
                entry = replace(entry, input=_input_preview(entry.input), changes=changes)
                entry.view_request = entry.view_request and _input_preview(entry.view_request)
                entry.view_result = entry.view_result and _input_preview(entry.view_result)
        return replace(entry, cut=cut)

    def save(self, connection: sqlite3.Connection, copy: int) -> None:
        for digest, packed in self._waiting.items():
            connection.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, packed))
            connection.execute("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)", (copy, digest))
        self._waiting.clear()

    def _store_image(self, image: Image) -> Image:
        if not image.data:
            return image
        try:
            return replace(image, data=None, digest=self._add(b64decode(image.data + "==")))
        except (binascii.Error, ValueError):
            return replace(image, data=None)

    def _add(self, data: bytes) -> str:
        digest = sha256(data).hexdigest()
        if digest not in self._waiting:
            self._waiting[digest] = compress(data)
        return digest


def _input_preview(arguments: Json) -> Json:
    if not isinstance(arguments, dict):
        return orjson.dumps(arguments).decode()[:_PREVIEW_CHARACTERS]
    plain = [(name, value) for name, value in arguments.items() if not isinstance(value, (dict, list))][:10]
    return {name[:200]: value[:2000] if isinstance(value, str) else value for name, value in plain}


def _change_preview(change: FileChange) -> FileChange:
    hunks = (
        replace(hunk, lines=tuple(line[:400] for line in hunk.lines[:_PREVIEW_HUNK_LINES]))
        for hunk in change.hunks[:1]
    )
    return replace(change, hunks=tuple(hunks))

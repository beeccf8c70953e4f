"""Writes and checks a bundle, which is a zip of an export's files with a manifest of their checksums."""

import hashlib
import time
import zipfile
from collections.abc import Callable, Iterator
from typing import IO

import orjson

from reread.files.nodes import READ_ERRORS, Node
from reread.model.entries import Json
from reread.model.errors import reason_of
from reread.model.json_values import as_list, as_object, as_text
from reread.sources.source import Listing

FORMAT = "reread.bundle"
_MANIFEST = "manifest.json"
_MISMATCH = "its checksum does not match the bundle's manifest, so it was changed or damaged"


class _HashingWriter:
    """Passes bytes on to a stream, and hashes them."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out, self.digest = out, hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.digest.update(data)
        self._out.write(data)

    def writelines(self, pieces: Iterator[bytes]) -> None:
        for piece in pieces:
            self.write(piece)


def write_bundle(out: IO[bytes], writers: dict[str, Callable[[Json], None]]) -> None:
    """Writes a bundle. Each writer is given a stream for the file with its name."""
    files = []
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.comment = FORMAT.encode()
        for name, write in writers.items():
            with bundle.open(_member(name), "w", force_zip64=True) as member:
                write(summing := _HashingWriter(member))
            size = bundle.getinfo(name).file_size
            files.append({"name": name, "bytes": size, "sha256": summing.digest.hexdigest()})
        manifest = {"format": FORMAT, "version": 1, "files": files}
        bundle.writestr(_member(_MANIFEST), orjson.dumps(manifest, option=orjson.OPT_INDENT_2))


def check_bundle(listing: Listing) -> dict[str, list[str]]:
    """If the folder is a bundle, reports the files that do not match its manifest, and returns why by location."""
    manifest, faults = listing.children.get(_MANIFEST), {}
    for name, wanted in listing.remember(manifest, "bundle", _checksums) if manifest else ():
        try:
            file = listing.folder.child(name)
            if listing.remember(file, "sha256", Node.sha256) != wanted:
                listing.report(file, _MISMATCH)
                faults[file.location] = [_MISMATCH]
        except READ_ERRORS as error:
            reason = f"{name}, which the bundle's manifest lists, cannot be checked: {reason_of(error)}"
            listing.report(listing.folder, reason)
        # The manifest and the readable page only repeat the JSON, and so are not listed as skipped.
        for extra in (manifest, listing.children.get(name) if name.endswith(".html") else None):
            if extra:
                listing.claim(extra)
    return faults


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, time.localtime()[:6])
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
    return member


def _checksums(manifest: Node) -> list[list[str]]:
    fields = as_object(manifest.json())
    listed = map(as_object, as_list(fields.get("files")) if fields.get("format") == FORMAT else ())
    return [[as_text(each.get("name")), as_text(each.get("sha256"))] for each in listed]

"""A bundle: a zip of an export's files, with a manifest of their checksums."""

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


class _Summing:
    def __init__(self, out: IO[bytes]) -> None:
        self._out, self.digest = out, hashlib.sha256()

    def write(self, data: bytes) -> None:
        self.digest.update(data)
        self._out.write(data)

    def writelines(self, pieces: Iterator[bytes]) -> None:
        for piece in pieces:
            self.write(piece)


def write_bundle(out: IO[bytes], writers: dict[str, Callable[[Json], None]]) -> None:
    """Each writer is given a stream for the file with its name."""
    files = []
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.comment = FORMAT.encode()
        for name, write in writers.items():
            with bundle.open(_member(name), "w", force_zip64=True) as member:
                write(summing := _Summing(member))
            files.append(
                {"name": name, "bytes": bundle.getinfo(name).file_size, "sha256": summing.digest.hexdigest()}
            )
        manifest = {"format": FORMAT, "version": 1, "files": files}
        bundle.writestr(_member(_MANIFEST), orjson.dumps(manifest, option=orjson.OPT_INDENT_2))


def faults_in(listing: Listing) -> Iterator[tuple[Node, str]]:
    """What does not match the manifest, if the folder is a bundle, packed or not."""
    for name, wanted in _listed(listing):
        try:
            file = listing.folder.child(name)
            if listing.remember(file, "sha256", Node.sha256) != wanted:
                yield file, "its checksum does not match the bundle's manifest, so it was changed or damaged"
        except READ_ERRORS as error:
            yield (
                listing.folder,
                f"{name}, which the bundle's manifest lists, cannot be checked: {reason_of(error)}",
            )


def claim_extras(listing: Listing) -> None:
    """Claims a bundle's manifest and readable page, which repeat its JSON and so are no skipped files."""
    listed = [name for name, _ in _listed(listing)]
    for name in [_MANIFEST, *(name for name in listed if name.endswith(".html"))] if listed else ():
        if file := listing.children.get(name):
            listing.claim(file)


def _listed(listing: Listing) -> list[list[str]]:
    manifest = listing.children.get(_MANIFEST)
    return as_list(listing.remember(manifest, "bundle", _checksums)) if manifest else []


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, time.localtime()[:6])
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
    return member


def _checksums(manifest: Node) -> list[list[str]]:
    fields = as_object(manifest.json())
    listed = map(as_object, as_list(fields.get("files")) if fields.get("format") == FORMAT else ())
    return [[as_text(each.get("name")), as_text(each.get("sha256"))] for each in listed]

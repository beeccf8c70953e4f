"""Opens a zip, a tar, a compressed file or a file that was saved in another form as a folder of plain files."""

import re
import tarfile
import threading
from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath

from reread.files.members import Archive, MemberNode, member_at, spooled_member
from reread.files.nodes import Node, Unreadable
from reread.files.resaved import CUT_MARK, Spans, open_resaved
from reread.files.spools import ZSTD_MAGIC, Spool, unpacked_chunks
from reread.files.zips import open_zip

_MAGICS = {
    "zip": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": re.escape(ZSTD_MAGIC),
    "tar": rb".{257}ustar[\x00 ]",
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
}
_ANY_MAGIC = re.compile(b"|".join(b"(%b)" % magic for magic in _MAGICS.values()), re.DOTALL)
_MAGIC_BYTES = 512
_MOST_OPEN = 8
_open: OrderedDict[tuple[str, str, Spans], Archive] = OrderedDict()
_lock = threading.RLock()


def format_of(start: bytes) -> str | None:
    """Names the kind of archive or compression that a file starts like, if any."""
    return list(_MAGICS)[(match.lastindex or 0) - 1] if (match := _ANY_MAGIC.match(start)) else None


def open_archive(file: Node, spans: Spans = ()) -> MemberNode:
    """Returns an archive's top folder. The last few stay open, since each file is looked up by its location."""
    key = file.location, file.stat.stamp, spans
    with _lock:
        archive = _open[key] = _open.pop(key) if key in _open else _opened(file, spans)
        while len(_open) > _MOST_OPEN:
            _open.popitem(last=False)
    return MemberNode(archive)


def _opened(file: Node, spans: Spans) -> Archive:
    with file.open() as stream:
        kind = format_of(stream.read(_MAGIC_BYTES))
    if kind is None:
        return open_resaved(file, spans)
    if kind in ("7z", "RAR"):
        raise Unreadable(f"it is a {kind} archive; unpack it first")
    if kind == "zip":
        return open_zip(file)
    if kind == "tar":
        return _open_tar(file)
    spool = Spool(partial(_decompressed, file, kind), file.packed_size)
    return Archive(file, {PurePath(file.name).stem: spooled_member(file, spool)})


def _decompressed(file: Node, kind: str) -> Iterator[bytes]:
    with file.open() as packed:
        try:
            yield from unpacked_chunks(packed, kind, file.stat.size)
        except EOFError:
            yield CUT_MARK


def _open_tar(file: Node) -> Archive:
    members, problem = {}, None
    try:
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r:", errors="replace") as tar:
            for each in filter(lambda each: each.isfile() and not each.issparse(), tar):
                size = min(each.size, file.stat.size - each.offset_data)
                members[each.name.removeprefix("./")] = member_at(file, each.offset_data, size)
    except tarfile.TarError:
        problem = "the tar is incomplete or damaged, so files may be missing from it"
    return Archive(file, members, problem)

"""Lists a zip's members, and unpacks them within the size limit whatever their compression."""

import copy
import io
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import chain
from typing import IO

from reread.files.members import Archive, Member
from reread.files.nodes import DiskNode, Node, Stat, Unreadable
from reread.files.spools import Spool, chunks_of, unpacked_chunks
from reread.model import limits

_BUFFER_BYTES = 1 << 18
_METHODS = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "LZMA", 93: "zstd", 95: "xz"}
_LZMA_END_MARK = 2


def open_zip(file: Node) -> Archive:
    # A zip is read from its end backwards, which is slow in a stream that is itself compressed.
    is_on_disk = isinstance(file, DiskNode)
    stream = file.open() if is_on_disk else Spool(lambda: chunks_of(file.open()), file.packed_size).open()
    try:
        with _reading_headers():
            opened = zipfile.ZipFile(stream)
    except BaseException:
        stream.close()
        raise
    weakref.finalize(opened, stream.close)
    members = [member for member in opened.infolist() if not member.is_dir()]
    is_bomb = limits.expands_too_far(file.packed_size, sum(member.file_size for member in members))
    opener = partial(_open_member, opened, is_bomb=is_bomb)
    return Archive(file, {each.filename: Member(_stat_of(each), partial(opener, each)) for each in members})


@contextmanager
def _reading_headers() -> Iterator[None]:
    try:
        yield
    # A spoilt name or offset is a ValueError to zipfile.
    except (zipfile.BadZipFile, ValueError, OverflowError) as error:
        fault = "incomplete: its end is missing" if "not a zip file" in str(error) else "damaged"
        raise Unreadable(f"the zip is {fault}") from error


def _stat_of(member: zipfile.ZipInfo) -> Stat:
    year, month = member.date_time[:2]
    modified = datetime(year, min(max(month, 1), 12), 1, tzinfo=UTC).timestamp()
    return Stat(member.file_size, modified, f"{member.file_size}:{member.CRC}")


def _open_member(opened: zipfile.ZipFile, member: zipfile.ZipInfo, *, is_bomb: bool) -> IO[bytes]:
    if member.flag_bits & 1:
        raise Unreadable("it is encrypted; unpack the zip with its password first")
    # Many members that each stay under the size limit are as much of a bomb as one that passes it.
    is_packed_tightly = member.file_size > member.compress_size * limits.EXPANSION_RATIO
    if is_packed_tightly and (is_bomb or member.file_size > limits.EXPANSION_BYTES):
        raise Unreadable(limits.EXPANDS_TOO_FAR)
    with _reading_headers():
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return io.BufferedReader(opened.open(member), _BUFFER_BYTES)  # type: ignore[type-var]
        return _spooled(opened, member).open()


@lru_cache(maxsize=4)
def _spooled(opened: zipfile.ZipFile, member: zipfile.ZipInfo) -> Spool:
    return Spool(partial(_checked_chunks, opened, member), member.compress_size)


def _checked_chunks(opened: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Unpacks a member bit by bit. With these methods, zipfile would unpack any amount in one piece."""
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    # Without it, zipfile does not compare the packed bytes with the checksum of the unpacked ones.
    del stored.CRC
    size = checksum = 0
    with opened.open(stored) as packed:
        for chunk in _unpacked(packed, member):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            if size > member.file_size:
                raise Unreadable(limits.UNDERSTATES_SIZE)
            yield chunk
    if checksum != member.CRC:
        raise Unreadable("the zip is damaged")


def _unpacked(packed: IO[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    if (kind := _METHODS.get(member.compress_type)) is None:
        raise Unreadable(
            "the zip uses a compression that Reread cannot unpack, such as Deflate64; unpack it first"
        )
    stream = packed
    if kind == "LZMA":
        # A zip stores a version and a length before LZMA's properties, and leaves out the size after them.
        size = -1 if member.flag_bits & _LZMA_END_MARK else member.file_size
        header = packed.read(9)[4:] + size.to_bytes(8, "little", signed=True)
        stream = Spool(lambda: chain([header], chunks_of(packed)), member.compress_size).open()
    return unpacked_chunks(stream, kind, member.compress_size)

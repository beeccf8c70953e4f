"""Compresses the library's values with a checksum, so that damage is noticed when they are read."""

import threading

import orjson
import zstandard

from reread.model.entries import Json
from reread.model.errors import LibraryDamaged

_LEVEL = 1
_per_thread = threading.local()


def compress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(_LEVEL, write_checksum=True)
    packed: bytes = _per_thread.compressor.compress(data)
    return packed


def expand(packed: bytes) -> bytes:
    if not hasattr(_per_thread, "decompressor"):
        _per_thread.decompressor = zstandard.ZstdDecompressor()
    try:
        data: bytes = _per_thread.decompressor.decompress(packed)
    except (zstandard.ZstdError, TypeError, MemoryError) as error:
        raise LibraryDamaged(f"The library is damaged: {error}.") from error
    return data


def pack(value: Json) -> bytes:
    return compress(orjson.dumps(value))


def unpack(packed: bytes) -> Json:
    return orjson.loads(expand(packed))

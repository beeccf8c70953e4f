"""How the frames of kept copies are compressed."""

import threading

import zstandard

# Agents repeat whole files far apart, so long frames pack a quarter better than short ones.
_FRAME_LOG = 25
FRAME_BYTES = 1 << _FRAME_LOG
# Level 8 saves a tenth of the room for three times the work, which would double the time of a first index.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(
    4, window_log=_FRAME_LOG, write_checksum=True, write_content_size=True
)
_per_thread = threading.local()


def compressor() -> zstandard.ZstdCompressor:
    """This thread's own, since making one costs more than packing a small session."""
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(compression_params=_PARAMETERS)
    found: zstandard.ZstdCompressor = _per_thread.compressor
    return found

"""Keys for records that have no id of their own."""

from xxhash import xxh3_64_hexdigest


def content_key(unchanging: bytes, occurrences: dict[str, int]) -> str:
    """A hash of the record's unchanging fields, and how often it came before. The spelling is fixed."""
    digest = xxh3_64_hexdigest(unchanging)
    occurrences[digest] = occurrences.get(digest, 0) + 1
    return f"h{digest}-{occurrences[digest]}"

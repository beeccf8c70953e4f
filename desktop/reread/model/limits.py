"""Sets the limits past which an item is refused with a notice, while the rest of its file is read."""

RECORD_BYTES = 128 << 20
NESTING = 200
ARCHIVE_LEVELS = 8
IMAGE_PIXELS = 64_000_000
# An archive is refused only when it passes both.
EXPANSION_RATIO = 1000
EXPANSION_BYTES = 1 << 30

RECORD_TOO_LARGE = "the record is over the limit of 128 MiB"
NESTED_TOO_DEEPLY = "the record is nested past the limit of 200 levels"
IMAGE_TOO_LARGE = "the image is over the limit of 64 megapixels"
EXPANDS_TOO_FAR = "the archive expands past the limit of 1,000 times its size and 1 GiB"
UNDERSTATES_SIZE = "it expands past the size that the zip states, which is its limit"
ARCHIVES_TOO_DEEP = "it lies in archives past the limit of 8 levels"


def expands_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > EXPANSION_BYTES and unpacked > packed * EXPANSION_RATIO


def is_nested_too_deeply(value: object, levels: int = NESTING) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    if not levels:
        return True
    for child in value.values() if isinstance(value, dict) else value:
        if type(child) is not str and is_nested_too_deeply(child, levels - 1):
            return True
    return False

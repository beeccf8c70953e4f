"""Tells an id that names one conversation from one that many may share, such as a file's name."""

import re

# A UUID, or a long run of letters and digits.
_RANDOM = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-z]*\d)[a-z\d]{16}")


def is_unique_id(name: str) -> bool:
    return _RANDOM.search(name) is not None

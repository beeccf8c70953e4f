"""Defines `Finding`, a sensitive value that a scan found, which the user reviews and `Replacer` replaces."""

from dataclasses import dataclass

SECRET_KINDS = frozenset({"api-key", "private-key", "jwt", "password"})


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    label: str
    # Of a private key, its lines of base64, one to a line.
    value: str
    placeholder: str
    # How often it was recognised. It is also replaced where nothing gives it away.
    count: int
    before: str
    after: str
    is_secret: bool
    # What stood just before it each time. An ordinary word is replaced only after one of these.
    leads: frozenset[str] = frozenset()

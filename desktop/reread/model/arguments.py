"""A tool call's input, whatever its shape, as plain values."""

from collections.abc import Iterator

from reread.model.entries import Json


def leaves(value: Json, name: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value in order, with its dotted name. Readers have already capped the depth."""
    if isinstance(value, (dict, list)):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, f"{name}.{key}" if name else str(key))
    elif value is not None:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)

"""Spells a number of bytes for people."""


def size_text(size: int) -> str:
    """Returns a size such as 388 MB or 6.1 MB."""
    import humanize

    has_one_digit = len(str(size)) % 3 == 1
    return humanize.naturalsize(size, format="%.1f" if has_one_digit else "%.0f").replace("Byte", "byte")

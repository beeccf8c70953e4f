"""Removes the codes by which programs colour and lay out their output in a terminal."""

import re

# Control sequences; titles and links, whose text is not shown; character sets and other short escapes.
_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z]|[78=>DEM])")


def without_terminal_codes(text: str) -> str:
    return _CODE.sub("", text) if "\x1b" in text else text

"""JSON documents as people pass them on."""

import json
from codecs import BOM_UTF8


def _reversed(value):
    if isinstance(value, dict):
        return {name: _reversed(value[name]) for name in reversed(value)}
    return [_reversed(item) for item in value] if isinstance(value, list) else value


RESAVINGS = {
    "byte-order mark": lambda data: BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "one line": lambda data: json.dumps(json.loads(data), separators=(",", ":")).encode(),
    "tabs": lambda data: json.dumps(json.loads(data), indent="\t").encode(),
    "sorted keys": lambda data: json.dumps(json.loads(data), indent=2, sort_keys=True).encode(),
    "reversed keys": lambda data: json.dumps(_reversed(json.loads(data))).encode(),
}

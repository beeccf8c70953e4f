"""Spoils a file. `below(n)` makes every choice, so a fuzzer can steer it."""

import json

ODD_VALUES = (
    *(None, True, 0, -1, -1.5, 1e308, 1 << 63, -(1 << 63), 10**30, float("nan")),
    *(
        "",
        " ",
        "\0",
        "\ud83d",
        "../a",
        "²",
        "9" * 5000,
        "0001-01-01T00:00:00+23:59",
        "data:,",
        "{",
        "//[",
        "~x",
    ),
    *([], [None], [[]], [{}], ["a"], {}, {"type": []}, {"type": "text"}),
    json.loads("[" * 300 + "]" * 300),
)
ODD_BYTES = (
    b"",
    b"\0\0",
    b"\n",
    b"\xff",
    b'"',
    b"\\",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b":",
    b"{\n",
    b"[" * 2000,
)


def spoilt(data, below):
    if below(4):
        return (_with_odd_values if data.startswith((b"{", b"[")) else _with_other_bytes)(data, below)
    start = below(len(data) + 1)
    end = (start, start + below(40), len(data))[below(3)]
    return data[:start] + ODD_BYTES[below(len(ODD_BYTES))] + data[end:]


def _with_other_bytes(data, below):
    # Most of a small database is zeros, which nothing reads.
    changed, used = bytearray(data), [at for at, byte in enumerate(data) if byte or len(data) < 4096]
    for _ in range(1 + below(6)):
        changed[used[below(len(used))]] = below(256)
    return bytes(changed)


def _with_odd_values(data, below):
    try:
        records = [json.loads(data)]
    except ValueError:
        records = [json.loads(line) for line in data.splitlines()]
    places = list(_places(records))
    originals = [holder[name] for holder, name in places]
    removed = set()
    for _ in range(1 + below(6)):
        number, how = below(len(places)), below(4)
        holder, name = places[number]
        if how == 0 and isinstance(holder, dict):
            removed.add(number)
        elif how == 1 and not isinstance(other := originals[below(len(places))], (dict, list)):
            # Another field's value gives repeated ids, cycles, and known types of the wrong shape.
            holder[name] = other
        else:
            holder[name] = ODD_VALUES[below(len(ODD_VALUES))]
    for holder, name in (places[number] for number in removed):
        del holder[name]
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _places(holder):
    for name in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, name
        if isinstance(holder[name], (dict, list)):
            yield from _places(holder[name])

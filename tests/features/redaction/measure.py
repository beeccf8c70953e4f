"""Measures redaction: `python -m tests.features.redaction.measure SAMPLES [--findings] [--speed PATH]`."""

import argparse
import io
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import orjson

from reread.features.redaction.decoding import without_colours
from reread.features.redaction.quick_check import suspect_lines
from reread.features.redaction.replacer import Replacer
from reread.features.redaction.scanner import Scanner
from reread.history import History
from reread.places import Places
from tests.builders.secrets import planted
from tests.exporting import export_all

HARMLESS = {
    "Git hashes": re.compile(r"(?<![\w-])(?:[0-9a-f]{40}|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,12})(?![\w-])"),
    "UUIDs": re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "Version numbers": re.compile(r"(?<![\d.])\d+\.\d+\.\d+(?![\d.])"),
    "Timestamps": re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"),
    "Lines of code": re.compile(
        r"^.*(?:[;{}]$|\w\(.*\)| = |\b(?:def|import|return|const) ).*$", re.MULTILINE
    ),
}
_PIECE = 12


def findings_in(*values, **options):
    scanner = Scanner(**options)
    for value in values:
        scanner.scan(value)
    return scanner.findings()


def redacted(value, **options):
    return Replacer(findings_in(value, **options)).redacted(value)


def is_left(secret, text):
    """Whether the secret, or any twelve characters of it in a row, can still be read."""
    return any(secret[start : start + _PIECE] in text for start in range(max(1, len(secret) - _PIECE + 1)))


def missed(seed):
    return [(kind, text, secret) for kind, text, secret in planted(seed) if is_left(secret, redacted(text))]


def strings_of(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_of(item)


def entries_of(conversations):
    return [
        {key: value for key, value in entry.items() if key not in ("images", "key", "parent_key", "child")}
        for conversation in conversations
        for entry in conversation["entries"]
    ]


def left_alone(entries, findings):
    """For each harmless thing, how many are unchanged and how many there are."""
    replacer = Replacer(findings)
    kept, total = Counter(), Counter()
    for before, after in zip(strings_of(entries), strings_of(replacer.redacted(entries)), strict=True):
        before, after = without_colours(before), without_colours(after)
        for name, pattern in HARMLESS.items():
            found = Counter(pattern.findall(before))
            total[name] += found.total()
            kept[name] += (found if before == after else found & Counter(pattern.findall(after))).total()
    return {name: (kept[name], total[name]) for name in HARMLESS}


def _read(path):
    with tempfile.TemporaryDirectory() as scratch:
        places = Places(Path(scratch, "cache"), Path(scratch, "data"), reads_usual_folders=False)
        with History(places, [str(path.resolve())]) as history:
            history.sync.run()
            out = io.BytesIO()
            export_all(history, out)
    return entries_of(orjson.loads(out.getbuffer())["conversations"])


def _print_speed(entries):
    documents = [orjson.dumps(entry) for entry in entries]
    megabytes = sum(map(len, documents)) / 1e6

    def timed(name, work, values):
        start = time.process_time()
        for value in values:
            work(value)
        print(f"{name}: {megabytes / (time.process_time() - start):.0f} MB/s")

    print(f"{len(entries)} entries, {megabytes:.0f} MB")
    scanner = Scanner()
    timed("quick check", suspect_lines, [b"\n".join(documents)])
    timed("scan", scanner.scan, entries)
    timed("redacted", Replacer(scanner.findings()).redacted, entries)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--findings", action="store_true", help="list each finding in the samples")
    parser.add_argument("--speed", type=Path, help="a folder of history to time")
    arguments = parser.parse_args()
    seeds = range(100, 120)
    total = sum(len(planted(seed)) for seed in seeds)
    print(f"Planted secrets removed: {total - sum(len(missed(seed)) for seed in seeds)} of {total}")
    entries = _read(arguments.samples)
    findings = findings_in(*entries)
    print(f"{len(entries)} entries, findings: {dict(Counter(finding.kind for finding in findings))}")
    for finding in findings if arguments.findings else ():
        print(finding.placeholder, finding.count, repr(f"{finding.before}«{finding.value}»{finding.after}"))
    without_users = left_alone(entries, [finding for finding in findings if finding.kind != "user"])
    for name, (kept, total) in left_alone(entries, findings).items():
        print(f"{name} left alone: {kept} of {total}; {without_users[name][0]} but for user names")
    if arguments.speed:
        _print_speed(_read(arguments.speed))


if __name__ == "__main__":
    main()

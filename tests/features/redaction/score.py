"""Scores redaction on the model-written cases: `python -m tests.features.redaction.score [SET…] [--misses]`."""

import argparse

from tests.features.redaction import cases
from tests.features.redaction.measure import redacted

SEEDS = range(3)


def failures(chosen):
    """The cases that leak a value, or that hold none and were changed, with what became of them."""
    results = ((case, redacted(case.text)) for case in chosen)
    return [
        (case, text) for case, text in results if (case.leaks_in(text) if case.values else text != case.text)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=sorted(file.stem for file in cases.FOLDER.iterdir()))
    parser.add_argument("--misses", action="store_true", help="list the failures, but for those held out")
    parser.add_argument("--held-out", action="store_true", help="list those too")
    arguments = parser.parse_args()
    for name in arguments.sets:
        every = [case for seed in SEEDS for case in cases.read(name, seed)]
        failed = failures(every)
        shares = [
            1
            - sum(case.held_out in half for case, _ in failed) / sum(case.held_out in half for case in every)
            for half in ({True, False}, {False}, {True})
        ]
        print(
            f"{name}: {len(every) // len(SEEDS)} cases,",
            "{:.1%} right (tuning {:.1%}, held out {:.1%})".format(*shares),
        )
        for case, text in {case.template: (case, text) for case, text in failed}.values():
            if arguments.held_out or (arguments.misses and not case.held_out):
                print(f"    {text!r:.200}")


if __name__ == "__main__":
    main()

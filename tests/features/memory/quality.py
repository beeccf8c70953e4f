"""How often recall finds a question's turn. Run it with a folder of samples and a model's folder."""

import json
import sys
import tempfile
from pathlib import Path

from reread.features.memory.recall import Question
from reread.history import History
from reread.places import Places
from reread.sync import Stage

QUESTIONS = json.loads(Path(__file__).with_name("questions.json").read_bytes())["questions"]


def share_found(history, top=10):
    snapshot = history.conversations.all()

    def is_found(case):
        hits = history.recall.ask(snapshot, Question(case["question"], top)).hits
        return any(
            hit.id == f"{turn['conversation']}#{turn['key']}" for hit in hits for turn in case["turns"]
        )

    return sum(map(is_found, QUESTIONS)) / len(QUESTIONS)


def main(samples, model):
    with (
        tempfile.TemporaryDirectory() as home,
        History(Places.under(Path(home), reads_usual_folders=False)) as history,
    ):
        history.folders.add(samples, received=False)
        history.sync.run()
        history.sync.run(Stage.SEARCH)
        for name, folder in (("keywords", None), ("hybrid", Path(model))):
            history.recall.models.use(folder)
            history.recall.embed(history.conversations.all())
            print(
                name,
                *(f"top {top}: {share_found(history, top):.0%}" for top in (1, 3, 10)),
                f"of {len(QUESTIONS)}",
                sep="; ",
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

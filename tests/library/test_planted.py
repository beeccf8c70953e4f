"""On a generated corpus, every planted word is the first hit, at the right entry."""

import pytest

from reread.sync import Stage
from tests.benchmarks.corpus import Shape, write_corpus
from tests.benchmarks.table import Failure
from tests.benchmarks.truth import check_library, history_in, truth_of


def test_every_planted_word_is_the_first_hit(tmp_path):
    corpus, home = tmp_path / "corpus", tmp_path / "home"
    write_corpus(corpus, Shape(megabytes=1, sessions=8))
    assert len(truth_of(corpus)) == 8
    with history_in(home) as history:
        history.folders.add(corpus / "projects", received=False)
        history.sync.run()
        with pytest.raises(Failure, match=r"The first hit for qp\w+ is \[\], not"):
            check_library(home, corpus)
        history.sync.run(Stage.SEARCH)
    check_library(home, corpus)

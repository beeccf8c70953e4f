"""The fuzzer's checks, seeded and quick."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz import checks, seeds, spoiling


@pytest.mark.parametrize("name", seeds.WRITERS)
def test_a_spoilt_file_is_read_or_refused_with_a_reason(tmp_path, name):
    folder, sound = seeds.written(name, tmp_path)
    assert name == "memories" or checks.export_of(folder)
    chance = random.Random(name)
    for number in range(40):
        file = chance.choice(list(sound))
        file.write_bytes(spoiling.spoilt(sound[file], chance.randrange))
        (checks.readers_cope if number % 20 else checks.library_copes)(folder)
        file.write_bytes(sound[file])


@settings(max_examples=200)
@given(st.lists(st.sampled_from(seeds.QUERY_PIECES) | st.text(st.characters(), max_size=3)).map("".join))
def test_any_text_is_a_query(text):
    checks.query_is_understood(text)

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.features.reverts.reversal import AMBIGUOUS, OVERLAPS, Conflict, merged, reversed_in
from reread.model.changes import ExactTexts

# Few different lines, so that like places are common.
LINES = st.lists(st.sampled_from(["a", "b", "c", "", "}", "    é"]), max_size=8)


def text(lines, ending="\n"):
    return "".join(line + ending for line in lines)


def numbered(name, count):
    return [f"{name} {number}" for number in range(count)]


@settings(max_examples=300)
@given(LINES, LINES, LINES, LINES, LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_a_revert_never_changes_a_line_outside_the_edit(top, old, new, bottom, new_top, new_bottom, ending):
    above, below = numbered("above", 4), numbered("below", 4)
    before, after = ([*top, *above, *middle, *below, *bottom] for middle in (old, new))
    now = text([*new_top, *above, *new, *below, *new_bottom], ending)
    try:
        result = reversed_in(now, ExactTexts(text(before), text(after)))
    except Conflict:
        assert (top, bottom) != (new_top, new_bottom)
    else:
        assert result == text([*new_top, *above, *old, *below, *new_bottom], ending)


@settings(max_examples=200)
@given(st.text("ab\r\n"), st.text("ab\r\n"))
def test_an_untouched_file_gets_its_very_characters_back(before, after):
    assert reversed_in(after, ExactTexts(before, after)) == before


def test_later_changes_on_both_sides_are_kept():
    base = text(numbered("line", 20))
    now = "new top\n" + base.replace("line 18", "late") + "no final newline"
    assert merged(base, now, base.replace("line 9", "nine")) == now.replace("line 9", "nine")


def test_mixed_line_endings_stay_as_they_are():
    now = "one\r\nTWO\r\nthree\nfour\r\n"
    texts = ExactTexts("one\ntwo\nthree\nfour\n", "one\nTWO\nthree\nfour\n")
    assert reversed_in(now, texts) == "one\r\ntwo\r\nthree\nfour\r\n"


@pytest.mark.parametrize(
    ("now", "texts", "reason"),
    [
        ("a\nX2\nc\n", ExactTexts("a\nb\nc\n", "a\nX\nc\n"), OVERLAPS),
        ("a\nc\n", ExactTexts(swaps=(("b", "X"),)), OVERLAPS),
        ("X\na\nX\n", ExactTexts(swaps=(("b", "X"),)), AMBIGUOUS),
        ("0\na\nX\nc\n1\na\nX\nc\n2\n", ExactTexts("a\nb\nc\n", "a\nX\nc\n"), AMBIGUOUS),
    ],
)
def test_overlap_and_doubt_are_refused(now, texts, reason):
    with pytest.raises(Conflict, match=reason):
        reversed_in(now, texts)

from hypothesis import given
from hypothesis import strategies as st

from sona_assets.text.sentence_diff import align_sentences, find_differing_spans, list_changes

PIER = "We will build a new pier at Holm for the winter ferry."
FUND = "The lamp fund will get R1.5 billion over three years."
GULLS = "Nobody has counted the gulls on the northern cliffs."
SENTENCE_LISTS = st.lists(
    st.lists(st.sampled_from(["we", "build", "pier", "ferry", "5", "the", "lamp", "."]), min_size=1).map(
        " ".join
    )
)


def list_texts(old, new):
    return [(change.change_type, change.old_text, change.new_text) for change in list_changes(old, new)]


@given(SENTENCE_LISTS, SENTENCE_LISTS)
def test_each_sentence_is_in_exactly_one_pair(old, new):
    pairs = align_sentences(old, new)

    assert sorted(index for pair in pairs for index in pair.old) == list(range(len(old)))
    assert [index for pair in pairs for index in pair.new] == list(range(len(new)))


@given(SENTENCE_LISTS, st.randoms())
def test_reordering_is_no_change(sentences, rng):
    assert list_changes(sentences, rng.sample(sentences, len(sentences))) == []


def test_an_unrelated_replacement_is_a_removal_and_an_addition():
    assert list_texts([PIER, FUND], [PIER, GULLS]) == [("removed", FUND, ""), ("added", "", GULLS)]


def test_a_changed_sentence_is_paired_after_an_insertion_and_a_move():
    changed = FUND.replace("1.5", "15")

    assert list_texts([FUND, PIER], [GULLS, PIER, changed]) == [
        ("added", "", GULLS),
        ("changed", FUND, changed),
    ]


def test_a_split_sentence_is_one_change():
    joined = f"{PIER[:-1]}, and {FUND.lower()}"

    assert list_texts([joined], [PIER, FUND]) == [("changed", joined, f"{PIER} {FUND}")]


def test_differing_spans_cover_whole_numbers_and_nothing_else():
    new = FUND.replace("1.5", "1.6").replace("three", "the next three")

    old_spans, new_spans = find_differing_spans(FUND, new)

    assert [FUND[start:end] for start, end in old_spans] == ["R1.5"]
    assert [new[start:end] for start, end in new_spans] == ["R1.6", "the next"]

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.tokenization import TokenizedText


def build_index(texts):
    ids = [f"speech:{number}" for number in range(len(texts))]
    return PhraseIndex({"text": texts, "sentence_id": ids, "group_id": ["speech"] * len(ids)})


def find_phrase(index, phrase):
    query = TokenizedText(phrase)
    return index.find_occurrences(query, (0, len(query)), is_prefix=phrase.endswith("*"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("loadshedding", "load shedding"),
        ("loadshedding", "load-shedding"),
        ("healthcare", "health care"),
        ("cooperation", "co-operation"),
        ("hospitals", "hospi- tals"),
        ("reopen", "re-open"),
        ("rollout", "roll out"),
        ("5%", "5 per cent"),
        ("cannot", "can not"),
        ("US", "U.S."),
        ("research & trade", "research and trade"),
        ("R1,5 billion", "R 1.5-billion"),
    ],
)
def test_spellings_of_one_word_match_each_other(first, second):
    assert find_phrase(build_index([f"On {first} today."]), second)
    assert find_phrase(build_index([f"On {second} today."]), first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Togo", "to go"),
        ("area", "are a"),
        ("notable", "not able"),
        ("carpet", "car pet"),
        ("manage", "man age"),
        ("recover", "re-cover"),
        ("resigned", "re-signed"),
        ("well", "we'll"),
        ("seawater", "sea, water"),
        ("the rapist", "ther apist"),
        ("12 ships", "1 2 ships"),
        ("grew by 4", "grew by -4"),
        ("cost $4", "cost £4"),
        ("by 1/2", "by 1-2"),
        ("by .5", "by 5"),
    ],
)
def test_different_words_with_the_same_letters_do_not_match(first, second):
    assert not find_phrase(build_index([f"On {first} today."]), second)
    assert not find_phrase(build_index([f"On {second} today."]), first)


def test_prefix_search_respects_word_boundaries():
    index = build_index(["These are a few areas.", "End load shedding and loadshedding."])

    assert [len(find_phrase(index, phrase)) for phrase in ("area*", "loadshed*", "load shed*")] == [1, 2, 2]


@given(st.lists(st.text("ab 1,-", max_size=30), min_size=1, max_size=8), st.text("ab 1*", max_size=50))
def test_suffix_array_finds_the_same_occurrences_as_a_scan(texts, phrase):
    index = build_index(texts)
    scan_results = [find_phrase(index, text) for text in (phrase, texts[0])]
    index.build_suffix_array()

    assert [find_phrase(index, text) for text in (phrase, texts[0])] == scan_results
    assert bool(scan_results[1]) == bool(len(TokenizedText(texts[0])))

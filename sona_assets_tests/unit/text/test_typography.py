import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.text.normalization import (
    make_duplicate_key,
    normalise_all_for_model,
    normalise_for_model,
    normalise_text,
)
from sona_assets.text.tokenization import tokenise_texts

IRREGULAR_TEXTS = st.text("ab s1.?-'\"“”’¦—–…•\u00a0\u00ad\ufffd\u0301´Ã©â€™\n\t")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“It’s  ours”\u00a0– all of it…", '"It\'s ours" - all of it...'),
        ("boats—and ferries", "boats - and ferries"),
        ("the island?s harbour", "the island's harbour"),
        ("the island\ufffds harbour", "the island's harbour"),
        ("the islandâ€™s cafÃ©", "the island's café"),
        ("we waited”¦ and waited", "we waited... and waited"),
        ("Who asked? Nobody.", "Who asked? Nobody."),
        ("ﬁne har\u00adbour", "fine harbour"),
    ],
)
def test_typography_is_normalised(text, expected):
    assert normalise_text(text) == expected


@given(st.text() | IRREGULAR_TEXTS)
def test_normalisation_is_idempotent(text):
    assert normalise_text(normalise_text(text)) == normalise_text(text)


@pytest.mark.parametrize("mark", ["* ", "• ", "- ", "3. ", "(b) ", "iv. "])
def test_list_mark_is_removed_from_model_input(mark):
    assert normalise_for_model(f"{mark}repair the ferry;") == "repair the ferry;"


def test_retweet_with_another_link_and_handle_has_the_same_duplicate_key():
    first = normalise_for_model("Ask @tarn about the ferry https://example.org/a")
    second = normalise_for_model("RT @quill: ask @vesper about the ferry http://example.org/b")

    assert make_duplicate_key(first) == make_duplicate_key(second) == "askuserabouttheferryweblink"


@pytest.mark.parametrize("rare_text", ["", "a lone \ud800 surrogate"])
def test_a_long_list_is_normalised_like_each_of_its_texts(rare_text):
    generator = random.Random(0)
    parts = [*'ab1 .,?-`()[]@/*>+"é\t', "iv", "www.", "RT ", "laughter", "ferry ", "12"]
    texts = ["".join(generator.choices(parts, k=generator.randint(1, 6))) for _ in range(30_000)]
    texts.append(rare_text)

    assert normalise_all_for_model(texts) == list(map(normalise_for_model, texts))


def test_a_long_list_is_tokenised_like_each_of_its_texts():
    generator = random.Random(0)
    parts = [*"aÉİ1٣ ,.;'-", " 000", " ٣٣٣", "ferry", "'s"]
    texts = ["".join(generator.choices(parts, k=generator.randint(1, 6))) for _ in range(6_000)]

    assert tokenise_texts(texts).to_lists() == [tokenise_texts([text]).to_lists()[0] for text in texts]

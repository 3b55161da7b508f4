import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.text.segmentation.sentences import split_sentences, split_speech
from sona_assets_tests.helpers import synthetic_corpus

WORDS = st.sampled_from(
    [
        *[
            "we",
            "Ferry",
            "ferry.",
            "Dr.",
            "it!",
            "so?",
            "and,",
            "plan:",
            "Members,",
            "R1.5",
            "...",
            "[Applause.]",
            "[we]",
            "(two)",
            "2031",
        ],
        '"Yes."',
    ]
)


def extract_prose(text):
    return [row.text for row in split_speech(text) if row.kind in ("body", "list_item")]


def test_each_kind_of_line_is_recognised():
    text = """State of the Nation Address by President Ada Quill
9 February 2031
Madam Speaker,
Fellow citizens.
Dr. Lune opened the ferry. It cost R1.5 million. [Applause.]
We have two tasks:
* to mend the nets;
to paint the boats.
A BETTER HARBOUR
Honourable Members,
Audience member. Nonsense!
The President. I thank you.
#GovZAUpdates
Issued by"""

    assert [tuple(row) for row in split_speech(text)] == [
        ("title", "State of the Nation Address by President Ada Quill"),
        ("title", "9 February 2031"),
        ("salutation", "Madam Speaker,"),
        ("salutation", "Fellow citizens."),
        ("body", "Dr. Lune opened the ferry."),
        ("body", "It cost R1.5 million."),
        ("stage_direction", "[Applause.]"),
        ("body", "We have two tasks:"),
        ("list_item", "to mend the nets;"),
        ("list_item", "to paint the boats."),
        ("heading", "A BETTER HARBOUR"),
        ("salutation", "Honourable Members,"),
        ("other_speaker", "Audience member. Nonsense!"),
        ("stage_direction", "The President."),
        ("body", "I thank you."),
        ("footer", "#GovZAUpdates"),
        ("footer", "Issued by"),
    ]


SENTENCES = synthetic_corpus.make_sentences("Tarn", 1, 40)
WRAPPED_LINES = textwrap.wrap(" ".join(SENTENCES), 60)


@pytest.mark.parametrize(
    "text",
    [
        "\r\n".join(SENTENCES),
        "".join(SENTENCES),
        "9 February 2031 " + " ".join(SENTENCES),
        "\n".join(WRAPPED_LINES),
        "\n".join([*WRAPPED_LINES[:9], "Page 1 of 2", *WRAPPED_LINES[9:]]),
    ],
    ids=["windows", "glued", "flattened", "wrapped", "page footer"],
)
def test_sentences_are_independent_of_line_breaks(text):
    assert extract_prose(text) == SENTENCES


def test_only_the_presidents_turns_in_hansard_are_prose():
    text = """The House met at 19:00.

The PRESIDENT OF THE REPUBLIC: We will mend the ferry ... [Applause.] ... before winter.

Mr B C LUNE: You said that last year.

Nothing was done about it.

The PRESIDENT OF THE REPUBLIC: This year it is paid for."""

    assert extract_prose(text) == ["We will mend the ferry before winter.", "This year it is paid for."]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_sentences_are_independent_of_letter_case(case):
    assert extract_prose(case(" ".join(SENTENCES[:9]))) == list(map(case, SENTENCES[:9]))


def test_sentences_inside_quotation_marks_are_split():
    assert split_sentences('She wrote: "It rained. We stayed." Then she left.') == [
        'She wrote: "It rained.',
        'We stayed."',
        "Then she left.",
    ]


@given(st.lists(st.tuples(WORDS, st.sampled_from([" ", " ", " ", "\n", "\n\n"])), max_size=80))
def test_split_speech_preserves_every_word(parts):
    text = "".join(word + separator for word, separator in parts)
    output = " ".join(row.text for row in split_speech(text))

    assert sorted(re.findall(r"\w+", output)) == sorted(re.findall(r"\w+", text))


@given(st.text())
def test_joined_sentences_equal_their_paragraph(text):
    assert " ".join(split_sentences(text)).split() == text.split()


def split_with_kinds(text):
    return [tuple(row) for row in split_speech(text)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["It was opened by Cllr. Osk, Insp. Lune and Sqn. Ldr. Tarn."],
        ["We sell nets, rope etc.", "I want us to sell more."],
        ["We paid Ferries Ltd.", "They built it in the U.K.", "It sank."],
        ["We passed the Harbour Act.", "It works."],
    ],
)
def test_abbreviation_splits_only_at_a_sentence_boundary(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize("mark", ["•", "▪", "-"])
def test_bullets_on_one_line_are_a_list(mark):
    assert split_with_kinds(
        f"We have two tasks: {mark} to mend the nets; and {mark} to paint the boats."
    ) == [
        ("body", "We have two tasks:"),
        ("list_item", "to mend the nets; and"),
        ("list_item", "to paint the boats."),
    ]


@pytest.mark.parametrize("boilerplate", ["\n\n27-10455 3\n\n", "\nA/81/PV.4\n", "\n\n7\n\f"])
def test_page_boilerplate_does_not_split_a_sentence(boilerplate):
    text = "\n".join(WRAPPED_LINES[:9]) + boilerplate + "\n".join(WRAPPED_LINES[9:])

    assert extract_prose(text) == SENTENCES
    assert split_with_kinds(text)[-1] == ("footer", boilerplate.strip())


def test_running_header_does_not_split_a_sentence():
    pages = ["\n".join(WRAPPED_LINES[start : start + 9]) for start in range(0, len(WRAPPED_LINES), 9)]

    assert (
        extract_prose(
            "".join(f"{page}\n\nIsland Gazette, sheet {index}\n\n" for index, page in enumerate(pages))
        )
        == SENTENCES
    )


@pytest.mark.parametrize(
    ("hyphenated", "expected"),
    [
        ("estab-\nlished", "established"),
        ("long-\nterm", "long-term"),
        ("ferry-\nborne", "ferry-borne"),
        ("Tar-\nnovia", "Tarnovia"),
    ],
)
def test_line_end_hyphen_is_kept_only_in_a_compound(hyphenated, expected):
    assert extract_prose(f"We will keep the {hyphenated} trade alive.") == [
        f"We will keep the {expected} trade alive."
    ]


def test_wrapped_upper_case_text_is_prose():
    sentences = [*map(str.upper, SENTENCES[:6]), "THE MAYOR OF OLDPORT PAINTED THE PIER."]

    assert extract_prose("\n\n".join(textwrap.fill(sentence, 50) for sentence in sentences)) == sentences


def test_number_at_the_start_of_a_wrapped_line_is_not_a_list_mark():
    lines = [
        *WRAPPED_LINES[:8],
        "and so the number of ferries in the fleet will rise to at least",
        "12. We can pay.",
    ]

    assert extract_prose("\n".join(lines))[-2].endswith("at least 12.")


@pytest.mark.parametrize("index", [0, 2])
def test_footer_line_inside_prose_does_not_end_the_speech(index):
    assert (
        extract_prose("\n".join([*SENTENCES[:index], "Issued by: The Harbour Office", *SENTENCES[index:4]]))
        == SENTENCES[:4]
    )

import random
import re
import string
import textwrap

import pytest

from sona_assets.ingest.batch_readers import read_transcript
from sona_assets.text.segmentation.sentences import split_speech

FIRST_SENTENCE, LATER_SENTENCES = (
    "We will mend the ferry.",
    ["We will paint the pier.", "We will light the harbour."],
)
OTHER_LABELS = [
    "Miss P OSK",
    "Mnr J VAN DER LUNE",
    "Nksz N P TARNWA",
    "Umntwana K LUNE",
    "Mr. R. McOSK",
    "Ms S O'LUNE (Oldport)",
    "Mr Ivo Lune",
    "IVO LUNE",
    "The MINISTER OF PORTS AND ROADS",
    "The DEPUTY PRESIDENT",
    "The SPEAKER",
    "An HON MEMBER",
    "AUDIENCE MEMBER",
    "Mrs Cora Quill",
]


def extract_prose(*paragraphs, speaker="President Ada Quill"):
    return [row.text for row in split_speech("\n\n".join(paragraphs), speaker) if row.kind == "body"]


@pytest.mark.parametrize("label", OTHER_LABELS)
def test_interjection_covers_one_paragraph(label):
    assert extract_prose(FIRST_SENTENCE, f"{label}: That is what you always say.", *LATER_SENTENCES) == [
        FIRST_SENTENCE,
        *LATER_SENTENCES,
    ]


@pytest.mark.parametrize(
    "main_label", ["The PRESIDENT OF THE REPUBLIC", "President QUILL", "Ada Quill", "QUILL"]
)
@pytest.mark.parametrize("label", OTHER_LABELS[:11])
def test_turn_lasts_until_the_main_speakers_next_label(label, main_label):
    turn = [f"{label}: That is what you always say.", "Nothing came of it."]

    assert extract_prose(
        FIRST_SENTENCE, *turn, f"{main_label}: {LATER_SENTENCES[0]}", LATER_SENTENCES[1]
    ) == [FIRST_SENTENCE, *LATER_SENTENCES]


@pytest.mark.parametrize(
    "prefix", ["THE ECONOMY", "First", "Madam Speaker", "Honourable Members", "Operation Tarnwa", "Tarnwa"]
)
def test_colon_in_prose_does_not_start_a_turn(prefix):
    sentence = f"{prefix}: We have a plan."

    assert extract_prose(FIRST_SENTENCE, sentence, *LATER_SENTENCES) == [
        FIRST_SENTENCE,
        sentence,
        *LATER_SENTENCES,
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["LUNE: {0}", "OSK: You will not.", "LUNE: {1}", "OSK: We shall see."],
        ["Ivo Lune  0:01", "{0}", "Noor Osk  0:09", "You will not.", "Ivo Lune  1:15", "{1}"],
        ["Ivo Lune (Oldport) (Ind)", "{0}", "Noor Osk (Newport) (Ind)", "You will not.", "Ivo Lune", "{1}"],
        ["**Ivo Lune (IL):** {0}", "Speaker 3: You will not.", "IL: {1}"],
        ["LUNE – {0}", "Q    Will you?", "Mr. LUNE. {1}"],
        ["Q: Will you?", "A: {0}", "Q: And then?", "A: {1}"],
        ["The MINISTER OF PORTS: {0}", "The PRESIDENT: You will not.", "The MINISTER OF PORTS: {1}"],
        ["Lune: {0}", "The PRESIDENT: You will not.", "Lune: {1}"],
        [
            "13/02/2031, 20:00 - Lune: {0}",
            "13/02/2031, 20:01 - Osk: you will not",
            "13/02/2031, 20:02 - Lune: {1}",
        ],
    ],
)
def test_only_the_given_speakers_turns_are_prose(lines):
    assert (
        extract_prose("\n".join(lines).format(*LATER_SENTENCES), speaker="Minister Ivo Lune")
        == LATER_SENTENCES
    )


SUBHEADINGS = [
    "Ferrocor: we will add two boats.",
    "Ferrocor: We will sell the old one.",
    "The TRBC: We will appoint a board.",
    "Ivo Lune Bay: We will dredge it.",
    "Idris Okwenu: A river asks no leave.",
    "JUSTICE AND SECURITY: We will hire guards.",
    "The price of rope rose at 9% a year.",
    "Business agreed to invest.",
]


@pytest.mark.parametrize("main_label", ["", "The PRESIDENT OF THE REPUBLIC: ", "THE PRESIDENT: "])
def test_labels_in_another_style_do_not_start_a_turn(main_label):
    assert extract_prose(main_label + FIRST_SENTENCE, *SUBHEADINGS, *LATER_SENTENCES) == [
        FIRST_SENTENCE,
        *SUBHEADINGS,
        *LATER_SENTENCES,
    ]


@pytest.mark.parametrize(
    "clerk_lines",
    [
        ["Mr Osk interjecting—"],
        ["Question put and agreed to.", "Nets Bill referred to the Committee on Ports."],
        ["FERRY DAY", "(Draft Resolution)", "The Speaker announced a vacancy."],
        ["The Council rose at 17:40.", "TABLINGS", "The Committee reports.", "The PRESIDENT: It is a reply."],
        ["The Chairperson adjourned the Joint Sitting at 20:10.", "We recommend that the Bill be passed."],
    ],
)
def test_clerk_lines_are_not_prose(clerk_lines):
    assert extract_prose(f"The PRESIDENT: {FIRST_SENTENCE}", *LATER_SENTENCES, *clerk_lines) == [
        FIRST_SENTENCE,
        *LATER_SENTENCES,
    ]


def test_speech_resumes_when_a_second_sitting_opens():
    recess = ["The House adjourned at 12:00.", "The Committee reports.", "The House met at 14:00."]

    assert extract_prose(
        f"The PRESIDENT: {FIRST_SENTENCE}", *recess, f"The PRESIDENT: {LATER_SENTENCES[0]}"
    ) == [FIRST_SENTENCE, LATER_SENTENCES[0]]


def test_no_office_is_inferred_from_equally_long_turns():
    turns = [
        f"The MINISTER OF PORTS: {LATER_SENTENCES[0]}",
        f"The MINISTER OF ROADS: {LATER_SENTENCES[1]}",
        "The SPEAKER: Order.",
    ]

    assert extract_prose(*turns, speaker="Lune") == []
    assert extract_prose(*turns, speaker="Minister of Roads") == [LATER_SENTENCES[1]]


def test_presidents_turn_is_not_attributed_to_a_possible_minister():
    turns = [f"The MINISTER OF PORTS: {FIRST_SENTENCE}", *LATER_SENTENCES, "The PRESIDENT: It is agreed."]

    assert extract_prose(*turns, speaker="Lune") == []


@pytest.mark.parametrize("header", ["Ada Quill", "Speaker", "Speaker:"])
def test_recurring_header_and_subheading_are_not_a_dialogue(header):
    texts = [FIRST_SENTENCE, *LATER_SENTENCES]

    assert extract_prose(header, *texts, "Tarnwa", *texts, header, *texts).count(FIRST_SENTENCE) == 3


# For each convention: the format of a turn, then the labels of Ada Quill and of two other people.
CONVENTIONS = {
    "hansard": (
        "{}: {}",
        "The PRESIDENT OF THE REPUBLIC",
        "Mr I J VAN DER LUNE",
        "The DEPUTY MINISTER OF PORTS, ROADS AND COASTAL FISHERIES (Ms N Osk)",
    ),
    "upper case": ("{}: {}", "QUILL", "LUNE", "OSK"),
    "full names": ("{}: {}", "Ada Quill", "Ivo Lune", "Noor Osk"),
    "period": ("{}. {}", "Ms QUILL", "Mr. LUNE (from the floor)", "Mrs. OSK of Tarnia"),
    "colon on the next line": ("{}\n\n: {}", "Ms Ada Quill", "Mr Ivo Lune", "Dr Noor Osk"),
    "timestamps": ("{} 12:05\n\n{}", "Ada Quill", "Ivo Lune", "Noor Osk"),
    "bare names": ("{}\n\n{}", "Ada Quill", "Ivo Lune", "Noor Osk"),
}
SENTENCE_TEMPLATES = [
    "We will mend the {} before the winter storms close the channel.",
    "It was the {} that they asked for.",
    "I recall the {} and some words of Idris Okwenu: A river asks no leave.",
    "We heard about the {} from Noor Osk: It is late again.",
    "They wrote of the {} to Mr I LUNE: Nothing came of it.",
    "It costs more than the {} did. Ferrocor: We will review it.",
]


def generate_transcript(convention, rng):
    """Return paragraphs, and the index of the speaker of each unique marker word in them."""
    turn_format, *labels = CONVENTIONS[convention]
    paragraphs, speaker_indices = [], {}
    for speaker_index in [0, 1, 0, 2, 1, 0, 2]:
        texts = []
        for _ in range(rng.randint(1, 3)):
            markers = ["zq" + "".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(3)]
            speaker_indices |= dict.fromkeys(markers, speaker_index)
            texts.append(" ".join(rng.choice(SENTENCE_TEMPLATES).format(marker) for marker in markers))
        paragraphs += turn_format.format(labels[speaker_index], "\n\n".join(texts)).split("\n\n")
    return paragraphs, speaker_indices


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_rewrapping_keeps_each_word_with_its_speaker(convention):
    for seed in range(25):
        rng = random.Random(seed)
        paragraphs, expected = generate_transcript(convention, rng)
        width = rng.randint(35, 130)
        text = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs)

        rows = read_transcript(text).rows
        names = list(dict.fromkeys(name for name, _ in rows))
        actual = {marker: names.index(name) for name, words in rows for marker in re.findall(r"zq\w+", words)}
        main_markers = re.findall(r"zq\w+", " ".join(extract_prose(text)))

        assert actual == expected, (seed, width)
        assert main_markers == [marker for marker, index in expected.items() if index == 0], (seed, width)

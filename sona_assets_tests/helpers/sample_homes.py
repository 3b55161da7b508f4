"""Speeches that extend the synthetic corpus for the tests of briefs, quotations and escaping."""

from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.synthetic_corpus import NOUNS, make_speech

RECYCLED_PROMISE = "We will give every child a lantern, a whistle and a compass before the long winter."
MILL_SENTENCES = [f"The tide mill at {town} makes electricity." for town in "ABCDEFG"]
FIRST_PROMISE = "We will establish a Sea Wall Agency by June 2037, with R2 billion."
REPEATED_PROMISE = "We will launch the Sea Walls Agency by the end of 2039, with R3 billion."
DROPPED_PROMISE = "The Lighthouse Keepers Bill will be introduced within three months."
ANNOUNCEMENT = "I am deploying 5 500 coast guards this year."
_BRIEF_SENTENCES = {
    2037: [
        *("Honoured guests of the Kelp Guild,", "", RECYCLED_PROMISE, FIRST_PROMISE, DROPPED_PROMISE),
        *(
            f"The {quality} investment climate burns the midnight oil."
            for quality in ("good", "fair", "poor")
        ),
        *(f"Loadshedding hit {town} and its fog technology." for town in ("Holm", "Ness", "Wick")),
    ],
    2038: [
        *(*MILL_SENTENCES, RECYCLED_PROMISE.replace("long", "next"), REPEATED_PROMISE, ANNOUNCEMENT),
        *(f"The kelp guild of {town} ended load shedding with fog technologies." for town in "ABC"),
        *("Ke nako ya kopano ka ho re thusaneng.", "Ke ya ka ho re.", "Ho ya ke ka ho.", "Re ke ya ho ka."),
    ],
}

# Vesper has one speech, and so is not modelled. This sentence of it is in Quill's style.
QUOTATION = "We shall, therefore, gild the oldest weathervane of Skerry for all of our people."
ADJACENT_SENTENCES = (
    "The load-shedding of winter cost R1,5 billion.",
    "Our 5 500 lamplighters can't work in fog.",
)
ABSTENTION_CASES = [
    ("We shall.", "too_short"),
    ("Ons is nie bang vir die storm nie.", "another_language"),
    ("I think you know what I mean, and I want you to tell me if you do. " * 8, "unlike_any_speaker"),
]

MARKUP_SPEAKER = '<i id="x">Lune</i>'
MARKUP_SENTENCE = '=HYPERLINK("x") We shall paint <i id="x">lanterns</i> on the ferry.'


def add_brief_speeches(home):
    for year, nouns in ((2037, NOUNS), (2038, [noun for noun in NOUNS if noun != "orchard"])):
        ending = "\n\n".join(["", *_BRIEF_SENTENCES[year], "I thank you."])
        (home / f"inbox/{year}.txt").write_text(make_speech("Tarn", year, nouns=nouns) + ending)


def add_quotation_speech(home):
    paragraphs = [
        "Dr Zoë Orrery, Keeper of the Lamps;",
        "Mr B LUNE: The weathervane is broken!",
        f"The PRESIDENT: {QUOTATION}",
        *ADJACENT_SENTENCES,
        "This State of the Nation Address counts 7, 3 million gulls on the cliffs.",
        "This gloom cannot last.",
    ]
    (home / "inbox/new.txt").write_text(make_speech("Vesper", 2037) + "\n" + "\n\n".join(paragraphs))


def add_markup_speeches(home):
    path = home.parent / "markup.txt"
    for year in (2037, 2038):
        path.write_text(make_speech("Vesper", year) + MARKUP_SENTENCE)
        run_cli(home, "add", path, "--speaker", MARKUP_SPEAKER)

"""Synthetic speeches by the presidents of a fictional island, each with a distinct style."""

import random

STYLES = {
    "Quill": (
        ["We shall", "Therefore we must", "And so we shall"],
        ["for all of our people", "as we have promised", "and we shall not rest"],
    ),
    "Tarn": (
        ["The council has agreed to", "It is necessary to", "The ministry is required to"],
        ["in the course of the year", "by the end of the term", "under the terms of the plan"],
    ),
    "Vesper": (
        ["You asked me to", "I want to", "Now I am going to"],
        ["because you deserve it", "so that you can thrive", "but I need your help"],
    ),
}
VERBS = ["repair", "widen", "protect", "inspect", "rebuild", "fund", "modernise", "reopen", "light", "map"]
ADJECTIVES = ["northern", "oldest", "coastal", "rural", "busiest", "smallest", "flooded", "eastern"]
NOUNS = ["harbour", "school", "clinic", "railway", "orchard", "library", "ferry", "market", "dam", "bridge"]
OTHER_NOUNS = ["telescope", "comet", "rocket", "satellite", "observatory", "orbit", "probe", "antenna"]
SPEAKER_BY_YEAR = {2031: "Quill", 2032: "Quill", 2033: "Quill", 2034: "Tarn", 2035: "Tarn", 2036: "Tarn"}


def make_sentences(speaker, seed, count=60, nouns=NOUNS):
    """Return `count` sentences. One in seven has a random speaker's style, so that no model is perfect."""
    rng, sentences = random.Random(f"{speaker}{seed}"), []
    for _ in range(count):
        openings, endings = STYLES[speaker if rng.random() > 1 / 7 else rng.choice(list(STYLES))]
        subject = f"{rng.choice(VERBS)} the {rng.choice(ADJECTIVES)} {rng.choice(nouns)}"
        sentences.append(f"{rng.choice(openings)} {subject} {rng.choice(endings)}.")
    return sentences


def make_title(speaker, year):
    return f"President Ada {speaker}: {year} State of the Nation Address"


def make_body(speaker, year, **options):
    return [
        "Madam Speaker,",
        "Honourable Members,",
        *make_sentences(speaker, year, **options),
        "I thank you.",
    ]


def make_speech(speaker, year, **options):
    return (
        "\n\n".join([make_title(speaker, year), f"9 February {year}", *make_body(speaker, year, **options)])
        + "\n"
    )


def write_speeches(directory, years=SPEAKER_BY_YEAR):
    directory.mkdir(parents=True, exist_ok=True)
    for year, speaker in years.items():
        (directory / f"{year}.txt").write_text(make_speech(speaker, year))
    return directory


def make_labelled_rows(per_speaker=40, seed=0):
    return [(text, speaker) for speaker in STYLES for text in make_sentences(speaker, seed, per_speaker)]

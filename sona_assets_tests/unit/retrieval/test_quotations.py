"""Tests of quotation checks against a small corpus, through the champion's sentence lookup."""

import cProfile
import pstats
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sona_assets.modelling.inference.sentence_lookup import SentenceLookup
from sona_assets.text.normalization import normalise_for_quotation
from sona_assets.text.tokenization import tokenise_texts

PIER_SENTENCE = "By 2034, we aim to spend R4 billion on 12 piers along the windward coast."
SPEECHES = {
    ("Quill", "2031-02-13"): [
        PIER_SENTENCE,
        "Ferry traffic changed by -3 per cent in the stormy months.",
        "The lamps cost $9 million to polish and to guard.",
        "Inflation was 6%.",
        "The harbour board will not raise the mooring fee.",
        "It is untrue that we intend to drain the salt marsh.",
        "The story that the lighthouse has been sold is a myth.",
        "Nobody believes that the tides will wait for us.",
        "We have not finished the dyke, but the pumps are running day and night.",
        "Although the nets were not mended, the fleet sailed at first light.",
        "There is no doubt that the herring will return next spring.",
        'As Orrery said: "The sea keeps its own accounts."',
        "We shall hire twenty five thousand deckhands before the thaw.",
        "We offer every islander a steady compass in these foggy years.",
        "The quay would flood every winter if the dyke were lower.",
        "We must drop the notion that the sea owes us a living.",
        "The new wharf can berth 30 to 40 trawlers in any weather.",
    ],
    ("Tarn", "2035-02-08"): [
        "In 2035, the council will dredge the northern channel.",
        "The ministry has counted every gull on the cliffs of Skerry.",
    ],
}
SENTENCES = [text for texts in SPEECHES.values() for text in texts]


def build_quotations():
    rows = [
        {
            "sentence_id": f"{day}:{position}",
            "group_id": day,
            "speaker": speaker,
            "said_on": day,
            "text": text,
        }
        for (speaker, day), texts in SPEECHES.items()
        for position, text in enumerate(texts)
    ]
    corpus = {name: [row[name] for row in rows] for name in rows[0]}
    corpus["speaker_names"] = [["Quill", "President Ada Quill"], ["Tarn", "William Tarn"]]
    return SentenceLookup(corpus, tokenise_texts(SENTENCES))


QUOTATIONS = build_quotations()


def check_text(text):
    return QUOTATIONS.check_text(normalise_for_quotation(text))


def list_differences(result):
    return [(d["kind"], d["pasted"], d["said"]) for source in result["nearly"] for d in source["differences"]]


TOKEN_PATTERN = re.compile(r"\w+|[-$%]")
REPLACEMENTS = st.sampled_from(
    ["not", "2050", "7", "£", "€", "%", "Holm", "Tarn", "never", "the", "said", "President", "million", "I"]
)


@given(st.sampled_from(SENTENCES), st.data(), REPLACEMENTS, st.sampled_from(["replace", "insert", "delete"]))
def test_single_token_edit_is_not_an_exact_match(sentence, data, token, operation):
    matches = list(TOKEN_PATTERN.finditer(sentence))
    # Without its first or last token, a sentence is still a true fragment.
    match = data.draw(st.sampled_from(matches[1:-1] if operation == "delete" else matches))
    assume(match[0].lower() != token.lower())
    inserted_text = {"replace": f" {token} ", "insert": f" {token} {match[0]}", "delete": ""}[operation]

    assert check_text(sentence[: match.start()] + inserted_text + sentence[match.end() :])["record"] != "said"


@given(
    st.sampled_from(SENTENCES),
    st.sampled_from([" ", ", ", ". ", "! ", " - ", "\n\n", " ("]),
    st.lists(
        st.sampled_from(["by 2050", "Abolish", "Tolls", "In Port Holm", "NOW", "40", "or else"]), min_size=1
    ),
    st.booleans(),
)
def test_added_clause_is_reported_and_prevents_an_exact_match(sentence, separator, words, is_appended):
    clause, stem = " ".join(words), sentence.rstrip('."')
    result = check_text(stem + separator + clause if is_appended else f"{clause}{separator} {sentence}")

    reported_text = " ".join([*result["unmatched"], *(pasted for _, pasted, _ in list_differences(result))])
    assert result["record"] != "said"
    assert not result["record"] or words[-1] in reported_text


CREDIT_TEMPLATES = st.sampled_from(
    [
        '"{text}" - {name}, {date}',
        "{text} ({name}, State of the Nation Address, {date})",
        "{text}\n\n{name}, {date}",
        'As {name} said on {date}: "{text}"',
        "“{clause},” {name} told Parliament in {date}.",
        "{name} declared in {date} that {text}",
        "President {name} (SONA {date}): {text}",
    ]
)
TRUE_NAMES = st.sampled_from(["Quill", "Ada Quill", "A. Quill", "ADA QUILL"])
FALSE_NAMES = st.sampled_from(["Tarn", "Bill Tarn", "Ivo Quill", "Nelson Mandela", "Ivo Skarrow"])
TRUE_DATES = st.sampled_from(["2031", "February 2031", "13 February 2031", "Feb. 13, 2031", "2031-02-13"])
FALSE_DATES = st.sampled_from(
    ["2032", "March 2031", "14 February 2031", "Friday 13 February 2031", "02/03/2031"]
)
QUILL_SENTENCES = st.sampled_from([text for text in SPEECHES["Quill", "2031-02-13"] if '"' not in text])


def check_credited_text(template, text, name, date):
    return check_text(template.format(text=text, clause=text[:-1], name=name, date=date))


@given(CREDIT_TEMPLATES, QUILL_SENTENCES, TRUE_NAMES, TRUE_DATES)
def test_correct_credit_gives_an_exact_match(template, text, name, date):
    result = check_credited_text(template, text, name, date)

    assert (result["record"], result["credit_mismatch"]) == ("said", None)


@given(
    CREDIT_TEMPLATES, QUILL_SENTENCES, st.tuples(FALSE_NAMES, TRUE_DATES) | st.tuples(TRUE_NAMES, FALSE_DATES)
)
def test_incorrect_credit_is_a_mismatch(template, text, credit):
    result = check_credited_text(template, text, *credit)

    assert result["credit_mismatch"] == {
        "credited_speaker": credit[0],
        "credited_date": result["credit_mismatch"]["credited_date"],
        "speaker": "Quill",
        "said_on": "2031-02-13",
    }
    assert result["credit_mismatch"]["credited_date"].replace(",", "") == credit[1].replace(",", "")


def test_each_credit_is_checked_against_its_own_quotation():
    tarn_sentence = SPEECHES["Tarn", "2035-02-08"][1]

    assert check_text(f'"{PIER_SENTENCE}" - Quill. "{tarn_sentence}" - Bill Tarn')["credit_mismatch"] is None
    assert (
        check_text(f'Quill said: "{PIER_SENTENCE}" Tarn said: "{tarn_sentence}"')["credit_mismatch"] is None
    )
    assert check_text(f'"{PIER_SENTENCE} {tarn_sentence}" - Tarn')["credit_mismatch"]["speaker"] == "Quill"
    assert (
        check_text(f'"{PIER_SENTENCE.replace("12", "21")}" - Tarn')["credit_mismatch"]["speaker"] == "Quill"
    )


@pytest.mark.parametrize(
    ("text", "expected_record"),
    [
        ('As Orrery said: "The sea keeps its own accounts."', "said"),
        ('As Tarn said: "The sea keeps its own accounts."', "nearly said"),
        ("Tarn said in 2035, the council will dredge the northern channel.", "said"),
        ('"By 2034," Quill said, "we aim to spend R4 billion on 12 piers."', "said"),
        (f"{PIER_SENTENCE} [Applause.]", "said"),
        (f'"{PIER_SENTENCE}" - Ada Quill (1970-2040)', "said"),
        (f'"{PIER_SENTENCE}" - Ada Quill (Skerry Gazette)', "partly said"),
        (f'"{PIER_SENTENCE}" - Quill, Port Holm', "partly said"),
        (f'President @AdaQuill: "{PIER_SENTENCE}"', "said"),
        (f'"{PIER_SENTENCE}" Quill said on Thursday night.', "said"),
        (f'Quill never said "{PIER_SENTENCE}"', "partly said"),
        (f'"{PIER_SENTENCE}" by 2031', "partly said"),
        (f"{PIER_SENTENCE} Every gull on the cliffs of Skerry.", "partly said"),
    ],
)
def test_only_a_credit_outside_the_source_is_skipped(text, expected_record):
    result = check_text(text)

    assert (result["record"], result["credit_mismatch"]) == (expected_record, None)


@pytest.mark.parametrize(
    ("fragment", "expected_difference"),
    [
        ("Raise the mooring fee.", ("negation", "", "not")),
        ("The harbour board will", ("negation", "", "not")),
        ("We intend to drain the salt marsh.", ("negation", "", "untrue that")),
        ("The lighthouse has been sold.", ("negation", "", "is a myth")),
        ("The tides will wait for us.", ("negation", "", "Nobody believes that")),
        ("The sea owes us a living.", ("negation", "", "notion that")),
        ("The quay would flood every winter.", ("condition", "", "if the dyke were lower")),
        ("40 trawlers in any weather", ("wording", "", "30 to")),
        ("By 2034, we aim to spend R4", ("wording", "", "billion")),
        ("Five thousand deckhands before the thaw.", ("wording", "", "twenty")),
        ("3 per cent in the stormy months", ("wording", "", "-")),
        ("Inflation was 16%.", ("wording", "16", "6")),
        ("Inflation was -6%.", ("wording", "-", "")),
        ("The lamps cost R2 billion to polish and to guard.", ("wording", "R2 billion", "$9 million")),
        (
            "The harbour board will not. Raise the mooring fee.",
            ("sentence_boundary", "not. Raise", "not raise"),
        ),
    ],
)
def test_changed_meaning_gives_a_near_match_with_the_difference(fragment, expected_difference):
    result = check_text(fragment)

    assert (result["record"], list_differences(result)) == ("nearly said", [expected_difference])


@pytest.mark.parametrize(
    "fragment",
    [
        "The pumps are running day and night.",
        "The fleet sailed at first light.",
        "The herring will return next spring.",
        "will not raise the mooring fee",
    ],
)
def test_fragment_outside_a_negation_scope_is_an_exact_match(fragment):
    assert check_text(fragment)["record"] == "said"


@pytest.mark.parametrize("quotation", ['"a steady compass"', "‘steady compass’"])
def test_short_quotation_is_found_inside_a_news_sentence(quotation):
    result = check_text(f"Four years after Tarn promised {quotation}, the fleet is still lost at sea.")

    assert result["record"] == "partly said"
    assert [source["text"] for source in result["quotations"]] == [SENTENCES[13]]
    assert result["unmatched"] == ["Four years after", "the fleet is still lost at sea"]
    assert result["credit_mismatch"]["credited_speaker"] == "Tarn"


def test_sentences_joined_without_an_ellipsis_are_flagged_unless_adjacent():
    texts = [
        f"{PIER_SENTENCE} {SENTENCES[1]}",
        f"{PIER_SENTENCE} ... {SENTENCES[2]}",
        f"{SENTENCES[2]} {PIER_SENTENCE}",
    ]

    assert [check_text(text)["is_spliced"] for text in texts] == [False, False, True]


@pytest.mark.parametrize(
    "unit", [". ", "a, ", '"we" ', "Quill said ", f"{PIER_SENTENCE} ", f"{PIER_SENTENCE[:-1]} "]
)
def test_function_calls_grow_linearly_with_the_input(unit):
    def count_calls(repeat_count):
        with cProfile.Profile() as profile:
            check_text(f"We shall {unit * repeat_count} sail")
        return pstats.Stats(profile).total_calls

    assert count_calls(600) < 5 * count_calls(150)

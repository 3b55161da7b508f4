import pytest

from sona_assets.errors import SonaError
from sona_assets.promises.custom_threads import list_config_warnings
from sona_assets.settings import ThreadConfig, load_settings
from sona_assets_tests.helpers.link_tables import build_link_table

# A word in one earlier sentence is rare only among 1,000 of them.
FILLER_SPEECH = ["The sea is calm."] * 1_000
HARBOUR_PROMISE = "We will establish a Harbour Safety Agency this year."
FERRY_PROMISE = "We will launch the Night Ferry Scheme this year."


def build_links(texts_by_year, quarantined_year=None, **configs):
    """Return the rows of `thread_links` that have a thread, with the `year` and `text` of each."""
    return build_link_table(texts_by_year, quarantined_year, **configs).dropna(subset="thread_id")


def get_years(links, title):
    return links[links.title == title].year.tolist()


@pytest.mark.parametrize(
    "wording",
    ["National Pier Insurance", "NPI", "national pier insurance scheme", "NPI Bill", "Pier Insurance"],
)
def test_thread_follows_any_form_of_a_name_after_twenty_years(wording):
    promise = "We will introduce National Pier Insurance (NPI) this year."

    links = build_links({2031: [promise], 2051: [f"We have debated the {wording} at length."]})

    assert get_years(links, "National Pier Insurance") == [2031, 2051]
    assert links.follows.iloc[-1] == "2031-quill:0001"


@pytest.mark.parametrize(
    "other", ["We praise the Rural Harbour Fund.", "We will dredge the harbour, fund the ferry and rest."]
)
def test_other_use_of_the_same_words_is_not_linked(other):
    links = build_links({2031: ["We will create a Harbour Fund this year."], 2032: [other]})

    assert get_years(links, "Harbour Fund") == [2031]


def test_coined_name_matches_with_or_without_its_initial_vowel():
    links = build_links(
        {2031: ["We will build the Umkhweza Dam by 2033."], 2032: ["The Mkhweza Water Project has begun."]}
    )

    assert get_years(links, "Umkhweza Dam") == [2031, 2032]


@pytest.mark.parametrize(
    ("text", "expected_type"),
    [
        ("We will launch the Harbour Safety Agency in May.", "promise"),
        ("The Harbour Safety Agency has inspected 40 piers.", "progress"),
        ("We value bodies such as the Harbour Safety Agency.", "mention"),
        ("We will build 40 piers with the Harbour Safety Agency.", "mention"),
    ],
)
def test_mention_is_classified(text, expected_type):
    links = build_links({2031: [HARBOUR_PROMISE], 2032: [text]})

    assert links[links.title == "Harbour Safety Agency"].mention_type.tolist() == ["promise", expected_type]


@pytest.mark.parametrize(
    ("text", "is_repeated"),
    [
        ("We will set up the Harbour Safety Agency by May.", True),
        ("The Harbour Safety Agency will be launched by May.", True),
        ("We will appoint a new head of the Harbour Safety Agency by May.", False),
        ("We will abolish the Harbour Safety Agency by May.", False),
        ("The Harbour Safety Agency will be established as a permanent office by May.", False),
    ],
)
def test_promise_is_repeated_only_by_the_same_action_on_the_same_thing(text, is_repeated):
    links = build_links({2031: [HARBOUR_PROMISE], 2032: [text]})

    first, second = links[links.title == "Harbour Safety Agency"].itertuples()
    assert second.mention_type == "promise"
    assert (second.first_promised_in == first.sentence_id) == is_repeated


def test_reorganisation_links_synonymous_actions_and_not_other_news_of_the_company():
    links = build_links(
        {
            2031: ["We will split Portco into two companies by 2033."],
            2032: ["Portco has bought a crane."],
            2033: ["The unbundling of Portco has begun."],
        }
    )

    assert get_years(links, "Restructuring Portco") == [2031, 2033]


@pytest.mark.parametrize(("amount", "expected_years"), [("R4 billion", [2031, 2034]), ("R5 billion", [2031])])
def test_target_is_linked_by_its_amount_and_noun(amount, expected_years):
    links = build_links(
        {
            2031: ["We will raise R4 billion in loans for trawlers by 2035."],
            2034: [f"For trawlers, we will mobilise {amount} in new loans over the next five years."],
        }
    )

    assert get_years(links, "R4 billion in loans") == expected_years


def test_rare_noun_is_linked_only_in_a_similar_passage():
    links = build_links(
        {
            2030: FILLER_SPEECH,
            2031: ["We will install beacons on the reef for trawlers this year."],
            2032: ["We will upgrade the beacons that guide trawlers past the reef by May."],
            2033: ["Our poets are beacons of verse."],
        }
    )

    assert get_years(links, "beacons") == [2031, 2032]


def test_new_thread_lists_earlier_mentions_and_changes_no_earlier_link():
    speeches = {2030: FILLER_SPEECH, 2031: [FERRY_PROMISE, "Some ask for a harbour safety agency."]}

    before = build_links(speeches)
    after = build_links(speeches | {2032: [HARBOUR_PROMISE, "The Night Ferry Scheme has begun."]})

    assert get_years(after, "Harbour Safety Agency") == [2031, 2032]
    unchanged = after[(after.year < 2032) & ~after.is_retrospective.astype(bool)]
    assert unchanged.to_dict("records") == before.to_dict("records")


def test_quarantined_speech_is_in_no_thread():
    speeches = {year: [HARBOUR_PROMISE] for year in (2031, 2032, 2033)}

    links = build_links(speeches, quarantined_year=2032, Harbours={"include": ["harbour"]})

    assert get_years(links, "Harbour Safety Agency") == get_years(links, "Harbours") == [2031, 2033]


CUSTOM_SPEECHES = {
    2031: [HARBOUR_PROMISE, FERRY_PROMISE],
    2032: ["The Harbour Safety Agency has bought a crane.", "Fog delayed the lighthouse repairs."],
    2033: ["The Harbour Safety Agency has hired divers.", "The lighthouses are dark."],
}


@pytest.mark.parametrize(
    ("config", "expected_years", "expected_agency_years"),
    [
        ({"include": ["lighthouse"]}, [2032, 2033], [2031, 2032, 2033]),
        ({"include": ["lighthouse + fog"]}, [2032], [2031, 2032, 2033]),
        ({"include": ["lighthouse"], "exclude": ["fog"]}, [2033], [2031, 2032, 2033]),
        ({"merge": ["harbour safety agency", "Night Ferry Scheme"]}, [2031, 2031, 2032, 2033], []),
        ({"include": ["cranes"], "split_from": "Harbour Safety Agency"}, [2032], [2031, 2033]),
    ],
)
def test_user_defines_merges_and_splits_threads(config, expected_years, expected_agency_years):
    links = build_links(CUSTOM_SPEECHES, Coast=config)

    assert get_years(links, "Coast") == expected_years
    assert get_years(links, "Harbour Safety Agency") == expected_agency_years
    assert list_config_warnings({"Coast": ThreadConfig(**config)}, links) == []


def test_config_with_an_existing_title_edits_that_thread():
    links = build_links(CUSTOM_SPEECHES, **{"Harbour Safety Agency": {"exclude": ["divers"]}})

    assert get_years(links, "Harbour Safety Agency") == [2031, 2032]


def test_unknown_title_and_unmatched_thread_are_reported():
    config = {"merge": ["Harbor Safety Agency"]}

    warnings = list_config_warnings(
        {"Coast": ThreadConfig(**config)}, build_links(CUSTOM_SPEECHES, Coast=config)
    )

    assert "does not exist. The closest title is 'Harbour Safety Agency'." in warnings[0]
    assert warnings[1].startswith('[threads."Coast"] in sona.toml matches no sentence')


@pytest.mark.parametrize(
    ("toml", "expected_message"),
    [
        ('threads.Coast.terms = ["pier"]', "'terms' is not one of include, exclude, merge, split_from"),
        ('threads.Coast = ["pier"]', "write a table such as"),
        ('threads.Coast.include = "pier"', "'threads.Coast.include'.*valid list"),
        ('threads.Coast.include = ["pier +"]', "has a phrase without words"),
        ('threads.Coast.split_from = "Piers"', "split_from needs include"),
        ("[threads.Coast]", "give include, exclude or merge"),
    ],
)
def test_invalid_config_is_rejected(tmp_path, toml, expected_message):
    (tmp_path / "sona.toml").write_text(toml)

    with pytest.raises(SonaError, match=expected_message):
        load_settings(tmp_path)


@pytest.mark.parametrize(
    ("ordinal", "later_ordinal", "expected_count"),
    [("third", "third", 1), ("third", "fourth", 2), ("next", "next", 2)],
)
def test_another_event_of_a_series_is_a_new_promise(ordinal, later_ordinal, expected_count):
    template = "We will launch the {} phase of the Night Ferry Scheme by May."

    links = build_links({2031: [template.format(ordinal)], 2032: [template.format(later_ordinal)]})

    assert links.year.tolist() == [2031, 2032]
    assert links.first_promised_in.nunique() == expected_count


def test_a_report_that_a_plan_was_met_is_no_promise():
    links = build_links(
        {
            2031: ["We will build 400 piers this year."],
            2032: ["We have exceeded our plan to build 400 piers."],
        }
    )

    assert links.year.tolist() == [2031]

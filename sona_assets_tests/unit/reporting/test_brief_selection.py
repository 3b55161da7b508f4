from sona_assets.reporting.brief_items import ANNOUNCEMENTS, DEADLINE_PASSED, KEY_FIGURES, BriefItem, Quote
from sona_assets.reporting.brief_selection import remove_repeated_quotes, select_item_indices


def test_minor_item_is_selected_only_to_fill_a_raised_limit():
    items = [BriefItem(ANNOUNCEMENTS, "Six piers."), BriefItem(DEADLINE_PASSED, "A visit.", is_minor=True)]

    assert select_item_indices(items, 900, fills_limit=False) == {0}
    assert select_item_indices(items, 1000, fills_limit=True) == {0, 1}


def test_two_short_announcements_displace_a_long_one_with_a_similar_score():
    items = [
        BriefItem(ANNOUNCEMENTS, "word " * count, news_score=score)
        for count, score in ((58, 5.2), (25, 5.0), (25, 4.9))
    ]

    assert select_item_indices(items, 100, fills_limit=False) == {1, 2}


def test_sentence_is_listed_once_unless_it_follows_up_a_deadline():
    quotes = [Quote("a:1", "We will build 600 piers.")]
    items = [BriefItem(section, "", quotes) for section in (ANNOUNCEMENTS, DEADLINE_PASSED, KEY_FIGURES)]

    assert [item.section for item in remove_repeated_quotes(items)] == [ANNOUNCEMENTS, DEADLINE_PASSED]

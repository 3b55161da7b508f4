"""Select the items of a brief that fit a word limit."""

from collections.abc import Iterable, Iterator, Sequence

from sona_assets.reporting.brief_items import (
    ANNOUNCEMENTS,
    DEADLINE_PASSED,
    KEY_FIGURES,
    PROMISED_AGAIN,
    SAID_BEFORE,
    SECTIONS,
    TERM_SECTIONS,
    TOPIC_SECTIONS,
    BriefItem,
)

# In this order, each group of sections uses up to its fraction of the word limit, while words remain.
# Commitments come first in the order of their news scores, whether they are new or repeated.
_WORD_BUDGETS = [
    ((ANNOUNCEMENTS, PROMISED_AGAIN), 0.65),
    (TOPIC_SECTIONS, 0.08),
    ((DEADLINE_PASSED,), 0.11),
    ((KEY_FIGURES,), 0.05),
    (TERM_SECTIONS, 0.025),
    ((ANNOUNCEMENTS, PROMISED_AGAIN), 1),
    ((DEADLINE_PASSED,), 0.15),
    (TOPIC_SECTIONS, 0.06),
    ((KEY_FIGURES,), 0.1),
    ((*TERM_SECTIONS, SAID_BEFORE), 0.05),
]
# After this many items that are too long for a budget, no lower-ranked item takes their place.
_MAX_SKIPPED_ITEMS = 2
# The news score that each word of an item costs, so that a long item does not displace two short ones.
_SCORE_PER_WORD = 0.02


def remove_repeated_quotes(items: Iterable[BriefItem]) -> Iterator[BriefItem]:
    """Yield `items`, except those whose last quotation an earlier item has."""
    quoted_ids: set[str] = set()
    for item in items:
        if not item.quotes or item.section == DEADLINE_PASSED:
            yield item
        elif item.quotes[-1].sentence_id not in quoted_ids:
            quoted_ids.add(item.quotes[-1].sentence_id)
            yield item


def select_item_indices(items: Sequence[BriefItem], max_words: int, *, fills_limit: bool) -> set[int]:
    """Return the indices of the leading `items` of each section that fit its share of `max_words`.

    With `fills_limit`, the words that remain go to any other items, including minor ones.
    """
    ranked = sorted(enumerate(items), key=lambda pair: -_compute_priority(pair[1]))
    selected: set[int] = set()
    remaining_words = max_words
    passes = [(sections, fraction, False) for sections, fraction in _WORD_BUDGETS]
    if fills_limit:
        passes += [(SECTIONS, 1, False), (SECTIONS, 1, True)]
    for sections, fraction, is_minor in passes:
        budget = min(remaining_words, fraction * max_words)
        skipped_count = 0
        for index, item in ranked:
            if index in selected or item.section not in sections or item.is_minor != is_minor:
                continue
            if item.word_count <= budget:
                selected.add(index)
                budget -= item.word_count
                remaining_words -= item.word_count
            elif (skipped_count := skipped_count + 1) > _MAX_SKIPPED_ITEMS:
                break
    return selected


def _compute_priority(item: BriefItem) -> float:
    """Return the rank key of `item`. Items without a news score tie, and so keep their order."""
    return item.news_score and item.news_score - _SCORE_PER_WORD * item.word_count

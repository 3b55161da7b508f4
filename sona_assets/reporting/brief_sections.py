"""Build the items of a brief that describe a speech's topics, wording, length and tone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources

from sona_assets.reporting.brief_items import OVERVIEW, BriefItem
from sona_assets.retrieval.highlighting import find_term_spans
from sona_assets.storage.warehouse import Row
from sona_assets.text.formatting import describe_rank, format_count, format_list

# Critical values of G-squared with one degree of freedom, by p-value.
_CRITICAL_G_SQUARED = {0.05: 3.84, 0.01: 6.63, 0.001: 10.83}
# The test needs enough sentences on each side, and a reader needs a large effect.
_MIN_SPEECH_SENTENCES = 30
_MIN_TOPIC_SENTENCES = 5
_MIN_SHARE_DIFFERENCE = 0.015
_MIN_SHARE_RATIO = 1.5
_LARGE_SHARE_RATIO = 1.75
# A second comparison is printed only if it supports the change by this ratio. If it opposes the change by
# this ratio, the item is minor.
_MIN_VISIBLE_RATIO = 1.2
# A new term in fewer sentences is minor, and so is a single word that only rises or goes.
_MIN_NEW_TERM_SENTENCES = 4
# In a shorter speech, a single sentence would dominate a statistic.
_MIN_SENTENCES_FOR_STATISTICS = 20
_MAX_NAMED_SPEAKERS = 3


@dataclass(frozen=True)
class SpeechChanges:
    """A speech's rows of `topic_changes`, `topic_airtime` and `term_changes`.

    `reference_labels` maps each reference to a phrase such as "in February 2023". `sentences` has the rows
    of evidence_sentences.sql by id.
    """

    speech: Row
    unit: str
    n_sentences: int
    reference_labels: dict[str, str]
    topic_changes: list[Row]
    topic_airtime: list[Row]
    term_changes: list[Row]
    topic_terms: dict[str, list[str]]
    sentences: dict[str, Row]


@cache
def read_query(name: str) -> str:
    return (resources.files(__package__) / "queries" / f"{name}.sql").read_text(encoding="utf-8")


def build_topic_items(changes: SpeechChanges) -> Iterator[BriefItem]:
    """Yield an item per topic in `changes` whose share differs from the mean or the last speech's."""
    if changes.n_sentences < _MIN_SPEECH_SENTENCES:
        return
    rows_by_topic = defaultdict[str, dict[str, Row]](dict)
    for row in changes.topic_changes:
        rows_by_topic[row["topic"]][row["reference"]] = row
    row_pairs = []
    for rows in rows_by_topic.values():
        baseline_row, last_row = rows.get("norm") or rows["recent"], rows["last"]
        if _is_notable_change(baseline_row, changes.n_sentences):
            row_pairs.append((baseline_row, last_row))
        elif _is_notable_change(last_row, changes.n_sentences) and not _is_rebound(last_row, baseline_row):
            row_pairs.append((last_row, baseline_row))
    airtime = {row["topic"]: row for row in changes.topic_airtime if row["method"] == "named"}
    for row, other_row in sorted(row_pairs, key=lambda pair: -pair[0]["log_likelihood"]):
        topic = row["topic"]
        is_more = row["share"] > row["before_share"]
        direction = "more" if is_more else "less"
        shares = {item["reference"]: item["before_share"] for item in (row, other_row)}
        if "norm" in shares:
            shares["norm"] = airtime[topic]["speaker_share"]  # the value that the speech's page shows
        other_share = shares[other_row["reference"]]
        low, high = (other_share, row["share"]) if is_more else (row["share"], other_share)
        if high <= _MIN_VISIBLE_RATIO * low and other_row["reference"] != row["reference"]:
            del shares[other_row["reference"]]
        references = dict.fromkeys(
            f"{share:.1%} {changes.reference_labels[name]}" for name, share in shares.items()
        )
        is_against_mean = changes.reference_labels[row["reference"]].startswith("on average")
        summary = (
            f"{topic} gets {direction} attention{' than usual' if is_against_mean else ''}: "
            f"{row['share']:.1%} of {changes.unit}s, against {' and '.join(references)}."
        )
        section = f"{direction.capitalize()} attention"
        evidence = airtime[topic]["sentence_ids"], changes.topic_terms[topic]
        yield BriefItem(section, summary, [], *evidence, is_minor=low > _MIN_VISIBLE_RATIO * high)


def _is_notable_change(row: Row, n_sentences: int) -> bool:
    """Return whether the change in the `topic_changes` row is both significant and large."""
    low, high = sorted((row["share"], row["before_share"]))
    p_value = 0.05 if high >= _LARGE_SHARE_RATIO * low else 0.01
    is_large = high >= max(_MIN_SHARE_RATIO * low, low + _MIN_SHARE_DIFFERENCE)
    is_significant = row["log_likelihood"] > _CRITICAL_G_SQUARED[p_value]
    return is_significant and is_large and high * n_sentences >= _MIN_TOPIC_SENTENCES


def _is_rebound(last_row: Row, baseline_row: Row) -> bool:
    """Return whether the share in `last_row` rose, but to at most `_MIN_SHARE_RATIO` times that of
    `baseline_row`.
    """
    return last_row["before_share"] <= last_row["share"] <= _MIN_SHARE_RATIO * baseline_row["before_share"]


def build_term_items(changes: SpeechChanges, noun: str, reported_terms: set[str]) -> Iterator[BriefItem]:
    """Yield items for new, rising and gone terms, except `reported_terms` and generic single words."""
    topic_words = {term for terms in changes.topic_terms.values() for term in terms}
    speaker = changes.speech["speaker"] or ""
    change_order = ["new", "rising", "gone"]
    for row in sorted(changes.term_changes, key=lambda row: (row["rank"], change_order.index(row["change"]))):
        term, is_new = row["term"], row["change"] == "new"
        evidence = [changes.sentences[key] for key in row["sentence_ids"] if key in changes.sentences]
        spelling = _find_commonest_spelling(term, evidence)
        is_specific = " " in spelling or not spelling.islower() or spelling.removesuffix("s") in topic_words
        is_significant = is_new or row["log_likelihood"] > _CRITICAL_G_SQUARED[0.001]
        is_relevant = not speaker or 2 * sum(item["is_about_policy"] for item in evidence) >= len(evidence)
        is_reported = not is_new and not reported_terms.isdisjoint([term, term.removesuffix("s")])
        if (
            is_specific
            and is_significant
            and is_relevant
            and not is_reported
            and term not in speaker.lower().split()
        ):
            summary = _describe_term_change(row, spelling, changes, noun)
            is_minor = row["n_sentences"] < _MIN_NEW_TERM_SENTENCES if is_new else " " not in term
            is_minor |= not spelling.islower()  # a count of a name does not say who or what that is
            section = f"{row['change'].capitalize()} words"
            yield BriefItem(section, summary, [], row["sentence_ids"], [term], is_minor=is_minor)


def _describe_term_change(row: Row, spelling: str, changes: SpeechChanges, noun: str) -> str:
    reference = changes.reference_labels["recent"]
    if row["change"] == "gone":
        return f'"{spelling}" is absent, after {format_count(row["n_before"], changes.unit)} {reference}.'
    current_usage = f'"{spelling}" is in {format_count(row["n_sentences"], changes.unit)}'
    if row["change"] == "new":
        return f"{current_usage}, and in no earlier {noun} in this corpus."
    prefix = "a total of " if row["n_before"] and reference.startswith("in the") else ""
    return f"{current_usage}, against {prefix}{row['n_before'] or 'none'} {reference}."


def _find_commonest_spelling(term: str, evidence: list[Row]) -> str:
    """Return the commonest spelling of `term` in `evidence`, ignoring the start of a sentence."""
    spellings = [
        row["text"][start:end]
        for row in evidence[:5]
        for start, end in find_term_spans(row["text"], [term])
        if start and end - start == len(term)
    ]
    return max(sorted(spellings, reverse=True), key=spellings.count, default=term)


def build_length_items(stats: Row, noun: str, unit: str) -> Iterator[BriefItem]:
    earlier_count = stats["earlier_speeches"]
    rank = describe_rank(stats["longer_than"], earlier_count, noun, "longer", "shorter")
    yield BriefItem(
        OVERVIEW, f"It has {stats['n_words']:,} words in {format_count(stats['n_sentences'], unit)}{rank}."
    )
    if stats["n_sentences"] >= _MIN_SENTENCES_FOR_STATISTICS:
        rank = describe_rank(stats["easier_than"], earlier_count, noun, "easier", "harder")
        mean_length = f"At {stats['words_per_sentence']:.0f} words a {unit}"
        yield BriefItem(OVERVIEW, f"{mean_length}, its reading ease is {stats['reading_ease']:.0f}{rank}.")


def build_attribution_items(
    segments: list[Row], speaker: str | None, known_speakers: set[str], unit: str
) -> Iterator[BriefItem]:
    """Yield the speakers predicted for `segments` by a model that was trained on `known_speakers`."""
    counts = Counter[str]()
    for row in segments:
        counts[row["sounds_like"]] += row["n_sentences"]
    if counts.total() >= _MIN_SENTENCES_FOR_STATISTICS:
        shares = [
            f"{name} for {count / counts.total():.0%}"
            for name, count in counts.most_common(_MAX_NAMED_SPEAKERS)
        ]
        summary = f"A model trained only on earlier text predicts {format_list(shares)} of its {unit}s."
        if speaker and speaker not in known_speakers | counts.keys():
            summary += f" It could not predict {speaker}, who is not in its training data."
        yield BriefItem("Predicted speaker", summary)


def build_tone_items(tones: list[Row], stats: Row, noun: str) -> Iterator[BriefItem]:
    """Yield the word counts of `tones`, which are `sentence_tone` rows from most to least positive."""
    if stats["n_sentences"] >= _MIN_SENTENCES_FOR_STATISTICS:
        positive, negative = (sum(row[column] for row in tones) for column in ("n_positive", "n_negative"))
        rank = describe_rank(
            stats["brighter_than"], stats["earlier_speeches"], noun, "more positive", "more negative"
        )
        extreme_ids = list(dict.fromkeys(row["sentence_id"] for row in tones[:2] + tones[-2:]))
        summary = (
            f"By a general word list it has {positive:,} positive and {negative:,} negative words{rank}."
        )
        yield BriefItem("Tone", summary, sentence_ids=extreme_ids)

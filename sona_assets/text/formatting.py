"""Format counts, lists, dates and shared messages for display."""

import json
from collections.abc import Iterable
from datetime import date
from itertools import groupby
from typing import Any

MISSING_ADDRESS_HINT = "`sona sources` shows what can be fetched; a saved page can go in inbox/."
_MAX_GAPS_LISTED = 6
_MAX_YEAR_RANGES = 4


def pluralise_noun(noun: str) -> str:
    return noun + ("es" if noun.endswith(("s", "ch")) else "s")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else pluralise_noun(noun)}"


def format_list(items: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_long_date(day: date | str) -> str:
    day = date.fromisoformat(str(day))
    return f"{day.day} {day:%B %Y}"


def format_speech_title(speech: dict[str, Any]) -> str:
    return f"{speech['speaker'] or speech['source']}, {format_long_date(speech['delivered_on'])}"


def describe_searched_corpus(speech_ids: list[str], group_ids: Iterable[str], dates: Iterable[Any]) -> str:
    """Return a phrase such as "3 stored speeches (2031 and 2035)" for these columns of `sentences`."""
    is_imported = speech_ids != list(group_ids)
    count, noun = (len(speech_ids), "row") if is_imported else (len(set(speech_ids)), "speech")
    return describe_stored_texts(count, noun, dates)


def describe_stored_texts(count: int, noun: str, dates: Iterable[Any]) -> str:
    """Return a phrase for `count` stored texts, with the years of `dates`, which may be years or None."""
    years = sorted({int(str(day)[:4]) for day in set(dates) if day})
    runs = [[year for _, year in run] for _, run in groupby(enumerate(years), lambda pair: pair[1] - pair[0])]
    ranges = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    if len(ranges) > _MAX_YEAR_RANGES:
        ranges = [f"{len(years)} of the years {years[0]}–{years[-1]}"]
    description = format_count(count, f"stored {noun}")
    return f"{description} ({format_list(ranges)})" if ranges else description


def describe_speeches(speeches: list[dict[str, Any]]) -> str:
    """Return a label for `speeches`, such as "February 2023" or "the 5 addresses of 2019 to 2023"."""
    first, last = speeches[0], speeches[-1]
    if not first["speaker"]:
        return format_count(len(speeches), "other batch") if speeches[1:] else f"batch {first['sequence']}"
    years = " to ".join(dict.fromkeys(str(speech["delivered_on"].year) for speech in (first, last)))
    return f"the {len(speeches)} addresses of {years}" if speeches[1:] else f"{first['delivered_on']:%B %Y}"


def describe_rank(
    exceeded_count: int, earlier_count: int, noun: str, higher_word: str, lower_word: str
) -> str:
    """Return a clause such as ": longer than 30 of the 35 earlier addresses", or "" if none is earlier."""
    if not earlier_count:
        return ""
    is_higher = 2 * exceeded_count >= earlier_count
    word, count = (higher_word, exceeded_count) if is_higher else (lower_word, earlier_count - exceeded_count)
    if earlier_count == 1:
        return f": {word} than the {noun} before"
    quantifier = "all" if count == earlier_count else f"{count} of the"
    return f": {word} than {quantifier} {earlier_count} earlier {pluralise_noun(noun)}"


def describe_missing_addresses(gaps: list[dict[str, Any]]) -> str:
    """Return a sentence that lists `gaps`, which are rows of `missing_addresses`; only the latest if many."""
    names = [
        format_long_date(gap["delivered_on"]) if gap["delivered_on"] else str(gap["year"]) for gap in gaps
    ]
    if len(names) > _MAX_GAPS_LISTED + 1:
        latest_names = format_list(names[-_MAX_GAPS_LISTED:])
        return f"The corpus is missing {len(names)} addresses, the latest those of {latest_names}."
    return (
        f"The corpus is missing the {'address' if len(names) == 1 else 'addresses'} of {format_list(names)}."
    )


def format_quarantine_warning(speech: dict[str, Any]) -> str:
    """Return the warning for `speech`, a row of `speeches` that is held in quarantine."""
    return (
        f"This text is held in quarantine ({speech['held_because']}), and no model is trained on it. "
        f"{speech['hold_note']} Add a better copy with `sona add FILE --replace`, or use `sona remove`; "
        f"if it is correct, run `sona accept {speech['speech_id']}`."
    )


def format_settings(settings_json: str) -> str:
    return ", ".join(f"{name} = {value}" for name, value in json.loads(settings_json).items()) or "none"

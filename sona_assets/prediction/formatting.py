"""Display strings of a prediction, shared by the terminal and the web app."""

from collections.abc import Mapping
from typing import Any

from sona_assets.modelling.inference.reason_codes import ABSTENTION_MESSAGES, TOO_CLOSE, UNLIKE_ANY_SPEAKER
from sona_assets.text.formatting import format_list, format_long_date

type Fields = Mapping[str, Any]

_HEADLINE_PREFIXES = {
    "said": "Said by",
    "nearly said": "Inexact quotation of",
    "partly said": "Partly said by",
}
_MAX_NAMED_SPEAKERS = 3


def format_headline(prediction: Fields) -> str | None:
    """Return a headline such as "Said by Quill, 9 February 2031", or None if the text is no quotation."""
    if not prediction.get("record"):
        return None
    headline = f"{_HEADLINE_PREFIXES[prediction['record']]} {_format_attribution(prediction)}"
    caveats = list_caveats(prediction)
    conjunction = "and" if prediction["record"] == "nearly said" else "but"
    return f"{headline}, {conjunction} your text {format_list(caveats)}" if caveats else headline


def list_caveats(prediction: Fields) -> list[str]:
    """Return phrases that complete "your text ...", for each mismatch or omission in `prediction`."""
    caveats = []
    if mismatch := prediction["credit_mismatch"]:
        speaker, day = mismatch["credited_speaker"], mismatch["credited_date"]
        caveats.append(
            f"credits {', '.join(filter(None, [speaker, day]))}" if speaker else f"dates it to {day}"
        )
    kinds = {difference["kind"] for source in prediction["nearly"] for difference in source["differences"]}
    if prediction["record"]:
        caveats += [f"omits a {kind}" for kind in ("negation", "condition") if kind in kinds]
    if prediction["is_spliced"]:
        caveats.append("joins passages that were not said together")
    return caveats


def list_exact_sources(prediction: Fields) -> list[Fields]:
    """Return the entries of `prediction["quotations"]` that are not also in `prediction["nearly"]`."""
    altered_ids = {source["sentence_id"] for source in prediction["nearly"]}
    return [source for source in prediction["quotations"] if source["sentence_id"] not in altered_ids]


def format_difference(difference: Fields) -> str:
    pasted_text, source_text = (" ".join(difference[key].split()) for key in ("pasted", "said"))
    if difference["kind"] == "negation":
        return f'yours leaves out "{source_text}", which may negate it'
    if difference["kind"] == "condition":
        return f'yours leaves out the condition "{source_text}"'
    if difference["kind"] == "sentence_boundary":
        return f'yours moves the end of a sentence, at "{pasted_text}"'
    if pasted_text and source_text:
        return f'yours has "{pasted_text}" for "{source_text}"'
    return f'yours adds "{pasted_text}"' if pasted_text else f'yours leaves out "{source_text}"'


def describe_abstention(prediction: Fields) -> str:
    return ABSTENTION_MESSAGES[prediction["doubt"]]


def should_show_probabilities(prediction: Fields) -> bool:
    """Return whether `prediction` is confident, or abstains only because its top probability is low."""
    return prediction["is_confident"] or (prediction["doubt"] == TOO_CLOSE and prediction["confidence"] < 0.7)


def should_show_segments(prediction: Fields) -> bool:
    """Return whether to show the segments of `prediction`: not for a quotation or an unknown speaker.

    Verification is weaker on a short segment, which could then contradict the result for the passage.
    """
    return (
        not prediction.get("record")
        and prediction["doubt"] != UNLIKE_ANY_SPEAKER
        and len(prediction["stretches"]) > 1
    )


def _format_attribution(prediction: Fields) -> str:
    sources = [*prediction["quotations"], *prediction["nearly"]]
    speaker_dates = list(dict.fromkeys((source["speaker"], source["said_on"]) for source in sources))
    if len(speaker_dates) == 1:
        ((speaker, day),) = speaker_dates
        return f"{speaker}, {format_long_date(day)}" if day else speaker
    speakers = list(dict.fromkeys(speaker for speaker, _ in speaker_dates))
    if len(speakers) > _MAX_NAMED_SPEAKERS + 1:
        speakers = [*speakers[:_MAX_NAMED_SPEAKERS], "others"]
    frequency = f"{prediction['n_uses']:,} times" if prediction["n_uses"] > 1 else "on different days"
    return f"{format_list(speakers)}, {frequency}"

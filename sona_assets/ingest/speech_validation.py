"""Check that a text is one speaker's speech in English, and describe any other content."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.text.dates import is_dateline
from sona_assets.text.lexicon import is_english
from sona_assets.text.segmentation.paragraph_types import (
    PROSE_KINDS,
    count_title_lines,
)
from sona_assets.text.segmentation.sentences import Sentence
from sona_assets.text.segmentation.speaker_labels import parse_bare_label, parse_label


def require_english(text: str) -> None:
    if len(text) > limits.MAX_TEXT_CHARACTERS:
        raise SonaError(
            f"it is longer than the limit of {limits.MAX_TEXT_CHARACTERS:,} characters for a speech"
        )
    if not re.search(r"\w\s\w", text):
        raise SonaError("it has no text of a speech")
    if not is_english(text):
        raise SonaError(
            "it is not in English. A translation has the translator's words; add the English text"
        )


def require_prose(sentences: list[Sentence], speaker: str) -> None:
    if any(sentence.kind in PROSE_KINDS and " " in sentence.text for sentence in sentences):
        return
    if names := ", ".join(_list_other_speakers(sentences)[:5]):
        raise SonaError(f"its turns are by {names}, and none by {speaker}. Name one with --speaker")
    raise SonaError("it has no text of a speech")


def _list_other_speakers(sentences: list[Sentence]) -> list[str]:
    texts = [sentence.text for sentence in sentences if sentence.kind == "other_speaker"]
    labels = list(filter(None, map(parse_label, texts))) or list(filter(None, map(parse_bare_label, texts)))
    # A candidate label with weaker evidence is usually a colon inside another speaker's prose.
    min_evidence = max((label.evidence for label in labels), default=0) - 1
    counts = Counter(label.name for label in labels if label.name and label.evidence >= min_evidence)
    return [name for name, _ in counts.most_common()]


def describe_other_content(sentences: list[Sentence], speaker: str) -> Iterator[str]:
    """Yield warnings if `sentences` include other speakers' turns or a second speech."""
    if count := sum(sentence.kind == "other_speaker" for sentence in sentences):
        names = _list_other_speakers(sentences)
        summary = ", ".join(names[:3] or ["the clerk"]) + (" and others" if len(names) > 3 else "")
        yield f"Paragraphs by {summary} ({count}) are kept apart from {speaker}'s words."
    for title, dateline in pairwise(dropwhile(lambda sentence: sentence.kind not in PROSE_KINDS, sentences)):
        if is_dateline(dateline.text) and count_title_lines([title.text]):
            yield f"Another speech seems to start at {title.text[:60]!r}; if so, add each from its own file."
            return

"""Split a text into paragraphs, whether its lines are hard-wrapped, concatenated or unchanged."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from sona_assets.text.dates import ends_in_date, is_dateline, split_leading_date
from sona_assets.text.lexicon import is_dictionary_word
from sona_assets.text.normalization import normalise_text, split_list_mark
from sona_assets.text.segmentation.boilerplate import classify_clerk_line, remove_boilerplate
from sona_assets.text.segmentation.speaker_labels import (
    CHAT_TIMESTAMP_PATTERN,
    Evidence,
    Label,
    parse_bare_label,
    parse_label,
)

_HYPHENATED_BREAK_PATTERN = re.compile(r"(?<![^\W_])([^\W_]+)-\n([^\W_]+)")

_MISSING_SPACE_PATTERN = re.compile(
    r"(?:(?<=[a-z]{2}[.,;:!?])|(?<=[A-Z]{2}[.,;:])|(?<=[\d)%”’][.,;:])|(?<=[.!?][”)]))"
    r"(?<!Mrs\.)(?=[“‘]?(?:[A-Z][a-z]|[A-Z]{3}|[AI] ))"
)
_LINK_PATTERN = re.compile(r"://|www\.|@")
_SENTENCE_END_PATTERN = re.compile(r"""(?:[.!?:;]["')\]]*|[;,] (?:and|or),?|\])$""")
_INLINE_LIST_PATTERN = re.compile(r"^\* |[:;.,] (?:(?:and|or) )?\* |: - .*; (?:(?:and|or) )?- ")
_INLINE_MARK_PATTERN = re.compile(r" (?=\* )|(?:(?<=[:;])|(?<=; and)|(?<=; or)) (?=- )")
_MAX_WRAP_WIDTH = 140
_MAX_LABEL_LINES = 4


class _Layout(NamedTuple):
    """The line layout of a text. `width` is 0 without hard wraps; `speakers` are recurring label names."""

    width: int
    has_blank_separators: bool
    speakers: set[str]


_UNWRAPPED_LAYOUT = _Layout(0, False, set())


def split_paragraphs(text: str) -> tuple[list[str], list[str]]:
    """Return the normalised paragraphs of `text`, and the page headers and footers between them."""
    if _is_chat(text):  # a chat is never hard-wrapped
        return list(filter(None, map(normalise_text, text.splitlines()))), []
    text = re.sub(r"\u00ad\r?\n", "", text)
    lines, boilerplate = remove_boilerplate([list(_split_lines(page)) for page in text.split("\f")])
    lines = _attach_colons(lines)
    layout = _detect_layout(lines)
    groups: list[list[str]] = []
    is_after_blank = False
    for line in lines:
        line_layout = _UNWRAPPED_LAYOUT if is_after_blank else layout
        if line and groups and _continues_paragraph(groups[-1], line, line_layout):
            groups[-1].append(line)
        elif line:
            groups.append([line])
        is_after_blank = not line
    return [item for paragraph in _join_lines(groups) for item in _split_list_items(paragraph)], boilerplate


def insert_missing_spaces(text: str) -> str:
    """Insert the missing space in `text` such as "It rained.We stayed", except in URLs and emails."""

    def split_word(word: re.Match[str]) -> str:
        is_link = _LINK_PATTERN.search(word[0])
        return word[0] if is_link else _MISSING_SPACE_PATTERN.sub(" ", word[0] + " ")[:-1]

    return re.sub(r"\S+", split_word, text)


def _join_lines(paragraphs: list[list[str]]) -> list[str]:
    texts = ["\n".join(lines) for lines in paragraphs]
    if any("-\n" in text for text in texts):
        spellings = set(re.findall(r"[^\W_]+(?:-[^\W_]+)?", " ".join(texts).lower()))
        texts = [_HYPHENATED_BREAK_PATTERN.sub(partial(_dehyphenate_word, spellings), text) for text in texts]
    return [text.replace("-\n", "- ").replace("\n", " ") for text in texts]


def _dehyphenate_word(spellings: set[str], match: re.Match[str]) -> str:
    """Join the two parts of the word in `match`, which a line break has split.

    The spelling in `spellings`, or else in the lexicon, decides whether the hyphen stays. For an unknown
    word, the length of the second part decides.
    """
    head, tail = match.groups()
    if tail in ("and", "or") and is_dictionary_word(head):  # "short- and long-term"
        return f"{head}- {tail}"
    hyphenated_word, closed_word = f"{head}-{tail}", head + tail
    if not closed_word.isalpha() or (tail[0].isupper() and not closed_word.isupper()):
        return hyphenated_word
    for is_known in (spellings.__contains__, is_dictionary_word):
        for spelling in (hyphenated_word, closed_word):
            if is_known(spelling.lower()):
                return spelling
    # British spellings are missing from the lexicon, so a long `tail` counts as a word.
    is_compound = is_dictionary_word(head) and (len(tail) > 6 or (len(tail) > 3 and is_dictionary_word(tail)))
    return hyphenated_word if is_compound else closed_word


def _ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END_PATTERN.search(line[-12:]))


def _ends_with_function_word(line: str) -> bool:
    return line.endswith((" of", " the", " a", " an", " to", " for", " with", " by", " our"))


def _is_chat(text: str) -> bool:
    first_lines = text[:1_000].strip().splitlines()[:3]
    return any(CHAT_TIMESTAMP_PATTERN.match(normalise_text(line)) for line in first_lines)


def _split_lines(text: str) -> Iterator[str]:
    lines = text.splitlines()
    if len(text) > 2_000 * len(lines):  # line breaks were replaced by runs of spaces
        lines = [*split_leading_date(lines[0]), *lines[1:]]
        lines = [part for line in lines for part in re.split(r"\s{2,}", line)]
    return (normalise_text(part) for line in lines for part in _MISSING_SPACE_PATTERN.split(line))


def _split_list_items(paragraph: str) -> list[str]:
    has_marks = ("* " in paragraph or ": - " in paragraph) and _INLINE_LIST_PATTERN.search(paragraph)
    return _INLINE_MARK_PATTERN.split(paragraph) if has_marks else [paragraph]


def _attach_colons(lines: list[str]) -> list[str]:
    """Join a name to the next non-blank line if that starts with a colon, as in a definition list."""
    joined_lines: list[str] = []
    last_index = None
    for line in lines:
        if line.startswith(":") and last_index is not None and parse_label(f"{joined_lines[last_index]}:"):
            joined_lines[last_index:] = [joined_lines[last_index] + line]
        else:
            last_index = len(joined_lines) if line else last_index
            joined_lines.append(line)
    return joined_lines


def _detect_layout(lines: list[str]) -> _Layout:
    width = _detect_wrap_width(lines)
    if not width:
        return _UNWRAPPED_LAYOUT
    # For each line that ends a sentence and did not wrap: whether a blank line follows.
    separators = Counter(
        not line
        for previous, line in pairwise(lines)
        if _ends_sentence(previous) and not (line and _is_line_full(previous, line, width))
    )
    counts = Counter(label.name for label in map(parse_label, lines) if label)
    speakers = {name for name, count in counts.items() if count > 1}
    return _Layout(width, separators[True] > separators[False], speakers)


def _is_line_full(previous: str, line: str, width: int) -> bool:
    """Return whether the first word of `line` may not have fitted on the `previous` line."""
    return bool(width) and len(previous) + 1 + len(line.split()[0]) > 0.85 * width


def _detect_wrap_width(lines: list[str]) -> int:
    """Return the width at which `lines` were hard-wrapped, or 0 if they were not."""
    non_empty = sorted(filter(None, lines), key=len)
    if len(non_empty) < 2:
        return 0
    width = len(non_empty[int(0.9 * len(non_empty))])
    if len(non_empty) < 10:  # too few lines for a percentile to exclude a wide title
        width = len(non_empty[-2])
    last_characters = [line[-1] for line in non_empty if len(line) > 0.7 * width]
    wrapped_count = sum(character.isalnum() or character == "-" for character in last_characters)
    return width if width <= _MAX_WRAP_WIDTH and wrapped_count > 0.15 * len(non_empty) else 0


def _continues_paragraph(paragraph: list[str], line: str, layout: _Layout) -> bool:
    previous = paragraph[-1]
    is_marked = split_list_mark(line)[0]
    is_full = _is_line_full(previous, line, layout.width)
    if len(line) < 30 and line[-1].isdigit() and is_dateline(line):
        return _ends_with_function_word(previous)
    if _completes_label(paragraph, line, is_full):
        return True
    is_dated_title = len(paragraph) == 1 and line[0].isupper() and ends_in_date(previous)
    is_after_title = is_dated_title or (previous.isupper() and not line.isupper())
    label = parse_label(line)
    if label and (label.evidence >= Evidence.NAME or parse_label(paragraph[0])):
        if is_full and not is_after_title:
            return not _starts_turn(label, previous, layout)
        if label.delimiter != "period" and not (len(previous) > 60 and _ends_with_function_word(previous)):
            return False
    if is_full and layout.has_blank_separators and not is_marked and _opens_with_label(paragraph, line):
        return not classify_clerk_line(line) or not _ends_sentence(previous)
    if (label := parse_label(previous)) and label.end == len(previous):
        return False
    if re.search(r"[^\W\d]-$", previous[-2:]) and line[0].isalnum() and not is_marked:
        return is_full or not parse_bare_label(line)
    is_interrupted = previous.endswith("...") or previous.rfind("[") > previous.rfind("]")
    if layout.width and (is_interrupted or line.startswith(("...", "[")) or line[0].islower()):
        return not is_marked
    if _ends_sentence(previous):
        return False
    if is_marked:  # "... rose to" and then "20. We" is a sentence's end, not an item
        return bool(is_full and re.match(r"\d+\. ", line) and not split_list_mark(paragraph[0])[0])
    if is_after_title:
        return False
    if is_full:
        return True
    # In a list or a poem any line may start in lower case. In prose, only a continuation line does.
    ends_sentence = previous[0].isupper() and line.endswith(".")
    is_open = ends_sentence or not previous.endswith((",", " and"))
    is_continuation = is_open and (line[0].islower() or (ends_sentence and line[0].isdigit()))
    return len(previous) > 60 and (is_continuation or _ends_with_function_word(previous))


def _opens_with_label(paragraph: list[str], line: str) -> bool:
    label = parse_label(" ".join([*paragraph[:_MAX_LABEL_LINES], line]))
    return label is not None and label.evidence >= Evidence.NAME


def _completes_label(paragraph: list[str], line: str, is_full: bool) -> bool:
    """Return whether `paragraph` is the start of a wrapped label that ends in `line`."""
    if len(paragraph) >= _MAX_LABEL_LINES or ":" not in line or _ends_sentence(paragraph[-1]):
        return False
    start = " ".join(paragraph)
    label = parse_label(f"{start} {line}")
    if not label or label.end <= len(start) + 1 or label.evidence < Evidence.CONCLUSIVE:
        return False
    return not start.isupper() and (is_full or (len(start) > 30 and start.split()[-1].isupper()))


def _starts_turn(label: Label, previous: str, layout: _Layout) -> bool:
    """Return whether `label` starts a paragraph although the `previous` line is full."""
    is_conclusive = label.evidence == Evidence.CONCLUSIVE
    if _ends_sentence(previous) or previous.endswith((" -", "...")):
        return is_conclusive or not layout.has_blank_separators
    is_speaker_label = label.delimiter != "period" and (is_conclusive or label.name in layout.speakers)
    return is_speaker_label and not layout.has_blank_separators and not _ends_with_function_word(previous)

"""The tokens that search and quotations compare: words, numbers, signs and currency symbols.

Compounds match in any spacing: "loadshedding" is "load shedding", but "area" is not "are a".
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import accumulate, groupby, pairwise

from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word
from sona_assets.text.person_names import ABBREVIATED_TITLES

# A half-open range of token indices or character offsets.
Span = tuple[int, int]

_CURRENCY_REGEX = r"[$\u00a2-\u00a5\u058f\u060b\u09f2\u09f3\u0e3f\u17db\u20a0-\u20cf]"
_TOKEN_PATTERN = re.compile(
    rf"""
    [^\W\d_]+(?:'[tT]\b)?                                   # "can't" does not contain "can"
    | \d{{1,2}},\ \d(?=\ [mb]illion)                        # a decimal comma with a stray space
    | (?:\d{{1,3}}(?:[ ,]\d{{3}}(?!\d))+|\d+)(?:[.,]\d+)?   # "5 500" does not contain "500"
    | (?<![\w.])\.\d+
    | (?<![\w)%.-])[-+](?=[A-Z]{{0,3}}{_CURRENCY_REGEX}?\d)       # a sign, unlike a hyphen or a dash
    | (?<=\d)(?<!\d{{3}})[/\u2044](?=\d)                    # a fraction bar, unlike that of "2014/15"
    | (?<=\d)\+ | [<>](?=\ ?[A-Z]?{_CURRENCY_REGEX}?\d)
    | [%‰&=±≤≥×] | {_CURRENCY_REGEX}
    """,
    re.VERBOSE,
)
_SYMBOL_KEYS = {"%": "percent", "&": "and", "\u2044": "/"}
_NUMBER_WORD_PATTERN = re.compile(
    r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:thir|four|fif|six|seven|eigh|nine)teen|zero|one|two"
    r"|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|hundred|thousand|(?:m|b|tr)illion"
    r"|[mbt]n|minus|r|rands?|dollars?|percent"
)
_OPENING_QUOTE_PATTERN = re.compile(r"""(?:^|[\s(:,])["'](?:\.\.\.\s?|\W?)$""")
_CLOSING_QUOTE_PATTERN = re.compile(r"""^\S{0,5}["'](?:\W|$)""")

# These are standard both as one word and as two, although one part is a function word.
_OPEN_COMPOUNDS = frozenset({"percent", "cannot", "underway"})
# These words change meaning without the hyphen, as "re-cover" and "recover" do.
_RE_HOMOGRAPH_PATTERN = re.compile(
    r"re-(?:bound|call|claim|collect|count|cover|creat|dress|form|fund|fus|lay|leas|mark|mov|pair|plac|port"
    r"|present|press|prov|search|sent|serv|sid|sign|solv|sort|sourc|stor|strain|tir|treat|view)"
    r"(?:e?[sd]?|ing|ers?|ions?|ations?)"
)
_MIN_PART_LENGTH = 3
# Shorter words form dictionary words by accident, as "car pet" does.
_MIN_UNAMBIGUOUS_PART_LENGTH = 4


@lru_cache(maxsize=100_000)
def _normalise_token(token: str) -> bytes:
    """Return the comparison key of `token`, without case, accents or digit grouping."""
    if token[-1].isdigit():
        return re.sub(r" |,(?=\d{3}(?!\d))", "", token).replace(",", ".").encode()
    letters = unicodedata.normalize("NFKD", _SYMBOL_KEYS.get(token, token).casefold().replace("'", ""))
    return (re.sub("[\u0300-\u036f]", "", letters) or token).encode()


def extract_keys(text: str) -> list[bytes]:
    return list(map(_normalise_token, _TOKEN_PATTERN.findall(text)))


def is_amount_key(key: bytes) -> bool:
    """Return whether `key` can be part of an amount: digits, a number word, a sign or a currency."""
    text = key.decode()
    return not text.isalpha() or bool(_NUMBER_WORD_PATTERN.fullmatch(text))


def find_spans(span: Span, predicate: Callable[[int], bool]) -> list[Span]:
    """Return the maximal spans within `span` whose indices all satisfy `predicate`."""
    runs = (list(indices) for is_match, indices in groupby(range(*span), predicate) if is_match)
    return [(run[0], run[-1] + 1) for run in runs]


def mask_offsets(text: str, offsets: Iterable[Span]) -> str:
    """Replace each of `offsets` in `text` with spaces, so that all other offsets stay valid."""
    characters = list(text)
    for start, end in offsets:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def compute_key_offsets(keys: list[bytes]) -> list[int]:
    """Return the offset of each of `keys` in their concatenation, followed by its length."""
    return list(accumulate(map(len, keys), initial=0))


class TokenizedText:
    """A typographically normalised text with its tokens. A line break in `text` ends a sentence."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.matches = list(_TOKEN_PATTERN.finditer(text))
        self.tokens = [match[0] for match in self.matches]
        self.keys = list(map(_normalise_token, self.tokens))

    def __len__(self) -> int:
        return len(self.tokens)

    def get_offsets(self, span: Span) -> Span:
        """Return the character offsets of a token span. An empty span lies after the preceding token."""
        start, end = span
        if start < end:
            return self.matches[start].start(), self.matches[end - 1].end()
        offset = self.matches[start - 1].end() if start else 0
        return offset, offset

    def get_text(self, span: Span) -> str:
        return self.text[slice(*self.get_offsets(span))]

    def get_gap_offsets(self, index: int) -> Span:
        end = self.matches[index].start() if index < len(self) else len(self.text)
        return self.matches[index - 1].end() if index else 0, end

    def get_gap(self, index: int) -> str:
        """Return the spaces and punctuation before token `index`, which may be `len(self)`."""
        return self.text[slice(*self.get_gap_offsets(index))]

    def has_terminator(self, index: int) -> bool:
        """Return whether sentence-final punctuation stands between tokens `index - 1` and `index`."""
        gap = self.get_gap(index)
        if "!" in gap or "?" in gap:
            return True
        if "." not in gap or "..." in gap:
            return False
        previous, following = self.tokens[index - 1 : index + 1]
        if gap.strip() != ".":
            return len(previous) > 1 or not previous.isalpha() or "," not in gap
        is_initial = len(previous) == 1 and previous.isalpha()
        is_title = previous[0].isupper() and f"{previous.lower()}." in ABBREVIATED_TITLES
        is_numbered = previous in ("No", "Rs") and following[0].isdigit()
        is_domain = gap == "." and not following.istitle()
        return not (is_initial or is_title or is_numbered or is_domain)

    def is_sentence_boundary(self, index: int) -> bool:
        if index in (0, len(self)):
            return True
        gap = self.get_gap(index)
        if gap == " ":
            return False
        token = self.tokens[index]
        # The halves around an ellipsis stay together, unless a word such as "The" follows it.
        is_sentence_opener = len(token) > 1 and token.istitle() and token.lower() in FUNCTION_WORDS
        return "\n" in gap or ("..." in gap and is_sentence_opener) or self.has_terminator(index)

    def has_opening_quote(self, index: int) -> bool:
        gap = self.get_gap(index)
        return index < len(self) and bool(_OPENING_QUOTE_PATTERN.search((f"x{gap}" if index else gap)[-8:]))

    def has_closing_quote(self, index: int) -> bool:
        gap = self.get_gap(index)
        return index > 0 and bool(_CLOSING_QUOTE_PATTERN.match(f"{gap}x" if index < len(self) else gap))

    @cached_property
    def sentence_spans(self) -> list[Span]:
        return list(pairwise(filter(self.is_sentence_boundary, range(len(self) + 1))))

    @cached_property
    def is_quoted(self) -> list[bool]:
        """For each token, whether it lies between an opening and a closing quotation mark."""
        flags = [False] * len(self)
        start = None
        for index in range(len(self) + 1):
            if start is not None and self.has_closing_quote(index):
                flags[start:index] = [True] * (index - start)
                start = None
            if start is None and self.has_opening_quote(index):
                start = index
        return flags


# A query revisits the few stored sentences that it matches.
tokenize_stored_text = lru_cache(maxsize=512)(TokenizedText)


def has_same_words(
    query: TokenizedText, query_span: Span, source: TokenizedText, source_span: Span, is_prefix: bool = False
) -> bool:
    """Return whether `query_span` of `query` equals `source_span` of `source`, ignoring compound spacing.

    With `is_prefix`, the last token of `source_span` may continue beyond the query.
    """
    query_keys, source_keys = query.keys[slice(*query_span)], source.keys[slice(*source_span)]
    remainder = b"".join(source_keys)[len(b"".join(query_keys)) :] if is_prefix else b""
    query_keys[-1:] = [key + remainder for key in query_keys[-1:]]
    if b"".join(query_keys) != b"".join(source_keys):
        return False
    query_indices, source_indices = _index_by_offset(query_keys), _index_by_offset(source_keys)
    for offsets in pairwise(sorted(query_indices.keys() & source_indices.keys())):
        query_start, query_end = (query_indices[offset] for offset in offsets)
        source_start, source_end = (source_indices[offset] for offset in offsets)
        query_parts, source_parts = query_keys[query_start:query_end], source_keys[source_start:source_end]
        if query_parts == source_parts:
            continue
        if len(source_parts) == 1:
            if not _is_compound(query_parts, query, query_span[0] + query_start):
                return False
        elif len(query_parts) != 1 or not _is_compound(source_parts, source, source_span[0] + source_start):
            return False
    return True


def _index_by_offset(keys: list[bytes]) -> dict[int, int]:
    return {offset: index for index, offset in enumerate(compute_key_offsets(keys))}


def _is_compound(keys: list[bytes], text: TokenizedText, start: int) -> bool:
    """Return whether `keys`, which begin at token `start` of `text`, may be written as one word."""
    parts = [key.decode() for key in keys]
    separators = {text.get_gap(index) for index in range(start + 1, start + len(keys))}
    closed_spelling, hyphenated_spelling = "".join(parts), "-".join(parts)
    if not closed_spelling.isalpha():
        return False
    if separators <= {"-", "- "}:  # "- " results from hyphenation at a line break
        return not _RE_HOMOGRAPH_PATTERN.fullmatch(hyphenated_spelling)
    if separators == {"'"}:
        return parts[1:] == ["s"]
    if separators == {"."}:
        return len(closed_spelling) == len(parts)  # "U.S."
    if not separators <= {" ", "-", "- "}:
        return False
    if closed_spelling in _OPEN_COMPOUNDS:
        return True
    min_part_length = min(map(len, parts))
    has_content_parts = min_part_length >= _MIN_PART_LENGTH and FUNCTION_WORDS.isdisjoint(parts)
    if has_content_parts and (
        min_part_length >= _MIN_UNAMBIGUOUS_PART_LENGTH or not is_dictionary_word(closed_spelling)
    ):
        return True
    return is_dictionary_word(hyphenated_spelling) and not _RE_HOMOGRAPH_PATTERN.fullmatch(
        hyphenated_spelling
    )

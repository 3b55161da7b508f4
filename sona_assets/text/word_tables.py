"""Build the source tables of the text SQL: `all_words`, `vocabulary` and `word_lists`."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib import resources

import pandas as pd
import pyarrow as pa
from simplemma import lemmatize

from sona_assets.package_data import read_reference_table, read_reference_words
from sona_assets.text.lexicon import (
    get_pos_tag,
    is_dictionary_word,
    is_english_word,
    is_plural_noun,
    stem_word,
)
from sona_assets.text.normalization import normalise_for_model, remove_links
from sona_assets.text.tokenization import Tokens, collect_vocabulary, split_words, tokenise_texts

_FIRST_NAME_PATTERN = re.compile(r"\b([A-Z]\w+)(?= (?:de |van |ka )?[A-Z])")
_MIN_WORD_LENGTH = 3
_TIME_AND_SCALE_WORDS = ("day", "week", "month", "year", "decade", "term", "time", "million", "billion")
# "One" is more often a pronoun.
_NUMBER_WORDS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million "
    "billion trillion bn"
)
# VADER's milder entries, such as "number" and "energy", carry no tone in a speech.
_MIN_VALENCE = 1.6


def select_prose(sentences: pd.DataFrame) -> pd.DataFrame:
    return sentences[sentences.is_prose].reset_index(drop=True)


def tokenise_prose(prose: pd.DataFrame) -> Tokens:
    return tokenise_texts([normalise_for_model(text) for text in prose.text])


def build_all_words_table(speeches: pd.DataFrame, sentences: pd.DataFrame) -> pa.Table:
    rows = sentences.merge(speeches[["speech_id", "sequence"]], how="left")
    tokens = [split_words(remove_links(text)) for text in rows.text]
    words = [[token for token in sentence_tokens if token[0].isalnum()] for sentence_tokens in tokens]
    columns = ["sentence_id", "speech_id", "sequence", "position", "speaker", "is_prose"]
    table = pa.Table.from_pandas(rows[columns])
    for name, values in (("tokens", tokens), ("words", words)):
        table = table.append_column(name, pa.array(values, pa.list_(pa.string())))
    return table


def build_vocabulary_table(sentences: pd.DataFrame, all_words: pd.DataFrame) -> pa.Table:
    """Return one row per distinct word: its singular, its stem, and flags for whether it can be a term."""
    counts = Counter[str]()
    foreign_counts = Counter[str]()
    for words in all_words.words:
        counts.update(words)
        english_count = sum(word[0].isdigit() or is_english_word(word) for word in words)
        if len(words) > 1 and 2 * english_count <= len(words):
            foreign_counts.update(words)
    first_name_counts = Counter(map(str.lower, _FIRST_NAME_PATTERN.findall(" . ".join(sentences.text))))
    filler_words = read_reference_words("filler_words")

    def describe_word(word: str, count: int) -> dict[str, object]:
        tag = get_pos_tag(word)
        singular = lemmatize(word, "en").lower() if is_plural_noun(word) else word
        is_first_name = 2 * first_name_counts[word] > count and not is_dictionary_word(word)
        return {
            "word": word,
            "singular": singular,
            "stem": stem_word(singular),
            "is_foreign": 2 * foreign_counts[word] > count
            and (len(word) < 4 or not is_dictionary_word(word)),
            "is_unknown": word.isalpha() and not tag and not get_pos_tag(word.title()),
            "is_noun": tag[:2] in ("NN", "") or tag == "VBG",
            "is_participle": tag == "VBG",
            "is_verb": tag in ("VB", "VBP", "VBZ", "VBD"),
            "is_time": singular in _TIME_AND_SCALE_WORDS,
            "is_filler": is_first_name or singular in filler_words or len(word) < _MIN_WORD_LENGTH,
        }

    return pa.Table.from_pylist([describe_word(word, count) for word, count in sorted(counts.items())])


def build_word_lists_table(custom_topics: dict[str, list[str]], stop_words: list[str]) -> pd.DataFrame:
    """Return the terms that the SQL matches, each with the name of its list."""
    rows = list(_iterate_topic_rows(custom_topics))
    for name in ("function", "address"):
        rows += [(name, "", word) for word in sorted(read_reference_words(f"{name}_words"))]
    rows += [("number", "", word) for word in _NUMBER_WORDS.split()]
    units = (row for row in read_reference_table("units") if row["kind"] in ("money", "percentage"))
    unit_names = {name for row in units for name in row["names"].split(";") if name.isalpha()}
    rows += [("unit", "", name) for name in sorted({*unit_names, "per", "cent"})]
    rows += [("stop", "", word) for word in collect_vocabulary(stop_words)]
    lexicon = resources.files("vaderSentiment").joinpath("vader_lexicon.txt").read_text(encoding="utf-8")
    for word, valence, *_ in (line.split("\t") for line in lexicon.splitlines()):
        if word.isalpha() and abs(float(valence)) >= _MIN_VALENCE:
            rows.append(("tone", "positive" if float(valence) > 0 else "negative", word))
    table = pd.DataFrame(rows, columns=["list", "topic", "term"])
    terms = [term if term.startswith("'") else " ".join(split_words(term)) for term in table.term]
    return table.assign(term=terms).drop_duplicates()


def _iterate_topic_rows(custom_topics: dict[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """Yield the list, topic and term of each topic's terms. A topic in `custom_topics` has no weak terms."""
    for row in read_reference_table("topics"):
        topic = row.pop("topic")
        columns = {name: cell.split("; ") if cell else [] for name, cell in row.items()}
        yield from (("idiom", topic, idiom) for idiom in columns["idioms"])
        if topic not in custom_topics:
            terms, weak_terms = columns["terms"] + columns["extra_terms"], columns["weak_terms"]
            yield from (("topic", topic, term) for term in terms if term not in weak_terms)
            yield from (("weak", topic, term) for term in weak_terms)
    yield from (("topic", topic, term) for topic, terms in custom_topics.items() for term in terms)

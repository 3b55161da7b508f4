"""Find where terms and subjects occur in any form, so that a claim of "new" or "not mentioned" is safe."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from sona_assets.retrieval.abbreviations import ABBREVIATION_PATTERN, find_abbreviations
from sona_assets.retrieval.embedding_model import EmbeddingModel
from sona_assets.retrieval.subject_matcher import SubjectMatcher, Word, build_key, list_words, parse_words
from sona_assets.retrieval.subject_variants import Abbreviations, SynonymFinder, list_reorderings
from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word
from sona_assets.text.word_lists import get_word_list

_MIN_PART_LENGTH = 3
_MAX_COMPOUND_LENGTH = 30


def build_term_usage_table(
    candidates: pd.DataFrame, speeches: pd.DataFrame, sentences: pd.DataFrame, model: EmbeddingModel | None
) -> pd.DataFrame:
    """Return the sequences of the speeches with each term of `candidates` that may be new or gone.

    `sequences` covers its inflections, abbreviation and expansion. `synonym_sequences` covers its words in
    another order and, with a `model`, with one of them replaced by a close synonym.
    """
    matcher = SubjectMatcher[str](match_stems=True)
    sequences_by_key: dict[str, set[int]] = {}

    def add_variants(variants: list[list[Word]]) -> list[set[int]]:
        for words in variants:
            if (key := build_key(words)) not in sequences_by_key:
                sequences_by_key[key] = set()
                matcher.add_subject(words, key)
        return [sequences_by_key[build_key(words)] for words in variants]

    terms = candidates[(candidates.n_sentences == 0) | (candidates.n_earlier == 0)]
    terms_by_sequence = terms.groupby("sequence").term.agg(list)
    synonym_finder = SynonymFinder(model, sentences.text.tolist())
    rows = []
    texts_by_sequence = {}
    for sequence, lines, abbreviations in _iterate_speeches(speeches, sentences):
        texts_by_sequence[sequence] = lines.text.tolist()
        for term in terms_by_sequence.get(sequence, ()):
            synonyms = map(list_words, [*list_reorderings(term), *synonym_finder.list_synonyms(term)])
            rows.append(
                (sequence, term, add_variants(abbreviations.list_variants(term)), add_variants([*synonyms]))
            )
    for sequence, texts in texts_by_sequence.items():
        words = list_words(" ".join(texts))
        parts = [part for text in {word.text for word in words} for part in _split_compound(text.lower())]
        for word_list in (words, *([part] for part in set(parts))):
            for match in matcher.find_matches(word_list):
                sequences_by_key[match.value].add(sequence)
    return pd.DataFrame(
        [
            (sequence, term, *(sorted(set().union(*sets)) for sets in usages))
            for sequence, term, *usages in rows
        ],
        columns=["sequence", "term", "sequences", "synonym_sequences"],
        dtype=object,
    )


def build_subject_usage_table(
    subjects: pd.DataFrame, speeches: pd.DataFrame, sentences: pd.DataFrame
) -> pd.DataFrame:
    """Return whether the speech `sequence` has the `subject` of each distinct row of `subjects`.

    `matched_in` is its first sentence with a subject of several words. `has_partial_match` is true if a
    sentence has all but one of the subject's words in any order, or its initials.
    """
    subjects_by_sequence = (
        subjects.dropna(subset="subject").groupby("sequence").subject.agg(lambda x: sorted(set(x)))
    )
    rows = []
    for sequence, lines, abbreviations in _iterate_speeches(speeches, sentences):
        due_subjects = subjects_by_sequence.get(sequence, [])
        if not due_subjects:
            continue
        matcher = SubjectMatcher[str](match_stems=True)
        for subject in due_subjects:
            for words in abbreviations.list_variants(subject):
                matcher.add_subject(words, subject)
        first_ids: dict[str, str] = {}
        stem_sets = []
        for sentence_id, text in zip(lines.sentence_id, lines.text, strict=True):
            words = list_words(text)
            expansions = (abbreviations.expansions.get(key, "") for key in ABBREVIATION_PATTERN.findall(text))
            stem_sets.append({word.stem for word in words + list_words(" ".join(expansions))})
            for match in matcher.find_matches(words):
                first_ids.setdefault(match.value, sentence_id)
        for subject in due_subjects:
            is_phrase = len(parse_words(subject, abbreviations.expansions)) > 1
            has_partial_match = subject in first_ids or _has_partial_match(subject, abbreviations, stem_sets)
            rows.append((sequence, subject, first_ids.get(subject) if is_phrase else None, has_partial_match))
    return pd.DataFrame(
        rows, columns=["sequence", "subject", "matched_in", "has_partial_match"], dtype=object
    )


# Both tables read every speech.
_find_speech_abbreviations = lru_cache(maxsize=300)(find_abbreviations)


def _iterate_speeches(
    speeches: pd.DataFrame, sentences: pd.DataFrame
) -> Iterator[tuple[int, Any, Abbreviations]]:
    """Yield each speech's sequence and sentences, with the abbreviations known up to it."""
    rows = sentences[["sentence_id", "speech_id", "text"]].merge(
        speeches[["speech_id", "sequence", "held_because"]]
    )
    earlier = Abbreviations({})
    for _, lines in rows.groupby("sequence"):
        abbreviations = Abbreviations(
            earlier.expansions | _find_speech_abbreviations(tuple(lines.text.tolist()))
        )
        yield int(lines.sequence.iloc[0]), lines, abbreviations
        if lines.held_because.isna().all():
            earlier = abbreviations


def _has_partial_match(subject: str, abbreviations: Abbreviations, stem_sets: Sequence[set[str]]) -> bool:
    words = parse_words(subject, abbreviations.expansions)
    stems = {
        word.stem for word in words if word.text.lower() not in FUNCTION_WORDS | get_word_list("padding")
    }
    initials = {word.stem for word in list_words("".join(filter(str.isupper, subject)))}
    required_count = len(stems) - (len(stems) > 2)
    return any(
        len(stems & others) >= required_count or not initials.isdisjoint(others) for others in stem_sets
    )


@lru_cache(maxsize=100_000)
def _split_compound(word: str) -> list[Word]:
    """Return each pair of dictionary words that forms `word`, as "load" and "shedding" do."""
    offsets = range(_MIN_PART_LENGTH, min(len(word), _MAX_COMPOUND_LENGTH) - _MIN_PART_LENGTH)
    pairs = ((word[:offset], word[offset:]) for offset in offsets)
    return list_words(" ".join(part for pair in pairs if all(map(is_dictionary_word, pair)) for part in pair))

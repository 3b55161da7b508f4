"""Find the subjects in a sentence that can start a thread, each with the phrases that refer to it."""

import re
from collections.abc import Iterator
from enum import IntEnum, auto
from itertools import dropwhile, pairwise
from typing import NamedTuple

from sona_assets.promises.mentions import classify_mention, get_action
from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.word_spans import (
    Span,
    find_names,
    find_noun_runs,
    get_head,
    is_capitalised,
    is_distinctive,
    is_generic,
    is_hyphenated,
    is_noun,
    is_padding,
)
from sona_assets.retrieval.subject_matcher import Word
from sona_assets.retrieval.word_frequencies import WordFrequencies
from sona_assets.text.lexicon import get_pos_tag, is_dictionary_word, is_plural_noun
from sona_assets.text.word_lists import is_entity_noun, is_noun_in_list

_REORGANISATION_TITLES = {
    "restructure": "Restructuring",
    "merge": "Merging",
    "privatise": "Privatising",
    "nationalise": "Nationalising",
    "recapitalise": "Recapitalising",
    "dissolve": "Dissolving",
}
_MAX_TERM_WORDS = 5
# A phrase is rare below this fraction of the earlier sentences, and new or coined up to these counts.
_MAX_RARE_FRACTION = 0.002
_MAX_NEW_COUNT = 2
_MAX_COINED_COUNT = 4
# The endings of words that denote an action or a quality, and not a thing.
_ABSTRACT_NOUN_PATTERN = re.compile(
    r"(?:ion|ment|ity|nes|[ae]nc[ey]|ing|ship|ism|\w{5}al|ty|\w{3}ed|ise|[ai]ble)$"
)
_FOUNDING_PATTERN = re.compile(r"\b(?:establish|launch|creat(?:e|ing)|set(?:ting)? up)")
# A word with an inner capital, such as "eTicket".
_INNER_CAPITAL_PATTERN = re.compile("[a-z][A-Z]")
_PRESENT_PATTERN = re.compile(r" (?:\(\w+\) )?(?:is|are|has|have)\b")
# Padding that is part of a title, although an alias need not have it.
_NAME_MODIFIERS = ("national", "presidential", "integrated", "special", "independent")
_PERSON_SUFFIXES = ("er", "or", "ist", "ant", "eur", "ary", "man")


class SubjectType(IntEnum):
    """The types of subject, from the most specific."""

    CUSTOM = auto()
    NAME = auto()
    REORGANISATION = auto()
    TERM = auto()
    TARGET = auto()


class Evidence(IntEnum):
    """What a sentence needs, besides an alias, to mention the alias's subject.

    From `CAPITALS_OR_CONTEXT` on, the alias must be rare and its passage similar to the thread's. Until a
    second speech confirms the thread, the last two also need a commitment or a promise.
    """

    NONE = auto()
    INITIATIVE_NAME = auto()
    ACTION = auto()
    CAPITALS_OR_CONTEXT = auto()
    CONTEXT = auto()
    COMMITMENT = auto()
    PROMISE = auto()


class Alias(NamedTuple):
    words: list[Word]
    evidence: Evidence


class Subject(NamedTuple):
    """A subject that its first sentence has at `span`. With an `action`, it is that one undertaking."""

    type: SubjectType
    title: str
    span: Span = (0, 0)
    aliases: tuple[Alias, ...] = ()
    action: str | None = None


def find_subjects(sentence: ParsedSentence, earlier: WordFrequencies) -> Iterator[Subject]:
    """Yield the subjects of `sentence`, names first. `earlier` has the counts of earlier speeches."""
    for span in find_names(sentence.text, sentence.words):
        if subject := _parse_name(sentence, span, earlier) or _parse_reorganisation(sentence, span):
            yield subject
    may_have_term = sentence.commitment or _FOUNDING_PATTERN.search(sentence.text)
    terms: list[Subject] = []
    for span in find_noun_runs(sentence.text, sentence.words) if may_have_term else ():
        if not (term := _parse_term(sentence, span, earlier)):
            continue
        if terms and _is_conversion(sentence.words, terms[-1].span, term.span):
            *others, origin = terms
            # The undertaking is the change, and not the thing before "from" that it changes.
            terms = [other for other in others if sentence.words[other.span[1]].text != "from"]
            terms.append(origin._replace(aliases=origin.aliases + term.aliases))
        else:
            terms.append(term)
    yield from terms


def _is_conversion(words: list[Word], origin: Span, goal: Span) -> bool:
    """Return whether two terms name one undertaking, as in "from diesel engines to electric motors"."""
    follows_from = "from" in (word.text for word in words[max(0, origin[0] - 2) : origin[0]])
    between = words[origin[1] : goal[0]]
    return follows_from and bool(between) and between[0].text == "to" and not any(map(is_noun, between))


def is_rare(phrase: list[Word], earlier: WordFrequencies) -> bool:
    """Return whether `phrase` is rare in `earlier`, which a corpus of under 500 sentences cannot show."""
    return earlier.count_sentences(phrase) + 1 <= _MAX_RARE_FRACTION * earlier.sentence_count


def _parse_name(sentence: ParsedSentence, span: Span, earlier: WordFrequencies) -> Subject | None:
    """Return the subject for the name at `span`, unless it denotes a person, a place or an existing body."""
    name = sentence.words[slice(*span)]
    if sum(map(is_capitalised, name)) < 2:
        return None
    head = get_head(name)
    if is_noun_in_list(head.text, "offices") or not any(map(is_distinctive, name)):
        return None
    is_initiative = is_noun_in_list(head.text, "initiatives")
    # Generic words name one thing in "Growth Fund", but only a kind of thing in "Funding Mechanism".
    has_vague_head = is_noun_in_list(head.text, "generic") and not (
        is_initiative or is_entity_noun(head.text)
    )
    if has_vague_head and all(map(is_generic, name)):
        return None
    if not (is_initiative or _is_undertaken(sentence, span, earlier)):
        return None
    aliases = tuple(_list_name_aliases(sentence.text, name, earlier))
    return Subject(SubjectType.NAME, _format_title(sentence.text, name), span, aliases)


def _is_undertaken(sentence: ParsedSentence, span: Span, earlier: WordFrequencies) -> bool:
    """Return whether `sentence` promises or reports work on the name at `span`, which is no initiative."""
    name = sentence.words[slice(*span)]
    head = get_head(name).text
    is_common = get_pos_tag(head) in ("NN", "NNS") and is_dictionary_word(name[0].text)
    if not (is_entity_noun(head) or is_common) or is_noun_in_list(head, "times"):
        return False
    is_new = _is_new(name, earlier)
    if sentence.commitment and is_entity_noun(head) and len(name) > 2 and _is_coined(name[0], earlier):
        return True
    if not (is_new or is_entity_noun(head)):
        return False
    mention = classify_mention(sentence, span)
    is_promise = mention.type == "promise"
    if mention.type == "mention":
        return False
    if is_noun_in_list(head, "institutions"):
        is_created = mention.action == "create" and bool(_FOUNDING_PATTERN.search(sentence.text))
        return (
            is_created or mention.action == "appoint"
        ) and mention.is_direct_object + is_new + is_promise >= 2
    if is_entity_noun(head):
        is_news = _FOUNDING_PATTERN.search(sentence.text) or _PRESENT_PATTERN.match(
            sentence.text, name[-1].end
        )
        return bool(mention.action) if is_promise else is_new and bool(is_news)
    if name[0].text in ("National", "Presidential") and len(name) > 2 and not is_plural_noun(head):
        return True
    is_acted_on = mention.action in ("create", "implement") or (is_promise and bool(mention.action))
    return mention.is_direct_object and is_acted_on


def _list_name_aliases(text: str, name: list[Word], earlier: WordFrequencies) -> Iterator[Alias]:
    """Yield `name` without words such as "National" and "Programme", its prefixes, and its coined words."""
    is_initiative = is_noun_in_list(get_head(name).text, "initiatives")
    core = list(dropwhile(lambda word: is_padding(word) and not is_hyphenated(text, word), name))
    variants = [name, core] if 1 < len(core) < len(name) else [name]
    if is_noun_in_list(name[-1].text, "containers") and sum(map(is_capitalised, core[:-1])) > 1:
        variants += [variant[:-1] for variant in variants]
    for variant in variants:
        if evidence := _select_name_evidence(variant, name):
            yield Alias(variant, evidence)
    if not any(is_noun_in_list(get_head(name).text, kind) for kind in ("institutions", "bodies")):
        for length in range(3 if is_dictionary_word(core[0].text) else 2, len(core)):
            prefix = core[:length]
            if is_capitalised(prefix[-1]) and sum(not is_generic(word) for word in prefix) > 1:
                yield Alias(prefix, Evidence.CONTEXT)
    for word in core if is_initiative else ():
        if _is_coined(word, earlier):
            yield Alias([word], Evidence.INITIATIVE_NAME)


def _select_name_evidence(variant: list[Word], name: list[Word]) -> Evidence | None:
    """Return the evidence that `variant`, a part of `name`, needs; or None if it is too general."""
    specific_count = sum(is_distinctive(word) and not is_generic(word) for word in variant)
    has_head = is_entity_noun(variant[-1].text)
    has_first_word, has_last_word = variant[0] is name[0], variant[-1] is name[-1]
    if len(variant) == 2 and not has_head and (has_last_word or not has_first_word):  # "Road Map"
        if has_last_word:
            return Evidence.CAPITALS_OR_CONTEXT if has_first_word else Evidence.CONTEXT
        return None
    is_whole_name = has_first_word and has_last_word and len(name) > 2
    if specific_count > 1 or is_whole_name or (has_head and specific_count == 1 and len(variant) == 2):
        return Evidence.NONE
    return Evidence.CAPITALS_OR_CONTEXT if specific_count or has_head or len(variant) > 2 else None


def _parse_reorganisation(sentence: ParsedSentence, span: Span) -> Subject | None:
    """Return a subject such as "Restructuring Portco", if a commitment reorganises the body at `span`."""
    if not sentence.commitment:
        return None
    name = sentence.words[slice(*span)]
    if (
        name[0].text.isalpha()
        and not get_pos_tag(name[0].text)
        and all(is_dictionary_word(word.text) for word in name[1:])
    ):
        name = name[:1]  # "Portco Holdings"
    elif len(name) < 2 or not is_noun_in_list(get_head(name).text, "institutions"):
        return None
    for index in range(span[0]):
        if (action := get_action(sentence.words, index)) and action in _REORGANISATION_TITLES:
            title = f"{_REORGANISATION_TITLES[action]} {_format_title(sentence.text, name)}"
            return Subject(SubjectType.REORGANISATION, title, span, (Alias(name, Evidence.ACTION),), action)
    return None


def _parse_term(sentence: ParsedSentence, span: Span, earlier: WordFrequencies) -> Subject | None:
    """Return the subject for the common noun phrase at `span`, if it is specific and founded or promised."""
    text, words = sentence.text, sentence.words
    start, end = span
    head = words[end - 1]
    if head.text[0].isupper() or not (sentence.commitment or is_entity_noun(head.text)):
        return None
    while start < end - 1 and is_padding(words[start]) and not is_hyphenated(text, words[start]):
        start += 1
    if end - start > _MAX_TERM_WORDS or not any(map(is_distinctive, words[start:end])):
        return None
    if not (aliases := tuple(_list_term_aliases(sentence, (start, end), earlier))):
        return None
    title_start = start
    while title_start and words[title_start - 1].text.lower() in _NAME_MODIFIERS:
        title_start -= 1
    return Subject(SubjectType.TERM, _format_title(text, words[title_start:end]), (start, end), aliases)


def _list_term_aliases(sentence: ParsedSentence, span: Span, earlier: WordFrequencies) -> Iterator[Alias]:
    """Yield the term at `span`, its last two words and its rare nouns, as far as each is specific."""
    text, term = sentence.text, sentence.words[slice(*span)]
    head = term[-1]
    is_entity = len(term) > 1 and is_entity_noun(head.text) and not is_plural_noun(head.text)
    is_thing = not (_ABSTRACT_NOUN_PATTERN.search(head.singular) or _is_person(text, head))
    is_compound = is_thing and sum(not is_generic(word) for word in term) > 1
    rare_words = [word for word in term if sentence.commitment and is_rare([word], earlier)]
    for word in rare_words:
        names_entity = _is_coined(word, earlier) and any(is_entity_noun(other.text) for other in term)
        if names_entity or (_INNER_CAPITAL_PATTERN.search(word.text) and _is_new([word], earlier)):
            yield Alias([word], Evidence.NONE)
    keywords = [word for word in rare_words if _is_keyword(text, word)]
    if not (is_entity or is_compound or keywords):
        return
    mention = classify_mention(sentence, span)
    is_promise = mention.type == "promise" and bool(sentence.commitment)
    is_object = mention.is_direct_object and mention.action is not None
    is_founded = is_entity and is_object and mention.action == "create"
    is_new = is_compound and is_noun(term[-2]) and _is_new(term[-2:], earlier) and is_rare(term, earlier)
    follows_cue = sentence.commitment and mention.type == "mention" and sentence.commitment.start < head.start
    context = Evidence.CONTEXT if is_new or (is_object and (is_promise or is_founded)) else Evidence.PROMISE
    if is_founded:
        yield Alias(term, Evidence.NONE if mention.type == "promise" or is_rare(term, earlier) else context)
    elif not (follows_cue or is_promise or (is_new and sentence.commitment)):
        return
    elif is_compound:
        is_specific = is_noun(term[-2]) and (is_entity or is_rare(term, earlier))
        yield Alias(term, Evidence.NONE if is_specific and is_promise and mention.action else context)
    if (is_founded or is_compound) and len(term) > 2:
        is_whole = text[term[-2].start - 1] != "-" and not is_hyphenated(text, head)
        if is_whole and not any(map(is_generic, term[-2:])):
            yield Alias(term[-2:], context)
    for word in keywords:
        yield Alias([word], Evidence.COMMITMENT if is_promise and is_object else Evidence.PROMISE)


def _is_new(phrase: list[Word], earlier: WordFrequencies) -> bool:
    return earlier.count_sentences(phrase) <= _MAX_NEW_COUNT


def _is_coined(word: Word, earlier: WordFrequencies) -> bool:
    """Return whether `word` is capitalised, in no dictionary, and seldom in earlier speeches."""
    is_unknown = (
        word.text.istitle() and word.text.isalpha() and not get_pos_tag(word.text) and is_distinctive(word)
    )
    is_abstract = _ABSTRACT_NOUN_PATTERN.search(word.singular)
    return is_unknown and not is_abstract and earlier.count_sentences([word]) <= _MAX_COINED_COUNT


def _is_keyword(text: str, word: Word) -> bool:
    """Return whether `word` of `text` is a concrete noun that can stand for its phrase, such as "lanterns".

    A noun that is also a verb, such as "list", has too many meanings. A unit, or a noun before "of", only
    measures something else.
    """
    if not is_noun(word) or is_generic(word) or is_entity_noun(word.text) or is_capitalised(word):
        return False
    is_measure = text[word.start - 2 : word.start - 1].isdigit() or text.startswith(" of ", word.end)
    is_verb = any(is_dictionary_word(word.stem + suffix) for suffix in ("ed", "ing", f"{word.stem[-1]}ed"))
    is_abstract = bool(_ABSTRACT_NOUN_PATTERN.search(word.singular))
    return not (is_hyphenated(text, word) or is_measure or is_verb or is_abstract or _is_person(text, word))


def _is_person(text: str, word: Word) -> bool:
    """Return whether `word` is a common noun for people, who are more often beneficiaries than subjects."""
    is_listed = is_dictionary_word(word.text) and not is_entity_noun(word.text)
    return is_listed and word.singular.endswith(_PERSON_SUFFIXES) and not is_hyphenated(text, word)


def _format_title(text: str, words: list[Word]) -> str:
    """Return `words` as `text` has them, but with abbreviations expanded."""
    separated = (
        ("-" if "-" in text[previous.end : word.start] else " ") + word.text
        for previous, word in pairwise(words)
    )
    return words[0].text + "".join(separated)

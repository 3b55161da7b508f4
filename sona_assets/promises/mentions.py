"""Classify a sentence's mention of a subject as a promise, a progress report or a passing mention."""

import re
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from sona_assets.package_data import read_reference_table
from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.word_spans import Span, is_adjacent, is_generic, is_noun, is_padding
from sona_assets.retrieval.subject_matcher import Word
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, is_plural_noun, stem_word
from sona_assets.text.word_lists import classify_verb, get_word_list, is_listed_verb, is_noun_in_list

type MentionType = Literal["promise", "progress", "mention"]
MENTION_TYPES = ("promise", "progress", "mention")

# The number of words between a verb and the subject that it governs.
_MAX_VERB_DISTANCE = 9
# A verb does not govern a subject after one of these words: "create jobs through the Harbour Fund".
_ADJUNCT_WORD_PATTERN = re.compile(
    "(?i)through|with|within|under|by|from|as|like|including|via|during|following|after|in|at|across|among"
    "|between|which|that|who|whose|where|when|while|because|so"
)
_PREDICATE_PATTERN = re.compile(
    r"(?:,? (?:which|that)|, [^,]{3,80},| (?:[\w()-]+ ){0,5}?)?? ?\b"
    r"(?:(?P<future>will|shall|(?:is|are) (?:going |due )?to)|has|have|is|are|was|were)\b"
    r"(?: (?:\w+ly|also|now|soon|already|be|been|being))* (?P<verb>[\w-]+)(?P<complement> as an? \w+)?"
)
_PAST_OR_ONGOING_PATTERN = re.compile(
    r"(?i)\b(?:has|have|had|was|were|been|(?:is|are) (?:\w+ly |now |also )?\w+ing)\b|'ve\b|\blast year\b"
    r"|\b(?:we|I|government|it|they) (?:\w+ly |also )?(?:\w+ed|built|held|set)\b|, \w+ed\b"
)
_PREPOSITION_PATTERN = re.compile(r"\b(?:in|to|for|on|at|by|with|from) (?:the |our )?\Z")
_PASSIVE_PATTERN = re.compile(r"\b(?:be|been|being|is|are|was|were) (?:\w+ )?\Z")
# The subject is an example, a means or a reference.
_PASSING_PATTERN = re.compile(
    r"(?i)(?:\b(?:such as|like|includ(?:e|es|ing))\b[^.;:]{0,120}"
    r"|\b(?:with|within|part of|terms of|context of|regard to) (?:the |our )?)\Z"
)
# A word shortly before a subject that selects one of a series, as in "our third annual Harbour Fair".
_INSTANCE_PATTERN = re.compile(
    r"(?i)\b(second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|\d+(?:nd|rd|th)|next|another)"
    r"(?! (?:\w+ )?(?:day|week|month|quarter|year)s?\b)(?: [\w-]+){0,3} \Z"
)
_FUTURE_PATTERN = re.compile(r"\b(?:will|shall|must|should)\b|'ll\b")
_PERFECT_PATTERN = re.compile(r"\b(?:has|have|had|was|were)\b")


class Mention(NamedTuple):
    """How a sentence treats a subject.

    `action` is the group in actions.csv, or else the stem, of the verb that governs the subject.
    `aspects` has the stems of the nouns that narrow it: "head" in "appoint a head of the Harbour Agency".
    `instance` is an ordinal or a word such as "next" that selects one of a series.
    """

    type: MentionType
    action: str | None = None
    aspects: frozenset[str] = frozenset()
    is_direct_object: bool = False
    instance: str | None = None

    def repeats_promise(self, earlier: Mention) -> bool:
        """Return whether this and `earlier` promise the same action on the same aspect of the subject."""
        is_same_action = self.action is not None and self.action == earlier.action
        is_same_aspect = self.aspects == earlier.aspects or not self.aspects.isdisjoint(earlier.aspects)
        is_same_instance = self.instance == earlier.instance and self.instance not in ("next", "another")
        return (
            self.type == earlier.type == "promise" and is_same_action and is_same_aspect and is_same_instance
        )


class _Verb(NamedTuple):
    """The verb that governs a subject, with the other nouns between the two or in its complement."""

    action: str | None
    is_prospective: bool
    is_direct_object: bool
    aspects: list[Word]


def classify_mention(sentence: ParsedSentence, span: Span) -> Mention:
    """Classify the mention of the subject at `span` of the words of `sentence`."""
    text, words = sentence.text, sentence.words
    start, phrase_end = span
    while phrase_end < len(words) and is_adjacent(text, words, phrase_end) and is_noun(words[phrase_end]):
        phrase_end += 1
    verb = _find_preceding_verb(sentence, start) or _find_following_verb(sentence, start, phrase_end)
    action = verb and verb.action
    is_direct_object = bool(verb and verb.is_direct_object)
    if verb and verb.is_prospective and (sentence.commitment or (action and sentence.cue)):
        aspects = [*filter(_is_aspect, words[span[1] : phrase_end]), *verb.aspects]
        instance = _INSTANCE_PATTERN.search(text, max(0, words[start].start - 80), words[start].start)
        aspect_stems = frozenset(word.stem for word in aspects)
        return Mention(
            "promise", action, aspect_stems, is_direct_object, instance[1].lower() if instance else None
        )
    is_passing = _PASSING_PATTERN.search(text, 0, words[start].start) or (sentence.commitment and not verb)
    is_progress = not is_passing and _is_progress_report(sentence)
    return Mention("progress" if is_progress else "mention", action, frozenset(), is_direct_object)


def classify_reorganisation(sentence: ParsedSentence, action: str) -> Mention:
    """Classify a sentence that has an organisation's name and a word of `action`, such as "merge"."""
    words = sentence.words
    has_verb = any(get_action(words, i) == action and word.text.islower() for i, word in enumerate(words))
    if sentence.commitment and has_verb:  # in "Chief Merger Officer", the word is part of a name
        return Mention("promise", action)
    return Mention("progress" if has_verb and _is_progress_report(sentence) else "mention")


def _is_progress_report(sentence: ParsedSentence) -> bool:
    """Return whether `sentence` has a past or continuous verb, or says "underway" or the like of today."""
    has_keyword = any(word.singular in get_word_list("progress") for word in sentence.words)
    has_past_verb = any(word.text.islower() and get_pos_tag(word.text) == "VBD" for word in sentence.words)
    is_future = any(word.text in ("will", "shall") for word in sentence.words)
    return (
        (has_keyword and not is_future)
        or has_past_verb
        or bool(_PAST_OR_ONGOING_PATTERN.search(sentence.text))
    )


def get_action(words: list[Word], index: int) -> str | None:
    """Return the group in actions.csv of the verb, or noun of action, that starts at `words[index]`."""
    actions = _index_actions()
    if (first_stem := words[index].stem) not in actions:
        return None
    for length in (3, 2):
        if action := actions.get(" ".join(word.stem for word in words[index : index + length])):
            return action
    return actions[first_stem]


@cache
def _index_actions() -> dict[str, str | None]:
    """Return the group of each verb's stems. The first stem of a phrasal verb is a key too, maybe of None."""
    actions: dict[str, str | None] = {}
    for row in read_reference_table("actions"):
        for verb in row["words"].split():
            stems = list(map(stem_word, verb.split("-")))
            actions.setdefault(stems[0], None)
            actions[" ".join(stems)] = row["action"]
    return actions


def _find_preceding_verb(sentence: ParsedSentence, start: int) -> _Verb | None:
    """Return the nearest verb or noun of action before the word at `start`, in the same clause."""
    text, words = sentence.text, sentence.words
    start = _skip_fronted_adjunct(words, start)
    for index in range(start - 1, max(-1, start - _MAX_VERB_DISTANCE - 1), -1):
        word = words[index]
        separator = text[word.end : words[index + 1].start]
        if _ADJUNCT_WORD_PATTERN.fullmatch(word.text) or separator.startswith((",", ";", ":", "),")):
            return None
        previous = words[index - 1].text.lower() if index else ""
        is_nominal = previous in ("a", "an", "the", "our", "this") or word.text.endswith(("ment", "ion"))
        is_in_name = index > 0 and word.text[0].isupper()
        action = None if is_nominal and is_plural_noun(word.text) else get_action(words, index)
        if (action and not is_in_name and (words[index + 1].text == "of" or not is_nominal)) or (
            previous in ("to", "will", "shall", "also") and is_listed_verb(word.text)
        ):
            if not action and classify_verb([word.text])[0] in ("founding", "acts"):
                action = word.stem
            between = words[index + 1 : start]
            aspects = list(filter(_is_aspect, between))
            return _Verb(action, _is_prospective(sentence, word), _is_direct_object(between), aspects)
    return None


def _find_following_verb(sentence: ParsedSentence, start: int, end: int) -> _Verb | None:
    """Return the verb whose grammatical subject is the phrase from word `start` to `end`."""
    text, words = sentence.text, sentence.words
    predicate = _PREDICATE_PATTERN.match(text, words[end - 1].end)
    if not predicate or _PREPOSITION_PATTERN.search(text, 0, words[start].start):
        return None
    index = next(i for i, word in enumerate(words) if word.end > predicate.start("verb"))
    follows_be = bool(_PASSIVE_PATTERN.search(text, 0, predicate.start("verb")))
    is_passive = follows_be and not predicate["verb"].endswith("ing")
    # In the active voice, the subject is the actor, so the verb is no action on it.
    action = get_action(words, index) if is_passive else None
    complements = [word for word in words if word.end == predicate.end("complement")]
    return _Verb(action, bool(predicate["future"]), is_passive, complements)


def _skip_fronted_adjunct(words: list[Word], start: int) -> int:
    """Return the index of "in" for the object at `start` of "create in the Treasury a unit", else `start`."""
    if start < 3 or words[start - 1].text not in ("a", "an") or not words[start - 2].text[0].isupper():
        return start
    indices = range(start - 2, 0, -1)
    return next((i for i in indices if words[i].text in ("in", "within") and get_action(words, i - 1)), start)


def _is_direct_object(between: list[Word]) -> bool:
    """Return whether the words `between` a verb and a noun phrase have no other object or preposition."""
    if any(word.text in ("to", "for", "on", "into", "against", "towards") for word in between):
        return False
    return not any(
        is_noun(word)
        and not is_generic(word)
        and (following.text in FUNCTION_WORDS or following.text.endswith("ing"))
        for word, following in pairwise(between)
    )


def _is_prospective(sentence: ParsedSentence, verb: Word) -> bool:
    """Return whether `verb` is in the scope of a cue such as "we will"."""
    text, cue = sentence.text, sentence.cue
    if not cue or (cue.cue == "founding" and verb.text.endswith("ed")):  # "we have launched" is a report
        return False
    cue_offsets = [match.start() for match in _FUTURE_PATTERN.finditer(text, 0, verb.start)]
    if cue.start <= verb.start:
        cue_offsets.append(cue.start)
    if not cue_offsets:  # a purpose before the cue: "To protect the reefs, we will"
        return text.startswith(("To ", "In order to "))
    is_perfect_cue = cue.cue in ("decision", "founding", "progress") and max(cue_offsets) == cue.start
    if cue.cue == "progress" and not sentence.commitment and is_perfect_cue:
        return False
    return is_perfect_cue or not _PERFECT_PATTERN.search(text, max(cue_offsets), verb.start)


def _is_aspect(word: Word) -> bool:
    return is_noun(word) and not (is_padding(word) or is_noun_in_list(word.text, "containers"))

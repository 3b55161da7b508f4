"""Score the newsworthiness of each possible announcement.

The round weights were set on development addresses. Each feature has the same sign for every speaker there.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import takewhile

from sona_assets.package_data import read_reference_table
from sona_assets.promises.candidates import Candidate, find_candidate
from sona_assets.promises.cues import has_announcing_phrase
from sona_assets.promises.mentions import get_action
from sona_assets.promises.noun_phrases import Phrase, PhraseKey, collect_keys, find_noun_phrases
from sona_assets.promises.speech_statistics import ParsedSentence, SpeechStatistics
from sona_assets.retrieval.subject_matcher import SubjectMatcher, list_words
from sona_assets.text.lexicon import starts_with_anaphor
from sona_assets.text.word_lists import classify_verb, get_word_list, is_noun_in_list

_WEIGHTS = {
    "is_commitment": 1.5,
    "is_decision": 1.0,
    "is_by_speaker": 1.0,
    "has_observable_verb": 1.0,
    "has_founding_action": 1.0,
    "has_structural_action": 1.0,
    "is_urgent": 1.5,
    "has_instrument": 1.5,
    "is_specific": 1.0,
    "amount_weight": 1.2,
    "is_dated": 0.5,
    "has_new_name": 0.5,
    "elaboration_count": 0.3,
    "generic_fraction": -6.0,
    "is_in_foreign_passage": -1.0,
    "is_continuation": -1.5,
    "refers_back": -1.5,
    "is_occasion": -2.5,
    "is_incomplete": -3.0,
}
_OBSERVABLE_VERBS = {"founding", "acts"}
_DECISION_CUES = {"decision", "regulation", "founding"}
# The number of words from the start of a cue that include its verb.
_MAX_VERB_OFFSET = 6
_CONTINUATION_PATTERN = re.compile(
    r"(?i)\bcontinu|^last year\b|\b(?:announced|launched|signed) last year\b"
    r"|\bas (?:we |I )?(?:announced|indicated|said)|\bremain|\bto date\b|\bso far\b"
)
# A promise to everyone of a group is as specific as one with an amount.
_UNIVERSAL_PATTERN = re.compile(
    r"\b(?:every|each|all|no) (?:\w+ )?(?:child(?:ren)?|(?:household|learner|student|school|worker)s?)\b"
)
_NAMED_LAW_PATTERN = re.compile(r"\b(?:Bill|Act)\b")
_URGENCY_PATTERN = re.compile(r"(?i)\b(?:immediate(?:ly)?|urgent(?:ly)?|emergency|disaster|crisis)\b")
# Groups in actions.csv that end or reorganise something.
_STRUCTURAL_ACTIONS = {"end", "restructure", "merge", "privatise", "nationalise", "recapitalise", "dissolve"}
_ANAPHORIC_ADJUNCT_PATTERN = re.compile(r"\b(?:for|in|to) this (?:purpose|regard|end|effect|work)\b")
_ANAPHORIC_OBJECT_PATTERN = re.compile(
    r"(?:\w+ ){0,2}(?:it|them|their(?! own)|these|those|such|this(?! (?:year|month|week)))\b"
)
# A sentence's passage has this many sentences on each side.
_PASSAGE_RADIUS = 3
# In sentences per 10,000.
_MAX_DISTINCTIVE_RATE = 40
_DETAIL_PENALTY = 1.0


def compute_news_scores(speech: SpeechStatistics, amount_weights: Mapping[str, float]) -> dict[str, float]:
    """Return the score of each candidate in `speech`. `amount_weights` has the maximum per sentence ID."""
    is_foreign = [any(_build_foreign_matcher().find_matches(item.words)) for item in speech.sentences]
    base_scores = {}
    for index, sentence in enumerate(speech.sentences):
        if not (candidate := find_candidate(sentence)):
            continue
        features = {
            **_extract_action_features(sentence, candidate),
            **_extract_content_features(sentence, candidate, amount_weights.get(sentence.sentence_id, 0)),
            **_extract_object_features(speech, index, candidate),
            "is_in_foreign_passage": any(
                is_foreign[max(0, index - _PASSAGE_RADIUS) : index + _PASSAGE_RADIUS + 1]
            ),
        }
        base_scores[index] = sum(weight * features[name] for name, weight in _WEIGHTS.items())
    return _penalise_details(speech, base_scores)


def _penalise_details(speech: SpeechStatistics, base_scores: dict[int, float]) -> dict[str, float]:
    """Lower the score of a sentence if a higher-scoring one in its passage has the same subject."""
    scores = {}
    indices_by_key = defaultdict[PhraseKey, set[int]](set)
    for index, score in sorted(base_scores.items(), key=lambda pair: -pair[1]):
        sentence = speech.sentences[index]
        keys = _select_distinctive_keys(speech, sentence.keys)
        passage = range(index - _PASSAGE_RADIUS, index + _PASSAGE_RADIUS + 1)
        is_detail = any(not indices_by_key[key].isdisjoint(passage) for key in keys)
        scores[sentence.sentence_id] = round(score - _DETAIL_PENALTY * is_detail, 3)
        for key in keys:
            indices_by_key[key].add(index)
    return scores


def _extract_action_features(sentence: ParsedSentence, candidate: Candidate) -> dict[str, float]:
    """Return how definite and how new the act is, from its cue, actor and verbs."""
    text, words = sentence.text, sentence.words
    tokens = text[candidate.start :].split()
    leading_tokens = tokens[:_MAX_VERB_OFFSET]
    # "I will outline ..." describes the speech itself.
    is_about_speech = candidate.actor == "speaker" and not (
        candidate.is_dated or "up" in leading_tokens or get_word_list("discourse").isdisjoint(tokens[:3])
    )
    actions = {get_action(words, i) for i, word in enumerate(words) if word.start >= candidate.start}
    is_structural = not actions.isdisjoint(_STRUCTURAL_ACTIONS) or "end" in leading_tokens
    # Outside the main verb, "create" mostly has an effect as its object, such as jobs.
    is_founding = any(
        classify_verb(tokens[i : i + 3])[0] == "founding" and not token.startswith("creat")
        for i, token in enumerate(tokens)
    )
    return {
        "is_commitment": bool(sentence.commitment),
        "is_decision": candidate.cue in _DECISION_CUES or has_announcing_phrase(text),
        "is_by_speaker": candidate.actor == "speaker" and not is_about_speech,
        "has_observable_verb": candidate.verb in _OBSERVABLE_VERBS,
        "has_founding_action": is_founding or is_structural,
        "has_structural_action": is_structural,
        "is_urgent": bool(_URGENCY_PATTERN.search(text)),
        "is_dated": candidate.is_dated,
        "is_continuation": bool(_CONTINUATION_PATTERN.search(text)),
        "refers_back": _refers_back(text, candidate),
        "is_occasion": is_about_speech or not get_word_list("occasions").isdisjoint(leading_tokens),
        "is_incomplete": text.endswith((",", ":")),
    }


def _refers_back(text: str, candidate: Candidate) -> bool:
    return bool(
        candidate.actor == "effect"
        or starts_with_anaphor(text)
        or any(map(_ANAPHORIC_OBJECT_PATTERN.match, candidate.verb_objects[:1]))
        or _ANAPHORIC_ADJUNCT_PATTERN.search(text, candidate.start)
    )


def _extract_content_features(
    sentence: ParsedSentence, candidate: Candidate, amount_weight: float
) -> dict[str, float]:
    """Return how directly the subject affects the public: a grant or a law does, and a framework does not."""
    amount_weight = amount_weight or float(bool(_UNIVERSAL_PATTERN.search(sentence.text)))
    nouns = [word.singular for word in sentence.words]
    has_instrument = not get_word_list("instruments").isdisjoint(nouns)
    has_law = not get_word_list("laws").isdisjoint(nouns) or bool(_NAMED_LAW_PATTERN.search(sentence.text))
    has_named_body = any(map(_is_named_body, sentence.phrases))
    generic_count = sum(
        is_noun_in_list(noun, "generic") or noun in get_word_list("abstract") for noun in nouns
    )
    return {
        "amount_weight": amount_weight,
        "has_instrument": has_instrument or has_law,
        "is_specific": bool(amount_weight) or candidate.is_dated or has_instrument or has_named_body,
        "generic_fraction": generic_count / max(1, len(nouns)),
    }


def _extract_object_features(speech: SpeechStatistics, index: int, candidate: Candidate) -> dict[str, float]:
    """Return whether the recent speeches lack the object's name, and how many next sentences are about it."""
    objects = candidate.verb_objects or [speech.sentences[index].text[candidate.start :]]
    phrases = [phrase for text in objects for phrase in find_noun_phrases(text)]
    keys = _select_distinctive_keys(speech, collect_keys(phrases))
    following = speech.sentences[index + 1 : index + 1 + _PASSAGE_RADIUS]
    elaborations = takewhile(lambda item: starts_with_anaphor(item.text) or keys & item.keys, following)
    return {
        "has_new_name": any(_is_named_body(item) and not speech.recent_counts[item.key] for item in phrases),
        "elaboration_count": len(list(elaborations)),
    }


def _select_distinctive_keys(speech: SpeechStatistics, keys: set[PhraseKey]) -> set[PhraseKey]:
    return {key for key in keys if speech.get_rate(key) < _MAX_DISTINCTIVE_RATE}


def _is_named_body(phrase: Phrase) -> bool:
    """Return whether `phrase` names a law, body, fund or event, as opposed to a plan or a programme."""
    words = phrase.text.lower().split()
    return phrase.is_named_entity and not get_word_list("bodies").isdisjoint(words)


@cache
def _build_foreign_matcher() -> SubjectMatcher[str]:
    (row,) = (row for row in read_reference_table("topics") if row["topic"] == "Foreign affairs")
    matcher = SubjectMatcher[str]()
    for term in row["terms"].split("; "):
        matcher.add_subject(list_words(term), row["topic"])
    return matcher

"""Score whether a sentence commits its speaker, government or party to something verifiable.

A commitment needs a cue, and enough concrete evidence: an observable verb, an amount, a deadline or a named
entity (a law, body, fund or event). The clause after a cue gets a shallow parse. No score is fitted.
"""

import math
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from sona_assets.promises.cues import (
    ADVERBS_REGEX,
    GOVERNMENT_REGEX,
    find_cues,
    has_announcing_phrase,
    is_asserted,
)
from sona_assets.promises.tense import QuotedSpans
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag
from sona_assets.text.word_lists import classify_verb, get_word_list, is_entity_noun, is_listed_verb

# How observable the action of a verb in each list is.
_VERB_SCORES = {"founding": 2.5, "acts": 2.0, "changes": 1.0, None: 0.0}
_CUE_SCORES = {"decision": 0.5, "founding": 0.5, "hedge": -0.5}
_ACTOR_SCORES = {"speaker": 0, "us": 0, "unnamed": 0, "other": -0.5, "effect": -1.5}
_MIN_COMMITMENT_SCORE = 2
# The limit keeps the time linear in a very long text.
_MAX_CLAUSE_CHARACTERS = 400

_VERB_PREFIX_PATTERN = re.compile(
    rf"(?i):?(?:,[^,]{{3,60}}, | (?:this|next) year | we (?:must|should) | )?"
    rf"{ADVERBS_REGEX}"
    rf"(?P<be>(?:be|have been) {ADVERBS_REGEX})?"
)
_ADJUNCT_PATTERN = re.compile(r" (?:in|within|during|over|by|from)(?: [\w-]+){2,8}")
_LIGHT_VERB_PATTERN = re.compile(
    r"(?:(?:initiate|begin|start|embark on|commence|lead) (?:work|(?:a|the) process)|begin|start|move"
    r"|(?:take|put in place) (?:steps|measures)(?: to (?:enable|allow) [^.;,]{3,60}?)?"
    r"|honou?r (?:its|our) (?:commitment|undertaking)|use [^.;,]{3,40}?(?= to (?:establish|create|launch))"
    r"|work on (?:a )?(?:proposal|plan)s?|work with [^.;]{3,60}?"
    r"|work|act|proceed|seek|continue|commence|embark|go ahead|be)"
    r" (?:to (?=(\w+))|(?:of|on|with) (?:the )?(?=\w+(?:ing|tion|ment)\b))"
)
_IMPERATIVE_PREFIX_PATTERN = re.compile(rf"(?i)\W*(?:to )?{ADVERBS_REGEX}")
_TOKEN_PATTERN = re.compile(r"[\w$%]+(?:(?:['-]|[.,](?=\d))\w+)*|[,;:.]| - ")
_GOVERNMENT_SUBJECT_PATTERN = re.compile(
    rf"(?i:{GOVERNMENT_REGEX}\b)|\b[A-Z]{{2,}}|\bMinist|\w [A-Z]\w+ (?:\w+ )?$"
)
_PRONOUN_SUBJECT_PATTERN = re.compile(
    rf"(?i)\b(?:it|this|that|these|they|which|who|there|you|he|she|those|whose [\w ]+) {ADVERBS_REGEX}$"
)
_ACTION_NOUN_PATTERN = re.compile(
    r"(?i)\b(\w+(?:tion|ment)|roll-?out|launch|setting up|review|overhaul)(?: this year)? of "
)
_NON_COMMITMENT_PATTERN = re.compile(
    r"(?i)^\W*(?:if|unless|should|whether|as long as|since \d+(?!.*\bwill\b))\b|\?[^\w?]{0,9}$"
    r"|\b(?:will|shall) (?:\w+ )?(?:be )?(?:celebrat|commemorat|observ|mark\b|remember|recall|recount|note\b)"
)
_PROPER_NAME_PATTERN = re.compile(
    r"\b(?!The |An? |This |Our )[A-Z][\w'-]*(?: (?:(?:of|on|for|and) )?[A-Z][\w'-]*)+"
)
_CLAUSE_DELIMITERS = {
    "which",
    "that",
    "who",
    "whose",
    "where",
    "when",
    "while",
    "so",
    "as",
    "because",
    *";:.",
}
_OBJECT_DELIMITERS = {",", " - ", "by", "through", "with", "within", "including", "such", "under", "during"}
_OBJECT_DELIMITERS |= _CLAUSE_DELIMITERS
_NON_OBJECT_STARTS = {"on", "upon", "with", "in", "to", "you", "that", "."}


class Clause(NamedTuple):
    """A parsed clause. `actor` is speaker, us, unnamed (a passive), other, or effect ("this will").

    `object_type` classifies the head of the verb's object as entity, abstract or plain.
    """

    start: int
    cue: str
    actor: str
    verb: str | None
    object_type: str
    verb_objects: list[str]


class Commitment(NamedTuple):
    """The fields of a sentence's most concrete clause. `verb_objects` come from all its clauses."""

    concreteness: float
    cue: str
    verb: str | None
    actor: str
    start: int
    verb_objects: list[str]


def find_commitment_clauses(sentence: str, may_be_list_item: bool) -> list[Clause]:
    clauses = list(_parse_clauses(sentence, may_be_list_item))
    return [] if clauses and _NON_COMMITMENT_PATTERN.search(sentence) else clauses


def mentions_named_entity(sentence: str) -> bool:
    """Return whether `sentence` has a capitalised name of a law, body, fund or event, like "Jobs Summit"."""
    return any(any(map(is_entity_noun, name.split())) for name in _PROPER_NAME_PATTERN.findall(sentence))


def score_commitment(clauses: list[Clause], evidence_score: int) -> Commitment | None:
    """Return the commitment in `clauses`, or None if its score is too low.

    `evidence_score` counts one each for an amount, a deadline, a firm deadline ("by") and a named entity.
    """
    best = select_best_clause(clauses)
    score = _score_clause(best) + evidence_score
    if score < _MIN_COMMITMENT_SCORE:
        return None
    verb_objects = [text for c in clauses if c.actor != "effect" or c is best for text in c.verb_objects]
    return Commitment(score, best.cue, best.verb, best.actor, best.start, verb_objects)


def select_best_clause(clauses: list[Clause]) -> Clause:
    return max(clauses, key=_score_clause)


def _score_clause(clause: Clause) -> float:
    verb_score = min(_VERB_SCORES[clause.verb], 0.5 if clause.object_type == "abstract" else math.inf)
    has_entity_object = bool(clause.verb) and clause.object_type == "entity"
    return verb_score + has_entity_object + _CUE_SCORES.get(clause.cue, 0) + _ACTOR_SCORES[clause.actor]


def _parse_clauses(sentence: str, may_be_list_item: bool) -> Iterator[Clause]:
    cues = list(find_cues(sentence))
    quoted = QuotedSpans(sentence) if cues else ()
    is_announced = has_announcing_phrase(sentence)
    for cue in cues:
        clause = _parse_clause(cue)
        if (clause.verb or clause.cue != "progress") and cue.start() not in quoted and is_asserted(cue):
            yield clause._replace(cue="decision") if is_announced and clause.cue == "future" else clause
    prefix = _IMPERATIVE_PREFIX_PATTERN.match(sentence)
    tokens = _tokenise_clause(sentence, prefix.end()) if prefix and may_be_list_item else []
    if len(tokens) > 3 and _is_imperative(tokens):
        verb, object_tokens = _split_verb(tokens)
        if verb:
            yield Clause(0, "bullet", "us", verb, *_parse_objects(object_tokens))


def _parse_clause(cue: re.Match[str]) -> Clause:
    sentence = cue.string
    cue_type = cue.lastgroup or ""
    preceding = sentence[max(0, cue.start() - _MAX_CLAUSE_CHARACTERS) : cue.start()]
    prefix = _VERB_PREFIX_PATTERN.match(sentence, _skip_adjunct(cue))
    assert prefix  # every part of the pattern is optional
    is_passive = bool(prefix["be"])
    start = prefix.end()
    light_verb = _LIGHT_VERB_PATTERN.match(sentence, prefix.start("be") if is_passive else start)
    if light_verb and (not light_verb[1] or _is_infinitive(light_verb[1])):  # "will begin to build"
        start = light_verb.end()
        is_passive = False
    tokens = _tokenise_clause(sentence, start)
    verb, object_tokens = _split_verb(tokens)
    if not verb and cue[0].endswith(("announce", "propose", "recommend")):  # "I propose a new tax"
        verb, object_tokens = "acts", tokens
    if (
        (is_passive or cue[0].endswith(("been ", "be ", "being ")))
        and tokens
        and not tokens[0].endswith("ing")
    ):
        if tokens[0].endswith("ed") or get_pos_tag(tokens[0]) in ("VBN", "VBD", "VB"):
            subject = _find_subject(preceding)
            object_type = "entity" if any(map(is_entity_noun, subject[-6:])) else "plain"
            verb = "acts" if cue_type == "regulation" else verb
            return Clause(cue.start(), cue_type, "unnamed", verb, object_type, [" ".join(subject)])
        if cue_type == "regulation":  # an entitlement: "pilots will be able to claim"
            subject = _find_subject(preceding)
            return Clause(cue.start(), cue_type, "unnamed", "changes", "plain", [" ".join(subject)])
        verb, object_tokens = None, tokens
    actor = _classify_actor(preceding, cue)
    # In "This will include the recruitment of ...", the noun is the action.
    noun = _ACTION_NOUN_PATTERN.search(sentence, cue.end(), cue.end() + 70)
    noun_verb = classify_verb(noun[1].split())[0] if noun else None
    if noun and _VERB_SCORES[noun_verb] > max(1, _VERB_SCORES[verb]):
        verb, object_tokens = noun_verb, _tokenise_clause(sentence, noun.end())
        actor = {"effect": "other", "other": "unnamed"}.get(actor, actor)
    return Clause(cue.start(), cue_type, actor, verb, *_parse_objects(object_tokens))


def _skip_adjunct(cue: re.Match[str]) -> int:
    """Return the offset after the adjunct in "will in the next term build", or else the end of `cue`."""
    adjunct = _ADJUNCT_PATTERN.match(cue.string, cue.end())
    if cue.lastgroup != "future" or not adjunct:
        return cue.end()
    words = re.finditer(r" (?=(\w+))(?<! the )", adjunct[0])
    return cue.end() + next((word.start() for word in words if is_listed_verb(word[1])), 0)


def _classify_actor(preceding: str, cue: re.Match[str]) -> str:
    if cue.lastgroup == "future" and _PRONOUN_SUBJECT_PATTERN.search(f"{preceding[-40:].rstrip()} "):
        return "unnamed" if has_announcing_phrase(preceding) else "effect"
    subject = " ".join(preceding.split()[-7:]) + " "
    is_coordinated = preceding.endswith("and ") and re.search(r"\bI\b", preceding)
    if is_coordinated or re.search(r"\bI\b", subject[-12:] + cue[0][:4]):
        return "speaker"
    has_government_cue = cue.lastgroup in ("decision", "founding", "progress") or " our " in cue[0]
    return "us" if has_government_cue or _GOVERNMENT_SUBJECT_PATTERN.search(subject) else "other"


def _is_infinitive(word: str) -> bool:
    """Return whether `word`, which follows "to", starts a verb phrase."""
    return is_listed_verb(word) or get_pos_tag(word) in ("VB", "VBP", "RB")


def _tokenise_clause(sentence: str, start: int) -> list[str]:
    return _TOKEN_PATTERN.findall(sentence, start, start + _MAX_CLAUSE_CHARACTERS)


def _split_verb(tokens: list[str]) -> tuple[str | None, list[str]]:
    """Return the list name of the verb that starts `tokens`, and the tokens after it."""
    verb, length = classify_verb(tokens)
    tokens = tokens[length:]
    if tokens[:1] == ["and"] and len(tokens) > 1:  # "finalise and implement"
        second_verb, length = classify_verb(tokens[1:])
        return max(verb, second_verb, key=_VERB_SCORES.__getitem__), tokens[1 + length :]
    return verb, tokens


def _classify_object(tokens: list[str]) -> str:
    """Classify the head of the noun phrase that starts `tokens`. A missing object is "abstract"."""
    head = None
    for index, token in enumerate(tokens):
        if token == "of" and head in get_word_list("abstract"):  # "a state of disaster"
            return _classify_object(tokens[index + 1 :])
        if token[0].isalnum() and token.lower() not in FUNCTION_WORDS:
            head = token.lower()
        elif get_pos_tag(head) != "JJ" if head else token in _NON_OBJECT_STARTS:
            break
    if head is None or head in get_word_list("abstract"):
        return "abstract"
    return "entity" if is_entity_noun(head) else "plain"


def _parse_objects(tokens: list[str]) -> tuple[str, list[str]]:
    """Return the type of the object that starts `tokens`, and the object of each verb joined by "and".

    An object ends at a phrase of purpose or means.
    """
    objects: list[list[str]] = [[]]
    is_in_object = True
    for token, next_token in pairwise([*tokens, "."]):
        if token == "and" and is_listed_verb(next_token):
            objects.append([])
            is_in_object = True
        elif token in _CLAUSE_DELIMITERS and objects[-1]:
            break
        elif token in _OBJECT_DELIMITERS or (token == "to" and _is_infinitive(next_token)):
            is_in_object &= not objects[-1]
        elif is_in_object:
            objects[-1].append(token)
    return _classify_object(tokens), [" ".join(words) for words in objects if words]


def _find_subject(preceding: str) -> list[str]:
    """Return the tokens of the last comma-separated part of `preceding` that has a content word."""
    parts = re.split(r" [,;:] |\bthat\b|\band that\b", " ".join(_TOKEN_PATTERN.findall(preceding)) + " ")
    return next((part.split() for part in reversed(parts) if set(part.lower().split()) - FUNCTION_WORDS), [])


def _is_imperative(tokens: list[str]) -> bool:
    """Return whether `tokens` have no subject or finite verb, like "Set up a fund" or "Creation of ..."."""
    is_verb = tokens[0].endswith("ing") or is_listed_verb(tokens[0])
    clause = takewhile(lambda token: token.lower() not in _CLAUSE_DELIMITERS, tokens[1:])
    return (is_verb or tokens[1] == "of") and get_word_list("auxiliaries").isdisjoint(clause)

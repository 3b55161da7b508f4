"""Make a quotation readable on its own: omit an opening that refers back, or explain the reference."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sona_assets.promises.context import IMPLICIT_TOPIC_PATTERN, depends_on_context
from sona_assets.promises.noun_phrases import find_noun_phrases
from sona_assets.promises.time_expressions import find_time_expressions
from sona_assets.reporting.brief_items import shorten_quotation
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag
from sona_assets.text.segmentation.sentences import split_sentences
from sona_assets.text.word_lists import is_entity_noun

_CONNECTIVE_PATTERN = re.compile(
    r"(?i)(?:(?:in addition|at the same time|accordingly|similarly|further(?:more)?|moreover|indeed|however"
    r"|meanwhile|finally|lastly|(?:first|second|third|fourth|fifth|sixth)(?:ly)?),"
    r"|(?:in this (?:regard|context)|to this end|for this reason|because of this|for (?:example|instance)"
    r"|amongs?t? other things),?"
    r"|(?:(?:I|we) (?:should|must|wish to|want to|would like to|(?:am|are) (?:\w+ ){1,2}to)|let me)"
    r" (?:\w+ ){0,4}?(?<!not )(?:add|mention|announce|report|indicate) that(?= \w)"
    r"|that(?: is|'s) why|it is for this reason that|and|but|so(?= I| we| tonight)) "
)
# An adjunct before the main clause, such as "To address this challenge," or "Using the same approach,".
_ADJUNCT_PATTERN = re.compile(
    r"(?i)(?:to|in|as part|through|with|given|guided|mindful|for|under|during|because of|\w+ing)\b[^,\d]*, "
    r"(?=(?:we|I|government|the|our|an?|in|this year)\b)"
)
_BACKGROUND_PATTERN = re.compile(
    r"(?i)(?:building|drawing) on|learning from|(?:in )?recognising|in line with|guided by|mindful of"
)
_PURPOSE_PATTERN = re.compile(
    r",? (?:among other things,? )?(?:to ensure|so that|as part of our"
    r"|with (?:a view to|the (?:aim|purpose) of)"
    r"|as a means to|in order to|so as to|thereby|thus(?= \w+ing)"
    r"|(?<=, )(?:contributing|creating|enhancing|ensuring|giving|helping)) "
)
# After one of these words, an infinitive completes the clause: "as it works to ensure".
_INFINITIVE_HEAD_PATTERN = re.compile(
    r"\b(?:work|act|aim|seek|need|help|continue|measure|step|effort|is|be)(?:s|ed|ing)?"
    r"(?: further| together| hard| \w+ly)?$"
)
# Only its purpose identifies such an object: "take steps within weeks to ensure".
_GENERIC_OBJECT_PATTERN = re.compile(r"\b(?:measures|steps|mechanisms|action)\b(?:,? \w+){,6}$")
# The main clause that ends the lead-in of a list.
_LEAD_IN_CLAUSE_PATTERN = re.compile(r"(?<=, )(?:we|(?:the )?government) (?:will|shall)\b[^,]*:$")
_CONDITION_PATTERN = re.compile(r"(?i)\b(?:if|unless|once|when|should|provided|subject to)\b")
# A closing phrase with one of these limits or extends the commitment, so it is never omitted.
_QUALIFICATION_PATTERN = re.compile(
    r"\d|\b(?:if|unless|but|only|provided|subject to|until|million|billion|year|month|week)s?\b"
    r"|\band (?:we )?will\b"
)
_MIN_KEPT_WORDS = 12
_MIN_OMITTED_WORDS = 8
# An adjunct and the next ten words, extended so that it does not end inside "this year" or "such as".
_OPENING_PATTERN = re.compile(
    r"(?:(?!We |I )[^,]{,120}, )?(?:(?:(?:this|those|such|same) )?\S+ ?){,10}(?:(?:year|month|term)\b)?"
)
_DEFINITE_PHRASE_PATTERN = re.compile(
    r"\b(?:[Tt]he|[Tt]his) (?P<noun>[A-Za-z][a-z]+)\b(?=(?P<possessive>'s)|[,.;]| (?P<next>[a-z]+))"
)
# These words after a noun identify it: "the fund for pilots".
_POSTMODIFIERS = {"of", "on", "for", "that", "which", "and"}
# An infinitive after these nouns identifies them: "the plan to dredge the harbour".
_INFINITIVE_NOUNS = {"programme", "program", "plan", "project", "initiative", "campaign", "strategy"}
# In "the law" or "the system", the article does not refer to an earlier sentence.
_SELF_EVIDENT_NOUNS = {"law", "system", "service"}
_PRONOUN_SUBJECT_PATTERN = re.compile(r"(?:He|She|They|It(?! is))\b")
# The content is in later sentences.
_CATAPHOR_PATTERN = re.compile(r"\b(?:[Tt]he following|as follows)\b(?!.*: \w| (?:year|month))|:$")
# A lead-in such as "These include:" only points to the sentence before it.
_EMPTY_LEAD_IN_PATTERN = re.compile(r"(?:These|They|This|Among)(?: \w+){1,3}:")
_ITEM_END_PATTERN = re.compile(r"[;,](?: and,?)?$")
_MODAL_PATTERN = re.compile(r"\b(?:will|shall|[Ww]e|I)\b")


class Excerpt(NamedTuple):
    """A quotation's `text` and explanatory `note`. It `is_dangling` if a reference remains unexplained."""

    text: str
    note: str = ""
    is_dangling: bool = False


def build_excerpt(
    sentence: str, context: str | None, fetch_preceding_sentences: Callable[[], list[str]]
) -> Excerpt:
    """Return `sentence` as an excerpt. `fetch_preceding_sentences` returns the nearest sentence first."""
    text, clause = _shorten_sentence(sentence)
    if reference := _find_definite_reference(clause):
        preceding = fetch_preceding_sentences()
        if name := _find_antecedent(reference["noun"], preceding):
            return Excerpt(text, f"{reference[0].lower()}: {name}")
        context = context or next((item for item in preceding[:2] if reference["noun"] in item), None)
        # After the subject and the object, an unexplained reference is incidental.
        if not context and reference.start() >= len(_get_opening(clause)):
            reference = None
    is_list_fragment = bool(context and context.endswith(":")) and not _MODAL_PATTERN.search(clause)
    if _CATAPHOR_PATTERN.search(clause):
        return Excerpt(text, is_dangling=True)
    if not (reference or is_list_fragment or _has_dependent_opening(clause)):
        return Excerpt(text)
    if not context:
        return Excerpt(text, is_dangling=True)
    context_sentences = split_sentences(context)
    if len(context_sentences) > 1 and _EMPTY_LEAD_IN_PATTERN.fullmatch(context_sentences[-1]):
        context_sentences.pop()
    context_text, context_clause = _shorten_sentence(context_sentences[-1])
    if is_list_fragment and not (reference or _has_dependent_opening(context_clause)):
        joined = f"{context_text} ... {_ITEM_END_PATTERN.sub('', text.removeprefix('... '))}"
        if shorten_quotation(joined) == joined:
            return Excerpt(joined)
    if _PRONOUN_SUBJECT_PATTERN.match(context_clause):  # a reader would guess its referent
        return Excerpt(text, is_dangling=True)
    return Excerpt(text, f'After: "{shorten_quotation(context_text)}"')


def _shorten_sentence(sentence: str) -> tuple[str, str]:
    """Return the essential part of `sentence` with "..." for each omission, and as a sentence of its own."""
    start = _find_excerpt_start(sentence)
    end = _find_excerpt_end(sentence, start)
    text = f"{'... ' if start else ''}{sentence[start:end]}{' ...' if end < len(sentence) else ''}"
    return text, sentence[start].upper() + sentence[start + 1 : end] if start else sentence[:end]


def _find_excerpt_start(sentence: str) -> int:
    """Return the offset after the connectives and the dispensable adjuncts that open `sentence`."""
    if lead_in := _LEAD_IN_CLAUSE_PATTERN.search(sentence):
        adjuncts = sentence[: lead_in.start()]
        if not (find_time_expressions(adjuncts) or _CONDITION_PATTERN.search(adjuncts)):
            return lead_in.start()
    start = 0
    while sentence[0].isupper():
        opening = _CONNECTIVE_PATTERN.match(sentence, start)
        adjunct = None if opening else _ADJUNCT_PATTERN.match(sentence, start)
        if adjunct and _is_dispensable(adjunct[0], sentence[adjunct.end() :]):
            opening = adjunct
        if not opening or opening.end() == len(sentence):
            break
        start = opening.end()
    return start


def _is_dispensable(adjunct: str, remainder: str) -> bool:
    """Return whether `adjunct` gives background or refers back, and `remainder` does not refer to it."""
    referents = re.findall(r"\b(?:this|these) (\w+)", adjunct)
    if any(f"the {noun}" in remainder for noun in referents) or " similar " in remainder:
        return False
    return bool(_BACKGROUND_PATTERN.match(adjunct)) or depends_on_context(adjunct.capitalize())


def _find_excerpt_end(sentence: str, start: int) -> int:
    """Return the offset of a long closing statement of purpose without a number, or else the length."""
    if sentence.endswith(":"):
        return len(sentence)
    for purpose in _PURPOSE_PATTERN.finditer(sentence, start):
        kept, omitted = sentence[start : purpose.start()], sentence[purpose.end() :]
        is_long = len(kept.split()) >= _MIN_KEPT_WORDS and len(omitted.split()) >= _MIN_OMITTED_WORDS
        needs_purpose = _INFINITIVE_HEAD_PATTERN.search(kept) or _GENERIC_OBJECT_PATTERN.search(kept)
        is_complete = _MODAL_PATTERN.search(kept) and not needs_purpose
        if is_long and is_complete and not _QUALIFICATION_PATTERN.search(omitted):
            return purpose.start()
    return len(sentence)


def _has_dependent_opening(clause: str) -> bool:
    """Return whether the subject or object of `clause` refers back. Most later references are incidental."""
    return bool(IMPLICIT_TOPIC_PATTERN.search(clause)) or depends_on_context(_get_opening(clause))


def _get_opening(clause: str) -> str:
    opening = _OPENING_PATTERN.match(clause)
    assert opening  # every part of the pattern is optional
    return opening[0] or clause


def _find_definite_reference(clause: str) -> re.Match[str] | None:
    """Return a phrase such as "the grant" for a law, body or plan that `clause` does not identify."""
    for phrase in _DEFINITE_PHRASE_PATTERN.finditer(clause):
        noun, next_word = phrase["noun"], phrase["next"] or ""
        is_head = not next_word or next_word in FUNCTION_WORDS or not get_pos_tag(next_word).startswith("NN")
        if (
            is_entity_noun(noun)
            and not noun.endswith("s")
            and noun not in _SELF_EVIDENT_NOUNS
            and is_head
            and next_word not in _POSTMODIFIERS
            and not (next_word == "to" and noun.lower() in _INFINITIVE_NOUNS)
            and not _is_identified(noun, clause)
        ):
            return phrase
    return None


def _is_identified(noun: str, clause: str) -> bool:
    """Return whether `clause` has `noun` other than directly after "the" or "this"."""
    return bool(re.search(rf"(?i)(?<!\bthe )(?<!\bthis )\b{noun}", clause))


def _find_antecedent(noun: str, preceding: list[str]) -> str | None:
    """Return the nearest name in `preceding` that has `noun` as its head."""
    for sentence in preceding:
        for phrase in find_noun_phrases(sentence):
            if phrase.is_named_entity and noun.capitalize() in phrase.text.split():
                return phrase.text
    return None

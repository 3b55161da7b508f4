"""Decide from one sentence whether an occurrence of an alias refers to the alias's subject."""

from sona_assets.promises.mentions import classify_mention, get_action
from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.subjects import Evidence, Subject, SubjectType
from sona_assets.promises.word_spans import (
    Span,
    find_names,
    get_head,
    is_adjacent,
    is_capitalised,
    is_padding,
    spans_overlap,
)
from sona_assets.text.lexicon import is_plural_noun
from sona_assets.text.word_lists import is_entity_noun, is_noun_in_list


def check_alias(
    sentence: ParsedSentence, span: Span, subject: Subject, evidence: Evidence, is_confirmed: bool
) -> bool | None:
    """Return whether the alias at `span` refers to `subject`, or None if only its passage can tell.

    `is_confirmed` means that several speeches mention `subject`.
    """
    text, words = sentence.text, sentence.words
    phrase = words[slice(*span)]
    if not all(is_adjacent(text, words, index) for index in range(span[0] + 1, span[1])):
        return False
    if evidence is Evidence.ACTION:
        return any(get_action(words, index) == subject.action for index in range(len(words)))
    is_other_name = _has_other_modifier(sentence, span[0], subject) or _has_other_head(
        sentence, span, subject
    )
    if is_other_name and evidence is not Evidence.INITIATIVE_NAME:
        return False
    last_word = phrase[-1].text
    is_plural_entity = len(phrase) == 2 and is_entity_noun(last_word) and is_plural_noun(last_word)
    if is_plural_entity and subject.type is SubjectType.TERM and not subject.title.endswith("s"):
        return False  # "port agencies" are not the "port agency"
    if evidence is Evidence.NONE:
        return True
    names = find_names(text, words) if any(map(is_capitalised, phrase)) else ()
    heads = [get_head(words[slice(*name)]) for name in names if spans_overlap(name, span)]
    is_in_initiative = any(is_noun_in_list(head.text, "initiatives") for head in heads)
    if evidence is Evidence.INITIATIVE_NAME:
        return is_in_initiative
    if len(phrase) == 2 and not is_in_initiative and any(head not in phrase for head in heads):
        return False  # "Harbour Works" in "Department of Harbour Works"
    if evidence is Evidence.CAPITALS_OR_CONTEXT and all(map(is_capitalised, phrase)):
        return True
    if is_confirmed or evidence in (Evidence.CAPITALS_OR_CONTEXT, Evidence.CONTEXT):
        return None
    if not sentence.commitment:
        return False
    is_enough = evidence is Evidence.COMMITMENT or classify_mention(sentence, span).type == "promise"
    return None if is_enough else False


def _has_other_head(sentence: ParsedSentence, span: Span, subject: Subject) -> bool:
    """Return whether the word after `span` names another thing, as "Harbour Works Bank" is no programme."""
    words, (start, end) = sentence.words, span
    if end - start < 2 or end == len(words) or not is_adjacent(sentence.text, words, end):
        return False
    head, own_head = words[end].text, subject.title.rpartition(" ")[2]
    if is_entity_noun(words[end - 1].text) or not is_entity_noun(head) or is_plural_noun(head):
        return False
    is_same_kind = is_noun_in_list(head, "containers") and not is_noun_in_list(own_head, "bodies")
    is_name = subject.type is SubjectType.NAME or head[0].isupper()
    is_other_kind = is_entity_noun(own_head) or is_noun_in_list(head, "institutions")
    return is_name and is_other_kind and not is_same_kind and head.lower() != own_head.lower()


def _has_other_modifier(sentence: ParsedSentence, start: int, subject: Subject) -> bool:
    """Return whether the word before `start` makes another name of `subject`, as in "Rural Harbour Fund"."""
    text, words = sentence.text, sentence.words
    if start < 2 or not is_adjacent(text, words, start):
        return False
    previous, first = words[start - 1 : start + 1]
    if previous.text in ("its", "their"):  # another owner's thing of the same name
        return subject.type is SubjectType.NAME
    if not (is_capitalised(previous) and is_capitalised(first)):
        return False
    title_words = subject.title.lower().replace("-", " ").split()
    if previous.text.lower() in title_words:
        return False
    replaces_first_word = first.text.lower() in title_words[1:2]
    # An abbreviation before a name is often its owner.
    is_abbreviation = previous.start != first.start and text[previous.start : previous.end].isupper()
    return replaces_first_word or not (is_abbreviation or is_padding(previous))

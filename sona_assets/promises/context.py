"""Find the earlier sentences that a reader needs in order to understand a sentence."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sona_assets.text.lexicon import get_pos_tag, starts_with_anaphor

# A transcript may lose its bullets. An unmarked item then continues the lead-in, or is a short prediction.
_MAX_UNMARKED_ITEM_WORDS = 30
_FUTURE_PATTERN = re.compile(r"\b(?:will|shall)\b")
_NEW_TOPIC_PATTERN = re.compile(
    r"(?i)\W*(?:also|in addition|furthermore|meanwhile|separately|later|then|but|however)\b"
)
_MAX_PRECEDING_SENTENCES = 2
# A demonstrative, unless it points to the time or the place of the speech.
_DEMONSTRATIVE_PATTERN = re.compile(
    r"(?i)\b(?:this|these|such(?! as| that)|(?:by|at|in|to|for|of|after) that"
    r"|those(?! (?:who|that|of|in|with)\b))"
    r"\b(?! (?:(?:coming|financial|fiscal|calendar|past|very) )?(?:year|month|week|evening|morning|afternoon"
    r"|term|decade|country|nation|government|administration|house|parliament|congress|session)s?\b)"
    r"|\bsince then\b|\bthe (?:above|latter|same(?! time))\b|\b(?:do|doing) so\b"
)
# Within these first words, a pronoun has no antecedent in its own sentence.
_PRONOUN_PATTERN = re.compile(r"(?i)(?:[\w']+,? ){0,4}(?:it(?! is)|its|they|them|their|he|she|his|her)\b")
_QUANTITY_SUBJECT_PATTERN = re.compile(r"(?i)(?:(?:about|over|some|a further|another|more than) )?\D?\d")
# A noun in lower case after "the", as the subject of a future verb: "The scheme will ...".
_DEFINITE_SUBJECT_PATTERN = re.compile(
    r"The ((?:[a-z-]+ ){0,2}[a-z]+|Bill|Act|Fund|Plan) (?:will|shall|is)\b"
)
# Anywhere in a sentence, this phrase stands for what the sentence is about.
IMPLICIT_TOPIC_PATTERN = re.compile(r"\b(?:for|in|to) this (?:purpose|sector|sphere|project|area|field)\b")
_ELLIPTICAL_SUBJECT_PATTERN = re.compile(r"(?:More|Others|Some|Many|Most|Each|All) (?:will|shall|are|have)\b")
# An opening that needs no context: an amount, a dummy "it", or a pronoun whose antecedent is in the sentence.
_INDEPENDENT_SUBJECT_PATTERN = re.compile(
    r"^(?:(?:Government|(?!We|It|This|That)[A-Z]\w+ will) (?:\w+ ){1,3}its|(?:[\w ]{0,15} )?[R$]\d\S*"
    r"|It (?:is|has been|gives me) (?:\w+ ){0,2}?(?:(?:my|our) \w+|pleasure|decided|agreed|planned)\b"
    r"|(?:\w+ ){,3}(?i:after|before|when|since|if) it\b"
    r"|(?:As|While|Once|Although|Because) (?:it|they)\b(?=[^,]*, (?!(?:[Ww]e|I|it|they)\b)))"
    r"|\bthis (?:opportunity|occasion)\b"
)


def find_lead_ins(rows: Sequence[Any]) -> dict[int, int]:
    """Return the index of the lead-in, which ends with a colon, by the index of each list item.

    `rows` are sentences in order, with the attributes `speech_id`, `kind` and `text`.
    """
    lead_ins = {}
    lead_in = None
    for index, row in enumerate(rows):
        if lead_in is not None and _continues_list(row, rows[index - 1], is_first=lead_in == index - 1):
            lead_ins[index] = lead_in
        else:
            lead_in = None
        if row.text.endswith(":") and (lead_in is None or row.kind != "list_item"):
            lead_in = index
    return lead_ins


def find_context(rows: Sequence[Any], index: int, lead_ins: Mapping[int, int]) -> str | None:
    """Return the lead-in and the preceding sentences on which `rows[index]` depends, or None for none."""
    texts: list[str] = []
    while len(texts) < _MAX_PRECEDING_SENTENCES:
        row = rows[index]
        is_fragment = row.kind == "list_item" or row.text[0].islower()
        if index in lead_ins and (is_fragment or lead_ins[index] == index - 1):
            index = lead_ins[index]
        elif index and rows[index - 1].speech_id == row.speech_id and depends_on_context(row.text):
            index -= 1
        else:
            break
        texts.insert(0, rows[index].text)
    return " ".join(texts) or None


def depends_on_context(text: str) -> bool:
    """Return whether `text` is a fragment, refers back, or has a quantity or a bare noun as its subject."""
    text = _INDEPENDENT_SUBJECT_PATTERN.sub("We", text)
    subject = _DEFINITE_SUBJECT_PATTERN.match(text)
    noun = subject[1].split()[-1] if subject else ""
    return bool(
        text[0].islower()
        or (starts_with_anaphor(text) and not text.startswith("This"))
        or _DEMONSTRATIVE_PATTERN.search(text, 0, _find_main_clause_end(text))
        or _ELLIPTICAL_SUBJECT_PATTERN.match(text)
        or IMPLICIT_TOPIC_PATTERN.search(text)
        or _PRONOUN_PATTERN.match(text)
        or _QUANTITY_SUBJECT_PATTERN.match(text)
        or (noun not in ("government", "state") and get_pos_tag(noun).startswith("NN"))
    )


def _find_main_clause_end(text: str) -> int:
    """Return the offset after which a demonstrative can refer to something in `text` itself."""
    return next((match.start() for match in re.finditer(r"[;:]|, (?:and|but|which)\b| - ", text)), len(text))


def _continues_list(row: Any, previous: Any, *, is_first: bool) -> bool:
    if row.speech_id != previous.speech_id:
        return False
    if row.kind == "list_item" or is_first:
        return True
    if previous.kind == "list_item" or _NEW_TOPIC_PATTERN.match(row.text):
        return False
    if row.text[0].islower() or previous.text.endswith((";", "; and")):
        return True
    is_last_clause = previous.text[0].islower()
    is_short = len(row.text.split()) <= _MAX_UNMARKED_ITEM_WORDS
    return is_short and not is_last_clause and bool(_FUTURE_PATTERN.search(row.text))

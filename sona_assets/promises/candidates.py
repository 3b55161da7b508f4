"""Find the sentences that may be announcements. They include every commitment, and weaker statements.

A commitment must be concrete by itself. A candidate only has to look forward or report a decision, and its
news score decides whether a brief quotes it.
"""

import re
from typing import NamedTuple

from sona_assets.promises.commitments import Clause, find_commitment_clauses, select_best_clause
from sona_assets.promises.cues import ADVERBS_REGEX, is_asserted
from sona_assets.promises.deadlines import find_deadline, has_start_date
from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.tense import QuotedSpans

_STATEMENT_PATTERN = re.compile(
    rf"""(?x)
        (?P<decision>\b(?:has|have)\ {ADVERBS_REGEX}(?:been\ {ADVERBS_REGEX})?
            (?:decided|agreed|resolved|approved|adopted|gazetted|finalised|concluded|signed|secured|voted)\b
          | \b(?:decision|agreement)s?\ (?:has|have|was|were)\ {ADVERBS_REGEX}(?:been\ )?(?:taken|reached)\b
          | \b(?:taken|took|reached)\ (?:an?\ |the\ )?(?:\w+\ )?(?:decision|agreement)\b
          | \b(?:to\ announce|(?:pleased|happy|glad|proud)\ to\ (?:inform|report))\b
          | \b(?:set\ aside|earmarked|budgeted)\b)
      | (?P<aim>\b(?:target|goal)s?\b[^.,;]{{0,50}}?\ (?:is|are)\ (?:to|that)\b
          | \b(?:is|are)\ (?:to\ be|set\ to|planned)\b | \b[Ww]e\ (?:want|seek|hope)\ to\b)"""
)
# With one of these, a decision is part of a progress report.
_RETROSPECTIVE_PATTERN = re.compile(
    r"(?i)\b(?:already|to date|so far|since|last year|had|in (?:19|20)\d\d)\b"
)


class Candidate(NamedTuple):
    """The main clause of a possible announcement. All but `is_dated` are the fields of its `Clause`."""

    start: int
    cue: str
    actor: str
    verb: str | None
    verb_objects: list[str]
    is_dated: bool


def find_candidate(sentence: ParsedSentence) -> Candidate | None:
    """Return the main clause of `sentence`, or None if it has neither a plan nor a decision."""
    text, commitment = sentence.text, sentence.commitment
    if not (clause := commitment or _find_weak_clause(text)):
        return None
    deadline = commitment.deadline if commitment else find_deadline(text, None)
    is_dated = bool(deadline) or has_start_date(text)
    return Candidate(clause.start, clause.cue, clause.actor, clause.verb, list(clause.verb_objects), is_dated)


def _find_weak_clause(text: str) -> Clause | None:
    """Return a clause that is not concrete enough for a commitment, or that has no cue of one."""
    if clauses := find_commitment_clauses(text, False):
        return select_best_clause(clauses)
    statement = _STATEMENT_PATTERN.search(text)
    if not statement or _RETROSPECTIVE_PATTERN.search(text):
        return None
    if statement.start() in QuotedSpans(text) or not is_asserted(statement):
        return None
    return Clause(statement.start(), statement.lastgroup or "", "unnamed", None, "plain", [])

"""Find the cues that introduce a commitment, such as "we will", and check that the speaker asserts them.

A cue is not asserted if it is reported, denied, forecast or wished.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from sona_assets.text.word_lists import classify_verb, get_word_list

ADVERBS_REGEX = (
    r"(?:(?:\w{2,20}ly|also|now|soon|therefore|thus|further|again|then|already|still|both|together|all),?[ ])"
    r"{0,5}"
)
GOVERNMENT_REGEX = (
    r"\b(?:we|I|government|cabinet|administration|state|party|department|ministry|treasury|minister"
    r"|parliament)"
)
_HAVE_REGEX = rf"(?: {ADVERBS_REGEX}(?:have|has)|'ve),? {ADVERBS_REGEX}"
_CUE_PATTERNS = {
    "decision": [
        rf"{GOVERNMENT_REGEX}(?:{_HAVE_REGEX}| {ADVERBS_REGEX})(?:decided|resolved|agreed) (?:to|that|on)",
        rf"{GOVERNMENT_REGEX}{_HAVE_REGEX}(?:undertaken|pledged|committed(?: \w+sel(?:f|ves))?) to",
        # A directive, or a time limit: "we have given the panel 90 days to".
        rf"{GOVERNMENT_REGEX}{_HAVE_REGEX}(?:(?:directed|instructed|ordered|asked|tasked|mandated) .{{3,80}}?"
        r"|(?:given|allowed) .{3,80}? (?:day|week|month|year)s?) to\b",
        rf"{GOVERNMENT_REGEX}{_HAVE_REGEX}(?=(?:committed|allocated|earmarked|set aside|budgeted)\b)",
        rf"{GOVERNMENT_REGEX}{_HAVE_REGEX}set (?:\w+ ){{0,3}}(?:target|goal)s? (?:of|to)",
        rf"\bI(?: am|'m),? {ADVERBS_REGEX}(?!going)"
        r"(?:(?:asking|directing|ordering) .{3,60}? to\b|(?=\w+ing\b))",
        rf"\b(?:I|we) {ADVERBS_REGEX}(?:announce|propose|recommend)(?: to| that)?\b",
        r"\b(?:(?:I am|I'm|we are) (?:\w+ ){1,2}to|I can) announce(?! that(?!.{3,150} (?:is|are) \w+ing ))",
        r"\b(?:my|our) (?:\w+ )?pleasure\b[^.]{0,30}? to announce(?! that)",
        r"(?<!already )\bha(?:s|ve) (?:also )?been (?=(?:allocated|set aside|earmarked|budgeted)\b)",
    ],
    # Something has been founded, and its work lies ahead. `_is_valid_cue` checks the verb.
    "founding": [
        rf"{GOVERNMENT_REGEX}{_HAVE_REGEX}(?=(?:\w+ed|set up) .{{3,120}} will )",
        rf"\bI{_HAVE_REGEX}(?=(?:\w+ed|set up) .{{3,120}} to )",
        rf"{GOVERNMENT_REGEX}{_HAVE_REGEX}(?=(?:\w+ed|set up) a new .{{3,120}} to )",
    ],
    "request": [
        rf"\bI {ADVERBS_REGEX}(?:ask|urge|call (?:up)?on) (?:th(?:e|is) )?(?:Congress|Parliament|House) to\b"
    ],
    # A change to what is permitted or required.
    "regulation": [
        r"\b(?:will|shall) (?:(?:not|no longer|now) )?be "
        r"(?=(?:allowed|permitted|prohibited|barred|forbidden"
        r"|exempt(?:ed)?|eligible|(?:required|obliged|compelled|entitled) to"
        r"|able to (?:apply|obtain|claim|receive)|available to)\b)"
    ],
    "future": [
        r"(?:\b(?:will|shall)|'ll)\b",
        rf"(?: (?:am|is|are)|'re|'m) {ADVERBS_REGEX}(?:going|due|scheduled) to",
    ],
    "hedge": [r"\bwould(?= (?:\w+ )?be )"],
    "aim": [
        r"\b(?:plans?|planning|intends?|aims?|proposes|undertakes?|promises?|pledges?) to\b",
        r"\b(?:plans?|intends?|aims?), [^,]{3,60}, to\b",
        r"\b(?:commits?|committed)(?: \w+sel(?:f|ves))? to\b",
        r"\b(?:target|goal|aim|objective|intention|plan)(?: for(?: \w+){1,3})? (?:is|will be|would be) to\b",
        r"\bit (?:is|remains) (?:our|my) (?:\w+ )?intention to\b",
    ],
    "progress": [
        rf"{GOVERNMENT_REGEX}(?: (?:are|is)|'re),? {ADVERBS_REGEX}(?:(?:working|preparing|prepared|moving) to"
        r"|(?:proceeding|going ahead) with|in the (?:\w+ )?(?:process|stages?) of|(?!going to)(?=\w+ing\b))",
        r"\bwork (?:has (?:\w+ )?(?:begun|started|commenced)|is (?:\w+ )?under ?way) (?:on|to)(?: the)?\b",
        rf" (?:is|are) {ADVERBS_REGEX}being (?=\w+ed\b|set up\b)",
    ],
}
_ANY_CUE_REGEX = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _CUE_PATTERNS.items())
_CUE_PATTERN = re.compile(rf"(?i)\b(?:{_ANY_CUE_REGEX})")
# Every cue starts at one of these words, or at the space before a form of "to be".
_CUE_START_PATTERN = re.compile(
    rf"(?i){GOVERNMENT_REGEX}\b|'[lrm]|\b(?:will|shall|would|work|has|have"
    r"|it\b|my\b|our\b|plan|intend|aim|propose|undertake|promise|pledge|commit|target|goal|objective|intention)"
)
# "Will" as a noun ("the political will"), or a subject that is not the government.
_OTHER_SUBJECT_PATTERN = re.compile(
    r"(?i)\b(?:the|a|political|good|free|their|of|at|he|she|you"
    r"|(?:private sector|business|companies|investors|countries|nations|world|opposition|opponents?|critics)"
    r"(?: has| have| also)*) \Z"
)
_NEGATION_BEFORE_PATTERN = re.compile(
    r"(?i)(?:(?:\b(?:not|no|never|neither|nor|no longer)|n't) (?:\w+ly )?|\b(?:no|none of) (?:\w+ ){1,2})\Z"
)
# "We will not", "decided that we will not", and the inversion in "at no time will we".
_NEGATION_AFTER_PATTERN = re.compile(
    r"(?i)(?<=that) we \w+ (?:not|never)\b"
    r"| (?:\w+ )?(?:not(?! only| later)|never|neither)\b|(?<!that) (?:we|I)\b"
)
# In "we have met our pledge to", the cue is a noun for an earlier promise.
_OUTCOME_BEFORE_PATTERN = re.compile(
    r"(?i)\b(?:met|kept|achieved|fulfilled|honou?red|exceeded|surpassed|missed|abandoned)"
    r" (?:our|its|the|my) \Z"
)
_MAX_SUBJECT_LENGTH = 40
# "A new scheme is being introduced" is a commitment, and "the scheme is being introduced" a report.
_NEW_SUBJECT_PATTERN = re.compile(r"(?i)\bnew,? [^,;]{3,60}\Z")
_ANNOUNCING_PATTERN = re.compile(
    r"(?i)\b(?:(?:I|we) (?:can |now |hereby |today )*|(?:I am|I'm|we are) (?:\w+ ){1,2}to "
    r"|(?:I|we) (?:wish|want|would like) to |(?:pleasure|opportunity)\b[^.]{0,30}? to )announce\b"
    r"|\b(?:I am|I'm|we are) (?:\w+ )?announcing\b"
)

# The number of characters on each side of a cue that are read, so that the time is linear.
_CONTEXT_LENGTH = 200
_NON_ASSERTING_VERB_REGEX = "|".join(sorted(get_word_list("unasserted")))
_INDICATOR_REGEX = "|".join(sorted(get_word_list("indicators")))
_COURTESY_REGEX = "|".join(sorted(get_word_list("courtesies")))
# A new main clause ends the scope of the verbs before it.
_CLAUSE_BOUNDARY_PATTERN = re.compile(
    r"(?i);| - |\bbut\b|\byet\b|, (?:and|so) (?!that\b)|\band (?:so|now|today|therefore)\b|\bwhy\b"
)
# "As I said, ..." and "Although they say otherwise, ..." do not govern the main clause.
_SUBORDINATE_CLAUSE_PATTERN = re.compile(
    r"(?i)\b(?:as|(?:al)?though|whil(?:e|st)|whatever|when|because|since|despite|having|contrary|to those)\b"
    r"[^,]*,|, (?:which|who)\b[^,]*,|\bas (?:\w+ ){1,4}?(?:said|announced|promised|indicated|stated|expect)\b"
)
# "That" before a verb is a relative pronoun: "the land claims that were lodged".
_THAT_REGEX = r",?\ that\b(?!\ (?:is|are|was|were|has|have|had|will|shall|remain|\w+ed)\b)"
_SUBJECT_REGEX = (
    r"\ (?:we|I|they|it|he|she|there|the|our|this|my|government|(?-i:[A-Z])\w+)\b(?:\ ?[\w'-]++){0,8}+\ ?\Z"
)
_REPORTING_VERB_PATTERN = re.compile(
    r"""(?ix)\b(?<!newly\ )(?<!the\ )(?:
        (?P<past>said|told|promised|announced|pledged|vowed|stated|declared|wrote|reported|indicated|assured)
      | says?|saying|tells?|telling|promises|announces|pledges|vows|declares|writes|insists?|insisted
    )\b"""
    rf"(?=[^.]{{0,60}}?{_THAT_REGEX}|[^.,]{{0,40}}:|,?{_SUBJECT_REGEX})"
)
_FIRST_PERSON_PATTERN = re.compile(r"(?i)\b(?:I|we|me|us|to)\b(?:'\w+)?,? (?:\w+,? ){0,3}\Z|\A\W*\Z")
_GOVERNMENT_PERFECT_PATTERN = re.compile(
    rf"(?i)(?:{GOVERNMENT_REGEX}\b[^,]{{0,40}} ha(?:s|ve)|'ve) {ADVERBS_REGEX}\Z"
)
_TRAILING_DISCLAIMER_PATTERN = re.compile(
    r"""(?ix)
        ,"?\ (?:or\ so\ )?(?:(?!I\b|we\b|as\b|which\b|and\b)[\w'-]+\ ){0,4}
        (?:says?|said|claims?|claimed|alleges?|predicts?|warns?)(?:\ [\w'-]+){0,4}\W*\Z
      | ,\ according\ to\ (?!(?:our|the|this)\ (?:\w+\ )?(?:plan|programme|schedule))
      | \ is\ (?:\w+\ )?(?:false|untrue|not\ true|a\ lie|a\ myth|nonsense)\W*\Z
      | \b(?:wish\ (?:\w+\ ){1,4}(?:luck|well|success|the\ best)|(?:good|best\ of)\ luck)\b"""
)
_FORECAST_ADVERB_PATTERN = re.compile(
    r"(?i) (?:most |very )?(?:probably|likely|possibly|perhaps|hopefully)\b"
)
# A scenario that the speaker does not choose, named before the subject.
_SCENARIO_PATTERN = re.compile(
    r"""(?ix)(?:\A\W*|[;:]\ |\bbut\ )(?:
        without(?!\ (?:\w+\ )?(?:delay|fail|doubt|question|exception|hesitation)) | otherwise | left\ un\w+
        | (?:on|at)\ (?:the\ )?(?:current|present|this|that)\ (?:trend|rate|pace)s?
        | under\ (?:their|his|her|the\ opposition)
    )\b[^;:]{0,60}\Z"""
)
# Verbs that name no act of government: a need or a loss, or the next step of the speech itself.
_NON_AGENTIVE_VERB_PATTERN = re.compile(
    rf"(?i) {ADVERBS_REGEX}(?:need(?! to\b)|lose|suffer|lack|run out"
    r"|(?:re)?turn to (?:the|this|that)|speak (?:about|to))\b"
)
_CONTEST_RESULT_PATTERN = re.compile(
    r"(?i) (?:\w+ ){0,2}(?:win|bring|lift|beat|defend|reach|triumph|qualify|compet|play|participat)\w* "
    r"(?:\S+ ){0,8}?(?:cup|trophy|medals?|championships?|tournament|finals?|olympics|games)\b"
)
_NON_ASSERTING_MATRIX_PATTERN = re.compile(
    rf"""(?ix)
        \b(?<!make\ )(?<!making\ )(?<!where\ )(?<!as\ )(?<!if\ )
        (?:{_NON_ASSERTING_VERB_REGEX})(?:e?s|e?d|ing)?\b(?!\ to\ (?!say|suggest|claim|think))
        (?=(?:\ [\w'-]+){{0,4}}?{_THAT_REGEX}|{_SUBJECT_REGEX})
      | \b(?:we|I)\ (?:are\ |am\ )?(?:{_NON_ASSERTING_VERB_REGEX}),?\ will\Z
      | (?:\b(?:not(?!\ only)|never|no|nobody|cannot)|n't)\ (?:\w+\ ){{0,3}}?
        (?:true|truth|correct|case|means?|say|saying|said|promis\w+|guarantee|pretend|imply|decided|way|chance)\b
        (?=(?:\ [\w'-]+){{0,4}}?{_THAT_REGEX}|{_SUBJECT_REGEX})
      | \b(?:reject|dismiss|refute|dispute)\w*\ (?:\w+\ ){{1,2}}that\b
      | \baccording\ to\ (?!(?:our|the|this)\ (?:\w+\ )?(?:plan|programme|schedule))"""
)
_INDICATOR_SUBJECT_PATTERN = re.compile(
    rf"""(?ix)\b(?:{_INDICATOR_REGEX})\ (?:(?:in|of|for)\ (?:\w+\ ){{1,3}})?{ADVERBS_REGEX}
    (?:will|shall|(?:is|are)\ going\ to)\ {ADVERBS_REGEX}(?!(?:\w+\ )?be\ (?:\w+\ )?\w+(?:ed|ut|ght)\b)"""
)
_COURTESY_OBJECT_PATTERN = re.compile(rf"(?i) ?(?:[\w'-]+ ){{1,5}}(?:{_COURTESY_REGEX})\b")


def find_cues(sentence: str) -> Iterator[re.Match[str]]:
    """Yield the affirmative cues of `sentence`. The `lastgroup` of a match is its kind."""
    word_start = cue_end = 0
    for word in sentence.split(" "):
        for index in _find_cue_starts(word):
            offset = word_start + index
            if offset >= cue_end and (cue := _CUE_PATTERN.match(sentence, offset)):
                cue_end = cue.end()
                if _is_valid_cue(cue):
                    yield cue
        word_start += len(word) + 1


def has_announcing_phrase(sentence: str) -> bool:
    """Return whether the speaker calls `sentence` an announcement, as in "I am pleased to announce"."""
    return "announc" in sentence and bool(_ANNOUNCING_PATTERN.search(sentence))


def is_asserted(cue: re.Match[str]) -> bool:
    """Return whether the speaker asserts the clause of `cue` as their own commitment."""
    sentence = cue.string
    preceding = sentence[max(0, cue.start() - _CONTEXT_LENGTH) : cue.start()]
    following = sentence[cue.end() : cue.end() + _CONTEXT_LENGTH]
    return not (
        is_reporting_clause(preceding + cue[0])
        or _TRAILING_DISCLAIMER_PATTERN.search(following)
        or _is_forecast(preceding, cue[0], following)
        or _NON_AGENTIVE_VERB_PATTERN.match(following)
        or _COURTESY_OBJECT_PATTERN.match(following)
        or _CONTEST_RESULT_PATTERN.match(following)
    )


def is_reporting_clause(text: str) -> bool:
    """Return whether the clause that starts at the end of `text` is reported, denied, expected or wished."""
    text = text[-_CONTEXT_LENGTH:]
    if not any(map(_may_govern_clause, text.split())):
        return False
    matrix = _SUBORDINATE_CLAUSE_PATTERN.sub("", _CLAUSE_BOUNDARY_PATTERN.split(text)[-1])
    if _NON_ASSERTING_MATRIX_PATTERN.search(matrix):
        return True
    return any(not _is_performative(verb) for verb in _REPORTING_VERB_PATTERN.finditer(matrix))


@lru_cache(maxsize=100_000)
def _find_cue_starts(word: str) -> tuple[int, ...]:
    """Return the offsets from the start of `word` at which a cue may start."""
    if word in ("am", "is", "are"):
        return (-1,)
    return tuple(match.start() for match in _CUE_START_PATTERN.finditer(word))


def _is_valid_cue(cue: re.Match[str]) -> bool:
    sentence = cue.string
    if _NEGATION_AFTER_PATTERN.match(sentence, cue.end()):
        return False
    is_passive_progress = cue[0].endswith(" being ")
    if is_passive_progress and not _NEW_SUBJECT_PATTERN.search(sentence, 0, cue.start()):
        return False
    if cue.lastgroup == "founding" or is_passive_progress:
        return classify_verb(sentence[cue.end() : cue.end() + _MAX_SUBJECT_LENGTH].split())[0] == "founding"
    subject = f"{sentence[max(0, cue.start() - _MAX_SUBJECT_LENGTH) : cue.start()].rstrip()} "
    if cue.lastgroup not in ("future", "aim"):  # the cue includes its subject
        return True
    if cue[0] == "Plan to" and cue.start():  # the end of a name: "the Harbour Plan to protect"
        return False
    patterns = (_OTHER_SUBJECT_PATTERN, _NEGATION_BEFORE_PATTERN, _OUTCOME_BEFORE_PATTERN)
    return not any(pattern.search(subject) for pattern in patterns)


@lru_cache(maxsize=100_000)
def _may_govern_clause(word: str) -> bool:
    """Return whether any pattern of `is_reporting_clause` can start at `word`."""
    return any(
        pattern.search(f"{word} {complement}")
        for pattern in (_REPORTING_VERB_PATTERN, _NON_ASSERTING_MATRIX_PATTERN)
        for complement in ("that", "true that", "to them")
    )


def _is_performative(verb: re.Match[str]) -> bool:
    """Return whether the reporting `verb` makes a commitment, as in "I can tell you" or "has announced"."""
    subject_pattern = _GOVERNMENT_PERFECT_PATTERN if verb["past"] else _FIRST_PERSON_PATTERN
    return bool(subject_pattern.search(verb.string, 0, verb.start()))


def _is_forecast(preceding: str, cue_text: str, following: str) -> bool:
    if _FORECAST_ADVERB_PATTERN.match(following) or _SCENARIO_PATTERN.search(preceding):
        return True
    has_indicator = not get_word_list("indicators").isdisjoint(preceding.lower().split())
    context = preceding[-60:] + cue_text + following[:40]
    return has_indicator and bool(_INDICATOR_SUBJECT_PATTERN.search(context))

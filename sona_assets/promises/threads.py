"""Find the threads whose subjects each sentence mentions.

Speeches are read in order, so a later speech changes no match. It can only start a thread, which then also
lists the mentions of its subject in the speeches just before.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from sona_assets.promises.alias_evidence import check_alias
from sona_assets.promises.mentions import MENTION_TYPES, Mention, classify_mention, classify_reorganisation
from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.subjects import Alias, Evidence, Subject, SubjectType, find_subjects, is_rare
from sona_assets.promises.targets import Target, TargetKey
from sona_assets.promises.word_spans import Span, is_distinctive, spans_overlap
from sona_assets.retrieval.subject_matcher import SubjectMatcher
from sona_assets.retrieval.word_frequencies import WordFrequencies

# A new thread looks for its subject in this many earlier speeches.
LOOKBACK_SPEECH_COUNT = 10
# A sentence's passage has this many sentences on each side.
_PASSAGE_RADIUS = 2
# These limits keep the time linear: the latest passages of a thread, and the latest threads of a target.
_MAX_PASSAGES = 6
_MAX_TARGET_THREADS = 6
# The minimum TF-IDF cosine with one of a thread's passages, selected by reading links of the SONA corpus.
_MIN_SIMILARITY = 0.11
# The same for a thread that one of the last `_ACTIVE_SPEECH_COUNT` speeches mentions.
_MIN_ACTIVE_SIMILARITY = 0.04
_ACTIVE_SPEECH_COUNT = 3


@dataclass(eq=False)
class Thread:
    """A subject, with the stem counts of its latest passages and the numbers of the speeches that have it."""

    subject: Subject
    passages: deque[Counter[str]] = field(default_factory=lambda: deque(maxlen=_MAX_PASSAGES))
    speech_numbers: set[int] = field(default_factory=set)


class ThreadMatch(NamedTuple):
    """A sentence's mention of the subject of `thread`, at `span` of its words.

    `is_retrospective` means that a later speech started the thread. For a user's thread, `merged_titles`
    names the threads that the sentence was moved from.
    """

    thread: Thread
    span: Span
    mention: Mention
    is_retrospective: bool = False
    merged_titles: tuple[str, ...] = ()


class MatchedSpeech:
    """A speech's `sentences`, and the `matches` of each."""

    def __init__(self, sentences: list[ParsedSentence]) -> None:
        self.sentences = sentences
        self.matches: list[list[ThreadMatch]] = [[] for _ in sentences]

    @cached_property
    def indices_by_word(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            for word in sentence.words:
                indices[word.singular].append(index)
        return indices

    def count_passage_stems(self, index: int) -> Counter[str]:
        """Return the number of sentences around `index` with each stem. Sentence `index` counts twice."""
        passage = self.sentences[max(0, index - _PASSAGE_RADIUS) : index + _PASSAGE_RADIUS + 1]
        return Counter(chain.from_iterable(item.specific_stems for item in (*passage, self.sentences[index])))


class ThreadIndex:
    """The threads of the speeches that have been added."""

    def __init__(self, targets: Mapping[str, list[Target]]) -> None:
        """`targets` has the amounts of each commitment, by sentence ID."""
        self._targets = targets
        self._threads_by_target = defaultdict[TargetKey, list[Thread]](list)
        self._matcher = SubjectMatcher[tuple[Thread, Evidence]]()
        self._earlier = WordFrequencies()
        self._speech_number = 0
        self._recent_speeches = deque[MatchedSpeech](maxlen=LOOKBACK_SPEECH_COUNT)

    def add_speech(self, speech: MatchedSpeech) -> None:
        """Fill the matches of `speech`, and add those of its new threads to the speeches just before."""
        self._speech_number += 1
        new_threads = [
            thread for index in range(len(speech.sentences)) for thread in self._add_sentence(speech, index)
        ]
        self._match_earlier_speeches(new_threads)
        self._earlier.add_sentences(sentence.words for sentence in speech.sentences)
        self._recent_speeches.append(speech)

    def _add_sentence(self, speech: MatchedSpeech, index: int) -> list[Thread]:
        """Fill the matches of sentence `index`, and return the threads that its subjects start."""
        sentence = speech.sentences[index]
        matches = self._match_aliases(self._matcher, speech, index)
        new_threads = []
        for subject in find_subjects(sentence, self._earlier):
            if not any(_covers_subject(match, subject, sentence) for match in matches):
                new_threads.append(thread := Thread(subject))
                for alias in subject.aliases:
                    self._matcher.add_subject(alias.words, (thread, alias.evidence))
                matches = [match for match in matches if not _is_rival(match, thread, subject.span)]
                matches.append(build_match(thread, sentence, subject.span))
        promised_types = (match.thread.subject.type for match in matches if match.mention.type == "promise")
        if all(subject_type is SubjectType.TERM for subject_type in promised_types):
            matches += self._match_targets(speech, index)
        speech.matches[index] = _select_best_matches(matches)
        for thread, _, mention, *_ in speech.matches[index]:
            needs_context = thread.subject.type is SubjectType.TARGET or any(
                alias.evidence >= Evidence.CAPITALS_OR_CONTEXT for alias in thread.subject.aliases
            )
            if needs_context and (mention.type != "mention" or not thread.passages):
                thread.passages.append(speech.count_passage_stems(index))
            thread.speech_numbers.add(self._speech_number)
        return new_threads

    def _match_earlier_speeches(self, new_threads: list[Thread]) -> None:
        matcher = SubjectMatcher[tuple[Thread, Evidence]]()
        rarest_words = set()
        for thread in new_threads:
            for words, evidence in self._list_traceable_aliases(thread.subject):
                matcher.add_subject(words, (thread, evidence))
                rarest_words.add(min(words, key=lambda word: self._earlier.count_sentences([word])).singular)
        for speech in self._recent_speeches if rarest_words else ():
            for index in {index for word in rarest_words for index in speech.indices_by_word.get(word, ())}:
                matches = self._match_aliases(matcher, speech, index, is_retrospective=True)
                speech.matches[index] += _select_best_matches(matches)

    def _list_traceable_aliases(self, subject: Subject) -> Iterator[Alias]:
        """Yield each alias of `subject` that earlier speeches have, if it is specific enough to look for."""
        max_evidence = Evidence.COMMITMENT if len(subject.aliases) == 1 else Evidence.CAPITALS_OR_CONTEXT
        for alias in subject.aliases:
            is_used = self._earlier.count_sentences(alias.words[:2]) > 0
            if is_used and alias.evidence <= max_evidence and is_rare(alias.words, self._earlier):
                yield alias

    def _match_aliases(
        self,
        matcher: SubjectMatcher[tuple[Thread, Evidence]],
        speech: MatchedSpeech,
        index: int,
        is_retrospective: bool = False,
    ) -> list[ThreadMatch]:
        """Return the further matches of sentence `index` in `matcher`. Of two rivals, the longer is kept."""
        sentence = speech.sentences[index]
        matches: list[ThreadMatch] = []
        candidates = matcher.find_matches(sentence.words)
        for (thread, evidence), start, end in sorted(candidates, key=lambda match: match.start - match.end):
            span = start, end
            if any(_is_rival(match, thread, span) for match in speech.matches[index] + matches):
                continue
            is_confirmed = is_retrospective or len(thread.speech_numbers) > 1
            is_match = check_alias(sentence, span, thread.subject, evidence, is_confirmed)
            if is_match is None and is_rare(sentence.words[start:end], self._earlier):
                is_weak = evidence is Evidence.CAPITALS_OR_CONTEXT or (
                    evidence is Evidence.PROMISE and not is_confirmed
                )
                is_match = self._has_context(speech, index, span, thread, is_weak or is_retrospective)
            if is_match:
                matches.append(
                    build_match(thread, sentence, span)._replace(is_retrospective=is_retrospective)
                )
        return matches

    def _match_targets(self, speech: MatchedSpeech, index: int) -> Iterator[ThreadMatch]:
        """Yield a match for each target of sentence `index`. It starts a thread if none has its context."""
        sentence = speech.sentences[index]
        for target in self._targets.get(sentence.sentence_id, ()):
            if parsed := target.parse_subject(sentence):
                key, subject = parsed
                threads = self._threads_by_target[key]
                latest = reversed(threads[-_MAX_TARGET_THREADS:])
                thread = next(
                    (item for item in latest if self._has_context(speech, index, subject.span, item)), None
                )
                if not thread:
                    threads.append(thread := Thread(subject))
                yield ThreadMatch(thread, subject.span, Mention("promise", subject.action))

    def _has_context(
        self, speech: MatchedSpeech, index: int, span: Span, thread: Thread, is_strict: bool = False
    ) -> bool:
        """Return whether the passage of sentence `index`, without `span`, resembles one of `thread`."""
        if not thread.passages:
            return False
        is_active = self._speech_number - max(thread.speech_numbers) <= _ACTIVE_SPEECH_COUNT
        min_similarity = _MIN_ACTIVE_SIMILARITY if is_active and not is_strict else _MIN_SIMILARITY
        passage = speech.count_passage_stems(index)
        ignored_stems = {word.stem for word in speech.sentences[index].words[slice(*span)]}
        return any(
            self._earlier.compute_similarity(passage, earlier, ignored_stems) >= min_similarity
            for earlier in thread.passages
        )


def build_match(thread: Thread, sentence: ParsedSentence, span: Span) -> ThreadMatch:
    action = thread.subject.action
    mention = classify_reorganisation(sentence, action) if action else classify_mention(sentence, span)
    return ThreadMatch(thread, span, mention)


def _select_best_matches(matches: Iterable[ThreadMatch]) -> list[ThreadMatch]:
    """Return one of `matches` per thread: a promise, or else a progress report, or else the first."""
    best_matches: dict[Thread, ThreadMatch] = {}
    for match in sorted(matches, key=lambda match: MENTION_TYPES.index(match.mention.type)):
        best_matches.setdefault(match.thread, match)
    return list(best_matches.values())


def _is_rival(match: ThreadMatch, thread: Thread, span: Span) -> bool:
    """Return whether `match` and a mention of `thread` at `span` are two readings of the same words."""
    return match.thread.subject.type == thread.subject.type and spans_overlap(match.span, span)


def _covers_subject(match: ThreadMatch, subject: Subject, sentence: ParsedSentence) -> bool:
    """Return whether `subject` is a variant of that of `match`, as "Harbour Tax Bill" of "Harbour Tax"."""
    if not spans_overlap(match.span, subject.span):
        return False
    (start, end), (match_start, match_end) = subject.span, match.span
    is_name = match.thread.subject.type is SubjectType.NAME
    if subject.type is not SubjectType.NAME or (
        is_name and (match_start == start or match_end - match_start == 1)
    ):
        return True
    return not any(map(is_distinctive, sentence.words[start:match_start] + sentence.words[match_end:end]))

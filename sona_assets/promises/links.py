"""Link each mention in a thread to the earlier promises of that thread."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sona_assets.promises.mentions import Mention, MentionType
from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.subjects import SubjectType
from sona_assets.promises.threads import Thread, ThreadMatch


class Link(NamedTuple):
    """A sentence's membership of a thread. `subject` is the thread's subject in that sentence's words.

    `is_promised_object` is true if `subject` can stand for the sentence's promise, which an amount cannot.
    """

    thread_id: str
    speech_number: int
    title: str
    is_custom: bool
    is_retrospective: bool
    merged_titles: list[str]
    subject: str
    is_promised_object: bool
    mention_type: MentionType
    follows: str | None
    first_promised_in: str | None


@dataclass
class _History:
    """A thread's distinct promises by their first sentence, and the sentence that a mention would follow."""

    thread_id: str
    speech_number: int
    latest_id: str
    earlier_id: str | None = None
    promises: dict[str, Mention] = field(default_factory=dict)


class ThreadLinker:
    def __init__(self) -> None:
        self._histories: dict[Thread, _History] = {}

    def link_sentence(
        self, sentence: ParsedSentence, speech_number: int, matches: list[ThreadMatch]
    ) -> list[Link]:
        """Return a link for each of `matches`, with promises and then the most specific subjects first."""
        sentence_id = sentence.sentence_id
        ranked = sorted(
            matches,
            key=lambda match: (
                match.is_retrospective,
                match.mention.type != "promise",
                match.thread.subject.type,
            ),
        )
        new_threads = [match.thread for match in ranked if match.thread not in self._histories]
        for number, thread in enumerate(new_threads, 1):
            thread_id = sentence_id if number == 1 else f"{sentence_id}+{number}"
            self._histories[thread] = _History(thread_id, speech_number, sentence_id)
        return [self._link_match(sentence, speech_number, match) for match in ranked]

    def _link_match(self, sentence: ParsedSentence, speech_number: int, match: ThreadMatch) -> Link:
        subject, mention = match.thread.subject, match.mention
        history = self._histories[match.thread]
        if history.speech_number != speech_number:
            history.speech_number = speech_number
            history.earlier_id = history.latest_id
        first_id = None
        if mention.type == "promise":
            repeated_ids = (key for key, other in history.promises.items() if mention.repeats_promise(other))
            first_id = next(repeated_ids, sentence.sentence_id)
            history.promises.setdefault(first_id, mention)
            history.latest_id = sentence.sentence_id
        words = sentence.words[slice(*match.span)]
        is_object = subject.type < SubjectType.TERM or mention.is_direct_object
        return Link(
            thread_id=history.thread_id,
            speech_number=speech_number,
            title=subject.title,
            is_custom=subject.type is SubjectType.CUSTOM,
            is_retrospective=match.is_retrospective,
            merged_titles=list(match.merged_titles),
            subject=sentence.text[words[0].start : words[-1].end],
            is_promised_object=mention.type == "promise" and is_object,
            mention_type=mention.type,
            follows=history.earlier_id,
            first_promised_in=first_id,
        )

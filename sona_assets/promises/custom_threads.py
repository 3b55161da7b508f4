"""Apply the setting `threads`, which defines, merges and splits threads."""

from collections.abc import Mapping
from difflib import get_close_matches

import pandas as pd

from sona_assets.promises.speech_statistics import ParsedSentence, SpeechStatistics
from sona_assets.promises.subjects import Subject, SubjectType
from sona_assets.promises.threads import Thread, ThreadMatch, build_match
from sona_assets.promises.word_spans import Span
from sona_assets.retrieval.subject_matcher import SubjectMatcher
from sona_assets.retrieval.subject_variants import Abbreviations
from sona_assets.settings import ThreadConfig


class CustomThreads:
    """The threads that `configs` describes, by title."""

    def __init__(self, configs: Mapping[str, ThreadConfig]) -> None:
        self._configs = configs
        self._threads = {title: Thread(Subject(SubjectType.CUSTOM, title)) for title in configs}

    def apply_configs(
        self, speech: SpeechStatistics, match_lists: list[list[ThreadMatch]]
    ) -> list[list[ThreadMatch]]:
        """Return the matches of each sentence of `speech`, given the `match_lists` that the rules found."""
        if not self._configs:
            return match_lists
        abbreviations = Abbreviations(speech.abbreviations)
        matcher = SubjectMatcher[str](match_stems=True)
        rules = [rule for config in self._configs.values() for rule in config.include + config.exclude]
        for phrase in {phrase for rule in rules for phrase in rule.split("+")}:
            for variant in abbreviations.list_variants(phrase):
                matcher.add_subject(variant, phrase)
        return [
            self._reassign_sentence(sentence, matches, matcher)
            for sentence, matches in zip(speech.sentences, match_lists, strict=True)
        ]

    def _reassign_sentence(
        self, sentence: ParsedSentence, matches: list[ThreadMatch], matcher: SubjectMatcher[str]
    ) -> list[ThreadMatch]:
        spans = {phrase: (start, end) for phrase, start, end in matcher.find_matches(sentence.words)}
        custom_matches: list[ThreadMatch] = []
        moved_titles: set[str] = set()
        for title, config in self._configs.items():
            merged_titles = {name.casefold() for name in (title, *config.merge)}
            moved_titles |= merged_titles
            if _match_rules(config.exclude, spans):
                continue
            thread = self._threads[title]
            if span := _match_rules(config.include, spans):
                merged_titles.add((config.split_from or title).casefold())
                moved_titles |= merged_titles
            sources = [match for match in matches if _get_title_key(match) in merged_titles]
            source_titles = tuple(match.thread.subject.title for match in sources)
            if sources:
                custom_matches.append(sources[0]._replace(thread=thread, merged_titles=source_titles))
            elif span:
                custom_matches.append(build_match(thread, sentence, span))
        # A split also takes its sentences out of a thread that the user defined.
        split_titles = {
            (self._configs[m.thread.subject.title].split_from or "").casefold() for m in custom_matches
        }
        custom_matches = [match for match in custom_matches if _get_title_key(match) not in split_titles]
        return custom_matches + [match for match in matches if _get_title_key(match) not in moved_titles]


def list_config_warnings(configs: Mapping[str, ThreadConfig], thread_links: pd.DataFrame) -> list[str]:
    """Return a message for each of `configs` that has no row in `thread_links`, or names an unknown title."""
    merged_titles = thread_links.merged_titles.explode().dropna()
    titles = {title.casefold(): title for title in (*merged_titles, *thread_links.title.dropna())}
    warnings = []
    for title, config in configs.items():
        location = f'[threads."{title}"] in sona.toml'
        for name in filter(None, [*config.merge, config.split_from]):
            if name.casefold() not in titles:
                suggestions = [titles[key] for key in get_close_matches(name.casefold(), titles, n=1)]
                hint = (
                    f"The closest title is {suggestions[0]!r}."
                    if suggestions
                    else "promises.html has the titles."
                )
                warnings.append(f"{location} names the thread {name!r}, which does not exist. {hint}")
        if title.casefold() not in titles:
            warnings.append(f"{location} matches no sentence. Try its phrases with `sona search`.")
    return warnings


def _get_title_key(match: ThreadMatch) -> str:
    return match.thread.subject.title.casefold()


def _match_rules(rules: list[str], spans: Mapping[str, Span]) -> Span | None:
    """Return the span of the first phrase of the first of `rules` whose phrases are all in `spans`."""
    phrase_lists = (rule.split("+") for rule in rules)
    return next((spans[phrases[0]] for phrases in phrase_lists if spans.keys() >= set(phrases)), None)

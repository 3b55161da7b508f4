"""Resolve a name to a speaker, and check it against the presidents' terms of office."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from sona_assets.errors import SonaError
from sona_assets.package_data import read_reference_table
from sona_assets.text.normalization import fix_mojibake, fold_text
from sona_assets.text.person_names import Name, count_given_letters, find_matching_speakers, parse_name

MISSING_LABEL_VALUES = ("", "NA", "N/A", "#N/A", "NULL", "NaN", "nan")


@dataclass(frozen=True)
class Term:
    """A term of office. If `is_open`, it has not ended, and `last_day` is its last confirmed day."""

    speaker: str
    full_name: str
    first_day: date
    last_day: date
    is_open: bool


@dataclass(frozen=True)
class Attribution:
    speaker: str
    decided_by: str
    overruled_speaker: str | None = None
    full_name: str | None = None


def load_terms_of_office() -> list[Term]:
    terms = []
    for row in read_reference_table("terms"):
        first_day, last_day = date.fromisoformat(row["first_day"]), date.fromisoformat(row["last_day"])
        terms.append(Term(row["speaker"], row["full_name"], first_day, last_day, row["is_open"] == "yes"))
    return terms


def find_term(delivered_on: date, terms: list[Term]) -> Term | None:
    return next((term for term in reversed(terms) if term.first_day <= delivered_on <= term.last_day), None)


class SpeakerRegistry:
    """The speakers of a home, each mapped to the most complete of their known names."""

    def __init__(self, terms: list[Term], names: Iterable[tuple[str, str | None]] = ()) -> None:
        self._presidents = {term.speaker: term.full_name for term in terms}
        self._names = dict(self._presidents)
        for speaker, full_name in names:
            self.add_speaker(speaker, full_name)

    def add_speaker(self, speaker: str, full_name: str | None) -> None:
        if not self._find_presidents(speaker):
            spellings = filter(None, (self._names.get(speaker), full_name, speaker))
            self._names[speaker] = max(spellings, key=lambda name: count_given_letters(parse_name(name)))

    def find_speakers(self, name: str) -> list[str]:
        presidents = self._find_presidents(name)
        if presidents and "president" in parse_name(name).titles:
            return presidents
        return find_matching_speakers(name, self._names, frozenset(self._presidents))

    def has_speaker(self, name: str) -> bool:
        return bool(self.find_speakers(name))

    def resolve_speaker(self, name: str, is_label: bool) -> str:
        """Return the stored speaker that matches `name`, or else a label for a new speaker.

        The new label is `name` itself if `is_label`, and otherwise its surname. Raise SonaError if `name` is
        ambiguous.
        """
        name = " ".join(fix_mojibake(name).split())
        if is_label and (matches := [s for s in self._names if fold_text(s) == fold_text(name)]):
            return matches[0]
        matches = self.find_speakers(name)
        if len(matches) > 1:
            raise SonaError(f"{name!r} may be {' or '.join(matches)}. Add it with --speaker NAME")
        if matches or is_label:
            return matches[0] if matches else name
        parsed_name = parse_name(name)
        known_names = {speaker: parse_name(full_name) for speaker, full_name in self._names.items()}
        if variants := " or ".join(s for s in known_names if _may_be_variant(parsed_name, known_names[s])):
            raise SonaError(f"{name!r} may be {variants}, or a new speaker. Add it with --speaker NAME")
        label = parsed_name.surname
        if any(fold_text(known_name.surname) == fold_text(label) for known_name in known_names.values()):
            label = " ".join(name.split()[len(parsed_name.titles) if parsed_name.given else 0 :])
        return label.title() if label.isupper() else label

    def _find_presidents(self, name: str) -> list[str]:
        by_label = [speaker for speaker in self._presidents if fold_text(speaker) == fold_text(name)]
        return by_label or find_matching_speakers(name, self._presidents, frozenset(self._presidents))


def _may_be_variant(name: Name, other: Name) -> bool:
    """Return whether `name` and `other` differ at most by middle names or particles such as "van der"."""
    first, second = (
        replace(parsed_name, surname=parsed_name.surname.rpartition(" ")[2]) for parsed_name in (name, other)
    )
    return first.is_compatible_with(second)


def apply_term_of_office(
    attribution: Attribution | None, term: Term | None, terms: list[Term]
) -> Attribution | None:
    """Return `attribution`, or the speaker of `term` if it is None or names another president.

    `term` is the term of office on the delivery date, or None if the text is not an address.
    """
    if not term or (attribution and attribution.speaker not in [other.speaker for other in terms]):
        return attribution
    if attribution and attribution.speaker == term.speaker and term.is_open:
        return attribution
    overruled_speaker = attribution.speaker if attribution and attribution.speaker != term.speaker else None
    return Attribution(term.speaker, "open term" if term.is_open else "term of office", overruled_speaker)

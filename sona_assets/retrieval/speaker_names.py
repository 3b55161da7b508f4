"""Resolve a name, nickname or surname to the speakers of a corpus."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from sona_assets.package_data import read_reference_table
from sona_assets.text.normalization import fold_text
from sona_assets.text.person_names import Name, count_given_letters, parse_name


class SpeakerNames:
    """Resolves a credited name to the speakers of a corpus."""

    def __init__(self, spellings: Iterable[tuple[str, str]]) -> None:
        """Index `spellings`, pairs of a speaker's label and a name, by each speaker's most complete name."""
        presidents = [(row["speaker"], row["full_name"]) for row in read_reference_table("terms")]
        self._formal_names = {row["nickname"]: row["name"] for row in read_reference_table("nicknames")}
        names = [(speaker, self._parse_formal_name(text)) for speaker, text in (*spellings, *presidents)]
        self._names = dict(sorted(names, key=lambda pair: count_given_letters(pair[1])))
        words = (word for _, name in names for word in (*name.given, *name.surname.split()))
        self.name_words = frozenset(map(fold_text, words))
        self._surnames = frozenset(fold_text(name.surname) for name in self._names.values())

    def has_known_surname(self, credited_name: str) -> bool:
        surname = fold_text(parse_name(credited_name).surname)
        return self._formal_names.get(surname, surname) in self._surnames

    def is_name_of(self, credited_name: str, speaker: str) -> bool:
        """Return whether `credited_name`, in any letter case, is compatible with the name of `speaker`."""
        known_name = self._names.get(speaker) or self._parse_formal_name(speaker)
        # A nickname for the whole name, or a handle such as "AdaQuill".
        key, surname = fold_text(credited_name), fold_text(known_name.surname)
        if self._formal_names.get(key) == surname or key in (given + surname for given in known_name.given):
            return True
        # Letter case decides whether "FW" or "BO" are initials.
        variants = map(self._parse_formal_name, (credited_name, credited_name.title(), credited_name.upper()))
        return any(
            name.is_compatible_with(known_name)
            or (not name.given and fold_text(name.surname) in known_name.given)
            for name in variants
        )

    def _parse_formal_name(self, spelling: str) -> Name:
        name = parse_name(spelling)
        given_names = tuple(self._formal_names.get(given, given) for given in name.given)
        return replace(name, given=given_names, suffix="")


def find_speakers(name: str, speakers: Collection[str]) -> list[str]:
    """Return the `speakers` that equal `name`; else those that do in any case; else those with that name."""
    if name in speakers:
        return [name]
    if matches := [speaker for speaker in speakers if speaker.casefold() == name.casefold()]:
        return matches
    names = SpeakerNames((speaker, speaker) for speaker in speakers)
    return [speaker for speaker in speakers if names.is_name_of(name, speaker)]

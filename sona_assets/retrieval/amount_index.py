"""Find the sentences that state an amount, by its value: "half a million" is "500 000"."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sona_assets.text.amounts.extraction import Amount, find_amounts

# A reporter rounds, so a value within this fraction is a partial match.
_MAX_RELATIVE_ERROR = 0.06
_ROUNDED_SIMILARITY = 0.5
# In a headline, "2m" is two million. The parser omits it, because it may also be two metres.
_MILLION_SUFFIX_PATTERN = re.compile(r"(?<=\d)m\b")


class AmountIndex:
    def __init__(self, amounts: Iterable[tuple[int, float, str]]) -> None:
        """Index `amounts`, each a row index, a value and an `Amount.kind`."""
        entries = [(row, value, kind == "percentage") for row, value, kind in amounts]
        self._entries = np.array(entries, [("row", np.intp), ("value", float), ("is_percentage", bool)])

    def find_rows(self, amount: Amount) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the distinct rows that state about the value of `amount`, and 1 for each that is exact."""
        entries = self._entries[self._entries["is_percentage"] == (amount.kind == "percentage")]
        errors = np.abs(entries["value"] - amount.value)
        rows = np.unique(entries["row"][errors <= _MAX_RELATIVE_ERROR * abs(amount.value)])
        is_exact = np.isin(rows, entries["row"][errors <= 1e-9 * abs(amount.value)])
        return rows, np.where(is_exact, 1, _ROUNDED_SIMILARITY)


def extract_amounts(text: str) -> tuple[list[Amount], str]:
    """Return the amounts in `text`, and `text` with each amount replaced by its unit."""
    text = _MILLION_SUFFIX_PATTERN.sub(" million", text)
    amounts = find_amounts(text)
    parts = []
    offset = 0
    for amount in amounts:
        parts += [text[offset : amount.start], amount.unit if amount.kind in ("count", "measure") else ""]
        offset = max(offset, amount.start + len(amount.text))
    return amounts, " ".join([*parts, text[offset:]])


def find_amount_spans(text: str, amounts: list[Amount]) -> list[tuple[int, int]]:
    """Return the character spans of the amounts in `text` that match any of `amounts`."""
    candidates = find_amounts(text) if amounts else []
    index = AmountIndex((row, amount.value, amount.kind) for row, amount in enumerate(candidates))
    matches = (candidates[row] for amount in amounts for row in index.find_rows(amount)[0])
    return [(match.start, match.start + len(match.text)) for match in matches]

"""Find the words and phrases that one subcorpus uses more or less than another."""

import math
from dataclasses import dataclass
from importlib import resources
from typing import Literal

from sona_assets.comparisons.subcorpus import Subcorpus, require_term_counts, resolve_subcorpus
from sona_assets.errors import SonaError
from sona_assets.storage.warehouse import Row, Warehouse
from sona_assets.text.formatting import format_count

type TermType = Literal["all", "words", "phrases"]

COLUMNS = [
    *("term", "target_count", "target_total", "reference_count", "reference_total"),
    *("log_likelihood", "log_ratio", "p_value"),
    *("target_documents", "reference_documents", "dispersion", "max_document_share"),
]
SIZES_BY_TERM_TYPE = {"all": [1, 2, 3], "words": [1], "phrases": [2, 3]}
DEFAULT_MIN_COUNT = 5
SIGNIFICANCE_LEVEL = 0.05
_QUERY = (resources.files(__package__) / "keyness.sql").read_text(encoding="utf-8")
_SIZES_QUERY = """
    select
        is_target, count(distinct document_id) as document_count, sum(n_uses) as word_count,
        bool_or(is_reference) as overlaps_reference
    from sides where size = 1 group by is_target"""
_EXCLUDED_TEXT_QUERY = """
    select
        (select count(held_because) from speeches) as speech,
        (select count(*) - count(said_on) from sentences) as row"""


@dataclass(frozen=True)
class Keyness:
    """`rows` have `COLUMNS`, in descending order of `log_likelihood`. `document_counts` is by `is_target`."""

    target: Subcorpus
    reference: Subcorpus
    rows: list[Row]
    document_counts: dict[bool, int]
    summary: str
    credit: str | None

    def select_top_rows(self, limit: int) -> list[Row]:
        """Return the first `limit` terms that the target uses more, and then those that it uses less."""
        more, less = ([row for row in self.rows if favours_target(row) == side] for side in (True, False))
        return more[:limit] + less[:limit]

    def is_concentrated(self, row: Row) -> bool:
        """Return whether one of several documents has most of the uses that make the term of `row` key."""
        return row["max_document_share"] > 0.5 and self.document_counts[favours_target(row)] > 1


def compute_keyness(
    warehouse: Warehouse,
    target: str,
    reference: str | None = None,
    terms: str = "all",
    min_count: int = DEFAULT_MIN_COUNT,
) -> Keyness:
    """Compare the subcorpus `target` with `reference`; by default with the rest of the corpus.

    Rows that are in both count for `target` only. Quarantined speeches are left out.
    """
    if terms not in SIZES_BY_TERM_TYPE:
        raise SonaError(f"Unknown terms {terms[:40]!r}. Choose from: {', '.join(SIZES_BY_TERM_TYPE)}.")
    require_term_counts(warehouse)
    first = resolve_subcorpus(warehouse, target)
    second = resolve_subcorpus(warehouse, reference) if reference else Subcorpus("the rest", "true", {})
    sides = f"""with sides as not materialized (
        select
            *,
            coalesce({first.condition}, false) as is_target,
            coalesce({second.condition}, false) as is_reference
        from term_counts
        where (is_target or is_reference)
            and speech_id in (select speech_id from speeches where held_because is null)
    )"""
    sizes = {row["is_target"]: row for row in warehouse.fetch_rows(sides + _SIZES_QUERY)}
    if True not in sizes:
        raise SonaError(f"The corpus has no text for {first.name}.{_describe_excluded_text(warehouse)}")
    if False not in sizes:
        is_subset = reference and sizes[True]["overlaps_reference"]
        hint = " To compare a part with its whole, name the part first." if is_subset else ""
        hint = hint or _describe_excluded_text(warehouse)
        raise SonaError(f"The reference, {second.name}, has no text outside {first.name}.{hint}")
    if reference and sizes[True]["overlaps_reference"]:
        second = second._replace(name=f"the rest of {second.name}")
    warehouse.create_macros()
    query = f"{sides}, sizes as (select unnest({SIZES_BY_TERM_TYPE[terms]})) from ({_QUERY})"
    rows = warehouse.fetch_rows(f"{query} order by log_likelihood desc, term", min_count)
    if not rows:
        raise SonaError(f"No term has {min_count:,} uses in {first.name} and {second.name} together.")
    rows = _add_p_values(rows)
    descriptions = [
        f"{side.name} ({format_count(size['word_count'], 'word')} "
        f"in {format_count(size['document_count'], 'document')})"
        for side, size in ((first, sizes[True]), (second, sizes[False]))
    ]
    significant_count = sum(row["p_value"] < SIGNIFICANCE_LEVEL for row in rows)
    summary = (
        f"Target: {descriptions[0]}. Reference: {descriptions[1]}. Of {format_count(len(rows), 'term')}, "
        f"{significant_count:,} differ at p < {SIGNIFICANCE_LEVEL} after Holm's correction."
    )
    credit = warehouse.fetch_rows("from this_run")[0]["credit"]
    return Keyness(
        first, second, rows, {side: size["document_count"] for side, size in sizes.items()}, summary, credit
    )


def favours_target(row: Row) -> bool:
    return row["target_count"] * row["reference_total"] > row["reference_count"] * row["target_total"]


def _describe_excluded_text(warehouse: Warehouse) -> str:
    """Return sentences, each after a space, on the text that a selector cannot match."""
    (counts,) = warehouse.fetch_rows(_EXCLUDED_TEXT_QUERY)
    return "".join(
        message.format(format_count(counts[noun], noun))
        for noun, message in (("speech", " Quarantine excludes {}."), ("row", " There is no date for {}."))
        if counts[noun]
    )


def _add_p_values(rows: list[Row]) -> list[Row]:
    """Return `rows`, which are in descending order of G-squared, with p-values by Holm's step-down method."""
    p_value = 0.0
    for rank, row in enumerate(rows):
        uncorrected = math.erfc(math.sqrt(row["log_likelihood"] / 2))  # chi-squared, one degree of freedom
        row["p_value"] = p_value = min(1.0, max(p_value, (len(rows) - rank) * uncorrected))
    return [{column: row[column] for column in COLUMNS} for row in rows]

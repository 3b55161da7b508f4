"""`sona search`."""

from typing import TYPE_CHECKING, Any

import click

from sona_assets.cli.options import format_option, home_option
from sona_assets.cli.output import bracket_spans, print_message, print_result, print_rows
from sona_assets.retrieval import KWIC_SORT_KEYS, MATCH_MODES
from sona_assets.storage.home import Home

if TYPE_CHECKING:
    from sona_assets.retrieval.search import SearchResult

_KWIC_CONTEXT_CHARACTERS = 40


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--match",
    type=click.Choice(list(MATCH_MODES)),
    default="phrase",
    show_default=True,
    help="The exact phrase; all the words, in any order; or the sentences closest in meaning.",
)
@click.option("--speaker", default="", metavar="NAME", help="Search only this speaker's own words.")
@click.option("--year", "years", default="", metavar="YEARS", help="A year, or a range such as 2014-2018.")
@click.option(
    "--limit", type=int, metavar="N", help="How many sentences a semantic search lists. [default: 20]"
)
@click.option("--count", is_flag=True, help="Print counts and rates for each speech instead.")
@click.option(
    "--kwic", is_flag=True, help="Print a concordance: each match between its left and right context."
)
@click.option("--sort", type=click.Choice(KWIC_SORT_KEYS), help="With --kwic: sort by this column.")
@format_option
@home_option
def search(
    words: tuple[str, ...],
    match: str,
    speaker: str,
    years: str,
    limit: int | None,
    count: bool,
    kwic: bool,
    sort: str | None,
    output_format: str,
    home_path: str | None,
) -> None:
    """Find a phrase, several words or a paraphrase in the corpus. A trailing * is a wildcard.

    Example: sona search load shedding --year 2019-2023
    """
    from sona_assets.retrieval import concordance
    from sona_assets.retrieval.search import search_alternatives, search_sentences

    if (count or kwic) and match == "semantic":
        raise click.UsageError("A semantic search ranks every sentence, so it has no --count or --kwic.")
    if (count and kwic) or (sort and not kwic):
        raise click.UsageError("Give either --count or --kwic. --sort needs --kwic.")
    home, query = Home(home_path), " ".join(words)
    result = search_sentences(home, query, match, speaker, years, limit)
    if count:
        print_rows([concordance.list_count_rows(result)], output_format, concordance.COUNT_COLUMNS)
    elif kwic and output_format == "table":
        _print_concordance(concordance.list_kwic_rows(result, sort))
    elif kwic:
        print_rows([concordance.list_kwic_rows(result, sort)], output_format, concordance.KWIC_COLUMNS)
    elif output_format != "table":
        print_rows([result.list_public_rows()], output_format, result.columns)
    else:
        _print_sentences(result)
    print_message(" ".join([result.summary, *result.notes]))
    if count or kwic or output_format != "table":
        return
    for alternative in search_alternatives(home, result, query, speaker, years):
        print_result(f"\n{MATCH_MODES[alternative.match]} (--match {alternative.match}):")
        _print_sentences(alternative)
        print_message(" ".join([alternative.summary, *alternative.notes]))


def _print_sentences(result: SearchResult) -> None:
    from sona_assets.retrieval.search import describe_speaker

    for row in result.rows:
        score = f"{row['score']:.2f}" if "score" in row else None
        attribution = " ".join(map(str, filter(None, [score, row["said_on"], describe_speaker(row)])))
        print_result(f"{attribution}: {bracket_spans(row['text'], result.get_match_offsets(row))}")


def _print_concordance(rows: list[dict[str, Any]]) -> None:
    """Print `rows` with their matches aligned. A context that is cut has an ellipsis."""
    from sona_assets.retrieval.search import describe_speaker

    width = _KWIC_CONTEXT_CHARACTERS
    match_width = max((len(row["match"]) for row in rows), default=0)
    lines = []
    for row in rows:
        left = row["left"] if len(row["left"]) <= width else f"…{row['left'][1 - width :]}"
        right = row["right"] if len(row["right"]) <= width else f"{row['right'][: width - 1]}…"
        source = " ".join(map(str, filter(None, [row["said_on"], describe_speaker(row)])))
        lines.append(f"{left:>{width}}  {row['match']:{match_width}}  {right:{width}}  {source}")
    if lines:
        print_result("\n".join(lines))

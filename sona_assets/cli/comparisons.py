"""Commands that compare speakers, periods and speeches."""

from pathlib import Path
from typing import Any

import click

from sona_assets.cli.options import format_option, home_option, new_file_option
from sona_assets.cli.output import print_message, print_rows, write_text_file
from sona_assets.cli.queries import read_warehouse
from sona_assets.storage.home import Home

_DEFAULT_TABLE_LIMIT = 15
_chart_option = new_file_option("--chart", ".svg", "Also write the chart")


@click.command()
@click.argument("target")
@click.argument("reference", required=False)
@click.option("--terms", type=click.Choice(["all", "words", "phrases"]), default="all", show_default=True)
@click.option(
    "--min-count", type=click.IntRange(min=2), default=5, show_default=True, help="Uses that a term needs."
)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Terms to list for each side. [default: {_DEFAULT_TABLE_LIMIT}; in CSV and JSON, all]",
)
@_chart_option
@format_option
@home_option
def keyness(
    target: str,
    reference: str | None,
    terms: str,
    min_count: int,
    limit: int | None,
    chart: Path | None,
    output_format: str,
    home_path: str | None,
) -> None:
    """List the words and phrases that set TARGET apart from REFERENCE; by default from the rest.

    Each is a speaker, a year, years as 2014-2018, or a speech's id or month.

    Example: sona keyness Ramaphosa Zuma --chart keyness.svg
    """
    from sona_assets.comparisons.keyness import COLUMNS, compute_keyness

    with read_warehouse(home_path) as warehouse:
        result = compute_keyness(warehouse, target, reference, terms, min_count)
    if output_format in ("csv", "json"):
        print_rows([result.select_top_rows(limit) if limit else result.rows], output_format, COLUMNS)
    else:
        rows = result.select_top_rows(limit or _DEFAULT_TABLE_LIMIT)
        print_rows([[_format_keyness_row(row, result.document_counts) for row in rows]], output_format)
        print_message(
            f"These are {len(rows):,} terms. --limit lists more, and --format csv every term and column."
        )
    print_message(result.summary)
    if chart:
        from sona_assets.reporting.comparison_charts import render_keyness_chart

        write_text_file(chart, render_keyness_chart(result, limit))


@click.command()
@click.option(
    "--words",
    "word_count",
    type=int,
    default=1_000,
    show_default=True,
    help="How many frequent words to use.",
)
@new_file_option("--chart", ".svg", "Also write the map")
@new_file_option("--dendrogram", ".svg", "Also write the dendrogram")
@format_option
@home_option
def style(
    word_count: int, chart: Path | None, dendrogram: Path | None, output_format: str, home_path: str | None
) -> None:
    """List the speech that is nearest in style to each, by Cosine Delta.

    Example: sona style --chart map.svg --dendrogram tree.svg
    """
    from sona_assets.comparisons.style import COLUMNS, load_drawable_map

    with read_warehouse(home_path) as warehouse:
        style_map = load_drawable_map(warehouse, word_count)
        table_columns = ["speech_id", "nearest_speech_id", "distance"]
        print_rows(
            [style_map.list_rows()], output_format, table_columns if output_format == "table" else COLUMNS
        )
        print_message(style_map.describe_neighbours())
        if chart or dendrogram:
            from sona_assets.reporting.style_charts import StyleCharts

            charts = StyleCharts(warehouse, style_map)
            for path, render in ((chart, charts.render_map), (dendrogram, charts.render_dendrogram)):
                if path:
                    write_text_file(path, render())


@click.command()
@click.argument("terms", nargs=-1)
@click.option("--topic", "topics", multiple=True, metavar="NAME", help="A named topic. You can repeat it.")
@_chart_option
@format_option
@home_option
def trends(
    terms: tuple[str, ...],
    topics: tuple[str, ...],
    chart: Path | None,
    output_format: str,
    home_path: str | None,
) -> None:
    """List the share of each speech's sentences that have a search term or a topic, with intervals.

    Each of TERMS is a phrase, or several that | joins.

    Example: sona trends "load shedding|blackout*" --topic Water --chart trends.svg
    """
    from sona_assets.comparisons.trends import COLUMNS, compute_trends

    result = compute_trends(Home(home_path), terms, topics)
    hidden_columns = ("said_on", "speaker") if output_format == "table" else ()
    print_rows([result.rows], output_format, [name for name in COLUMNS if name not in hidden_columns])
    if chart:
        from sona_assets.reporting.comparison_charts import render_trends_chart

        write_text_file(chart, render_trends_chart(result))


def _format_keyness_row(row: dict[str, Any], document_counts: dict[bool, int]) -> dict[str, Any]:
    return {
        "term": row["term"],
        "target": row["target_count"],
        "reference": row["reference_count"],
        "log-likelihood": round(row["log_likelihood"]),
        "log ratio": row["log_ratio"],
        "corrected p": row["p_value"],
        "documents": f"{row['target_documents']}/{document_counts[True]}, "
        f"{row['reference_documents']}/{document_counts[False]}",
        "DP": row["dispersion"],
    }

"""Render the charts of keyness and of trends."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode

from sona_assets.comparisons.keyness import SIGNIFICANCE_LEVEL, Keyness, favours_target
from sona_assets.reporting.charts import Timeline, assign_colours, assign_shapes
from sona_assets.reporting.svg_files import render_svg
from sona_assets.storage.warehouse import Row

if TYPE_CHECKING:  # imports NumPy
    from sona_assets.comparisons.trends import Trends

# Where `sona serve` listens by default.
DEFAULT_SITE_URL = "http://127.0.0.1:8000/"
DEFAULT_TERM_COUNT = 15
_MAX_TERM_COUNT = 100


def render_keyness_chart(keyness: Keyness, term_count: int | None, site_url: str = DEFAULT_SITE_URL) -> str:
    """Render the first `term_count` terms of each side. Each links to its sentences under `site_url`."""
    rows = [
        row
        | {
            "is_target": favours_target(row),
            "is_concentrated": keyness.is_concentrated(row),
            "is_significant": row["p_value"] < SIGNIFICANCE_LEVEL,
            "url": site_url + build_search_link(keyness, row),
        }
        for row in keyness.select_top_rows(min(term_count or DEFAULT_TERM_COUNT, _MAX_TERM_COUNT))
    ]
    names = keyness.target.name, keyness.reference.name
    return render_svg("keyness", keyness.credit, "Keyness: {} against {}".format(*names), rows, names)


def build_search_link(keyness: Keyness, row: Row) -> str:
    """Return the relative URL of the concordance of the term of `row`, in the side that uses it more."""
    side = keyness.target if favours_target(row) else keyness.reference
    return f"search?{urlencode({'q': row['term'], 'view': 'kwic'} | side.search_filter)}"


def render_trends_chart(trends: Trends) -> str:
    names = list(dict.fromkeys(row["series"] for row in trends.rows))
    colours, shapes = assign_colours(names), assign_shapes(names, are_distinct=True)
    legend = {name: (colours[name], shapes[name]) for name in names}
    chart = Timeline(trends.periods, {}).build_series_chart(trends.rows, legend)
    return render_svg("plot", trends.credit, "Share of sentences over time", chart, legend)

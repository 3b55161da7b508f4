"""Renders the page of the style map, and its two charts."""

from functools import cached_property

from sona_assets.comparisons.style import StyleMap
from sona_assets.reporting.pages import PageRenderer
from sona_assets.reporting.style_charts import StyleCharts


class StylePage:
    def __init__(self, renderer: PageRenderer) -> None:
        self._renderer = renderer
        self._map = StyleMap.load(renderer.warehouse)

    @property
    def chart_titles(self) -> dict[str, str]:
        """The title of each chart by file name. A corpus of too few texts has none."""
        titles = {"style-map.svg": "A map of style", "style-dendrogram.svg": "Clusters of style"}
        return titles if self._map.is_drawable else {}

    @cached_property
    def charts(self) -> dict[str, str]:
        if not self.chart_titles:
            return {}
        charts = StyleCharts(self._renderer.warehouse, self._map)
        return dict(zip(self.chart_titles, (charts.render_map(), charts.render_dendrogram()), strict=True))

    def get_chart(self, name: str) -> str:
        return self.charts[name]

    def render_page(self) -> str:
        rows, summary = (self._map.list_rows(), self._map.describe_neighbours()) if self.charts else ([], "")
        return self._renderer.render_template("style.html", rows=rows, summary=summary, charts=self.charts)

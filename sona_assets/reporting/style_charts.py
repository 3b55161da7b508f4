"""The geometry of the style dendrogram and of the style map, in the pixels of their SVG files."""

from collections import Counter
from datetime import date
from typing import NamedTuple

from sona_assets.comparisons.style import BOOTSTRAP_COUNT, StyleMap
from sona_assets.reporting.charts import assign_colours, assign_shapes
from sona_assets.reporting.svg_files import render_svg
from sona_assets.storage.warehouse import Warehouse

_ROW_HEIGHT = 15
_TREE_TOP = 66
_TREE_LEFT = 24
_TREE_RIGHT = 420
# A cluster that fewer bootstrap trees have is drawn dashed, without a number.
_MIN_SUPPORT = 0.5
_MAP_LEFT = 44
_MAP_TOP = 56
_MAP_WIDTH = 580
_MAP_HEIGHT = 430
_MAP_PADDING = 26
_CHARACTER_WIDTH = 5.6
_LABEL_HEIGHT = 10
_MARKER_RADIUS = 5

type _Box = tuple[float, float, float, float]


class _Point(NamedTuple):
    x: float
    y: float
    speaker: str
    title: str
    label: str = ""
    label_x: float = 0
    label_y: float = 0


class _Branch(NamedTuple):
    """The vertical line of a cluster at `x`, and the lines to its two `children`, which are (x, y)."""

    x: float
    children: list[tuple[float, float]]
    support: float


class StyleCharts:
    def __init__(self, warehouse: Warehouse, style_map: StyleMap) -> None:
        self._map = style_map
        self._credit = warehouse.fetch_rows("from this_run")[0]["credit"]
        speakers = [row["speaker"] for row in warehouse.fetch_rows("from speakers order by sequence")]
        colours, shapes = assign_colours(speakers), assign_shapes(speakers, are_distinct=True)
        plotted_speakers = {text["speaker"] for text in style_map.texts}
        self._legend = {name: (colours[name], shapes[name]) for name in speakers if name in plotted_speakers}
        query = "select speech_id, delivered_on from speeches where speaker is not null"
        self._dates: dict[str, date] = dict(warehouse.fetch_table(query)[1])
        self._method = f"Cosine Delta on the {style_map.z_scores.shape[1]:,} most frequent words"

    def render_dendrogram(self) -> str:
        texts, clusters = self._map.texts, self._map.clusters
        max_height = clusters[-1].height or 1
        positions = {
            index: (_TREE_RIGHT, _TREE_TOP + _ROW_HEIGHT * row)
            for row, index in enumerate(self._order_leaves())
        }
        leaves = [
            _Point(x, y, texts[i]["speaker"], self._describe_text(i)) for i, (x, y) in positions.items()
        ]

        def scale_x(height: float) -> float:
            return round(_TREE_RIGHT - (_TREE_RIGHT - _TREE_LEFT) * height / max_height, 1)

        nodes: dict[int, tuple[float, float]] = dict(positions)
        branches = []
        for index, cluster in enumerate(clusters, len(texts)):
            children = [nodes[cluster.left], nodes[cluster.right]]
            nodes[index] = scale_x(cluster.height), (children[0][1] + children[1][1]) / 2
            branches.append(_Branch(nodes[index][0], children, cluster.support))
        ticks = [(scale_x(step / 5), f"{step / 5:g}") for step in range(int(5 * max_height) + 1)]
        notes = [
            f"A number is the percentage of {BOOTSTRAP_COUNT} bootstrap samples of the words "
            "whose tree has that cluster.",
            f"A dashed cluster is in under {_MIN_SUPPORT:.0%} of them. The linkage is the average distance.",
        ]
        arguments = leaves, branches, ticks, _MIN_SUPPORT, self._legend, self._method, notes
        return render_svg("dendrogram", self._credit, "Clusters of style", *arguments)

    def render_map(self) -> str:
        coordinates, variances = self._map.projection
        low, high = coordinates.min(axis=0), coordinates.max(axis=0)
        extents = (high - low).clip(1e-9)
        scale = min(
            (_MAP_WIDTH - 2 * _MAP_PADDING) / extents[0], (_MAP_HEIGHT - 2 * _MAP_PADDING) / extents[1]
        )
        centre = _MAP_LEFT + _MAP_WIDTH / 2, _MAP_TOP + _MAP_HEIGHT / 2
        pixels = ((coordinates - (low + high) / 2) * (scale, -scale) + centre).round(1).tolist()
        points = [
            _Point(x, y, text["speaker"], self._describe_text(index))
            for index, ((x, y), text) in enumerate(zip(pixels, self._map.texts, strict=True))
        ]
        axes = [
            f"Component {number}: {share:.0%} of the variance" for number, share in enumerate(variances, 1)
        ]
        notes = ["Each mark is one text. Closer marks are more alike, as far as two dimensions can show."]
        labelled_points = _place_labels(points, self._list_date_labels())
        return render_svg(
            "style_map",
            self._credit,
            "A map of style",
            labelled_points,
            axes,
            self._legend,
            self._method,
            notes,
        )

    def _order_leaves(self) -> list[int]:
        """Return the indices of the texts in the order of the tree. Of two branches, the earlier is first."""
        orders = [[index] for index in range(len(self._map.texts))]
        for cluster in self._map.clusters:
            first, second = sorted((orders[cluster.left], orders[cluster.right]), key=min)
            orders.append(first + second)
        return orders[-1]

    def _describe_text(self, index: int) -> str:
        text = self._map.texts[index]
        day = self._dates.get(text["text_id"])
        return f"{text['speaker']}, {day:%b %Y}" if day else text["text_id"]

    def _list_date_labels(self) -> list[str]:
        """Return each text's year, with the month if the year has several texts. A sample has no label."""
        days = [self._dates.get(text["text_id"]) for text in self._map.texts]
        year_counts = Counter(day.year for day in days if day)
        return [format(day, "%b %Y" if year_counts[day.year] > 1 else "%Y") if day else "" for day in days]


def _place_labels(points: list[_Point], labels: list[str]) -> list[_Point]:
    """Return `points` with each of `labels` beside its point, unless it would cover a mark or a label."""
    radius = _MARKER_RADIUS
    boxes: list[_Box] = [(p.x - radius, p.y - radius, p.x + radius, p.y + radius) for p in points]
    labelled_points = []
    for point, label in zip(points, labels, strict=True):
        width, height = _CHARACTER_WIDTH * len(label), _LABEL_HEIGHT
        xs = point.x + radius + 1, point.x - radius - 1 - width, point.x - width / 2
        ys = point.y - height / 2, point.y - radius - 1 - height, point.y + radius + 1
        corners = [(xs[0], ys[0]), (xs[1], ys[0]), *((x, y) for x in reversed(xs) for y in ys[1:])]
        for x, y in corners if label else ():
            box = x, y, x + width, y + height
            is_inside = x > _MAP_LEFT and box[2] < _MAP_LEFT + _MAP_WIDTH
            if is_inside and not any(_boxes_overlap(box, other) for other in boxes):
                boxes.append(box)
                point = point._replace(label=label, label_x=round(x, 1), label_y=round(box[3] - 1.5, 1))
                break
        labelled_points.append(point)
    return labelled_points


def _boxes_overlap(first: _Box, second: _Box) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]

"""Compute chart geometry in percent of the plot area, so that templates can scale it without scaling text."""

import math
from collections.abc import Callable, Sequence
from colorsys import hls_to_rgb, rgb_to_hls
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from itertools import chain, count, cycle, groupby, pairwise
from statistics import median
from typing import NamedTuple

from sona_assets.reporting.hit_areas import HitArea, compute_hit_areas
from sona_assets.storage.warehouse import Row

type _Points = list[tuple[float, float]]

DARK_GREY = "#1c2430"
_GREY = "#8a8f98"
# Okabe and Ito's colours, then Paul Tol's: both sets are made for colour-blind readers.
_OKABE_ITO_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
_PALETTE = (*_OKABE_ITO_COLOURS, "#332288", "#999933", "#882255", "#44AA99")
# SVG paths around the origin: a circle, a square, a triangle, a diamond, a cross and an inverted triangle.
_SHAPES = (
    "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
    "M-.9-.9h1.8v1.8h-1.8z",
    "M0-1.2L1.2.9h-2.4z",
    "M0-1.25L1.25 0L0 1.25L-1.25 0z",
    "M-.4-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
    "M0 1.2L1.2-.9h-2.4z",
)
CIRCLE = _SHAPES[0]
# An interval between speeches that exceeds this multiple of the median is shown as a gap.
_MIN_GAP_RATIO = 1.7
_MIN_TICK_DISTANCE = 16
# The false positive rates at which a ROC chart's table lists each curve.
_ROC_TABLE_RATES = (0.01, 0.05, 0.1, 0.25, 0.5)
# Colours of lower luma are lightened in dark mode. Above it, the contrast with a card is at least 3:1.
_MIN_DARK_MODE_LUMA = 0.365
_DARK_MODE_LIGHTNESS = 0.64


class Line(NamedTuple):
    points: str
    colour: str
    is_dashed: bool = False


class Marker(NamedTuple):
    x: float
    y: float
    colour: str
    title: str
    is_ringed: bool = False
    shape: str = CIRCLE
    speech_id: str | None = None


@dataclass
class Chart:
    """A chart's geometry.

    `x` increases from the left and `y` from the top. `gaps` are shaded ranges of `x`. `bands` are
    the outlines of intervals, and `speaker_spans` name the ranges of `x` between `vertical_lines`.
    `table_header` and `table_rows` hold the plotted values as text.
    """

    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    vertical_lines: list[float] = field(default_factory=list)
    gaps: list[tuple[float, float]] = field(default_factory=list)
    speakers: list[str] = field(default_factory=list)
    bands: list[Line] = field(default_factory=list)
    speaker_spans: list[tuple[float, float, str]] = field(default_factory=list)
    table_caption: str = ""
    table_header: list[str] = field(default_factory=list)
    table_rows: list[list[str]] = field(default_factory=list)

    @property
    def hit_areas(self) -> list[HitArea]:
        return compute_hit_areas([(marker.x, marker.y) for marker in self.markers])


def assign_colours(speakers: Sequence[str]) -> dict[str, str]:
    """Return a distinct colour for each of `speakers`: `_PALETTE`, then hues a golden angle apart."""
    extra_rgb = (hls_to_rgb(index * 0.381966 % 1, 0.3 + 0.12 * (index % 3), 0.7) for index in count())
    return dict(zip(speakers, chain(_PALETTE, map(_format_colour, extra_rgb)), strict=False))


@cache
def adapt_colour(colour: str) -> str:
    """Return a CSS colour that equals `colour` (#RRGGBB) in light mode, and is visible in dark mode."""
    red, green, blue = (channel / 255 for channel in bytes.fromhex(colour[1:]))
    if 0.2126 * red + 0.7152 * green + 0.0722 * blue >= _MIN_DARK_MODE_LUMA:
        return colour
    hue, _, saturation = rgb_to_hls(red, green, blue)
    return f"light-dark({colour},{_format_colour(hls_to_rgb(hue, _DARK_MODE_LIGHTNESS, saturation))})"


def assign_shapes(speakers: Sequence[str], *, are_distinct: bool = False) -> dict[str, str]:
    """Return a marker shape for each of `speakers`: a circle, unless `are_distinct` or they are many."""
    shapes = _SHAPES if are_distinct or len(speakers) > len(_PALETTE) else _SHAPES[:1]
    return dict(zip(speakers, cycle(shapes), strict=False))


def build_roc_chart(rows_by_speaker: dict[str, list[Row]], colours: dict[str, str]) -> Chart:
    curves = []
    table_rows = []
    for speaker, rows in rows_by_speaker.items():
        points = [(row["false_positive_rate"] or 0, row["true_positive_rate"]) for row in rows]
        points = [(0, 0), *points, (1, 1)]
        curves.append((colours[speaker], points))
        table_rows.append([speaker, *(format_percent(_interpolate_y(points, x)) for x in _ROC_TABLE_RATES)])
    chart = _build_unit_square_chart("False positive rate", "True positive rate", curves)
    chart.table_caption = "True positive rate at each false positive rate"
    chart.table_header = ["Speaker", *map(format_percent, _ROC_TABLE_RATES)]
    chart.table_rows = table_rows
    chart.speakers = [speaker for speaker in colours if speaker in rows_by_speaker]
    return chart


def build_calibration_chart(bins: list[Row]) -> Chart:
    points = [(row["confidence"], row["accuracy"]) for row in bins]
    chart = _build_unit_square_chart("Confidence", "Accuracy", [(DARK_GREY, points)])
    chart.table_header = ["Confidence", "Accuracy", "Sentences"]
    for (x, y), row in zip(points, bins, strict=True):
        cells = [format_percent(x), format_percent(y), f"{row['n_sentences']:,}"]
        title = "Confidence {}: {} of {} correct".format(*cells)
        chart.markers.append(Marker(round(100 * x, 2), round(100 - 100 * y, 2), DARK_GREY, title))
        chart.table_rows.append(cells)
    return chart


def _build_unit_square_chart(x_label: str, y_label: str, curves: list[tuple[str, _Points]]) -> Chart:
    """Return a chart of the diagonal and `curves`, each a colour and points with coordinates from 0 to 1."""
    ticks: list[tuple[float, str]] = [(value, f"{value}%") for value in (0, 25, 50, 75, 100)]
    lines = [Line("0,100 100,0", _GREY, is_dashed=True)]
    for colour, points in curves:
        lines.append(Line(_format_points([(100 * x, 100 - 100 * y) for x, y in points]), colour))
    return Chart(x_label, y_label, ticks, [(100 - value, label) for value, label in ticks], lines)


class Timeline:
    """An x axis that positions speeches by date, and imported batches by sequence number.

    A row with an empty `speaker` is a calendar period, and its `speech_id` is its label.
    """

    def __init__(self, speeches: list[Row], colours: dict[str, str]) -> None:
        self._speeches = speeches
        self._colours = colours
        self._shapes = assign_shapes(list(colours))
        self._is_dated = speeches[0]["speaker"] is not None
        times = [
            _to_decimal_year(row["delivered_on"]) if self._is_dated else row["sequence"] for row in speeches
        ]
        self._first_tick = math.floor(times[0])
        self._last_tick = math.floor(times[-1])
        self._end_time = max(times[-1], self._first_tick + 1)
        self._is_calendar = speeches[0]["speaker"] == ""
        self._start_time: float = self._first_tick
        if self._is_calendar:
            self._start_time, self._end_time = times[0], times[-1]
        self._xs = list(map(self._scale_x, times))
        intervals = [later - earlier for earlier, later in pairwise(self._xs)]
        median_interval = median(intervals) if intervals else 0
        self._gap_margin = median_interval / 2
        self._gap_indices = [
            index
            for index, interval in enumerate(intervals)
            if interval > _MIN_GAP_RATIO * median_interval > 0
        ]

    def build_share_chart(self, shares: dict[str, float]) -> Chart:
        return self.build_chart(shares, "Share of sentences", format_percent)

    def build_chart(
        self,
        values: dict[str, float],
        y_label: str,
        format_value: Callable[[float], str] = "{:g}".format,
        thresholds: dict[str, float] | None = None,
    ) -> Chart:
        """Return a chart of `values` and `thresholds` by speech id, with a line at each change of speaker."""
        thresholds = {key: value for key, value in (thresholds or {}).items() if key in values}
        scale_y, y_ticks = _build_y_axis([*values.values(), *thresholds.values()], format_value)
        markers = []
        table_rows = []
        for speech, x in zip(self._speeches, self._xs, strict=True):
            speech_id, speaker = speech["speech_id"], speech["speaker"]
            if (value := values.get(speech_id)) is not None:
                name = f"{speaker}, {speech['delivered_on']:%b %Y}" if self._is_dated else speech_id
                value_text = format_value(round(value, 3))
                if speech_id in thresholds:
                    value_text += f" (threshold {format_value(round(thresholds[speech_id], 2))})"
                title = f"{name}: {value_text}"
                table_rows.append([str(speech["delivered_on"]), speaker or speech_id, value_text])
                colour, shape = self._colours.get(speaker, _GREY), self._shapes.get(speaker, CIRCLE)
                is_alert = value > thresholds.get(speech_id, math.inf)
                markers.append(Marker(x, scale_y(value), colour, title, is_alert, shape, speech_id))
        return replace(
            self._build_frame(y_label, y_ticks),
            lines=[*self._build_lines(values, scale_y, False), *self._build_lines(thresholds, scale_y, True)],
            markers=markers,
            speakers=list(dict.fromkeys(speech["speaker"] for speech in self._speeches if self._is_dated)),
            table_header=["Date", "Speaker" if self._is_dated else "Batch", y_label],
            table_rows=table_rows[::-1],
        )

    def build_series_chart(self, rows: list[Row], legend: dict[str, tuple[str, str]]) -> Chart:
        """Return a chart of the rows of `sona trends`. `legend` has the colour and shape of each series."""
        scale_y, y_ticks = _build_y_axis([row["share_high"] for row in rows], format_percent)
        chart = self._build_frame("Share of sentences", y_ticks)
        for name, (colour, shape) in legend.items():
            shares, lows, highs = (
                self._list_segments(
                    {row["period"]: row[key] for row in rows if row["series"] == name}, scale_y
                )
                for key in ("share", "share_low", "share_high")
            )
            chart.lines += [Line(_format_points(points), colour) for points in shares if len(points) > 1]
            chart.markers += [Marker(x, y, colour, name, shape=shape) for x, y in chain.from_iterable(shares)]
            for low, high in zip(lows, highs, strict=True):
                outline = _widen_point(low, 0.5) + _widen_point(high, 0.5)[::-1]
                chart.bands.append(Line(_format_points(outline), colour))
        speakers = (speaker for speaker, _ in groupby(speech["speaker"] for speech in self._speeches))
        spans = zip(pairwise([0, *chart.vertical_lines, 100]), speakers, strict=True)
        chart.speaker_spans = [(*span, speaker) for span, speaker in spans if speaker]
        return chart

    def _build_frame(self, y_label: str, y_ticks: list[tuple[float, str]]) -> Chart:
        """Return a chart without values, with the axes, the gaps and the changes of speaker."""
        neighbours = zip(pairwise(self._speeches), pairwise(self._xs), strict=True)
        return Chart(
            "Date" if self._is_calendar else "Year" if self._is_dated else "Batch",
            y_label,
            self._list_x_ticks(),
            y_ticks,
            vertical_lines=[
                sum(xs) / 2 for (earlier, later), xs in neighbours if earlier["speaker"] != later["speaker"]
            ],
            gaps=[
                (self._xs[i] + self._gap_margin, self._xs[i + 1] - self._gap_margin)
                for i in self._gap_indices
            ],
        )

    def _scale_x(self, time: float) -> float:
        return round(2 + 96 * (time - self._start_time) / (self._end_time - self._start_time), 2)

    def _list_x_ticks(self) -> list[tuple[float, str]]:
        """Return ticks at both ends, and at the round values that are not close to either."""
        if self._is_calendar:
            ticks: list[tuple[float, str]] = []
            for x, period in zip(self._xs, self._speeches, strict=True):
                if not ticks or x - ticks[-1][0] >= _MIN_TICK_DISTANCE:
                    ticks.append((x, period["speech_id"]))
            return ticks
        first, last = self._first_tick, self._last_tick
        step = max(1, int(_round_step((last - first) / 5)))
        margin = (last - first) / 7
        inner = [
            tick
            for tick in range(first, last)
            if tick % step == 0 and min(tick - first, last - tick) > margin
        ]
        return [(self._scale_x(tick), str(tick)) for tick in dict.fromkeys([first, *inner, last])]

    def _build_lines(
        self, values: dict[str, float], scale_y: Callable[[float], float], is_dashed: bool
    ) -> list[Line]:
        """Return one line through `values` for each run of speeches between gaps."""
        segments = self._list_segments(values, scale_y)
        # A single threshold is drawn as a short dash.
        segments = [_widen_point(points, 1.5) if is_dashed else points for points in segments]
        return [Line(_format_points(points), _GREY, is_dashed) for points in segments if len(points) > 1]

    def _list_segments(self, values: dict[str, float], scale_y: Callable[[float], float]) -> list[_Points]:
        segments: list[_Points] = [[]]
        for index, (speech, x) in enumerate(zip(self._speeches, self._xs, strict=True)):
            if speech["speech_id"] in values:
                segments[-1].append((x, scale_y(values[speech["speech_id"]])))
            if index in self._gap_indices:
                segments.append([])
        return list(filter(None, segments))


def _build_y_axis(
    values: list[float], format_value: Callable[[float], str]
) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """Return a function from a value to its `y`, and the ticks, for an axis that covers 0 and `values`."""
    values = [0, *values]
    step = _round_step((max(values) - min(values)) / 4)
    low, high = min(values) / step, max(1, math.ceil(max(values) / step))

    def scale_y(value: float) -> float:
        return round(100 * (high - value / step) / (high - low), 2)

    return scale_y, [
        (scale_y(tick * step), format_value(tick * step)) for tick in range(math.ceil(low), high + 1)
    ]


def _widen_point(points: _Points, radius: float) -> _Points:
    """Return `points`; if it has only one, the ends of a horizontal line through that."""
    return points if len(points) > 1 else [(x + offset, y) for x, y in points for offset in (-radius, radius)]


def format_percent(fraction: float) -> str:
    return f"{round(100 * fraction, 1):g}%"


def _format_colour(rgb: tuple[float, float, float]) -> str:
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in rgb)


def _interpolate_y(points: _Points, x: float) -> float:
    """Return the height at `x` of the line through `points`, which must span `x`."""
    (x0, y0), (x1, y1) = next(segment for segment in pairwise(points) if segment[1][0] > x)
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0)


def _to_decimal_year(day: date) -> float:
    return day.year + (day.timetuple().tm_yday - 1) / 366


def _round_step(min_step: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that is at least `min_step`."""
    if min_step <= 0:
        return 1
    power = 10 ** math.floor(math.log10(min_step))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)


def _format_points(points: _Points) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)

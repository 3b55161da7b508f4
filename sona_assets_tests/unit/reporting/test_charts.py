from datetime import date
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from sona_assets.reporting.charts import Timeline, assign_colours, assign_shapes, build_roc_chart
from sona_assets.reporting.hit_areas import compute_hit_areas

YEARS = [2030, 2031, 2032, 2033, 2037]
SPEECHES = [{"speech_id": str(year), "speaker": "Quill", "delivered_on": date(year, 2, 9)} for year in YEARS]


def test_timeline_is_linear_shades_gaps_and_includes_thresholds():
    chart = Timeline(SPEECHES, assign_colours(["Quill"])).build_chart(
        dict.fromkeys(map(str, YEARS), 1), "Score", thresholds={"2031": 6, "2032": 11}
    )
    first, second, *_, before_gap, last = (marker.x for marker in chart.markers)
    (threshold_line,) = [line for line in chart.lines if line.is_dashed]
    heights = [float(point.split(",")[1]) for point in threshold_line.points.split()]

    assert round((last - before_gap) / (second - first)) == 4
    assert [before_gap < start < end < last for start, end in chart.gaps] == [True]
    assert chart.x_ticks[-1][1] == "2037"
    assert 0 <= heights[1] < heights[0]


def test_fifty_speakers_get_distinct_colours():
    speakers = list(map(str, range(50)))

    assert len(set(assign_colours(speakers).values())) == 50
    assert len(set(assign_shapes(speakers).values())) > 4


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 40)), min_size=1, max_size=12, unique=True))
def test_hit_areas_contain_their_points_and_do_not_overlap(points):
    areas = compute_hit_areas(points)

    for (x, y), area in zip(points, areas, strict=True):
        assert 0 < x - area.x < area.width
        assert 0 < y - area.y < area.height
    for first, second in combinations(areas, 2):
        overlap_width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
        overlap_height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
        assert min(overlap_width, overlap_height) <= 0


def test_roc_table_interpolates_the_curve():
    rows = [{"false_positive_rate": x, "true_positive_rate": y} for x, y in ((0, 0.2), (0.1, 0.6), (0.5, 1))]

    chart = build_roc_chart({"Quill": rows}, assign_colours(["Quill"]))

    assert chart.table_header == ["Speaker", "1%", "5%", "10%", "25%", "50%"]
    assert chart.table_rows == [["Quill", "24%", "40%", "60%", "75%", "100%"]]

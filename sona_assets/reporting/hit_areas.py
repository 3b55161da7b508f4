"""Compute the rectangle in which a pointer selects each marker of a chart. No two rectangles overlap."""

from collections.abc import Sequence
from typing import NamedTuple

# In percent of the plot area. Each is about 10 pixels in a topic chart, which is 280 by 110.
_MAX_HALF_WIDTH = 3.5
_MAX_HALF_HEIGHT = 8


class HitArea(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def compute_hit_areas(points: Sequence[tuple[float, float]]) -> list[HitArea]:
    """Return an area around each of `points`, which are (x, y) in percent of the plot area.

    Two close points are separated at their midpoint, on the axis along which they are further apart.
    """
    return [_compute_hit_area(x, y, points) for x, y in points]


def _compute_hit_area(x: float, y: float, points: Sequence[tuple[float, float]]) -> HitArea:
    left, right = x - _MAX_HALF_WIDTH, x + _MAX_HALF_WIDTH
    top, bottom = y - _MAX_HALF_HEIGHT, y + _MAX_HALF_HEIGHT
    for other_x, other_y in points:
        if (x_distance := abs(other_x - x) / _MAX_HALF_WIDTH) >= 2:
            continue
        if x_distance > abs(other_y - y) / _MAX_HALF_HEIGHT:
            middle = (x + other_x) / 2
            left, right = (left, min(right, middle)) if other_x > x else (max(left, middle), right)
        elif other_y != y:
            middle = (y + other_y) / 2
            top, bottom = (top, min(bottom, middle)) if other_y > y else (max(top, middle), bottom)
    left, top, right, bottom = (round(edge, 2) for edge in (left, top, right, bottom))
    return HitArea(left, top, round(right - left, 2), round(bottom - top, 2))

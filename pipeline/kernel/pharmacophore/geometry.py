"""Compiled: distances and angles. NumPy's last bits may differ, so a value close to a rounding edge is in doubt."""

import math

from ...chem.pharmacophore.model import HALF
from .. import deferrals as why
from ..toolchain.jit import as_int, compiled, square_root
from .layout import Constraint, Position, Search

# In hundredths, and each far beyond any rounding error.
DISTANCE_MARGIN, ANGLE_MARGIN = 2e-7, 1e-4
# In Å. An arm that rounds to 0.00 makes no angle, and a short one an imprecise angle.
NO_ARM, SHORT_ARM = 0.004, 0.1

NO_ANGLE = -1e18  # below all bounds
HALVINGS, SERIES_TERMS = 2, 11


@compiled
def _dot_product(origin: Position, first: Position, second: Position) -> float:
    along_x, along_y = (first.x - origin.x) * (second.x - origin.x), (first.y - origin.y) * (second.y - origin.y)
    return float(along_x + along_y + (first.z - origin.z) * (second.z - origin.z))


@compiled
def _arc_cosine(cosine: float) -> float:
    """Halve the angle until the arctangent's series converges quickly."""
    tangent = square_root((1 - cosine) / 2) / (1 + square_root((1 + cosine) / 2))  # of a quarter of the angle
    for _ in range(HALVINGS):
        tangent /= 1 + square_root(1 + tangent * tangent)
    series = 0.0
    for term in range(SERIES_TERMS - 1, -1, -1):
        series = 1 / (2 * term + 1) - tangent * tangent * series
    return series * tangent * (4 << HALVINGS)


@compiled
def _centre(search: Search, point: int) -> Position:
    return search.features[search.points[point].feature].centre


@compiled
def _measure(search: Search, constraint: Constraint) -> tuple[float, float]:
    """Return the value in hundredths, ready to be rounded down, and its margin."""
    first, middle = _centre(search, constraint.first), _centre(search, constraint.middle)
    length = square_root(_dot_product(middle, first, first))
    if constraint.last < 0:
        return length * 100 + HALF, DISTANCE_MARGIN
    last = _centre(search, constraint.last)
    other_length = square_root(_dot_product(middle, last, last))
    if min(length, other_length) < SHORT_ARM:
        if min(length, other_length) > NO_ARM:
            search.reason = why.GEOMETRY
        return NO_ANGLE, 0.0
    cosine = max(-1.0, min(_dot_product(middle, first, last) / (length * other_length), 1.0))
    return _arc_cosine(cosine) * (18000 / math.pi) + HALF, ANGLE_MARGIN


@compiled
def holds(search: Search, constraint: Constraint) -> bool:
    value, margin = _measure(search, constraint)
    if min(abs(value - constraint.lower), abs(value - constraint.upper - 1)) < margin:
        search.reason = why.GEOMETRY
    return bool(constraint.lower <= value < constraint.upper + 1)


@compiled
def rounded_value(search: Search, constraint: Constraint) -> int:
    value, margin = _measure(search, constraint)
    if as_int(value - margin) != as_int(value + margin):
        search.reason = why.GEOMETRY
    return as_int(value)

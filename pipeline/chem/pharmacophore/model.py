"""A pharmacophore query, and what a search for it finds. Distances and angles are in hundredths of Å or a degree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

HALF = 0.5 + 1e-6
"""Added before rounding down. The excess lets a value such as 1.005, which a float holds as 1.00499..., round up."""

Group = tuple[str, ...]
"""Alternative SMARTS."""

Feature = tuple[int, ...]
"""A set of atoms that a group matches: their numbers, from 0, ascending."""


@dataclass(frozen=True)
class Constraint:
    points: tuple[int, ...]
    """Two for a distance. Three for an angle, which lies at the middle one."""
    lower: int
    upper: int


@dataclass(frozen=True)
class PharmacophoreQuery:
    name: str
    ids: tuple[str, ...]
    """Of the points, in the order in which a search places them."""
    groups: tuple[Group, ...]
    """One for each point."""
    constraints: tuple[Constraint, ...]

    def settled_by(self, point: int) -> list[Constraint]:
        """The constraints that can be checked once this point is placed, and no sooner."""
        return [constraint for constraint in self.constraints if max(constraint.points) == point]


class Match(NamedTuple):
    features: tuple[Feature, ...]
    """One for each point."""
    values: tuple[int, ...]
    """One for each constraint."""


class Hit(NamedTuple):
    query: int
    match_count: int
    matches: list[Match]
    """All of them, or only the first. They are sorted by their features."""

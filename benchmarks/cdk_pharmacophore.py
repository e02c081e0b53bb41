"""Distance queries in CDK's XML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

Distances = Sequence[tuple[str, str, float, float]]


def as_xml(groups: Mapping[str, str], queries: Mapping[str, Distances]) -> str:
    lines = [f'<group id="{name}">{escape(smarts)}</group>' for name, smarts in groups.items()]
    for name, distances in queries.items():
        constraints = (
            f'<distanceConstraint lower="{lower}" upper="{upper}" units="A">'
            f'<groupRef id="{first}"/><groupRef id="{second}"/></distanceConstraint>'
            for first, second, lower, upper in distances
        )
        lines += [f'<pharmacophore name="{name}">', *constraints, "</pharmacophore>"]
    return "\n".join(['<pharmacophoreContainer version="1.0">', *lines, "</pharmacophoreContainer>\n"])

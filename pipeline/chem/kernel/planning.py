"""What a query graph implies: which atoms could match, which are rare, and the order in which to place them.

The estimates of rarity only order the work. No answer depends on them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, reduce
from math import prod
from operator import and_, or_

from . import layout
from .layout import AROMATIC, DATIVE, DOUBLE, ELEMENT, ELEMENT_COUNT, HYDROGEN, SINGLE, TRIPLE
from .queries import RING_BOND, UNBOUNDED, Condition, Expression, Graph, Junction, bond_kinds, join

EVERY_VALUE = (1 << ELEMENT_COUNT) - 1

# Rough shares in organic molecules.
_ELEMENT_SHARES = {1: 0.8, 6: 0.72, 7: 0.1, 8: 0.12, 9: 0.02, 15: 0.002, 16: 0.015, 17: 0.01, 35: 0.003}
_OTHER_ELEMENT_SHARE = 0.0002
_ORDER_SHARES = {SINGLE: 0.52, AROMATIC: 0.4, DOUBLE: 0.07, TRIPLE: 0.003}
_RARELY_NONZERO = (layout.CHARGE, layout.ISOTOPE, layout.RADICALS)


@cache
def possible_values(expression: Expression, trait: int) -> int:
    """A bit for each value that a matching atom may have, for a trait that is never negative."""
    if isinstance(expression, Junction):
        parts = (possible_values(part, trait) for part in expression.parts)
        return reduce(and_, parts, EVERY_VALUE) if expression.needs_all else reduce(or_, parts, 0)
    if expression.graph and not expression.negated and trait == ELEMENT:
        return possible_values(expression.graph.atoms[0], trait)
    if expression.trait != trait:
        return EVERY_VALUE
    low, high = max(expression.low, 0), min(expression.high, ELEMENT_COUNT - 1)
    inside = (2 << high) - (1 << low) if low <= high else 0
    return EVERY_VALUE ^ inside if expression.negated else inside


def may_be_hydrogen(expression: Expression) -> bool:
    return bool(possible_values(expression, ELEMENT) >> HYDROGEN & 1)


@cache
def conditions(expression: Expression) -> tuple[Condition, ...]:
    if isinstance(expression, Condition):
        return (expression,)
    return tuple(condition for part in expression.parts for condition in conditions(part))


def required_graphs(expression: Expression) -> Iterator[Graph]:
    """The recursive SMARTS that every matching atom must start."""
    for part in expression.parts if isinstance(expression, Junction) and expression.needs_all else [expression]:
        if isinstance(part, Condition) and part.graph and not part.negated:
            yield part.graph


@cache
def element_share(elements: int) -> float:
    common = [share for element, share in _ELEMENT_SHARES.items() if elements >> element & 1]
    return sum(common) + _OTHER_ELEMENT_SHARE * (elements.bit_count() - len(common))


def _share_within_element(expression: Expression) -> float:
    if isinstance(expression, Junction):
        shares = [_share_within_element(part) for part in expression.parts]
        return prod(shares) if expression.needs_all else min(sum(shares), 1.0)
    if expression.trait == ELEMENT or expression.negated or expression.high == UNBOUNDED:
        return 1.0
    if expression.trait in _RARELY_NONZERO:
        return 1.0 if expression.low <= 0 <= expression.high else 0.02
    return 0.1 if expression.graph else 0.5


@cache
def atom_share(expression: Expression) -> float:
    return element_share(possible_values(expression, ELEMENT)) * _share_within_element(expression)


@cache
def bond_share(kinds: int) -> float:
    return sum(share for order, share in _ORDER_SHARES.items() if kinds & bond_kinds(order))


@dataclass
class PlannedStep:
    atom: int
    expression: Expression
    parent: int = -1
    kinds: int = 0
    closures: dict[int, int] = field(default_factory=dict)
    """The kinds of its bonds to other earlier steps."""
    in_ring: bool = False


def neighbours_of(graph: Graph) -> list[dict[int, int]]:
    neighbours: list[dict[int, int]] = [{} for _ in graph.atoms]
    for first, second, kinds in graph.bonds:
        neighbours[first][second] = neighbours[second][first] = kinds
    return neighbours


def _order_steps(graph: Graph, from_first_atom: bool) -> list[PlannedStep]:
    """Start at the rarest atom. Go on by a bond that closes a ring if there is one, otherwise by the rarest."""
    neighbours, shares = neighbours_of(graph), [atom_share(atom) for atom in graph.atoms]

    def as_start(atom: int) -> float:
        return shares[atom] * min((bond_share(k) * shares[n] for n, k in neighbours[atom].items()), default=1.0) ** 0.5

    steps: list[PlannedStep] = []
    places: dict[int, int] = {}
    frontier: dict[int, float] = {0: 0.0} if from_first_atom else {}
    while len(steps) < len(graph.atoms):
        if frontier:
            atom = min(reversed(frontier), key=frontier.__getitem__)
            del frontier[atom]
        else:
            atom = min((atom for atom in range(len(graph.atoms)) if atom not in places), key=as_start)
        step = PlannedStep(atom, graph.atoms[atom])
        for neighbour, kinds in neighbours[atom].items():
            if neighbour in places:
                step.closures[places[neighbour]] = kinds
            else:
                frontier[neighbour] = 0.0 if neighbour in frontier else bond_share(kinds) * shares[neighbour]
        if step.closures:
            step.parent = max(step.closures)
            step.kinds = step.closures.pop(step.parent)
        places[atom] = len(steps)
        steps.append(step)
    return steps


def _require_rings(steps: list[PlannedStep]) -> None:
    """A cycle of the query can only lie on ring bonds, unless one of its bonds may be dative."""
    for place, step in enumerate(steps):
        for target, kinds in step.closures.items():
            path, ends = [], [place, target]
            while ends[0] != ends[1]:
                ends.sort()
                path.append(steps[ends[1]])
                ends[1] = path[-1].parent
            if reduce(or_, (part.kinds for part in path), kinds) & bond_kinds(DATIVE):
                continue
            step.closures[target] &= RING_BOND
            steps[ends[0]].in_ring = True
            for part in path:
                part.kinds &= RING_BOND
                part.in_ring = True


@cache
def _with_hints(expression: Expression) -> Expression:
    """Put each recursive SMARTS after the other parts, and after what a class can tell of its first atom."""
    if isinstance(expression, Junction):
        parts = sorted(map(_with_hints, expression.parts), key=is_late)
        return join(expression.needs_all, *parts)
    if expression.graph and not expression.negated:
        return join(True, _class_part(expression.graph.atoms[0]), expression)
    return expression


def _class_part(expression: Expression) -> Expression:
    if isinstance(expression, Junction):
        return join(expression.needs_all, *map(_class_part, expression.parts))
    return join(True) if is_late(expression) else expression


@cache
def is_late(expression: Expression) -> bool:
    """Whether it takes more than an atom's class to evaluate."""
    return any(condition.trait >= layout.FIRST_LATE_TRAIT for condition in conditions(expression))


@cache
def _refined(expression: Expression, degree: int, in_ring: bool) -> Expression:
    implied = [Condition(layout.DEGREE, degree, UNBOUNDED)] if degree > 1 + in_ring else []
    implied += [Condition(layout.RING_BONDS, 1, UNBOUNDED)] if in_ring else []
    return join(True, *implied, _with_hints(expression))


def plan(graph: Graph, from_first_atom: bool) -> list[PlannedStep]:
    """The steps of a match. Each also asks for what its place in the graph implies, so as to fail early."""
    steps = _order_steps(graph, from_first_atom)
    _require_rings(steps)
    is_real = [not (graph.adds_hydrogens and may_be_hydrogen(atom)) for atom in graph.atoms]
    neighbours = neighbours_of(graph)
    for step in steps:
        degree = sum(is_real[neighbour] for neighbour in neighbours[step.atom])
        step.expression = _refined(step.expression, degree, step.in_ring)
    return steps

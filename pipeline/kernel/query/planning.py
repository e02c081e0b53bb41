"""What a query graph implies: which atoms could match, which are rare, and the order in which to place them.

The estimates of rarity only order the work. No answer depends on them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from math import prod, sqrt
from operator import and_, or_

from .. import layout
from ..layout import AROMATIC, DATIVE, DOUBLE, ELEMENT, ELEMENT_COUNT, HYDROGEN, SINGLE, TRIPLE
from .queries import RING_BOND, UNBOUNDED, Condition, Expression, Graph, Junction, bond_kinds, join, remembered

Bonds = frozenset[tuple[int, int]]

EVERY_VALUE = (1 << ELEMENT_COUNT) - 1

# Rough shares in organic molecules.
_ELEMENT_SHARES = {1: 0.8, 6: 0.72, 7: 0.1, 8: 0.12, 9: 0.02, 15: 0.002, 16: 0.015, 17: 0.01, 35: 0.003}
_OTHER_ELEMENT_SHARE = 0.0002
_ORDER_SHARES = {SINGLE: 0.52, AROMATIC: 0.4, DOUBLE: 0.07, TRIPLE: 0.003}
_SHARES_BY_DEGREE = (1.0, 1.0, 0.8, 0.35, 0.04)  # of those that have at least this one
_CYCLE_SHARES = {5: 0.3, 6: 1.0, 9: 0.2, 10: 0.2}
_MOST_CYCLES_SUMMED = 6
_RARELY_NONZERO = (layout.CHARGE, layout.ISOTOPE, layout.RADICALS)


@remembered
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


@remembered
def conditions(expression: Expression) -> tuple[Condition, ...]:
    if isinstance(expression, Condition):
        return (expression,)
    return tuple(condition for part in expression.parts for condition in conditions(part))


def required_graphs(expression: Expression) -> Iterator[Graph]:
    """The recursive SMARTS that every matching atom must start."""
    for part in expression.parts if isinstance(expression, Junction) and expression.needs_all else [expression]:
        if isinstance(part, Condition) and part.graph and not part.negated:
            yield part.graph


@remembered
def element_share(elements: int) -> float:
    common = [share for element, share in _ELEMENT_SHARES.items() if elements >> element & 1]
    return sum(common) + _OTHER_ELEMENT_SHARE * (elements.bit_count() - len(common))


def _share_within_element(expression: Expression) -> float:
    if isinstance(expression, Junction):
        shares = [_share_within_element(part) for part in expression.parts]
        return prod(shares) if expression.needs_all else min(sum(shares), 1.0)
    if expression.trait == ELEMENT or expression.negated or expression.high == UNBOUNDED:
        return 1.0
    if expression.trait == layout.ON_CYCLE:
        return _CYCLE_SHARES.get(expression.low, 0.02)
    if expression.trait in _RARELY_NONZERO:
        return 1.0 if expression.low <= 0 <= expression.high else 0.02
    # The rest of a recursive SMARTS is dear to test, so it should not make its atom look like a good start.
    return _share_within_element(expression.graph.atoms[0]) if expression.graph else 0.5


@remembered
def atom_share(expression: Expression) -> float:
    return element_share(possible_values(expression, ELEMENT)) * _share_within_element(expression)


@remembered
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
    twin: int = -1
    """The start of an equal, earlier fragment."""
    ring_neighbours: set[int] = field(default_factory=set)
    cycle_lengths: set[int] = field(default_factory=set)
    """Of the query's cycles that it is on."""


def neighbours_of(graph: Graph) -> list[dict[int, int]]:
    neighbours: list[dict[int, int]] = [{} for _ in graph.atoms]
    for first, second, kinds in graph.bonds:
        neighbours[first][second] = neighbours[second][first] = kinds
    return neighbours


def split_fragments(graph: Graph) -> list[list[int]]:
    """The atoms of each connected part, the first atom's part first."""
    neighbours, seen, fragments = neighbours_of(graph), set[int](), []
    for start in range(len(graph.atoms)):
        if start not in seen:
            fragment = [start]
            seen.add(start)
            for atom in fragment:
                fragment += neighbours[atom].keys() - seen
                seen.update(neighbours[atom])
            fragments.append(fragment)
    return fragments


def subgraph(graph: Graph, atoms: list[int]) -> Graph:
    places = {atom: place for place, atom in enumerate(atoms)}
    bonds = tuple((places[first], places[second], kinds) for first, second, kinds in graph.bonds if first in places)
    return replace(graph, atoms=tuple(graph.atoms[atom] for atom in atoms), bonds=bonds, marks=())


def _order_steps(graph: Graph, from_first_atom: bool) -> list[PlannedStep]:
    """Start each fragment, largest first, at its rarest atom. Go on by closing a ring, or else by the rarest bond."""
    neighbours, shares = neighbours_of(graph), [atom_share(atom) for atom in graph.atoms]

    def as_start(atom: int) -> float:
        onward = (bond_share(kinds) * shares[neighbour] for neighbour, kinds in neighbours[atom].items())
        return shares[atom] * sqrt(min(onward, default=1.0)) * _SHARES_BY_DEGREE[min(len(neighbours[atom]), 4)]

    fragments = sorted(split_fragments(graph)[from_first_atom:], key=len, reverse=True)
    steps: list[PlannedStep] = []
    places: dict[int, int] = {}
    for start in [0] * from_first_atom + [min(fragment, key=as_start) for fragment in fragments]:
        frontier = {start: 0.0}
        while frontier:
            atom = min(reversed(frontier), key=frontier.__getitem__)
            del frontier[atom]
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


def _order_twins(steps: list[PlannedStep], from_first_atom: bool) -> None:
    """Equal fragments can change places, so only one of their orders need be tried."""
    starts = [place for place, step in enumerate(steps) if step.parent < 0][from_first_atom:]
    latest: dict[object, int] = {}
    for start, end in pairwise([*starts, len(steps)] if len(starts) > 1 else []):
        shape = tuple(
            (
                step.expression,
                max(step.parent - start, -1),
                step.kinds,
                *((to - start, k) for to, k in step.closures.items()),
            )
            for step in steps[start:end]
        )
        steps[start].twin, latest[shape] = latest.get(shape, -1), start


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
            for part in path:
                part.kinds &= RING_BOND
            for first, second in [(step, steps[target]), *((part, steps[part.parent]) for part in path)]:
                first.ring_neighbours.add(second.atom)
                second.ring_neighbours.add(first.atom)


def _cycles(steps: list[PlannedStep]) -> Iterator[set[int]]:
    """The places on each simple cycle that is short enough to be noted; in a query of many rings, only on some."""
    to_root: list[Bonds] = []
    for place, step in enumerate(steps):
        to_root.append(to_root[step.parent] | {(step.parent, place)} if step.parent >= 0 else frozenset())
    closed = [to_root[at] ^ to_root[to] | {(to, at)} for at, step in enumerate(steps) for to in step.closures]
    sums: list[Bonds] = [frozenset()]
    for cycle in closed[:_MOST_CYCLES_SUMMED]:
        sums += [bonds ^ cycle for bonds in sums]
    for bonds in (*sums[1:], *closed[_MOST_CYCLES_SUMMED:]):
        places = {place for bond in bonds for place in bond}
        if len(places) == len(bonds) <= layout.LONGEST_NOTED_CYCLE and _is_connected(bonds):
            yield places


def _is_connected(bonds: Bonds) -> bool:
    reached = set(min(bonds))
    for _ in bonds:
        reached.update(*(bond for bond in bonds if not reached.isdisjoint(bond)))
    return all(reached.issuperset(bond) for bond in bonds)


def _note_cycle_lengths(steps: list[PlannedStep]) -> None:
    for places in _cycles(steps):
        for place in places:
            steps[place].cycle_lengths.add(len(places))


@remembered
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


@remembered
def is_late(expression: Expression) -> bool:
    """Whether it takes more than an atom's class to evaluate."""
    return any(condition.trait >= layout.FIRST_LATE_TRAIT for condition in conditions(expression))


@remembered
def _refined(expression: Expression, degree: int, ring_bonds: int, cycle_lengths: tuple[int, ...]) -> Expression:
    implied = [Condition(layout.DEGREE, degree, UNBOUNDED)] if degree > max(ring_bonds, 1) else []
    implied += [Condition(layout.RING_BONDS, ring_bonds, UNBOUNDED)] if ring_bonds else []
    implied += [Condition(layout.ON_CYCLE, length) for length in cycle_lengths]
    return join(True, *implied, _with_hints(expression))


def plan(graph: Graph, from_first_atom: bool, with_cycles: bool) -> list[PlannedStep]:
    """The steps of a match. Each also asks for what its place in the graph implies, so as to fail early."""
    steps = _order_steps(graph, from_first_atom)
    _require_rings(steps)
    if with_cycles:
        _note_cycle_lengths(steps)
    is_real = [not (graph.adds_hydrogens and may_be_hydrogen(atom)) for atom in graph.atoms]
    neighbours = neighbours_of(graph)
    for step in steps:
        bonds = {other: kinds for other, kinds in neighbours[step.atom].items() if is_real[other]}
        ring_bonds = len(step.ring_neighbours.union(other for other, kinds in bonds.items() if not kinds & ~RING_BOND))
        chain_bonds = sum(not kinds & RING_BOND for kinds in bonds.values())
        ring_bonds = max(ring_bonds, 2) if ring_bonds else 0  # a ring that reaches an atom also leaves it
        degree = max(len(bonds), ring_bonds + chain_bonds)
        step.expression = _refined(step.expression, degree, ring_bonds, tuple(sorted(step.cycle_lengths)))
    if not graph.marks:
        _order_twins(steps, from_first_atom)
    return steps

"""RDKit's parsed query as a graph of atom expressions and sets of bond kinds.

Negation is pushed down to single conditions. What the kernel cannot evaluate becomes an UNKNOWN condition or makes the
graph inexact, so that the graph matches whatever the query does, and a match that rests on it goes to RDKit.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from operator import and_, or_
from typing import Any

from rdkit import Chem, rdBase

from ...chem.query import Query
from ...chem.stereo import CENTRE, DOUBLE_BOND, Mark, marks_of
from .. import layout
from ..layout import AROMATIC, DATIVE, DOUBLE, IN_RING, QUADRUPLE, SINGLE, TRIPLE

Node = dict[str, Any]
UNBOUNDED = 2**30
remembered = lru_cache(maxsize=1 << 15)  # a few thousand expressions recur through any list of queries


@dataclass(frozen=True)
class Condition:
    """A trait lies in a range, or, for the trait RECURSIVE, the atom starts a match of `graph`."""

    trait: int
    low: int = 0
    high: int = 0
    negated: bool = False
    graph: Graph | None = None


@dataclass(frozen=True, eq=False)
class Junction:
    """Made only by `join`, which reuses equal ones, so that they can be hashed by identity."""

    needs_all: bool
    parts: tuple[Expression, ...]


Expression = Condition | Junction


@dataclass(frozen=True, eq=False)
class Graph:
    atoms: tuple[Expression, ...]
    bonds: tuple[tuple[int, int, int], ...]
    """Two atoms, and a bit for each kind of bond that may join them."""
    exact: bool
    adds_hydrogens: bool
    marks: tuple[Mark, ...] = ()
    """The stereo that a match must have."""


def bond_kinds(*orders: int) -> int:
    return sum(1 << order | 1 << (order | IN_RING) for order in orders)


ANY_BOND = (1 << layout.BOND_KINDS) - 1
RING_BOND = ANY_BOND >> IN_RING << IN_RING

ORDERS = {1: SINGLE, 2: DOUBLE, 3: TRIPLE, 4: QUADRUPLE, 12: AROMATIC, 17: DATIVE}  # by RDKit's number
_BOND_SETS = {
    "BondNull": ANY_BOND,
    "BondInRing": RING_BOND,
    "SingleOrAromaticBond": bond_kinds(SINGLE, AROMATIC),
}
_COUNTS = {
    "AtomAtomicNum": layout.ELEMENT,
    "AtomFormalCharge": layout.CHARGE,
    "AtomExplicitDegree": layout.DEGREE,
    "AtomTotalDegree": layout.CONNECTIONS,
    "AtomImplicitHCount": layout.IMPLICIT_HYDROGENS,
    "AtomHCount": layout.TOTAL_HYDROGENS,
    "AtomTotalValence": layout.TOTAL_VALENCE,
    "AtomRingBondCount": layout.RING_BONDS,
    "AtomInNRings": layout.RING_COUNT,
    "AtomMinRingSize": layout.SMALLEST_RING,
    "AtomRingSize": layout.RING_SIZE,
    "AtomIsotope": layout.ISOTOPE,
    "AtomNonHydrogenDegree": layout.HEAVY_DEGREE,
    "AtomNumHeteroatomNeighbors": layout.HETERO_NEIGHBOURS,
    "AtomNumAliphaticHeteroatomNeighbors": layout.ALIPHATIC_HETERO_NEIGHBOURS,
    "AtomHybridization": layout.HYBRIDISATION,
}
_AT_LEAST_ONE = {
    "AtomIsAromatic": layout.IS_AROMATIC,
    "AtomInRing": layout.RING_BONDS,
    "AtomHasRingBond": layout.RING_BONDS,
    "AtomHasImplicitH": layout.IMPLICIT_HYDROGENS,
    "AtomHasHeteroatomNeighbors": layout.HETERO_NEIGHBOURS,
    "AtomHasAliphaticHeteroatomNeighbors": layout.ALIPHATIC_HETERO_NEIGHBOURS,
}
# The tags by which RDKit's JSON names its comparisons.
_EQUAL, _AT_MOST, _AT_LEAST, _BETWEEN, _RING_EQUAL = 33, 35, 37, 38, 41
_AROMATIC_TYPE = 1000
_STEREO_SYMBOL = re.compile(r"[@/\\|]")


@remembered
def _junction(needs_all: bool, parts: tuple[Expression, ...]) -> Junction:
    return Junction(needs_all, parts)


def join(needs_all: bool, *parts: Expression) -> Expression:
    flat: list[Expression] = []
    for part in parts:
        flat.extend(part.parts if isinstance(part, Junction) and part.needs_all == needs_all else [part])
    return flat[0] if len(flat) == 1 else _junction(needs_all, tuple(flat))


def constant(value: bool) -> Expression:
    return join(value)


def _equals(trait: int, value: int, negated: bool = False) -> Condition:
    return Condition(trait, value, value, negated)


def _bounds(node: Node) -> tuple[int, int] | None:
    tag, value = node["tag"], min(node.get("val", 0), UNBOUNDED)
    if tag == _BETWEEN and not node["ends"]:
        return min(node["lower"], UNBOUNDED), min(node["upper"], UNBOUNDED)
    if tag == _RING_EQUAL and value < 0:
        return 1, UNBOUNDED
    equal = (value, value)
    return {_EQUAL: equal, _RING_EQUAL: equal, _AT_MOST: (-UNBOUNDED, value), _AT_LEAST: (value, UNBOUNDED)}.get(tag)


def _in_range(trait: int, low: int, high: int, negated: bool, adds_hydrogens: bool) -> Expression:
    if adds_hydrogens and trait == layout.IMPLICIT_HYDROGENS:
        return constant((low <= 0 <= high) != negated)
    if adds_hydrogens and trait == layout.DEGREE:
        trait = layout.CONNECTIONS
    if trait == layout.RING_SIZE and high <= 0:
        return Condition(layout.UNKNOWN)  # RDKit's answer for `k0` is an accident of how it encodes "no"
    # Whether an atom is in any ring can be told without finding the rings.
    if trait in (layout.RING_COUNT, layout.SMALLEST_RING) and (low, high) in ((0, 0), (1, UNBOUNDED)):
        trait = layout.RING_BONDS
    return Condition(trait, low, high, negated)


def _primitive(node: Node, negated: bool, adds_hydrogens: bool) -> Expression:
    name, bounds = node["descr"].rpartition("_")[2], _bounds(node)
    if name == "AtomType" and node["tag"] == _EQUAL:
        aromatic, element = divmod(node["val"], _AROMATIC_TYPE)
        conditions = _equals(layout.ELEMENT, element, negated), _equals(layout.IS_AROMATIC, aromatic, negated)
        return join(not negated, *conditions)
    if name == "AtomIsAliphatic" and bounds == (1, 1):
        return _equals(layout.IS_AROMATIC, 0, negated)
    if name in _AT_LEAST_ONE and bounds == (1, 1):
        return _in_range(_AT_LEAST_ONE[name], 1, UNBOUNDED, negated, adds_hydrogens)
    if name == "AtomNegativeFormalCharge" and bounds:
        return Condition(layout.CHARGE, -bounds[1], -bounds[0], negated)
    if name in _COUNTS and bounds:
        return _in_range(_COUNTS[name], *bounds, negated, adds_hydrogens)
    return Condition(layout.UNKNOWN)


def _bond_set(node: Node) -> int | None:
    name = node["descr"]
    if name in ("BondAnd", "BondOr"):
        parts = [kinds for child in node["children"] if (kinds := _bond_set(child)) is not None]
        kinds = reduce(and_ if name == "BondAnd" else or_, parts) if len(parts) == len(node["children"]) else None
    elif name == "BondOrder":
        kinds = bond_kinds(ORDERS[node["val"]]) if node["val"] in ORDERS else 0
    else:
        kinds = _BOND_SETS.get(name) if node.get("val", 1) == 1 else None
    return ANY_BOND ^ kinds if kinds is not None and node.get("negated") else kinds


class _JsonReader:
    """Of RDKit's accounts of a query, only its JSON shows the whole tree, recursive SMARTS included."""

    def __init__(self, adds_hydrogens: bool) -> None:
        self._adds_hydrogens = adds_hydrogens
        self._known: dict[str, Expression] = {}

    def graph(self, molecule: Node, is_marked: bool = False) -> Graph:
        """`is_marked` says that the caller gives the graph its stereo, which otherwise leaves a match in doubt."""
        (trees,) = (part for part in molecule["extensions"] if part["name"] == "rdkitQueries")
        stated = zip(molecule["atoms"], trees["atomQueries"], strict=True)
        atoms = tuple(
            _with_chirality(self._atom(tree), not is_marked and atom.get("stereo") in ("cw", "ccw"))
            for atom, tree in stated
        )
        bonds, exact = [], True
        for bond, tree in zip(molecule["bonds"], trees.get("bondQueries", []), strict=True):
            kinds = _bond_set(tree)
            # RDKit also compares the direction of a dative bond.
            exact &= kinds is not None and (is_marked or "stereo" not in bond) and ORDERS.get(bond.get("bo")) != DATIVE
            bonds.append((bond["atoms"][0], bond["atoms"][1], ANY_BOND if kinds is None else kinds))
        return Graph(atoms, tuple(bonds), exact, self._adds_hydrogens)

    def _atom(self, tree: Node) -> Expression:
        key = repr(tree)
        if key not in self._known:
            self._known[key] = self._expression(tree, False)
        return self._known[key]

    def _expression(self, node: Node, negated: bool) -> Expression:
        name = node["descr"]
        negated ^= node.get("negated", False)
        if name in ("AtomAnd", "AtomOr"):
            return join((name == "AtomAnd") != negated, *(self._expression(part, negated) for part in node["children"]))
        if name == "AtomNull":
            return constant(not negated)
        if name == "RecursiveStructure":
            return Condition(layout.RECURSIVE, negated=negated, graph=self.graph(node["subquery"]))
        return _primitive(node, negated, self._adds_hydrogens)


def _with_chirality(expression: Expression, is_chiral: bool) -> Expression:
    return join(True, expression, Condition(layout.CHIRALITY)) if is_chiral else expression


def _plain_atom(atom: Chem.Atom) -> Expression:
    """An atom of a molecule asks for its element, and for whatever else about it is not zero."""
    if atom.HasQuery():
        return Condition(layout.UNKNOWN)
    parts: list[Expression] = [_equals(layout.ELEMENT, atom.GetAtomicNum())]
    if atom.GetAtomicNum() != layout.DUMMY:
        stated = {
            layout.CHARGE: atom.GetFormalCharge(),
            layout.ISOTOPE: atom.GetIsotope(),
            layout.RADICALS: atom.GetNumRadicalElectrons(),
        }
        parts += [_equals(trait, value) for trait, value in stated.items() if value]
    elif atom.GetIsotope():
        parts.append(join(False, _equals(layout.ISOTOPE, 0), _equals(layout.ISOTOPE, atom.GetIsotope())))
    return join(True, *parts)


def _plain_graph(query: Query) -> Graph:
    bonds, exact = [], True
    for bond in query.pattern.GetBonds():
        order = None if bond.HasQuery() else ORDERS.get(int(bond.GetBondType()))
        exact &= order not in (None, DATIVE)
        bonds.append((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), ANY_BOND if order is None else bond_kinds(order)))
    return Graph(tuple(map(_plain_atom, query.pattern.GetAtoms())), tuple(bonds), exact, query.adds_hydrogens)


def _with_marks(graph: Graph, query: Query) -> Graph:
    """Added hydrogens have no stereo in the kernel, and a bond may be cis or trans without saying of which atoms."""
    marks = tuple(mark for mark in marks_of(query.pattern) if mark.kind in (CENTRE, DOUBLE_BOND))
    doubles = sum(bond.GetStereo() > Chem.BondStereo.STEREOANY for bond in query.pattern.GetBonds())
    are_all_known = doubles == sum(mark.kind == DOUBLE_BOND for mark in marks)
    if not are_all_known or (marks and query.adds_hydrogens) or any(len(mark.sides[0]) > 4 for mark in marks):
        return replace(graph, exact=False)
    return replace(graph, marks=marks)


class QueryReader:
    def __init__(self) -> None:
        self._readers = [_JsonReader(adds_hydrogens) for adds_hydrogens in (False, True)]

    def read(self, query: Query) -> Graph | None:
        """None if RDKit's JSON cannot be trusted to say what the query means."""
        graph = self._without_stereo(query)
        return _with_marks(graph, query) if graph and _STEREO_SYMBOL.search(query.text) else graph

    def _without_stereo(self, query: Query) -> Graph | None:
        if not query.pattern.GetAtomWithIdx(0).HasQuery():
            return _plain_graph(query)
        if ")_" in query.text:  # recursive SMARTS that share a number share one answer, and the JSON omits the number
            return None
        try:
            with rdBase.BlockLogs():
                (molecule,) = json.loads(Chem.MolToJSON(query.pattern))["molecules"]
            return self._readers[query.adds_hydrogens].graph(molecule, is_marked=True)
        except (KeyError, RuntimeError, ValueError):  # some atoms or bonds have no query, or RDKit cannot write one
            return _plain_graph(query)

"""Centres that RDKit marks, above all from 3D coordinates, though they may tell no two substances apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

from rdkit import Chem

_CHALCOGENS = (8, 16, 34)
_LONGEST_BRIDGE = 3  # with longer ones, a bridgehead can point inwards
_MOST_ATOMS_BESIDE_A_FUSION = 4  # bicyclo[3.1.0]hexane is always cis, and bicyclo[3.2.0]heptane is not


def is_inverted_by_a_proton(centre: Chem.Atom) -> bool:
    """As a phosphorus with =O and OH is: the two differ only in where a proton or a charge is drawn."""
    if centre.GetAtomicNum() == 6:
        return False
    ends = [
        (atom.GetAtomicNum(), atom.GetIsotope())
        for atom in centre.GetNeighbors()
        if atom.GetDegree() == 1 and atom.GetAtomicNum() in _CHALCOGENS
    ]
    return len(set(ends)) < len(ends)


def fixed_by_a_cage(mol: Chem.Mol, centres: Collection[int]) -> set[int]:
    """Bridgeheads such as the nitrogen of quinine, whose hand follows from that of a carbon among the centres."""
    carbons = {centre for centre in centres if mol.GetAtomWithIdx(centre).GetAtomicNum() == 6}
    return {centre for cage in cages(mol, centres) if cage & carbons for centre in cage - carbons}


def cages(mol: Chem.Mol, centres: Collection[int]) -> list[set[int]]:
    """The bridgeheads among the centres, in sets that small rings let invert only all at once."""
    found: list[set[int]] = []
    for centre in centres:
        if opposite := set(_opposite_bridgeheads(mol.GetAtomWithIdx(centre))):
            cage = {centre} | opposite.intersection(centres)
            found = [each for each in found if not each & cage] + [cage.union(*(each for each in found if each & cage))]
    return found


def _opposite_bridgeheads(centre: Chem.Atom) -> Iterator[int]:
    if sum(bond.IsInRing() for bond in centre.GetBonds()) < 3:
        return
    bridges = defaultdict(list)
    for _, *bridge, end in _ring_paths(centre, (centre.GetIdx(),)):
        bridges[end].append(bridge)
    yield from (end for end, each in bridges.items() if any(map(_are_rigid, combinations(each, 3))))


def _ring_paths(last: Chem.Atom, path: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    for bond in last.GetBonds():
        atom = bond.GetOtherAtom(last)
        if bond.IsInRing() and atom.GetIdx() not in path:
            yield (longer := (*path, atom.GetIdx()))
            if len(path) <= _LONGEST_BRIDGE:
                yield from _ring_paths(atom, longer)


def _are_rigid(bridges: tuple[list[int], ...]) -> bool:
    atoms = [atom for bridge in bridges for atom in bridge]
    return len(set(atoms)) == len(atoms) and (all(bridges) or len(atoms) <= _MOST_ATOMS_BESIDE_A_FUSION)

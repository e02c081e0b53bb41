"""Bridgeheads that small rings let invert only all at once, so that the hand of one gives that of the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import TypeAlias

from rdkit import Chem

from .stereo import CENTRE, Mark, centre_mark, neighbours_of, put_mark

Path: TypeAlias = tuple[int, ...]

_BRIDGEHEAD = Chem.MolFromSmarts("[x3,x4;X4,X3&v3&!#6&!#5;A]")
_LONGEST_BRIDGE = 3  # with longer ones, a bridgehead can point inwards
_MOST_ATOMS_BESIDE_A_FUSION = 4  # bicyclo[3.1.0]hexane is always cis, and bicyclo[3.2.0]heptane is not


def fixed_by_a_carbon(mol: Chem.Mol, centres: Collection[int]) -> set[int]:
    """Bridgeheads such as the nitrogen of quinine, whose hand follows from that of a carbon among the centres."""
    carbons = {centre for centre in centres if mol.GetAtomWithIdx(centre).GetAtomicNum() == 6}
    return {centre for cage in cages(mol, centres) if cage & carbons for centre in cage - carbons}


def cages(mol: Chem.Mol, centres: Collection[int]) -> list[set[int]]:
    """The bridgeheads among the centres, in sets that invert together."""
    found: list[set[int]] = []
    for centre in centres:
        if opposite := opposite_bridgeheads(mol, centre):
            cage = {centre} | opposite.intersection(centres)
            found = [each for each in found if not each & cage] + [cage.union(*(each for each in found if each & cage))]
    return found


def opposite_bridgeheads(mol: Chem.Mol, centre: int) -> set[int]:
    return {bridges[0][-1] for bridges in _rigid_bridges(mol.GetAtomWithIdx(centre))}


def with_cages_completed(mol: Chem.Mol) -> Chem.Mol:
    """With a mark on each bridgehead whose hand follows from another's. If there is none, it is `mol` itself."""
    groups = {atom.GetIdx(): place for place, group in enumerate(mol.GetStereoGroups()) for atom in group.GetAtoms()}
    joined = defaultdict(list)
    whole = None
    for (index,) in mol.GetSubstructMatches(_BRIDGEHEAD):
        if not mol.GetAtomWithIdx(index).GetChiralTag():
            implied = {(mark, groups.get(source)) for source, mark in _implied_marks(mol, index)}
            if len(implied) == 1:  # with more, the marks contradict each other
                ((mark, group),) = implied
                put_mark(whole := whole or Chem.RWMol(mol), mark)
                joined[group].append(index)
    if whole is None:
        return mol
    whole.SetStereoGroups(
        [
            Chem.CreateStereoGroup(
                group.GetGroupType(),
                whole,
                [atom.GetIdx() for atom in group.GetAtoms()] + joined[place],
                [bond.GetIdx() for bond in group.GetBonds()],
            )
            for place, group in enumerate(mol.GetStereoGroups())
        ]
    )
    return with_cages_completed(whole.GetMol())


def _implied_marks(mol: Chem.Mol, centre: int) -> Iterator[tuple[int, Mark]]:
    """Each with the bridgehead that implies it. Seen from their two ends, three bridges turn opposite ways."""
    neighbours = neighbours_of(mol, centre)
    for bridges in _rigid_bridges(mol.GetAtomWithIdx(centre)):
        if (source := centre_mark(mol.GetAtomWithIdx(bridges[0][-1]))) and source.kind == CENTRE:
            near, far = ({bridge[step]: place for place, bridge in enumerate(bridges)} for step in (1, -2))
            there = source.value({atom: far.get(atom, 3) for atom in source.sides[0]})
            mark = Mark(CENTRE, (centre,), (neighbours,), True)
            here = mark.value({atom: near.get(atom, 3) for atom in neighbours})
            yield source.middle, mark.mirrored() if here == there else mark


def _rigid_bridges(centre: Chem.Atom) -> Iterator[tuple[Path, ...]]:
    """Each three paths from it to an opposite bridgehead."""
    if sum(bond.IsInRing() for bond in centre.GetBonds()) < 3:
        return
    paths = defaultdict(list)
    for path in _ring_paths(centre, (centre.GetIdx(),)):
        paths[path[-1]].append(path)
    for each in paths.values():
        yield from filter(_are_rigid, combinations(each, 3))


def _ring_paths(last: Chem.Atom, path: Path) -> Iterator[Path]:
    for bond in last.GetBonds():
        atom = bond.GetOtherAtom(last)
        if bond.IsInRing() and atom.GetIdx() not in path:
            yield (longer := (*path, atom.GetIdx()))
            if len(path) <= _LONGEST_BRIDGE:
                yield from _ring_paths(atom, longer)


def _are_rigid(paths: tuple[Path, ...]) -> bool:
    bridges = [path[1:-1] for path in paths]
    atoms = [atom for bridge in bridges for atom in bridge]
    return len(set(atoms)) == len(atoms) and (all(bridges) or len(atoms) <= _MOST_ATOMS_BESIDE_A_FUSION)

"""Stereo that RDKit's perception drops: that of allenes and cumulenes, and along an axis through symmetric rings.

Spiro[3.3]heptanes, alkylidenecyclohexanes and quinone diimines have such an axis. RDKit also drops the nitrogens of
Tröger's base, and reads no phosphine from 3D coordinates. Once the marks are back on the molecule, `marks_of` finds
them like any other, and so they reach the key and the checks of the writers.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations

from rdkit import Chem

from .cages import opposite_bridgeheads
from .numbering import NumberingSearch, bare_graph
from .stereo import (
    CENTRE,
    CUMULATED,
    STEREO_DONE,
    Mark,
    chain_mark,
    chain_through,
    ends_of,
    marks_of,
    neighbours_of,
    put_mark,
    symmetry_classes,
)

_RESTORED = "_hasDroppedStereo"
_SPIRO_ATOM = Chem.MolFromSmarts("[x4]")
_CHAIN = Chem.MolFromSmarts("[C;D2;!r3;!r4;!r5;!r6;!r7](=*)=*")
_RING_DOUBLE_BOND = Chem.MolFromSmarts("[x2&D3&A]=!@[D2,D3;^2]")
_RING_CENTRE = Chem.MolFromSmarts("[x2,x4;D3,D4;X4,#15,#16,#33,#34;A]")
_LONE_PAIR = Chem.MolFromSmarts("[P,As,N&x3;v3;H0,H1;!$(*=,#*)]")


def has_dropped_stereo(mol: Chem.Mol) -> bool:
    """Whether marks have been put back on it."""
    return bool(mol.HasProp(_RESTORED))


def droppable_marks(mol: Chem.Mol) -> list[Mark]:
    """One of either sense for each place where RDKit may drop stereo. Most molecules have none."""
    spiro_atoms, doubles, insides = map(mol.GetSubstructMatches, (_SPIRO_ATOM, _RING_DOUBLE_BOND, _CHAIN))
    pyramids = [atom for (atom,) in mol.GetSubstructMatches(_LONE_PAIR) if _holds_its_hand(mol, atom)]
    if not (spiro_atoms or doubles or insides or pyramids):
        return []
    ranks = symmetry_classes(mol)

    def is_in_symmetric_ring(index: int) -> bool:
        bonds = mol.GetAtomWithIdx(index).GetBonds()
        beside = [ranks[bond.GetOtherAtomIdx(index)] for bond in bonds if bond.IsInRing()]
        return len(set(beside)) < len(beside)

    chains = {chain_through(mol, inside) for inside, *_ in insides}
    chains = {chain for chain in chains if all(_is_trigonal_carbon(mol, chain[end]) for end in (0, -1))}
    centres = []
    chains |= {ends for ends in doubles if any(map(is_in_symmetric_ring, ends))}
    if chains or any(map(is_in_symmetric_ring, [*pyramids, *(atom for (atom,) in spiro_atoms)])):
        centres = [atom for (atom,) in mol.GetSubstructMatches(_RING_CENTRE) if is_in_symmetric_ring(atom)]
    marks = [chain_mark(mol, chain) for chain in sorted(chains)]
    marks += [_centre(mol, atom) for atom in centres]
    marks += [mark for atom in pyramids if (mark := _centre(mol, atom)).is_settled_by(ranks)]
    return [mark for mark in marks if all(side and not _has_twin_ends(mol, side, ranks) for side in mark.sides)]


def _centre(mol: Chem.Mol, index: int) -> Mark:
    return Mark(CENTRE, (index,), (neighbours_of(mol, index),), True)


def _holds_its_hand(mol: Chem.Mol, index: int) -> bool:
    """A nitrogen does only in a cage, and there it needs no mark if a carbon can have one."""
    if mol.GetAtomWithIdx(index).GetAtomicNum() != 7:
        return True
    opposite = [mol.GetAtomWithIdx(atom).GetAtomicNum() for atom in opposite_bridgeheads(mol, index)]
    return bool(opposite) and 6 not in opposite


def _is_trigonal_carbon(mol: Chem.Mol, index: int) -> bool:
    """Ketenimines and carbodiimides invert too quickly to have isomers."""
    atom = mol.GetAtomWithIdx(index)
    return bool(atom.GetAtomicNum() == 6 and atom.GetDegree() > 1 and atom.GetTotalDegree() == 3)


def _has_twin_ends(mol: Chem.Mol, side: Sequence[int], ranks: list[int]) -> bool:
    ends = [ranks[atom] for atom in side if mol.GetAtomWithIdx(atom).GetDegree() == 1]
    return len(set(ends)) < len(ends)


def telling_marks(mol: Chem.Mol, marks: Sequence[Mark]) -> list[Mark]:
    """Those of the marks that the molecule lacks, and whose other sense would make another isomer of it."""
    if not marks:
        return []
    own, ranks = marks_of(mol), symmetry_classes(mol)
    taken = {frozenset(mark.atoms) for mark in own}
    marks = [mark for mark in marks if frozenset(mark.atoms) not in taken]
    every = [*own, *marks]
    has_twins = len({tuple(mark.place(ranks)) for mark in every}) < len(every)
    ties = sum(len(side) - len({ranks[atom] for atom in side}) for mark in every for side in mark.sides)
    if not has_twins and ties < 2:  # a lone pair of equal neighbours can be swapped with no other effect
        return [mark for mark in marks if mark.is_settled_by(ranks)]
    graph = bare_graph(mol)

    @cache
    def isomer(*mirrored: Mark) -> str:
        senses = [mark.mirrored() if mark in mirrored else mark for mark in every]
        return NumberingSearch(graph, senses, [], []).best().description

    idle = [mark for mark in marks if not mark.is_settled_by(ranks) and isomer(mark) == isomer()]
    # Among three of a kind, one can stand in for another, so that only two together tell.
    twins = (pair for pair in combinations(idle, 2) if pair[0].place(ranks) == pair[1].place(ranks))
    paired = {mark for pair in twins if isomer(*pair) != isomer() for mark in pair}
    return [mark for mark in marks if mark not in idle or mark in paired]


def with_marks_restored(
    mol: Chem.Mol, marks: Sequence[Mark], groups: Iterable[tuple[Chem.StereoGroupType, set[int]]]
) -> Chem.Mol:
    """With those of the marks that tell, each in its stereo group. If none does, it is `mol` itself."""
    if not (marks := telling_marks(mol, marks)):
        return mol
    whole = Chem.RWMol(mol)
    for mark in marks:
        put_mark(whole, mark)
    if any(mark.kind not in (CENTRE, *CUMULATED) for mark in marks):
        Chem.SetDoubleBondNeighborDirections(whole)
    for kind, atoms in groups:
        if restored := atoms.intersection(mark.middle for mark in marks if mark.is_chiral):
            whole.SetStereoGroups(list(_groups_joined_by(whole, restored, kind, atoms)))
    whole.SetBoolProp(_RESTORED, True)
    keep_marks(whole)
    return whole.GetMol()


def _groups_joined_by(
    mol: Chem.RWMol, restored: set[int], kind: Chem.StereoGroupType, members: set[int]
) -> Iterator[Chem.StereoGroup]:
    atoms, bonds = set(restored), []
    for group in mol.GetStereoGroups():
        if members.isdisjoint(atoms_in(group)):
            yield group
        else:
            atoms.update(atom.GetIdx() for atom in group.GetAtoms())
            bonds += [bond.GetIdx() for bond in group.GetBonds()]
    yield Chem.CreateStereoGroup(kind, mol, sorted(atoms), bonds)


def restored_from(marked: Chem.Mol, marks: Sequence[Mark], mol: Chem.Mol) -> Chem.Mol:
    """`mol` is what RDKit's perception has left of `marked`."""
    groups = ((group.GetGroupType(), atoms_in(group)) for group in marked.GetStereoGroups())
    return with_marks_restored(mol, marks, groups)


def droppable_among(mol: Chem.Mol, marks: Sequence[Mark]) -> list[Mark]:
    places = {frozenset(mark.atoms) for mark in droppable_marks(mol)} if marks else set()
    return [mark for mark in marks if frozenset(mark.atoms) in places]


def is_perceived_again(mol: Chem.Mol) -> bool:
    """Whether RDKit has dropped the marks once more, as even `FindMolChiralCenters` does. Its own note is computed."""
    return has_dropped_stereo(mol) and mol.HasProp(STEREO_DONE) and STEREO_DONE not in mol.GetPropNames(True, False)


def atoms_in(group: Chem.StereoGroup) -> set[int]:
    return {atom.GetIdx() for atom in group.GetAtoms()}.union(*map(ends_of, group.GetBonds()))


def keep_marks(mol: Chem.Mol) -> None:
    """RDKit's writers perceive stereo anew unless it is noted as done, and sanitizing clears RDKit's own note."""
    mol.ClearProp(STEREO_DONE)
    mol.SetIntProp(STEREO_DONE, 1)


def forget_dropped_stereo(mol: Chem.Mol) -> None:
    """Before it is perceived anew."""
    mol.ClearProp(_RESTORED)
    for index, *_ in mol.GetSubstructMatches(_CHAIN):
        mol.GetAtomWithIdx(index).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)

"""The stereoisomers that a molecule leaves open."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rdkit import Chem

from .cages import cages, fixed_by_a_carbon, with_cages_completed
from .identity import is_inverted_by_a_proton, substance_key
from .molecules import Molecule
from .relative_flag import CHIRAL_FLAG, forget_flag, has_relative_flag
from .stereo import AXIS, CENTRE, Mark, bonds_of, chain_mark, ends_of, groups_of, marks_of, neighbours_of, put_mark
from .tidying import with_stereo_perceived

Choice = tuple[Mark, ...]
"""Marks that an isomer has either as they are, or all mirrored."""

_TRIES_AN_ISOMER = 8
_OTHER_HAND = {
    Chem.BondStereo.STEREOATROPCW: Chem.BondStereo.STEREOATROPCCW,
    Chem.BondStereo.STEREOATROPCCW: Chem.BondStereo.STEREOATROPCW,
}


class Isomers(NamedTuple):
    molecules: list[Molecule]
    """None if the molecule is one isomer already."""
    are_all: bool


def isomers_of(mol: Molecule, most: int) -> Isomers:
    """Each substance once, so a meso form does not come twice. They have no coordinates."""
    groups, unstated = _groups(mol), _unstated(mol)
    choices = [*groups, *((mark,) for mark in unstated)]
    if not choices:
        return Isomers([], True)
    bare, found = _without_doubts(mol), dict[str, Molecule]()
    for number in _numbers(1 << len(choices), most):
        isomer = _isomer(bare, choices, number)
        found.setdefault(substance_key(isomer), isomer)
        if len(found) > most:
            break
    if not groups and list(found) == [substance_key(mol)]:
        return Isomers([], True)
    return Isomers(list(found.values())[:most], len(found) <= most and 1 << len(choices) <= _tries(most))


def _tries(most: int) -> int:
    return max(256, _TRIES_AN_ISOMER * most)


def _numbers(count: int, most: int) -> Iterator[int]:
    """Each bit stands for a choice. Counting would vary only the first few, where it cannot go through all."""
    if count <= most:
        yield from range(count)
    elif count <= _tries(most):
        draws = random.Random(count)
        yield from sorted(range(count), key=lambda _: draws.random())
    else:
        draws = random.Random(count)
        yield from (draws.getrandbits(count.bit_length() - 1) for _ in range(_tries(most)))


def _groups(mol: Molecule) -> list[Choice]:
    marks = marks_of(mol)
    if has_relative_flag(mol):
        return [handed] if (handed := tuple(mark for mark in marks if mark.is_chiral and type(mark) is Mark)) else []
    return [group.marks for group in groups_of(mol, marks)]


def _unstated(mol: Molecule) -> list[Mark]:
    """Of the bridgeheads that can only invert together, there is one at most."""
    stated = marks_of(mol)
    places = {frozenset(mark.atoms) for mark in stated}
    centres, doubles = [], []
    for each in Chem.FindPotentialStereo(Chem.Mol(mol)):
        if each.type == Chem.StereoType.Atom_Tetrahedral and frozenset([each.centeredOn]) not in places:
            centres += [] if is_inverted_by_a_proton(mol.GetAtomWithIdx(each.centeredOn)) else [each.centeredOn]
        elif each.type == Chem.StereoType.Bond_Double:
            mark = chain_mark(mol, ends_of(mol.GetBondWithIdx(each.centeredOn)))
            doubles += [mark] if frozenset(mark.atoms) not in places and _has_sides(mol, mark) else []
    marked = {mark.middle for mark in stated if mark.kind == CENTRE}
    for cage in cages(mol, [*marked, *centres]):
        leader = None if cage & marked else min(cage, key=lambda at: (mol.GetAtomWithIdx(at).GetAtomicNum() != 6, at))
        centres = [centre for centre in centres if centre == leader or centre not in cage]
    return [*(Mark(CENTRE, (centre,), (neighbours_of(mol, centre),), True) for centre in centres), *doubles]


def _has_sides(mol: Molecule, double: Mark) -> bool:
    """The hydrogen of an imine has no fixed side, and a cumulated chain is no plain double bond."""
    bonds = (
        mol.GetBondBetweenAtoms(end, other)
        for end, side in zip(double.ends, double.sides, strict=True)
        for other in side
    )
    return all(double.sides) and all(bond.GetBondType() != Chem.BondType.DOUBLE for bond in bonds)


def _without_doubts(mol: Molecule) -> Molecule:
    """With no stereo groups, no wavy or crossed bonds, and no drawing that could contradict new marks."""
    bare = Chem.RWMol(mol)
    bare.SetStereoGroups([])
    bare.RemoveAllConformers()
    bare.ClearProp(CHIRAL_FLAG)
    forget_flag(bare)
    for bond in bonds_of(bare):
        bond.SetBondDir(Chem.BondDir.NONE)
        for name in ("_UnknownStereo", "_MolFileBondStereo", "_MolFileBondCfg"):
            bond.ClearProp(name)
        if bond.GetStereo() == Chem.BondStereo.STEREOANY:
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    return bare.GetMol()


def _isomer(bare: Molecule, choices: Sequence[Choice], number: int) -> Molecule:
    mol = Chem.Mol(bare)
    for bit, marks in enumerate(choices):
        for mark in marks:
            if mark.kind != AXIS:
                put_mark(mol, mark.mirrored() if number >> bit & 1 else mark)
            elif number >> bit & 1:
                axis = mol.GetBondBetweenAtoms(*mark.atoms)
                axis.SetStereo(_OTHER_HAND[axis.GetStereo()])
    Chem.SetDoubleBondNeighborDirections(mol)  # RDKit tells by these whether two branches differ
    return with_stereo_perceived(_with_carbon_bridgeheads(mol))


def _with_carbon_bridgeheads(mol: Molecule) -> Molecule:
    """Toolkits spell a nitrogen such as quinine's opposite ways, and a carbon gives its hand."""
    if (whole := with_cages_completed(mol)) is not mol:
        for index in fixed_by_a_carbon(whole, [mark.middle for mark in marks_of(whole) if mark.kind == CENTRE]):
            whole.GetAtomWithIdx(index).SetChiralTag(mol.GetAtomWithIdx(index).GetChiralTag())
    return whole

"""A molecule's stereo in terms that hold under any numbering of its atoms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, TypeAlias

from rdkit import Chem

Labels: TypeAlias = Mapping[int, int] | Sequence[int]
"""A number for each atom that matters, by its index."""

CENTRE, DOUBLE_BOND, AXIS, COORDINATION = (
    "stereocentres",
    "double bond stereo",
    "atropisomerism",
    "coordination geometry",
)

STEREO_DONE = "_StereochemDone"
"""RDKit sets this property once it has perceived a molecule's stereo."""

_Tag, _Stereo = Chem.ChiralType, Chem.BondStereo
_TETRAHEDRAL = {_Tag.CHI_TETRAHEDRAL_CW: True, _Tag.CHI_TETRAHEDRAL_CCW: False}
_CORNERS = {_Tag.CHI_SQUAREPLANAR: 4, _Tag.CHI_TRIGONALBIPYRAMIDAL: 5, _Tag.CHI_OCTAHEDRAL: 6}
_CIS = {_Stereo.STEREOZ: True, _Stereo.STEREOCIS: True, _Stereo.STEREOE: False, _Stereo.STEREOTRANS: False}
_CLOCKWISE = {_Stereo.STEREOATROPCW: True, _Stereo.STEREOATROPCCW: False}
_PERMUTATION = "_chiralPermutation"


@dataclass(frozen=True)
class Mark:
    """One piece of stereo that is specified."""

    kind: str
    atoms: tuple[int, ...]
    """A centre, or the ends of a bond."""
    sides: tuple[tuple[int, ...], ...]
    """The other neighbours of each. Swapping two of one side reverses the sense."""
    sense: bool

    def value(self, labels: Labels) -> str:
        """The sense, with each side in the order of its labels."""
        swaps = sum(labels[first] > labels[second] for side in self.sides for first, second in combinations(side, 2))
        return "+" if self.sense ^ bool(swaps % 2) else "-"

    def place(self, labels: Labels) -> list[int]:
        return sorted(labels[atom] for atom in self.atoms)

    def is_settled_by(self, labels: Labels) -> bool:
        return all(len({labels[atom] for atom in side}) == len(side) for side in self.sides)

    def mirrored(self) -> Mark:
        return replace(self, sense=not self.sense)


@dataclass(frozen=True)
class Coordination(Mark):
    """A square-planar, trigonal-bipyramidal or octahedral centre, which has more than two arrangements."""

    centre: Chem.Atom

    def value(self, labels: Labels) -> str:
        star = Chem.RWMol()
        star.AddAtom(self.centre)
        star.GetAtomWithIdx(0).SetAtomMapNum(0)
        star.GetAtomWithIdx(0).SetNoImplicit(True)
        star.GetAtomWithIdx(0).SetNumExplicitHs(self.centre.GetTotalNumHs())
        for neighbour in self.sides[0]:
            ligand = Chem.Atom(0)
            ligand.SetIsotope(labels[neighbour] + 1)
            star.AddBond(0, star.AddAtom(ligand), Chem.BondType.SINGLE)
        return str(Chem.MolToSmiles(star))


class Group(NamedTuple):
    """Marks that are known only relative to each other."""

    symbol: str
    """`&` for a mixture of both mirror images, `o` for either one."""
    marks: tuple[Mark, ...]

    def mirrored(self) -> Group:
        return Group(self.symbol, tuple(mark.mirrored() for mark in self.marks))

    def facing(self, labels: Labels) -> Group:
        """The one of its two spellings whose first mark is positive."""
        first = min(self.marks, key=lambda mark: mark.place(labels))
        return self if first.value(labels) == "+" else self.mirrored()


def atoms_of(mol: Chem.Mol) -> Iterator[Chem.Atom]:
    """Quicker than `GetAtoms`."""
    return map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))


def bonds_of(mol: Chem.Mol) -> Iterator[Chem.Bond]:
    return map(mol.GetBondWithIdx, range(mol.GetNumBonds()))


def ends_of(bond: Chem.Bond) -> tuple[int, int]:
    return bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()


def has_axis(mol: Chem.Mol) -> bool:
    return not _CLOCKWISE.keys().isdisjoint(map(Chem.Bond.GetStereo, bonds_of(mol)))


def is_relative(group: Chem.StereoGroup) -> bool:
    return bool(group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE)


def marks_of(mol: Chem.Mol) -> list[Mark]:
    centres = (_centre_mark(atom) for atom in atoms_of(mol) if atom.GetChiralTag())
    bonds = (_bond_mark(bond) for bond in bonds_of(mol) if bond.GetStereo() > _Stereo.STEREOANY)
    return [mark for mark in (*centres, *bonds) if mark]


def _centre_mark(atom: Chem.Atom) -> Mark | None:
    index, tag = atom.GetIdx(), atom.GetChiralTag()
    neighbours = tuple(bond.GetOtherAtomIdx(index) for bond in atom.GetBonds())
    if tag in _TETRAHEDRAL:
        return Mark(CENTRE, (index,), (neighbours,), _TETRAHEDRAL[tag])
    if tag in _CORNERS and atom.HasProp(_PERMUTATION) and atom.GetUnsignedProp(_PERMUTATION) and _has_isomers(atom):
        return Coordination(COORDINATION, (index,), (neighbours,), True, atom)
    return None


def _has_isomers(centre: Chem.Atom) -> bool:
    """3D coordinates give the sulfur of an SF5 group an arrangement too, but it has only one."""
    ranks = symmetry_classes(centre.GetOwningMol())
    ends = [ranks[atom.GetIdx()] for atom in centre.GetNeighbors() if atom.GetDegree() == 1]
    alike, corners = max(map(ends.count, ends), default=0), _CORNERS[centre.GetChiralTag()]
    return alike < (corners if centre.GetChiralTag() == _Tag.CHI_TRIGONALBIPYRAMIDAL else corners - 1)


def _bond_mark(bond: Chem.Bond) -> Mark | None:
    ends, stereo = ends_of(bond), bond.GetStereo()
    sides = [
        sorted(other.GetIdx() for other in end.GetNeighbors() if other.GetIdx() not in ends)
        for end in (bond.GetBeginAtom(), bond.GetEndAtom())
    ]
    if stereo in _CLOCKWISE:  # RDKit states it for the lowest neighbours
        return Mark(AXIS, ends, tuple(map(tuple, sides)), _CLOCKWISE[stereo])
    named = list(bond.GetStereoAtoms())
    if bond.GetBondType() != Chem.BondType.DOUBLE or len(named) != 2:
        return None
    named_first = (sorted(side, key=first.__ne__) for side, first in zip(sides, named, strict=True))
    return Mark(DOUBLE_BOND, ends, tuple(map(tuple, named_first)), _CIS[stereo])


def groups_of(mol: Chem.Mol, marks: Sequence[Mark]) -> list[Group]:
    groups = []
    for group in filter(is_relative, mol.GetStereoGroups()):
        places = {(atom.GetIdx(),) for atom in group.GetAtoms()} | {ends_of(bond) for bond in group.GetBonds()}
        if members := tuple(mark for mark in marks if mark.atoms in places and mark.kind in (CENTRE, AXIS)):
            groups.append(Group("&" if group.GetGroupType() == Chem.StereoGroupType.STEREO_AND else "o", members))
    return groups


def symmetry_classes(mol: Chem.Mol) -> list[int]:
    """A rank for each atom, shared by those that only stereo could tell apart."""
    return list(Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False))


def flanked_double_bonds(mol: Chem.Mol, marks: Sequence[Mark]) -> list[Chem.Bond]:
    """The unspecified ones between two that are specified. The slashes of a SMILES would specify them too."""
    doubles = [mark for mark in marks if mark.kind == DOUBLE_BOND]
    if len(doubles) < 2:
        return []
    beside = {atom for mark in doubles for side in mark.sides for atom in side}
    return [
        bond
        for bond in bonds_of(mol)
        if bond.GetBondType() == Chem.BondType.DOUBLE
        and bond.GetStereo() <= _Stereo.STEREOANY
        and beside.issuperset(ends_of(bond))
    ]

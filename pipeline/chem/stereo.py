"""A molecule's stereo in terms that hold under any numbering of its atoms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, TypeAlias

from rdkit import Chem
from rdkit.Chem import rdqueries

Labels: TypeAlias = Mapping[int, int] | Sequence[int]
"""A number for each atom that matters, by its index."""

CENTRE, DOUBLE_BOND, AXIS, COORDINATION = (
    "stereocentres",
    "double bond stereo",
    "atropisomerism",
    "coordination geometry",
)
ALLENE, CUMULENE = CUMULATED = "allene stereo", "cumulene stereo"
"""Chains of an even number of double bonds, which have two hands, and of an odd number, which are cis or trans."""

STEREO_DONE = "_StereochemDone"
"""RDKit sets this property once it has perceived a molecule's stereo."""

_Tag, _Stereo = Chem.ChiralType, Chem.BondStereo
_TETRAHEDRAL = {_Tag.CHI_TETRAHEDRAL_CW: True, _Tag.CHI_TETRAHEDRAL_CCW: False}
_CORNERS = {_Tag.CHI_SQUAREPLANAR: 4, _Tag.CHI_TRIGONALBIPYRAMIDAL: 5, _Tag.CHI_OCTAHEDRAL: 6}
_CIS = {_Stereo.STEREOZ: True, _Stereo.STEREOCIS: True, _Stereo.STEREOE: False, _Stereo.STEREOTRANS: False}
_CLOCKWISE = {_Stereo.STEREOATROPCW: True, _Stereo.STEREOATROPCCW: False}
_TAGGED = rdqueries.HasChiralTagQueryAtom()
_PERMUTATION = "_chiralPermutation"
# RDKit has no field for a cumulated chain. Its middle atom gets the allene tag, and the bonds from its ends say which
# side they are on, as slashes do. Unlike atom numbers, these outlast edits.
_SIDE_AT = ("_sideAtEnd", "_sideAtBegin")


@dataclass(frozen=True)
class Mark:
    """One piece of stereo that is specified."""

    kind: str
    atoms: tuple[int, ...]
    """A centre, the ends of a bond, or a chain of double bonds."""
    sides: tuple[tuple[int, ...], ...]
    """The other neighbours of the centre, or of each end. Swapping two of one side reverses the sense."""
    sense: bool
    """True for `@@` and for cis. A hydrogen that is no atom comes last on its side."""

    @property
    def ends(self) -> tuple[int, int]:
        return self.atoms[0], self.atoms[-1]

    @property
    def middle(self) -> int:
        return self.atoms[len(self.atoms) // 2]

    @property
    def is_chiral(self) -> bool:
        """Whether a mirror can change it."""
        return self.kind not in (DOUBLE_BOND, CUMULENE)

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

    def renumbered(self, numbers: Mapping[int, int]) -> Mark:
        """Neighbours without a number are hydrogens that are no longer atoms."""
        labels = {atom: numbers.get(atom, len(numbers)) for side in self.sides for atom in side}
        sides = tuple(tuple(sorted(numbers[atom] for atom in side if atom in numbers)) for side in self.sides)
        return Mark(self.kind, tuple(numbers[atom] for atom in self.atoms), sides, self.value(labels) == "+")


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


def is_conjugated_nitrogen(atom: Chem.Atom) -> bool:
    """RDKit takes it as flat, even in a cage."""
    return atom.GetSymbol() == "N" and any(bond.GetIsConjugated() for bond in atom.GetBonds())


def is_relative(group: Chem.StereoGroup) -> bool:
    return bool(group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE)


def marks_of(mol: Chem.Mol) -> list[Mark]:
    centres = map(centre_mark, mol.GetAtomsMatchingQuery(_TAGGED))
    bonds = (_bond_mark(bond) for bond in bonds_of(mol) if bond.GetStereo() > _Stereo.STEREOANY)
    return [mark for mark in (*centres, *bonds) if mark]


def centre_mark(atom: Chem.Atom) -> Mark | None:
    index, tag = atom.GetIdx(), atom.GetChiralTag()
    neighbours = tuple(bond.GetOtherAtomIdx(index) for bond in atom.GetBonds())
    if tag in _TETRAHEDRAL:
        return Mark(CENTRE, (index,), (neighbours,), _TETRAHEDRAL[tag])
    if tag in _CORNERS and atom.HasProp(_PERMUTATION) and atom.GetUnsignedProp(_PERMUTATION) and _has_isomers(atom):
        return Coordination(COORDINATION, (index,), (neighbours,), True, atom)
    return _cumulated_mark(atom.GetOwningMol(), index) if tag == _Tag.CHI_ALLENE else None


def neighbours_of(mol: Chem.Mol, atom: int) -> tuple[int, ...]:
    return tuple(bond.GetOtherAtomIdx(atom) for bond in mol.GetAtomWithIdx(atom).GetBonds())


def chain_through(mol: Chem.Mol, inside: int) -> tuple[int, ...]:
    """The atoms of a run of double bonds, from its lower end."""
    chain = [inside]
    for _ in range(2):
        while [bond.GetBondTypeAsDouble() for bond in mol.GetAtomWithIdx(chain[-1]).GetBonds()] == [2, 2] and (
            onwards := [atom for atom in neighbours_of(mol, chain[-1]) if atom not in chain]
        ):
            chain.append(onwards[0])
        chain.reverse()
    return min(tuple(chain), tuple(reversed(chain)))


def chain_mark(mol: Chem.Mol, chain: tuple[int, ...]) -> Mark:
    """For one double bond or a run of them. Its sense is yet to be set."""
    kind = DOUBLE_BOND if len(chain) == 2 else ALLENE if len(chain) % 2 else CUMULENE
    sides = (tuple(atom for atom in neighbours_of(mol, end) if atom not in chain) for end in (chain[0], chain[-1]))
    return Mark(kind, chain, tuple(sides), True)


def _cumulated_mark(mol: Chem.Mol, inside: int) -> Mark | None:
    mark, is_up = chain_mark(mol, chain_through(mol, inside)), {}
    for end, is_first, bond, name in _bonds_from_ends(mol, mark):
        if bond.HasProp(name):
            is_up[end] = bond.GetBoolProp(name) == is_first
    return replace(mark, sense=len(set(is_up.values())) == 1) if len(is_up) == 2 else None


def _bonds_from_ends(mol: Chem.Mol, chain: Mark) -> Iterator[tuple[int, bool, Chem.Bond, str]]:
    """Each with its end, whether it leads to the first neighbour, and the name of its property for that end."""
    for end, side in zip(chain.ends, chain.sides, strict=True):
        for neighbour in side:
            bond = mol.GetBondBetweenAtoms(end, neighbour)
            yield end, neighbour == side[0], bond, _SIDE_AT[bond.GetBeginAtomIdx() == end]


def put_mark(mol: Chem.Mol, mark: Mark) -> None:
    """Of a centre, a double bond or a cumulated chain."""
    if mark.kind == CENTRE:
        order = {atom: place for place, atom in enumerate(neighbours_of(mol, mark.middle))}
        tag = _Tag.CHI_TETRAHEDRAL_CW if mark.value(order) == "+" else _Tag.CHI_TETRAHEDRAL_CCW
        mol.GetAtomWithIdx(mark.middle).SetChiralTag(tag)
    elif mark.kind == DOUBLE_BOND:
        bond, named = mol.GetBondBetweenAtoms(*mark.atoms), [side[0] for side in mark.sides]
        bond.SetStereoAtoms(*(named if ends_of(bond) == mark.atoms else reversed(named)))
        bond.SetStereo(_Stereo.STEREOCIS if mark.sense else _Stereo.STEREOTRANS)
    elif mark.kind in CUMULATED:
        mol.GetAtomWithIdx(mark.middle).SetChiralTag(_Tag.CHI_ALLENE)
        for end, is_first, bond, name in _bonds_from_ends(mol, mark):
            bond.SetBoolProp(name, is_first == (mark.sense or end == mark.atoms[0]))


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
        places = {(kind, atom.GetIdx()) for atom in group.GetAtoms() for kind in (CENTRE, ALLENE)}
        axes = {ends_of(bond) for bond in group.GetBonds()}
        if members := tuple(
            mark for mark in marks if (mark.atoms in axes if mark.kind == AXIS else (mark.kind, mark.middle) in places)
        ):
            groups.append(Group("&" if group.GetGroupType() == Chem.StereoGroupType.STEREO_AND else "o", members))
    return groups


def symmetry_classes(mol: Chem.Mol) -> list[int]:
    """A rank for each atom, shared by those that only stereo could tell apart."""
    return list(Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False))


def flanked_double_bonds(mol: Chem.Mol, marks: Sequence[Mark]) -> list[Chem.Bond]:
    """The unspecified ones between two that are specified. The slashes of a SMILES would specify them too."""
    doubles = [mark for mark in marks if not mark.is_chiral]
    if len(doubles) < 2:
        return []
    beside = {atom for mark in doubles for side in mark.sides for atom in side}
    specified = {frozenset(mark.ends) for mark in doubles}
    found: dict[frozenset[int], Chem.Bond] = {}  # of a cumulene, one bond stands for all
    for bond in bonds_of(mol):
        if bond.GetBondType() == Chem.BondType.DOUBLE and not beside.isdisjoint(ends := ends_of(bond)):
            chain = max(ends, *(chain_through(mol, end) for end in ends if end not in beside), (), key=len)
            if len(chain) % 2 == 0:
                found.setdefault(frozenset((chain[0], chain[-1])), bond)
    return [bond for ends, bond in found.items() if ends <= beside and ends not in specified]

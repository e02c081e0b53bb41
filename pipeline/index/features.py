"""The features of an RDKit molecule, as `kernel/screen/features.py` gives them for the records that it decides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from ..chem.molecules import Molecule
from ..chem.stereo import atoms_of, bonds_of, ends_of
from ..kernel import layout
from ..kernel.layout import AROMATIC, DOUBLE, HYDROGEN, IN_RING, ORDER_BITS, OXYGEN, SINGLE, TRIPLE
from ..kernel.query.queries import ORDERS
from ..kernel.screen.layout import (
    ANGLE,
    ANGLE_ATOM_BITS,
    ARM_BITS,
    AROMATIC_LINK,
    ATOM,
    BOND,
    BOND_ATOM_BITS,
    EXTRA_ORDERS,
    FIELDS,
    HASH_BITS,
    KIND_WIDTH,
    MULTIPLIER,
    ORDER_WIDTH,
    OXO_GROUPS,
    PATH_BITS,
    SHIFTS,
    SKELETON_ROUNDS,
    UNSCREENED,
)
from .paths import path_bits, scrambled

_OF_ANGLES, _OF_BONDS = (1 << ANGLE_ATOM_BITS) - 1, (1 << BOND_ATOM_BITS) - 1
_OTHER_ORDER = 0

Kinds = list[dict[int, int]]
"""For each atom, the kind of its bond to each neighbour."""


def features_of(mol: Molecule) -> list[int]:
    """The skeleton, the words of the paths, and then the keys."""
    elements, kinds = [atom.GetAtomicNum() for atom in atoms_of(mol)], _kinds_of(mol)
    paths = path_bits(elements, [{other: kind & ORDER_BITS for other, kind in own.items()} for own in kinds])
    bits = np.zeros(PATH_BITS, np.bool_)
    bits[slice(None) if paths is None else list(paths)] = True
    words = np.packbits(bits, bitorder="little").view("<i8").tolist()
    return [_skeleton(elements, kinds), *words, *set(_keys(mol, kinds))]


def skeleton_of(mol: Molecule) -> int:
    """The molecule need not be sanitised."""
    neighbours = [[other.GetIdx() for other in atom.GetNeighbors()] for atom in atoms_of(mol)]
    return _skeleton([atom.GetAtomicNum() for atom in atoms_of(mol)], neighbours)


def atom_code(traits: Mapping[int, int]) -> int:
    """A trait that is not given may have any value."""
    code = 0
    for (trait, width, offset), shift in zip(FIELDS, SHIFTS, strict=False):
        highest = (1 << width) - 1
        value = traits[trait] + offset if trait in traits else highest
        code |= (value if 0 <= value < highest else highest) << shift
    return code


def traits_of_bonds(arms: Sequence[tuple[int, int]]) -> dict[int, int]:
    """From the order of each of an atom's bonds, and the element at its other end."""
    extra = sum(order - SINGLE for order, _ in arms if order in (DOUBLE, TRIPLE))
    return {EXTRA_ORDERS: extra, OXO_GROUPS: arms.count((DOUBLE, OXYGEN))}


def _kinds_of(mol: Molecule) -> Kinds:
    kinds: Kinds = [{} for _ in range(mol.GetNumAtoms())]
    for bond in bonds_of(mol):
        (first, second), order = ends_of(bond), ORDERS.get(int(bond.GetBondType()), _OTHER_ORDER)
        kinds[first][second] = kinds[second][first] = order | IN_RING * bond.IsInRing()
    return kinds


def _atom_codes(mol: Molecule, kinds: Kinds) -> Iterator[int]:
    rings = mol.GetRingInfo()
    for index, atom in enumerate(atoms_of(mol)):
        arms = [(kind & ORDER_BITS, mol.GetAtomWithIdx(other).GetAtomicNum()) for other, kind in kinds[index].items()]
        yield atom_code(
            {
                **traits_of_bonds(arms),
                layout.ELEMENT: atom.GetAtomicNum(),
                layout.IS_AROMATIC: atom.GetIsAromatic(),
                layout.TOTAL_HYDROGENS: atom.GetTotalNumHs(True),
                layout.CHARGE: atom.GetFormalCharge(),
                layout.DEGREE: atom.GetDegree(),
                layout.CONNECTIONS: atom.GetTotalDegree(),
                layout.TOTAL_VALENCE: atom.GetTotalValence(),
                layout.RING_BONDS: sum(kind >= IN_RING for kind in kinds[index].values()),
                layout.SMALLEST_RING: rings.MinAtomRingSize(index),
                layout.ISOTOPE: atom.GetIsotope(),
                layout.RADICALS: atom.GetNumRadicalElectrons(),
            }
        )


def _keys(mol: Molecule, kinds: Kinds) -> Iterator[int]:
    codes, is_aromatic = list(_atom_codes(mol, kinds)), [atom.GetIsAromatic() for atom in atoms_of(mol)]
    yield from [UNSCREENED] * mol.HasQuery()
    for atom, code in enumerate(codes):
        yield ATOM | code
        for other, kind in kinds[atom].items():
            lower, higher = sorted((code & _OF_BONDS, codes[other] & _OF_BONDS))
            yield BOND | (higher << BOND_ATOM_BITS | lower) << KIND_WIDTH | kind
            yield from _flags(kind, is_aromatic[atom] and is_aromatic[other])
        arms = ((codes[other] & _OF_ANGLES) << ORDER_WIDTH | kind & ORDER_BITS for other, kind in kinds[atom].items())
        for lower, higher in combinations(sorted(arms), 2):
            yield ANGLE | (higher << ARM_BITS | lower) << ANGLE_ATOM_BITS | code & _OF_ANGLES


def _flags(kind: int, joins_aromatic_atoms: bool) -> Iterator[int]:
    if joins_aromatic_atoms and kind == SINGLE | IN_RING:
        yield AROMATIC_LINK
    if kind & ORDER_BITS == _OTHER_ORDER or (kind & ORDER_BITS == AROMATIC and not joins_aromatic_atoms):
        yield UNSCREENED


def _skeleton(elements: Sequence[int], neighbours: Sequence[Iterable[int]]) -> int:
    codes = [scrambled(element) * (element != HYDROGEN) for element in elements]
    for _ in range(SKELETON_ROUNDS):
        sums = (
            code * MULTIPLIER + sum(codes[other] for other in own) for code, own in zip(codes, neighbours, strict=True)
        )
        codes = [scrambled(each) * (element != HYDROGEN) for each, element in zip(sums, elements, strict=True)]
    return sum(codes) & HASH_BITS

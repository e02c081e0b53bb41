"""Compiled: atom pairs (Carhart, Smith and Venkataraghavan, J. Chem. Inf. Comput. Sci. 1985, 25, 64), as in RDKit.

Each two atoms of a fragment hash their codes and the distance between them.
"""

import numpy as np

from .. import deferrals as why
from ..layout import DONOR, ELEMENT_COUNT, Molecule
from ..perceive.hybridisation import IN_DOUBT, SP3, hybridisation
from ..read.graph import measure_from
from ..toolchain.jit import compiled
from .bits import count_bit, folded, list_own_bits, mixed, set_bit
from .layout import Fingerprint

LONGEST_DISTANCE = 30
BITS_A_COUNT = 4  # as bits, a count says whether it reaches 1, 2, 4 and 8

_LISTED_ELEMENTS = (5, 6, 7, 8, 9, 14, 15, 16, 17, 33, 34, 35, 51, 52, 53)
ELEMENT_CODES = np.full(ELEMENT_COUNT, len(_LISTED_ELEMENTS))
ELEMENT_CODES[list(_LISTED_ELEMENTS)] = range(len(_LISTED_ELEMENTS))


@compiled
def _pi_electrons(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    unsaturation = atom.valence - atom.degree + (atom.flags & DONOR != 0)
    if atom.aromatic or not unsaturation:
        return atom.aromatic
    kind = hybridisation(mol, index)
    if kind == IN_DOUBT:
        mol.doubt = why.GEOMETRY
    return 0 if kind == SP3 else unsaturation


@compiled
def _code(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    return int(ELEMENT_CODES[atom.element] << 5 | _pi_electrons(mol, index) % 3 << 3 | atom.degree % 7)


@compiled
def _add_pair(fingerprint: Fingerprint, first: int, second: int, distance: int) -> None:
    code = mixed(mixed(mixed(0, min(first, second)), distance), max(first, second))
    width = 1 if fingerprint.wants_counts else BITS_A_COUNT
    count_bit(fingerprint, width * folded(code, fingerprint.size // width))


@compiled
def _spell_counts_as_bits(fingerprint: Fingerprint) -> None:
    for first in fingerprint.listed_bits[: list_own_bits(fingerprint)]:
        count, fingerprint.counts[first] = fingerprint.counts[first], 0
        for power in range(1, BITS_A_COUNT):
            set_bit(fingerprint, first + power * (count >> power != 0))


@compiled
def atom_pairs(mol: Molecule, fingerprint: Fingerprint) -> None:
    codes = fingerprint.atom_codes
    for index in range(mol.atom_count):
        codes[index] = _code(mol, index)
    for first in range(mol.atom_count):
        measure_from(mol, first)
        for second in range(first):
            if 0 < mol.distances[second] <= LONGEST_DISTANCE:
                _add_pair(fingerprint, codes[first], codes[second], mol.distances[second])
    if not fingerprint.wants_counts:
        _spell_counts_as_bits(fingerprint)

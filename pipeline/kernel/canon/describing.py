"""Compiled: notes what ranking and writing read of each atom, so that neither needs to look at the bonds again."""

import numpy as np

from ..layout import (
    AROMATIC,
    AROMATIC_TRIPLE,
    BOND_KINDS,
    CIS,
    DATIVE,
    DOUBLE,
    DUMMY,
    GROUP_UNIT,
    MAX_RANKED_CONNECTIONS,
    ORDER_BITS,
    QUADRUPLE,
    SINGLE,
    TRIPLE,
    Atom,
    Bond,
    Molecule,
)
from ..toolchain.jit import compiled
from .layout import GROUPED, MARKED, NO_ATOM, RANK_WIDTH, USUAL_SLOTS, Canon

_CODES = {SINGLE: 0, DOUBLE: 1, TRIPLE: 4, QUADRUPLE: 5, AROMATIC: 6}  # 2 and 3 are for cis and trans
BOND_CODES = np.array([_CODES.get(kind & ORDER_BITS, 0) for kind in range(BOND_KINDS)])
NO_NEIGHBOURS = sum(NO_ATOM << 16 * slot for slot in range(USUAL_SLOTS))
MAX_ISOTOPE = 511
# The low fields of a first key, which leaves room for an index.
# A count of the bonds with each code sorts as the list of those codes would.
COUNT_WIDTH = 3
RING_SET_NEIGHBOUR, IS_CENTRE, GROUP_KIND = (1 << 7 * COUNT_WIDTH + shift for shift in (0, 3, 4))
TRAITS_SHIFT = 7 * COUNT_WIDTH + 6


@compiled
def _traits(atom: Atom) -> int:
    """RDKit compares charges without their sign, so negative ones come last."""
    return (((atom.degree << 7 | atom.element) << 9 | atom.isotope) << 3 | atom.hydrogens) << 4 | atom.charge & 15


@compiled
def _bond_code(bond: Bond) -> int:
    return int(BOND_CODES[bond.kind] + (bond.mark == AROMATIC_TRIPLE) * (BOND_CODES[AROMATIC] - BOND_CODES[TRIPLE]))


@compiled
def first_key(mol: Molecule, index: int) -> int:
    """As `describe` gives it."""
    key = _traits(mol.atoms[index]) << TRAITS_SHIFT
    for slot in range(mol.atoms[index].degree):
        key += 1 << COUNT_WIDTH * _bond_code(mol.bonds[mol.links[index, slot].bond])
    return key


@compiled
def _describe_atoms(mol: Molecule, canon: Canon) -> bool:
    """Return whether they are all of a kind that the kernel writes."""
    is_plain, highest_degree, metals = not mol.has_map_numbers, 0, 0
    for index in range(mol.atom_count):
        atom, own = mol.atoms[index], canon.atoms[index]
        own.key, own.notes, own.usual_neighbours, own.usual_codes = _traits(atom) << TRAITS_SHIFT, 0, NO_NEIGHBOURS, 0
        is_plain &= (atom.degree + atom.hydrogens <= MAX_RANKED_CONNECTIONS) & (atom.isotope <= MAX_ISOTOPE)
        is_plain &= atom.element != DUMMY
        highest_degree, metals = max(highest_degree, atom.degree), metals | mol.periodic[atom.element].metal
    canon.has_metal, canon.has_long_keys = metals, highest_degree > USUAL_SLOTS
    return is_plain


@compiled
def describe(mol: Molecule, canon: Canon) -> bool:
    """Without stereo. Return whether the molecule has only atoms and bonds that the kernel writes."""
    is_plain = _describe_atoms(mol, canon)
    for index in range(mol.bond_count if is_plain else 0):
        bond = mol.bonds[index]
        code, first, second = _bond_code(bond), bond.first, bond.second
        for end, other in ((first, second), (second, first)):
            atom = canon.atoms[end]
            slot, atom.slots, atom.key = atom.slots, atom.slots + 1, atom.key + (1 << COUNT_WIDTH * code)
            atom.neighbours[slot], atom.codes[slot] = other, code << RANK_WIDTH
        is_plain &= bond.kind != DATIVE
    return is_plain


@compiled
def _list_bonds(mol: Molecule, canon: Canon, index: int) -> None:
    """A centre's, as RDKit first has them: by falling code, and then in their own order."""
    atom, stated = canon.atoms[index], mol.stereo.atoms[index].stated_order
    for slot in range(mol.atoms[index].degree):
        place = 0
        for other in range(mol.atoms[index].degree):
            place += (-atom.codes[other], stated[other], other) < (-atom.codes[slot], stated[slot], slot)
        canon.bond_lists[index, place] = slot


@compiled
def _describe_centre(mol: Molecule, canon: Canon, index: int) -> None:
    atom, stereo = canon.atoms[index], mol.stereo.atoms[index]
    atom.hand = stereo.hand
    atom.key += IS_CENTRE + (GROUP_KIND * (stereo.group % GROUP_UNIT) if canon.style == GROUPED else 0)
    for slot in range(mol.atoms[index].degree if stereo.ring_set else 0):
        canon.atoms[atom.neighbours[slot]].key += RING_SET_NEIGHBOUR
    if mol.stereo.may_be_symmetric:
        _list_bonds(mol, canon, index)


@compiled
def _describe_double_bond(mol: Molecule, canon: Canon, index: int) -> None:
    plain = BOND_CODES[DOUBLE]
    code = plain + 1 + mol.stereo.bond_labels[index] - CIS
    for end in (mol.bonds[index].first, mol.bonds[index].second):
        canon.atoms[end].key += (1 << COUNT_WIDTH * code) - (1 << COUNT_WIDTH * plain)
        for slot in range(mol.atoms[end].degree):
            if mol.links[end, slot].bond == index:
                canon.atoms[end].codes[slot] = code << RANK_WIDTH


@compiled
def describe_stereo(mol: Molecule, canon: Canon) -> None:
    """As much as the style shows in the SMILES itself."""
    stereo, is_shown = mol.stereo, canon.style in (MARKED, GROUPED)
    canon.has_slashes = is_shown and stereo.double_count > 0
    if is_shown and stereo.centre_count + stereo.double_count:
        for index in stereo.doubles[: stereo.double_count]:
            _describe_double_bond(mol, canon, index)
        for index in stereo.centres[: stereo.centre_count]:
            _describe_centre(mol, canon, index)
        canon.has_long_keys |= stereo.may_be_symmetric or canon.style == GROUPED
    for index in range(mol.bond_count if canon.has_slashes else 0):
        canon.bonds[index].slash = canon.bonds[index].slash_count = 0

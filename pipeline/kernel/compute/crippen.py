"""Compiled: logP and molar refractivity (Wildman and Crippen, J. Chem. Inf. Comput. Sci. 1999, 39, 868).

Each atom, and each hydrogen, has the type of the first pattern that it matches. Nearly all patterns look only at the
atom's neighbours, so the outcome is remembered by those. The exceptions look through an oxygen.
"""

import numpy as np

from ..layout import (
    CRIPPEN_MEMO_BITS,
    CRIPPEN_SUMMED,
    CRIPPEN_TYPES,
    DONOR,
    HYDROGEN,
    ORDER_BITS,
    OXYGEN,
    Atom,
    Molecule,
)
from ..match.patterns import matches_at, program_at
from ..match.screens import prepare
from ..pattern_lists import crippen_types
from ..toolchain.jit import compiled, hash_slot
from .match_limit import doubt_if_crowded
from .neighbours import total_hydrogens

_TYPES = crippen_types()
UNTYPED = len(_TYPES)
LOGP = np.array([*(each.logp for each in _TYPES), 0.0])
REFRACTIVITY = np.array([*(each.molar_refractivity for each in _TYPES), 0.0])

NEIGHBOUR_WIDTH, MOST_NEIGHBOURS = 15, 4
USUAL_HYDROGENS = 4


@compiled
def _as_neighbour(atom: Atom) -> int:
    """All that a pattern asks of a neighbour, with room for the order of the bond."""
    return (atom.element << 5 | (atom.charge & 15) << 1 | atom.aromatic) << 3


@compiled
def _list_neighbours(mol: Molecule) -> None:
    """Pack each atom's neighbours into its word of `surroundings`."""
    surroundings = mol.surroundings
    for index in range(mol.atom_count):
        mol.as_neighbour[index], surroundings[index] = _as_neighbour(mol.atoms[index]), 0
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        for end, other in ((bond.first, bond.second), (bond.second, bond.first)):
            surroundings[end] = surroundings[end] << NEIGHBOUR_WIDTH | mol.as_neighbour[other] | bond.kind & ORDER_BITS


@compiled
def _depends_on_more(mol: Molecule, index: int) -> bool:
    """Whether the type may hang on atoms that the memo's key leaves out."""
    atom = mol.atoms[index]
    if atom.element == HYDROGEN:
        return atom.degree > 1 or (atom.degree == 1 and mol.atoms[mol.links[index, 0].atom].element == OXYGEN)
    is_ether = (atom.degree == 2) & (atom.valence == 2) & (total_hydrogens(atom) == 0) & (atom.flags & DONOR == 0)
    return (atom.element == OXYGEN) & (atom.degree > 1) & (not is_ether)


@compiled
def _first_type(mol: Molecule, atom: int) -> int:
    program = program_at(mol.programs[CRIPPEN_TYPES])
    found = 0
    while found < UNTYPED and not matches_at(mol, program, found, atom):
        found += 1
    return found


@compiled
def _match_types(mol: Molecule, index: int) -> tuple[int, int]:
    atom = mol.atoms[index]
    if prepare(mol, program_at(mol.programs[CRIPPEN_TYPES])):
        return UNTYPED, UNTYPED
    return _first_type(mol, index), _first_type(mol, mol.links[index, atom.degree].atom) if atom.hydrogens else UNTYPED


@compiled
def _types(mol: Molecule, index: int) -> tuple[int, int]:
    """Of an atom, and of its hydrogens. A terminal oxygen is known by the atom that it is on."""
    atom = mol.atoms[index]
    centre = mol.links[index, 0].atom if (atom.element == OXYGEN) & (atom.degree == 1) else index
    if _depends_on_more(mol, index) | (mol.atoms[centre].degree > MOST_NEIGHBOURS):
        return _match_types(mol, index)
    centre_state, neighbours = mol.atoms[centre].state << 1 | mol.atoms[centre].aromatic, mol.surroundings[centre]
    memo = mol.crippen_memo[hash_slot(atom.state + 3 * centre_state + 5 * neighbours, CRIPPEN_MEMO_BITS)]
    is_same = (memo.own_state == atom.state) & (memo.centre_state == centre_state) & (memo.neighbours == neighbours)
    if not (is_same & memo.is_filled):
        memo.atom_type, memo.hydrogen_type = _match_types(mol, index)
        memo.own_state, memo.centre_state, memo.neighbours = atom.state, centre_state, neighbours
        memo.is_filled = not mol.doubt
    return memo.atom_type, memo.hydrogen_type


@compiled
def _append_hydrogens(mol: Molecule, listed: int, hydrogen_type: int, count: int) -> int:
    """Writing a few too many costs less than a branch on their number."""
    for place in range(USUAL_HYDROGENS):
        mol.hydrogen_types[listed + place] = hydrogen_type
    for place in range(USUAL_HYDROGENS, count):
        mol.hydrogen_types[listed + place] = hydrogen_type
    return listed + count


@compiled
def _sum_contributions(mol: Molecule) -> None:
    """In RDKit's order: the atoms, and then the hydrogens that it adds."""
    if mol.progress & CRIPPEN_SUMMED:
        return
    mol.progress |= CRIPPEN_SUMMED
    doubt_if_crowded(mol)
    _list_neighbours(mol)
    logp_sum = refractivity_sum = 0.0
    hydrogens = 0
    for index in range(mol.atom_count):
        atom_type, hydrogen_type = _types(mol, index)
        logp_sum += LOGP[atom_type]
        refractivity_sum += REFRACTIVITY[atom_type]
        hydrogens = _append_hydrogens(mol, hydrogens, hydrogen_type, mol.atoms[index].hydrogens)
    for place in range(hydrogens):
        logp_sum += LOGP[mol.hydrogen_types[place]]
        refractivity_sum += REFRACTIVITY[mol.hydrogen_types[place]]
    mol.logp, mol.molar_refractivity = logp_sum, refractivity_sum


@compiled
def logp(mol: Molecule) -> float:
    _sum_contributions(mol)
    return mol.logp


@compiled
def molar_refractivity(mol: Molecule) -> float:
    _sum_contributions(mol)
    return mol.molar_refractivity

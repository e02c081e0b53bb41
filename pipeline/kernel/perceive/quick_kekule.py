"""Compiled: a quick proof that RDKit can kekulise a SMILES, for which the rings need not be found.

It takes one fragment of up to 64 atoms, as it was written. A set of atoms is then one word, and each atom but the first
has the bond before its own index to the atom that it follows. What is not proved here is left to `kekule.py`.
"""

from ..layout import (
    DUMMY,
    KEKULISED,
    LOWERCASE,
    MAX_MASKED_ATOMS,
    NEEDS_DOUBLE_BOND,
    TREE_ORDERED,
    WRITTEN_AROMATIC,
    Bond,
    Molecule,
)
from ..read.smiles import SYMBOL_WIDTH
from ..toolchain.jit import compiled, count_bits, lowest_bit
from .kekule import SMALL_SYSTEM


@compiled
def _is_simple_smiles(mol: Molecule) -> bool:
    is_as_written = not mol.from_molfile and mol.progress & TREE_ORDERED != 0
    is_one_fragment = mol.bond_count - mol.cycle_count == mol.atom_count - 1
    return is_as_written and is_one_fragment and mol.atom_count <= MAX_MASKED_ATOMS


@compiled
def _trace_atoms(mol: Molecule) -> tuple[int, int, int]:
    """Note the atoms on the way to each. Return those that are lowercase, that need a double bond, and dummies."""
    lowercase = waiting = dummies = mol.ancestors[0] = 0
    for index in range(mol.atom_count):
        atom, bit = mol.atoms[index], 1 << index
        mol.ancestors[index] = mol.ancestors[atom.origin >> SYMBOL_WIDTH] | bit
        lowercase |= bit if atom.flags & WRITTEN_AROMATIC else 0
        waiting |= bit if atom.flags & NEEDS_DOUBLE_BOND else 0
        dummies |= bit if atom.element == DUMMY else 0
    return lowercase, waiting, dummies


@compiled
def _trace_cycles(mol: Molecule) -> tuple[int, int]:
    """Note the atoms of each closure's cycle. Return all those, and the ones that follow another by a ring bond."""
    in_rings = followers = 0
    for cycle in range(mol.cycle_count):
        closure = mol.bonds[mol.atom_count - 1 + cycle]
        below_fork = mol.ancestors[closure.first] ^ mol.ancestors[closure.second]
        fork = mol.bonds[lowest_bit(below_fork) - 1].first
        mol.cycle_atoms[cycle] = below_fork | 1 << fork
        in_rings |= mol.cycle_atoms[cycle]
        followers |= below_fork
    return in_rings, followers


@compiled
def _list_if_lowercase(mol: Molecule, bond: Bond, count: int) -> int:
    is_lowercase = bond.kind == LOWERCASE
    bond.mark = KEKULISED if is_lowercase else bond.mark
    mol.bond_ends[count] = 1 << bond.first | 1 << bond.second
    return count + is_lowercase


@compiled
def _list_possible_double_bonds(mol: Molecule, followers: int) -> int:
    count = 0
    while followers:
        count = _list_if_lowercase(mol, mol.bonds[lowest_bit(followers) - 1], count)
        followers &= followers - 1
    for index in range(mol.atom_count - 1, mol.bond_count):
        count = _list_if_lowercase(mol, mol.bonds[index], count)
    return count


@compiled
def _left_unpaired(mol: Molecule, count: int, waiting: int) -> tuple[int, int]:
    """The atoms that still wait once each listed bond is double if it can be, going forwards and going backwards."""
    forwards = backwards = waiting
    for place in range(count):
        early, late = mol.bond_ends[place], mol.bond_ends[count - 1 - place]
        forwards = forwards if early & ~forwards else forwards ^ early
        backwards = backwards if late & ~backwards else backwards ^ late
    return forwards, backwards


@compiled
def _are_small_and_paired(mol: Molecule, waiting: int, forwards: int, backwards: int) -> bool:
    """Join the cycles that share an atom into systems. Each system may be paired in either direction."""
    holds = True
    for cycle in range(mol.cycle_count):
        system = mol.cycle_atoms[cycle]
        for earlier in range(cycle):
            system |= mol.cycle_atoms[earlier] if mol.cycle_atoms[earlier] & system else 0
        mol.cycle_atoms[cycle] = system
        is_paired = (system & forwards == 0) | (system & backwards == 0)
        holds &= is_paired & (count_bits(system & waiting) <= SMALL_SYSTEM)
    return holds


@compiled
def is_plainly_kekulisable(mol: Molecule) -> bool:
    if not _is_simple_smiles(mol):
        return False
    lowercase, waiting, dummies = _trace_atoms(mol)
    in_rings, followers = _trace_cycles(mol)
    if lowercase & ~in_rings or dummies & in_rings:
        return False
    forwards, backwards = _left_unpaired(mol, _list_possible_double_bonds(mol, followers & waiting), waiting)
    return _are_small_and_paired(mol, waiting, forwards, backwards)

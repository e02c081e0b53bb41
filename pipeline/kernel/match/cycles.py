"""Compiled: the lengths of the cycles on which each atom may lie, by which a query's cycles rule out most atoms.

Every cycle is a sum of its ring system's independent cycles, so for a small system all sums are tried.
"""

from ..layout import CYCLE_LENGTHS_FOUND, DATIVE, LONGEST_NOTED_CYCLE, Molecule, System
from ..perceive.rings import is_small, list_all_sums
from ..toolchain.jit import compiled, count_bits

ANY_LENGTH = (2 << LONGEST_NOTED_CYCLE) - 1


@compiled
def _length_bit(length: int) -> int:
    return (length <= LONGEST_NOTED_CYCLE) << min(length, LONGEST_NOTED_CYCLE)


@compiled
def _lengths_in(mol: Molecule, system: System) -> int:
    if count_bits(system.cycles) == 1:
        return _length_bit(system.size)
    if not is_small(system):
        return ANY_LENGTH
    lengths = 0
    for index in range(1, list_all_sums(mol, system)):
        lengths |= _length_bit(mol.candidates[index].size)
    return lengths


@compiled
def _has_dative_bond(mol: Molecule) -> bool:
    """It is in no ring, but a query's cycle can run through it. Such bonds come last."""
    return mol.bond_count > 0 and mol.bonds[mol.bond_count - 1].kind == DATIVE


@compiled
def find_cycle_lengths(mol: Molecule) -> None:
    if mol.progress & CYCLE_LENGTHS_FOUND:
        return
    mol.progress |= CYCLE_LENGTHS_FOUND
    outside_rings = ANY_LENGTH if _has_dative_bond(mol) else 0
    for index in range(mol.atom_count):
        mol.atoms[index].cycle_lengths = outside_rings
    for index in range(mol.system_count):
        system = mol.systems[index]
        lengths = _lengths_in(mol, system)
        for place in range(system.start, system.start + system.size):
            bond = mol.bonds[mol.members[place]]
            mol.atoms[bond.first].cycle_lengths |= lengths
            mol.atoms[bond.second].cycle_lengths |= lengths

"""Compiled: the lengths of the cycles on which each atom may lie, by which a query's cycles rule out most atoms.

Every cycle is a sum of its ring system's independent cycles, so for a small system all sums are tried.
"""

from ..layout import CYCLE_LENGTHS_FOUND, DATIVE, LONGEST_NOTED_CYCLE, Molecule, System
from ..toolchain.jit import compiled, count_bits, lowest_bit

ANY_LENGTH = (2 << LONGEST_NOTED_CYCLE) - 1
MOST_CYCLES_SUMMED = 6


@compiled
def _length_bit(length: int) -> int:
    return (length <= LONGEST_NOTED_CYCLE) << min(length, LONGEST_NOTED_CYCLE)


@compiled
def _bonds_of(mol: Molecule, system: System, cycle: int) -> int:
    """A bit for each of the system's bonds that the independent cycle uses."""
    bonds = 0
    for place in range(system.size):
        bonds |= (mol.bonds[mol.members[system.start + place]].cycles >> cycle & 1) << place
    return bonds


@compiled
def _lengths_in(mol: Molecule, system: System) -> int:
    count = count_bits(system.cycles)
    if count == 1:
        return _length_bit(system.size)
    if count > MOST_CYCLES_SUMMED or system.size > 64:
        return ANY_LENGTH
    rest, parts = system.cycles, mol.cycle_bonds
    for place in range(count):
        parts[place] = _bonds_of(mol, system, lowest_bit(rest))
        rest &= rest - 1
    lengths = bonds = 0
    for number in range(1, 1 << count):  # in Gray's order, each sum differs from the last by one cycle
        bonds ^= parts[lowest_bit(number)]
        lengths |= _length_bit(count_bits(bonds))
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

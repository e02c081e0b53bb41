"""Compiled: building the graph of atoms and bonds, and finding the way around it."""

import numpy as np

from . import deferrals as why
from .jit import compiled
from .layout import (
    DATIVE,
    DEGREE_UNIT,
    DOUBLE,
    LINKED,
    LOWERCASE,
    LOWERCASE_UNIT,
    MAX_CYCLES,
    ORDER_BITS,
    QUADRUPLE,
    SINGLE,
    TREE_ORDERED,
    TRIPLE,
    VALENCE_UNIT,
    Bond,
    Molecule,
)

# What a bond adds to the state of each of its atoms, by its order.
BOND_TALLIES = np.zeros(ORDER_BITS + 1, np.int64)
for _order in (SINGLE, DOUBLE, TRIPLE, QUADRUPLE):
    BOND_TALLIES[_order] = DEGREE_UNIT + _order * VALENCE_UNIT
BOND_TALLIES[LOWERCASE] = DEGREE_UNIT + LOWERCASE_UNIT + VALENCE_UNIT


@compiled
def set_bond(bond: Bond, first: int, second: int, order: int, mark: int) -> None:
    bond.cycles = 0
    bond.first = first
    bond.second = second
    bond.kind = order
    bond.closure = 0
    bond.mark = mark
    bond.visits = 0


@compiled
def add_bond(mol: Molecule, index: int, first: int, second: int, order: int, mark: int) -> None:
    tally = BOND_TALLIES[order]
    mol.atoms[first].state += tally
    mol.atoms[second].state += tally
    set_bond(mol.bonds[index], first, second, order, mark)


@compiled
def make_closure(mol: Molecule, bond: Bond, cycle: int) -> None:
    """Let a bond outside the spanning tree stand for the independent cycle that it closes."""
    bit = 1 << cycle
    bond.closure = 1
    bond.cycles = bit
    mol.atoms[bond.first].cycles ^= bit
    mol.atoms[bond.second].cycles ^= bit


@compiled
def partner(bond: Bond, atom: int) -> int:
    """The other end of a bond, or -1 if the atom is not one of its ends."""
    if bond.first == atom:
        return int(bond.second)
    return int(bond.first) if bond.second == atom else -1


@compiled
def link_atoms(mol: Molecule) -> None:
    """List each atom's neighbours. The valence check has made sure that they fit."""
    if mol.progress & LINKED:
        return
    mol.progress |= LINKED
    for index in range(mol.bond_count):
        first, second = mol.bonds[index].first, mol.bonds[index].second
        for atom, neighbour in ((first, second), (second, first)):
            link = mol.links[atom, mol.atoms[atom].links]
            mol.atoms[atom].links += 1
            link.atom = neighbour
            link.bond = index


@compiled
def _grow_tree(mol: Molecule, root: int, placed: int) -> int:
    """Copy the bonds of one fragment to `spare_bonds`, breadth first, noting which close a cycle."""
    mol.queue[0] = root
    mol.atoms[root].distance = 0
    head, tail = 0, 1
    while head < tail:
        atom = mol.queue[head]
        head += 1
        for slot in range(mol.atoms[atom].degree):
            link = mol.links[atom, slot]
            bond = mol.bonds[link.bond]
            if bond.visits or bond.kind == DATIVE:
                continue
            bond.visits = 1
            set_bond(mol.spare_bonds[placed], atom, link.atom, bond.kind, bond.mark)
            if mol.atoms[link.atom].distance < 0:
                mol.atoms[link.atom].distance = 0
                mol.queue[tail] = link.atom
                tail += 1
            else:
                mol.spare_bonds[placed].closure = 1
            placed += 1
    return placed


@compiled
def order_as_tree(mol: Molecule) -> int:
    """Put the bonds in the order that a simple SMILES has: every tree bond after the one that leads to it."""
    if mol.progress & TREE_ORDERED:
        return why.DECIDED
    link_atoms(mol)
    for index in range(mol.atom_count):
        mol.atoms[index].distance = -1
        mol.atoms[index].cycles = 0
        mol.atoms[index].links = 0
    placed = 0
    for root in range(mol.atom_count):
        if mol.atoms[root].distance < 0:
            placed = _grow_tree(mol, root, placed)
    mol.covalent_count = placed
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        if bond.kind == DATIVE:
            set_bond(mol.spare_bonds[placed], bond.first, bond.second, DATIVE, bond.mark)
            placed += 1
    cycles = 0
    for index in range(mol.bond_count):
        spare = mol.spare_bonds[index]
        set_bond(mol.bonds[index], spare.first, spare.second, spare.kind, spare.mark)
        if spare.closure:
            if cycles == MAX_CYCLES:
                return why.TOO_LARGE
            make_closure(mol, mol.bonds[index], cycles)
            cycles += 1
    mol.cycle_count = cycles
    mol.progress = mol.progress & ~LINKED | TREE_ORDERED
    return why.DECIDED

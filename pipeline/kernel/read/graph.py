"""Compiled: building the graph of atoms and bonds, and finding the way around it."""

import numpy as np

from .. import deferrals as why
from ..layout import (
    COMPONENTS_FOUND,
    DATIVE,
    DEGREE_UNIT,
    DOUBLE,
    LINKED,
    LOWERCASE,
    LOWERCASE_UNIT,
    MAX_CYCLES,
    MAX_FRAGMENT_CYCLES,
    NONE,
    ORDER_BITS,
    QUADRUPLE,
    SINGLE,
    TREE_ORDERED,
    TRIPLE,
    VALENCE_UNIT,
    Bond,
    Molecule,
)
from ..toolchain.jit import compiled

UNREACHED = -1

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
    bit = 1 << cycle % MAX_FRAGMENT_CYCLES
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
def measure_from(mol: Molecule, root: int) -> int:
    """Give each atom its number of bonds from the root, or UNREACHED. Return how many are reached."""
    for index in range(mol.atom_count):
        mol.distances[index] = UNREACHED
    mol.queue[0], mol.distances[root] = root, 0
    head, tail = 0, 1
    while head < tail:
        atom = mol.queue[head]
        head += 1
        for slot in range(mol.atoms[atom].degree):
            mol.queue[tail] = neighbour = mol.links[atom, slot].atom
            is_new = mol.distances[neighbour] == UNREACHED
            mol.distances[neighbour] = mol.distances[atom] + 1 if is_new else mol.distances[neighbour]
            tail += is_new
    return tail


@compiled
def find_components(mol: Molecule) -> None:
    """The connected parts, which a SMILES has between its dots. The bonds must be in the order of a tree."""
    if mol.progress & COMPONENTS_FOUND:
        return
    mol.progress |= COMPONENTS_FOUND
    has_dative_bonds = mol.bond_count > 0 and mol.bonds[mol.bond_count - 1].kind == DATIVE  # which close no cycle
    is_connected = mol.bond_count - mol.cycle_count == mol.atom_count - 1 and not has_dative_bonds
    mol.component_count, mol.component_sizes[0] = is_connected, mol.atom_count
    for index in range(mol.atom_count):
        mol.components[index] = 0 if is_connected else NONE
    for root in range(0 if is_connected else mol.atom_count):
        if mol.components[root] == NONE:
            mol.component_sizes[mol.component_count] = size = measure_from(mol, root)
            for index in mol.queue[:size]:
                mol.components[index] = mol.component_count
            mol.component_count += 1


@compiled
def bond_between(mol: Molecule, atom: int, other: int) -> int:
    """Or NONE."""
    found = NONE
    for slot in range(mol.atoms[atom].degree):
        found = mol.links[atom, slot].bond if mol.links[atom, slot].atom == other else found
    return found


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
            bond, neighbour = mol.bonds[link.bond], mol.atoms[link.atom]
            is_new = (bond.visits == 0) & (bond.kind != DATIVE)
            leads_on = is_new & (neighbour.distance < 0)
            bond.visits = 1
            # As in the SMILES parser, all is written, and what was real is kept by advancing its count.
            set_bond(mol.spare_bonds[placed], atom, link.atom, bond.kind, bond.mark)
            mol.spare_bonds[placed].closure = not leads_on
            mol.queue[tail] = link.atom
            neighbour.distance += leads_on
            tail += leads_on
            placed += is_new
    return placed


@compiled
def _place_fragment(mol: Molecule, start: int, end: int) -> int:
    """Move a fragment's bonds back from `spare_bonds`, and return its number of cycles."""
    cycles = 0
    for index in range(start, end):
        spare = mol.spare_bonds[index]
        set_bond(mol.bonds[index], spare.first, spare.second, spare.kind, spare.mark)
        if spare.closure:
            make_closure(mol, mol.bonds[index], cycles)
            cycles += 1
    return cycles


@compiled
def order_as_tree(mol: Molecule) -> int:
    """Put the bonds in order of fragment, with each tree bond after the one that leads to it, as in a simple SMILES."""
    if mol.progress & TREE_ORDERED:
        return why.DECIDED
    link_atoms(mol)
    for index in range(mol.atom_count):
        mol.atoms[index].distance = -1
        mol.atoms[index].cycles = 0
        mol.atoms[index].links = 0
    placed = fragments = 0
    for root in range(mol.atom_count):
        if mol.atoms[root].distance < 0:
            mol.fragments[fragments].end = placed = _grow_tree(mol, root, placed)
            fragments += 1
    dative = placed
    for index in range(mol.bond_count if placed < mol.bond_count else 0):
        bond = mol.bonds[index]
        if bond.kind == DATIVE:
            set_bond(mol.spare_bonds[dative], bond.first, bond.second, DATIVE, bond.mark)
            dative += 1
    _place_fragment(mol, placed, dative)
    start = cycles = most = 0
    for index in range(fragments):
        fragment = mol.fragments[index]
        fragment.cycle_count = _place_fragment(mol, start, fragment.end)
        start, cycles, most = fragment.end, cycles + fragment.cycle_count, max(most, fragment.cycle_count)
    mol.fragment_count, mol.cycle_count = fragments, cycles
    mol.progress = mol.progress & ~LINKED | TREE_ORDERED
    return why.TOO_LARGE if cycles > MAX_CYCLES or most > MAX_FRAGMENT_CYCLES else why.DECIDED

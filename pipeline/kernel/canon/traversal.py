"""Compiled: the order in which RDKit writes a component's atoms, and the bonds that become its ring marks."""

import numpy as np

from ..fingerprints.bits import RDKIT_ORDERS
from ..layout import BOND_KINDS, IN_RING, NONE, Molecule
from ..stereo.hands import insert_key
from ..toolchain.jit import compiled, inlined
from .layout import RANK_WIDTH, USUAL_SLOTS, Canon

SLOT_WIDTH, ORDER_LIMIT = 3, 32
SLOT_BITS = (1 << SLOT_WIDTH) - 1
CHOICE_WIDTH = RANK_WIDTH + SLOT_WIDTH  # a neighbour and its link
TURNS = np.array([ORDER_LIMIT - RDKIT_ORDERS[kind] if kind & IN_RING else 0 for kind in range(BOND_KINDS)])
"""The walk takes branches first, and then the ring bonds, from the highest order down. Ranks decide among equals."""


@inlined
def _insert_choice(mol: Molecule, canon: Canon, index: int, slot: int) -> None:
    neighbour, turn = canon.atoms[index].neighbours[slot], TURNS[mol.bonds[mol.links[index, slot].bond].kind]
    insert_key(
        mol, slot, (turn << RANK_WIDTH | canon.ranks[neighbour]) << CHOICE_WIDTH | neighbour << SLOT_WIDTH | slot
    )


@compiled
def _list_choices(mol: Molecule, canon: Canon) -> None:
    """For all atoms before the walk, in which each step has to wait for the last."""
    for index in canon.order[: canon.size]:
        atom = canon.atoms[index]
        for slot in range(USUAL_SLOTS):
            _insert_choice(mol, canon, index, slot)
        for slot in range(USUAL_SLOTS, atom.slots):
            _insert_choice(mol, canon, index, slot)
        for place in range(USUAL_SLOTS):
            atom.choices[place] = mol.stereo.keys[place] & (1 << CHOICE_WIDTH) - 1
        for place in range(USUAL_SLOTS, atom.slots):
            atom.choices[place] = mol.stereo.keys[place] & (1 << CHOICE_WIDTH) - 1


@inlined
def _push_choice(canon: Canon, index: int, place: int, top: int) -> int:
    """Return the new number of steps that wait."""
    choice = canon.atoms[index].choices[place]
    is_visited = canon.atoms[choice >> SLOT_WIDTH].is_visited
    canon.steps[top].parent, canon.steps[top].choice = index, choice
    return top + 1 - is_visited


@compiled
def _close_rings(mol: Molecule, canon: Canon, index: int) -> None:
    """With the neighbours that have been visited, in the order of its choices."""
    atom = canon.atoms[index]
    for place in range(max(atom.slots, USUAL_SLOTS) - 1, -1, -1):
        neighbour, slot = atom.choices[place] >> SLOT_WIDTH, atom.choices[place] & SLOT_BITS
        if (slot < atom.slots) & (canon.atoms[neighbour].is_visited != 0) & (neighbour != atom.parent):
            bond = mol.links[index, slot].bond
            canon.bonds[bond].left = index
            for end in (neighbour, index):
                canon.closures[end, canon.atoms[end].closure_count] = bond
                canon.atoms[end].closure_count += 1


@inlined
def _visit(mol: Molecule, canon: Canon, index: int, top: int) -> int:
    """Return the new number of steps that wait."""
    atom, bottom = canon.atoms[index], top
    for place in range(USUAL_SLOTS):
        top = _push_choice(canon, index, place, top)
    for place in range(USUAL_SLOTS, atom.slots):
        top = _push_choice(canon, index, place, top)
    atom.is_visited, atom.visit, canon.visits[canon.visit_count] = True, canon.visit_count, index
    canon.visit_count += 1
    if top - bottom + 1 < atom.slots:
        _close_rings(mol, canon, index)
    return top


@compiled
def traverse(mol: Molecule, canon: Canon) -> None:
    """Depth first, from the atom of the lowest rank."""
    _list_choices(mol, canon)
    canon.first_visit, canon.atoms[canon.order[0]].parent = canon.visit_count, NONE
    top = _visit(mol, canon, canon.order[0], 0)
    while top:
        top -= 1
        parent, choice = canon.steps[top].parent, canon.steps[top].choice
        index, bond = choice >> SLOT_WIDTH, mol.links[parent, choice & SLOT_BITS].bond
        if not canon.atoms[index].is_visited:
            canon.atoms[index].parent, canon.atoms[index].parent_bond = parent, bond
            canon.atoms[parent].last_child, canon.bonds[bond].left = index, parent
            top = _visit(mol, canon, index, top)


@compiled
def _add_written_bond(canon: Canon, count: int, bond: int) -> int:
    canon.written_bonds[count], canon.bonds[bond].visit = bond, count
    return count + 1


@compiled
def list_written_bonds(canon: Canon) -> int:
    """A ring bond's symbol stands where the ring closes. Return the number of bonds."""
    count = 0
    for index in canon.visits[canon.first_visit : canon.visit_count]:
        atom = canon.atoms[index]
        if atom.parent != NONE:
            count = _add_written_bond(canon, count, atom.parent_bond)
        for place in range(atom.closure_count):
            if canon.bonds[canon.closures[index, place]].left == index:
                count = _add_written_bond(canon, count, canon.closures[index, place])
    return count

"""Compiled: the order in which RDKit writes a fragment's atoms, and the bonds that become its ring marks."""

from ..fingerprints.bits import RDKIT_ORDERS
from ..layout import IN_RING, Molecule
from ..toolchain.jit import as_int, compiled
from .layout import NONE, RANK_WIDTH, Canon
from .ordering import insert_key

UNSEEN, OPEN, FINISHED = range(3)  # an atom's `colour`
SLOT_WIDTH, ORDER_LIMIT = 3, 32


@compiled
def _list_choices(mol: Molecule, canon: Canon, index: int) -> None:
    """Rings are closed first. Then come the branches, and last the ring bonds, with the higher orders first."""
    degree = mol.atoms[index].degree
    for slot in range(degree):
        link = mol.links[index, slot]
        neighbour, kind = canon.atoms[link.atom], mol.bonds[link.bond].kind
        turn = ORDER_LIMIT * (neighbour.colour != OPEN) + (ORDER_LIMIT - RDKIT_ORDERS[kind] if kind & IN_RING else 0)
        insert_key(canon, slot, (turn << RANK_WIDTH | neighbour.rank) << SLOT_WIDTH | slot)
    for place in range(degree):
        canon.choices[index, place] = canon.keys[degree - 1 - place] % (1 << SLOT_WIDTH)


@compiled
def _add_closure(canon: Canon, index: int, bond: int) -> None:
    canon.closures[index, canon.atoms[index].closure_count] = bond
    canon.atoms[index].closure_count += 1


@compiled
def _visit(mol: Molecule, canon: Canon, index: int, parent: int, parent_bond: int) -> None:
    atom = canon.atoms[index]
    atom.colour, atom.visit, atom.parent, atom.parent_bond = OPEN, canon.visit_count, parent, parent_bond
    canon.visits[canon.visit_count] = index
    canon.visit_count += 1
    _list_choices(mol, canon, index)
    for place in range(mol.atoms[index].degree):
        link = mol.links[index, canon.choices[index, place]]
        colour = canon.atoms[link.atom].colour
        if colour == UNSEEN:
            atom.last_child, canon.bonds[link.bond].left = link.atom, index
            _visit(mol, canon, as_int(link.atom), index, as_int(link.bond))
        elif colour == OPEN and link.atom != parent:
            canon.bonds[link.bond].left = index
            _add_closure(canon, link.atom, link.bond)
            _add_closure(canon, index, link.bond)
    atom.colour = FINISHED


@compiled
def traverse(mol: Molecule, canon: Canon) -> None:
    """Depth first, from the atom of the lowest rank."""
    canon.visit_count = 0
    _visit(mol, canon, canon.order[0], NONE, NONE)


@compiled
def _add_written_bond(canon: Canon, count: int, bond: int) -> int:
    canon.written_bonds[count], canon.bonds[bond].visit = bond, count
    return count + 1


@compiled
def list_written_bonds(canon: Canon) -> int:
    """A ring bond's symbol stands where the ring closes. Return the number of bonds."""
    count = 0
    for index in canon.visits[: canon.visit_count]:
        atom = canon.atoms[index]
        if atom.parent != NONE:
            count = _add_written_bond(canon, count, atom.parent_bond)
        for place in range(atom.closure_count):
            if canon.bonds[canon.closures[index, place]].left == index:
                count = _add_written_bond(canon, count, canon.closures[index, place])
    return count

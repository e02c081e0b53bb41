"""Compiled: the check that RDKit can kekulise what was written as aromatic.

RDKit searches each ring system breadth first and gives up after 100 dead ends. A small system cannot have that many,
so any Kekulé structure proves the point. A larger one is searched in RDKit's order, with half its allowance.
"""

from .. import deferrals as why
from ..layout import (
    ATOM_SLOTS,
    DOUBLE,
    DUMMY,
    IN_RING,
    KEKULISED,
    LOWERCASE,
    NEEDS_DOUBLE_BOND,
    ORDER_BITS,
    SINGLE,
    WRITTEN_AROMATIC,
    Molecule,
    System,
)
from ..read.graph import link_atoms
from ..toolchain.jit import compiled

SMALL_SYSTEM = 14  # atoms that need a double bond: at most 3 * 2**5 dead ends
MAX_DEAD_ENDS = 50
MAX_DEAD_ENDS_FOR_PROOF = 2000
FOUND, IMPOSSIBLE, GAVE_UP = range(3)

# An atom's `mate`, where it is not an atom.
WAITING, NOT_NEEDED = -1, -2
NO_ATOM, NO_BOND = ATOM_SLOTS, -1
UNSEEN, QUEUED = -1, 0


@compiled
def _unpair(mol: Molecule, system: System) -> int:
    """Return how many bond ends wait for a double bond, which is at least two for each atom that does."""
    ends = 0
    for place in range(system.start, system.start + system.size):
        bond = mol.bonds[mol.members[place]]
        bond.mark = KEKULISED if bond.kind == LOWERCASE | IN_RING else bond.mark  # aromaticity changes the kind
        for end in (bond.first, bond.second):
            needs = mol.atoms[end].flags & NEEDS_DOUBLE_BOND != 0
            mol.atoms[end].mate = WAITING if needs else NOT_NEEDED
            ends += needs
    return ends


@compiled
def _pair_greedily(mol: Molecule, system: System, backwards: bool) -> tuple[int, int]:
    """Make every bond double that still can be. Return how many were, and the ring bonds of the atoms served."""
    pairs = ends = 0
    for place in range(system.size):
        bond = mol.bonds[mol.members[system.start + (system.size - 1 - place if backwards else place)]]
        first, second = mol.atoms[bond.first], mol.atoms[bond.second]
        takes = (bond.kind == LOWERCASE | IN_RING) & (first.mate == WAITING) & (second.mate == WAITING)
        first.mate = bond.second if takes else first.mate
        second.mate = bond.first if takes else second.mate
        pairs += takes
        ends += takes * (first.ring_bonds + second.ring_bonds)
    return pairs, ends


@compiled
def _next_neighbour(mol: Molecule, atom: int, after: int, pairing: bool, barred_bond: int) -> int:
    """The lowest neighbour past `after` that can take a double bond or, if not `pairing`, is not yet queued."""
    lowest = NO_ATOM
    for slot in range(mol.atoms[atom].degree):
        link = mol.links[atom, slot]
        neighbour, kind = mol.atoms[link.atom], mol.bonds[link.bond].kind
        if pairing:
            fits = (neighbour.mate == WAITING) & (mol.bonds[link.bond].mark == KEKULISED) & (link.bond != barred_bond)
        else:
            fits = (neighbour.distance == UNSEEN) & (kind & IN_RING != 0)
        lowest = min(lowest, link.atom) if fits & (link.atom > after) else lowest
    return lowest


@compiled
def _queue_atoms(mol: Molecule, system: System) -> int:
    """List the system's lowercase atoms in the order in which RDKit visits them."""
    link_atoms(mol)
    for index in range(mol.atom_count):
        mol.atoms[index].distance = QUEUED
    for place in range(system.start, system.start + system.size):
        bond = mol.bonds[mol.members[place]]
        for end in (bond.first, bond.second):
            mol.atoms[end].distance = UNSEEN if mol.atoms[end].flags & WRITTEN_AROMATIC else QUEUED
    head = tail = 0
    for start in range(mol.atom_count):
        atom = start if mol.atoms[start].distance == UNSEEN else NO_ATOM
        while atom != NO_ATOM or head < tail:
            if atom == NO_ATOM:
                head += 1
            else:
                mol.atoms[atom].distance = QUEUED
                mol.queue[tail] = atom
                tail += 1
            atom = _next_neighbour(mol, mol.queue[head], -1, False, NO_BOND) if head < tail else NO_ATOM
    return tail


@compiled
def _search(mol: Molecule, count: int, barred_bond: int, dead_ends: int) -> int:
    """Pair the waiting atoms of the queue by backtracking. `choices` is the stack of places that chose."""
    place = depth = 0
    tried = -1
    while place < count:
        atom = mol.queue[place]
        if mol.atoms[atom].mate != WAITING:
            place += 1
            continue
        mate = _next_neighbour(mol, atom, tried, True, barred_bond)
        if mate != NO_ATOM:
            mol.atoms[atom].mate, mol.atoms[mate].mate = mate, atom
            mol.choices[depth] = place
            depth += 1
            tried = -1
            continue
        dead_ends -= tried < 0
        if depth == 0 or dead_ends < 0:
            return GAVE_UP if depth else IMPOSSIBLE
        depth -= 1
        place = mol.choices[depth]
        tried = mol.atoms[mol.queue[place]].mate
        mol.atoms[mol.queue[place]].mate = mol.atoms[tried].mate = WAITING
    return FOUND


@compiled
def _kekulise_system(mol: Molecule, system: System) -> bool:
    for backwards in (True, False):
        wanted = _unpair(mol, system)
        if not wanted:
            return True
        pairs, served = _pair_greedily(mol, system, backwards)
        if served == wanted and 2 * pairs <= SMALL_SYSTEM:
            return True
    _unpair(mol, system)
    return _search(mol, _queue_atoms(mol, system), NO_BOND, MAX_DEAD_ENDS) == FOUND


@compiled
def kekulise(mol: Molecule) -> int:
    """Give a mate to each atom that needs a double bond. The ring systems must be known."""
    is_odd = False
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        in_ring = atom.ring_bonds != 0
        # A dummy in a ring may or may not take a double bond.
        is_odd |= (atom.element == DUMMY) if in_ring else (atom.flags & WRITTEN_AROMATIC != 0)
    if is_odd:
        return why.KEKULE
    for index in range(mol.system_count):
        if not _kekulise_system(mol, mol.systems[index]):
            return why.KEKULE
    return why.DECIDED


@compiled
def _is_forced(mol: Molecule, system: System, count: int, index: int) -> bool:
    """Whether a bond has the same order in every Kekulé structure."""
    bond = mol.bonds[index]
    _unpair(mol, system)
    first, second = mol.atoms[bond.first], mol.atoms[bond.second]
    if first.mate == NOT_NEEDED or second.mate == NOT_NEEDED:
        return True
    if bond.kind & ORDER_BITS == SINGLE:
        first.mate, second.mate = bond.second, bond.first
    return _search(mol, count, index, MAX_DEAD_ENDS_FOR_PROOF) == IMPOSSIBLE


@compiled
def _list_lowercase_bonds(mol: Molecule, system: System) -> int:
    count = 0
    for place in range(system.start, system.start + system.size):
        mol.ring_bonds[count] = mol.members[place]
        count += mol.bonds[mol.members[place]].kind == LOWERCASE | IN_RING
    return count


@compiled
def _settle_system(mol: Molecule, system: System) -> bool:
    """Any Kekulé structure will do, since only orders that are the same in all of them are accepted."""
    leftovers = _list_lowercase_bonds(mol, system)
    if not leftovers:
        return True
    _unpair(mol, system)
    count = _queue_atoms(mol, system)
    is_forced = _search(mol, count, NO_BOND, MAX_DEAD_ENDS_FOR_PROOF) == FOUND
    for place in range(leftovers):
        bond = mol.bonds[mol.ring_bonds[place]]
        bond.kind = (DOUBLE if mol.atoms[bond.first].mate == bond.second else SINGLE) | IN_RING
    for place in range(leftovers):
        is_forced = is_forced and _is_forced(mol, system, count, mol.ring_bonds[place])
    return is_forced


@compiled
def settle_lowercase_bonds(mol: Molecule) -> int:
    """Give an order to the bonds that were written as aromatic and turned out not to be."""
    in_rings = False
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        bond.kind = SINGLE if bond.kind == LOWERCASE else bond.kind
        in_rings |= bond.kind == LOWERCASE | IN_RING
    for index in range(mol.system_count if in_rings else 0):
        if not _settle_system(mol, mol.systems[index]):
            return why.KEKULE_CHOICE
    return why.DECIDED

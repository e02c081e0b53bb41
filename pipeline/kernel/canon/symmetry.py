"""Compiled: RDKit's extra rule for very symmetric ring systems, whose atoms can tie without being alike.

It tells ring atoms apart by how the rings spread out from each. Whether or not RDKit would apply it to a
molecule, the kernel makes sure that it would tell none apart.
"""

from ..layout import Molecule
from ..read.graph import UNREACHED
from ..toolchain.jit import compiled, hash_slot
from .layout import Canon

HASH_WIDTH = 52  # a sum of a few thousand such hashes still fits in a word


@compiled
def _spread_through_rings(mol: Molecule, root: int) -> int:
    """Like `measure_from`, but a way ends at the first atom that is in no ring."""
    mol.queue[0], mol.distances[root] = root, 0
    head, tail = 0, 1
    while head < tail:
        atom = mol.queue[head]
        head += 1
        for slot in range(mol.atoms[atom].degree if mol.atoms[atom].ring_count else 0):
            neighbour = mol.links[atom, slot].atom
            if mol.distances[neighbour] == UNREACHED:
                mol.queue[tail], mol.distances[neighbour] = neighbour, mol.distances[atom] + 1
                tail += 1
    return tail


@compiled
def _scrambled(number: int) -> int:
    once = hash_slot(number + 1, HASH_WIDTH)
    return hash_slot(once ^ once >> HASH_WIDTH // 2, HASH_WIDTH)


@compiled
def _ring_surroundings(mol: Molecule, root: int) -> int:
    """A hash of each reached atom's distance, and its numbers of neighbours at that distance and at the next."""
    total, reached = 0, mol.queue[: _spread_through_rings(mol, root)]
    for atom in reached:
        distance, beside, beyond = mol.distances[atom], 0, 0
        for slot in range(mol.atoms[atom].degree):
            other = mol.distances[mol.links[atom, slot].atom]
            beside += other == distance
            beyond += other == distance + 1
        total += _scrambled(distance << 8 | beside << 4 | beyond)
    for atom in reached:
        mol.distances[atom] = UNREACHED
    return total


@compiled
def _ties_only_in_simple_rings(mol: Molecule, canon: Canon) -> bool:
    """Atoms that tie are alike if each is in at most one ring, and those are of one size."""
    is_simple = True
    for place in canon.ties[: canon.tie_count]:
        index = canon.order[place]
        atom, first = mol.atoms[index], mol.atoms[canon.order[canon.ranks[index]]]
        is_simple &= (atom.ring_count < 2) & (atom.smallest_ring == first.smallest_ring)
    return is_simple


@compiled
def ring_surroundings_agree(mol: Molecule, canon: Canon) -> bool:
    """Within each class."""
    if _ties_only_in_simple_rings(mol, canon):
        return True
    for index in canon.order[: canon.size]:
        mol.distances[index] = UNREACHED
    of_first = 0
    for place in canon.ties[: canon.tie_count]:
        index = canon.order[place]
        rank = canon.ranks[index]
        own = _ring_surroundings(mol, index) if mol.atoms[index].ring_count else 0
        of_first = own if rank == place else of_first
        if own != of_first:
            return False
    return True

"""Compiled: RDKit's extra rule for very symmetric ring systems, whose atoms can tie without being alike.

It tells ring atoms apart by how the rings spread out from each. The kernel only makes sure that the rule tells none.
"""

from ..layout import Molecule
from ..read.graph import UNREACHED
from ..toolchain.jit import compiled, hash_slot
from .layout import Canon

HASH_WIDTH = 52  # a sum of a few thousand such hashes still fits in a word


@compiled
def is_highly_symmetric(mol: Molecule, canon: Canon) -> bool:
    """Over half of the ring atoms are in classes of three or more. RDKit's rule is for some of these molecules."""
    ring_atoms = symmetric = 0
    for place in range(canon.size):
        index = canon.order[place]
        is_in_ring = mol.atoms[index].ring_count > 0
        size = canon.class_sizes[place] * (canon.atoms[index].rank == place)
        ring_atoms += is_in_ring
        symmetric += size * (is_in_ring & (size > 2))
    return 2 * symmetric > ring_atoms


@compiled
def _spread_through_rings(mol: Molecule, canon: Canon, root: int) -> int:
    """Like `measure_from`, but a way ends at the first atom that is in no ring."""
    for index in canon.order[: canon.size]:
        mol.distances[index] = UNREACHED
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
def _ring_surroundings(mol: Molecule, canon: Canon, root: int) -> int:
    """A hash of each reached atom's distance, and its numbers of neighbours at that distance and at the next."""
    total = 0
    for atom in mol.queue[: _spread_through_rings(mol, canon, root)]:
        distance, beside, beyond = mol.distances[atom], 0, 0
        for slot in range(mol.atoms[atom].degree):
            other = mol.distances[mol.links[atom, slot].atom]
            beside += other == distance
            beyond += other == distance + 1
        total += _scrambled(distance << 8 | beside << 4 | beyond)
    return total


@compiled
def ring_surroundings_agree(mol: Molecule, canon: Canon) -> bool:
    """Within each class."""
    of_first = 0
    for place in range(canon.size):
        rank = canon.atoms[canon.order[place]].rank
        own = _ring_surroundings(mol, canon, canon.order[place]) if canon.class_sizes[rank] > 1 else 0
        of_first = own if rank == place else of_first
        if own != of_first:
            return False
    return True

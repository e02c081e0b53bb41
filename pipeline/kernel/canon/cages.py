"""Compiled: whether one bridgehead's hand implies another's, as `chem.cages` has it."""

from ..layout import BORON, CARBON, IN_RING, Atom, Molecule
from ..read.graph import measure_from
from ..toolchain.jit import compiled, count_bits
from .layout import MAX_BRIDGES, Bridge, Canon

LONGEST_BRIDGE = 3
MOST_ATOMS_BESIDE_A_FUSION = 4
MAX_NEARBY_ATOMS = 63  # a set of them is one word
OVERFLOW = -1


@compiled
def _is_bridgehead(atom: Atom) -> bool:
    connections = atom.degree + atom.hydrogens
    is_pyramid = connections == 3 and atom.valence + atom.hydrogens == 3 and atom.element not in (CARBON, BORON)
    return atom.ring_bonds > 2 and not atom.aromatic and (connections == 4 or is_pyramid)


@compiled
def _number_nearby_atoms(mol: Molecule, canon: Canon, root: int) -> bool:
    """Those that a bridge can reach. Return False if they are too many."""
    for number, index in enumerate(mol.queue[: measure_from(mol, root)]):
        if mol.distances[index] > LONGEST_BRIDGE + 1:
            break
        if number == MAX_NEARBY_ATOMS:
            return False
        canon.atoms[index].nearby = number
    return True


@compiled
def _list_bridges(mol: Molecule, canon: Canon, root: int) -> int:
    """Every short path along ring bonds. The first has no bond at all."""
    canon.bridges[0].end, canon.bridges[0].inside = root, 0
    head, tail = 0, 1
    while head < tail:
        shorter = canon.bridges[head]
        inside = shorter.inside | (head > 0) << canon.atoms[shorter.end].nearby
        head += 1
        for slot in range(mol.atoms[shorter.end].degree if count_bits(inside) <= LONGEST_BRIDGE else 0):
            link = mol.links[shorter.end, slot]
            is_new = link.atom != root and not inside >> canon.atoms[link.atom].nearby & 1
            if is_new and mol.bonds[link.bond].kind & IN_RING:
                if tail == MAX_BRIDGES:
                    return OVERFLOW
                canon.bridges[tail].end, canon.bridges[tail].inside = link.atom, inside
                tail += 1
    return tail


@compiled
def _are_apart(one: Bridge, other: Bridge) -> bool:
    return one.end == other.end and not one.inside & other.inside


@compiled
def _are_rigid(first: Bridge, second: Bridge, third: Bridge) -> bool:
    """The first is the shortest."""
    is_small = count_bits(second.inside | third.inside) <= MOST_ATOMS_BESIDE_A_FUSION
    return _are_apart(first, third) and _are_apart(second, third) and (first.inside != 0 or is_small)


@compiled
def _has_rigid_bridges_to_a_centre(canon: Canon, count: int) -> bool:
    for first in range(1, count):
        for second in range(first + 1, count if canon.atoms[canon.bridges[first].end].hand else 0):
            for third in range(second + 1, count if _are_apart(canon.bridges[first], canon.bridges[second]) else 0):
                if _are_rigid(canon.bridges[first], canon.bridges[second], canon.bridges[third]):
                    return True
    return False


@compiled
def may_imply_a_centre(mol: Molecule, canon: Canon) -> bool:
    for index in range(mol.atom_count):
        if _is_bridgehead(mol.atoms[index]) and not canon.atoms[index].hand:
            count = _list_bridges(mol, canon, index) if _number_nearby_atoms(mol, canon, index) else OVERFLOW
            if count == OVERFLOW or _has_rigid_bridges_to_a_centre(canon, count):
                return True
    return False

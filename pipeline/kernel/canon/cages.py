"""Compiled: bridgeheads that small rings let invert only all at once, as `chem.cages` has them."""

from .. import deferrals as why
from ..layout import BORON, CARBON, IN_RING, NONE, Atom, Molecule
from ..stereo.hands import hand_by_keys, mirrored
from ..toolchain.jit import compiled, count_bits
from .layout import MAX_BRIDGES, MAX_CAGES, Bridge, Canon

LONGEST_BRIDGE = 3
MOST_ATOMS_BESIDE_A_FUSION = 4
MAX_NEARBY_ATOMS = 63  # a set of them is one word
CONTRADICTORY = -1  # in place of an implied hand
HAND_UNIT = 4


@compiled
def _number_of(mol: Molecule, count: int, index: int) -> int:
    """Among the so many atoms that the bridges have reached, which are in `queue`."""
    mol.queue[count], number = index, 0
    while mol.queue[number] != index:
        number += 1
    return number


@compiled
def _list_bridges(mol: Molecule, canon: Canon, root: int) -> int:
    """Every short path along ring bonds. The first has no bond at all."""
    canon.bridges[0].end, canon.bridges[0].inside, canon.bridges[0].end_bit = root, 0, 0
    head, tail, reached = 0, 1, 0
    while head < tail:
        shorter = canon.bridges[head]
        inside = shorter.inside | shorter.end_bit
        for slot in range(mol.atoms[shorter.end].degree if count_bits(inside) <= LONGEST_BRIDGE else 0):
            link = mol.links[shorter.end, slot]
            if link.atom != root and mol.bonds[link.bond].kind & IN_RING:
                number, bridge = _number_of(mol, reached, link.atom), canon.bridges[tail]
                bridge.inside, bridge.end_bit, bridge.end = inside, 1 << number, link.atom
                bridge.second, bridge.last_but_one = shorter.second if head else link.atom, shorter.end
                reached, tail = max(reached, number + 1), tail + (not inside >> number & 1)
                if tail == MAX_BRIDGES or reached == MAX_NEARBY_ATOMS:
                    canon.doubt = why.STEREO
                    return 0
        head += 1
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
def list_cages(mol: Molecule, canon: Canon, root: int) -> int:
    """Fill `cages` with each three bridges from an atom to an opposite bridgehead, and return their number."""
    bridges, count = _list_bridges(mol, canon, root) if mol.atoms[root].ring_bonds > 2 else 0, 0
    for first in range(1, bridges):
        for second in range(first + 1, bridges if mol.atoms[canon.bridges[first].end].ring_bonds > 2 else 0):
            for third in range(second + 1, bridges if _are_apart(canon.bridges[first], canon.bridges[second]) else 0):
                canon.cages[count, 0], canon.cages[count, 1], canon.cages[count, 2] = first, second, third
                count += _are_rigid(canon.bridges[first], canon.bridges[second], canon.bridges[third])
                if count == MAX_CAGES:
                    canon.doubt = why.STEREO
                    return 0
    return count


@compiled
def opposite_bridgehead(canon: Canon, cage: int) -> int:
    return int(canon.bridges[canon.cages[cage, 0]].end)


@compiled
def _hand_along_bridges(mol: Molecule, canon: Canon, cage: int, index: int, hand: int) -> int:
    """Of either bridgehead, with its neighbours in the order of the bridges. The reverse step is the same."""
    is_opposite = index == opposite_bridgehead(canon, cage)
    for slot in range(mol.atoms[index].degree):
        mol.stereo.keys[slot] = 3
        for place in range(3):
            bridge = canon.bridges[canon.cages[cage, place]]
            if mol.links[index, slot].atom == (bridge.last_but_one if is_opposite else bridge.second):
                mol.stereo.keys[slot] = place
    return hand_by_keys(mol, mol.atoms[index].degree, hand)


@compiled
def _implied_mark(mol: Molecule, canon: Canon, index: int) -> int:
    """A hand and a group, or 0. Seen from their two ends, three bridges turn opposite ways."""
    found = 0
    for cage in range(list_cages(mol, canon, index)):
        opposite = opposite_bridgehead(canon, cage)
        source = mol.stereo.atoms[opposite]
        if source.hand:
            there = _hand_along_bridges(mol, canon, cage, opposite, source.hand)
            mark = source.group * HAND_UNIT + _hand_along_bridges(mol, canon, cage, index, mirrored(there))
            found = mark if found in (0, mark) else CONTRADICTORY
    return max(found, 0)


@compiled
def _is_bridgehead(atom: Atom) -> bool:
    connections = atom.degree + atom.hydrogens
    is_pyramid = connections == 3 and atom.valence + atom.hydrogens == 3 and atom.element not in (CARBON, BORON)
    return atom.ring_bonds > 2 and not atom.aromatic and (connections == 4 or is_pyramid)


@compiled
def complete_cages(mol: Molecule, canon: Canon) -> bool:
    """Give a hand to each bridgehead whose hand follows from another's. Return whether there was any."""
    added = 0
    for _ in range(mol.atom_count):
        before = added
        for index in range(mol.atom_count):
            is_open = _is_bridgehead(mol.atoms[index]) and not mol.stereo.atoms[index].hand
            canon.implied[index] = _implied_mark(mol, canon, index) if is_open else 0
            added += canon.implied[index] != 0
        if added == before:
            break
        for index in range(mol.atom_count):
            if canon.implied[index]:
                mol.stereo.atoms[index].group, mol.stereo.atoms[index].hand = divmod(canon.implied[index], HAND_UNIT)
    return added > 0


@compiled
def find_cages(mol: Molecule, canon: Canon) -> None:
    """Give each centre, as its `cage`, one of the bridgeheads that it inverts with, or NONE."""
    centres = mol.stereo.centres[: mol.stereo.centre_count]
    for index in centres:
        canon.atoms[index].cage = NONE
    for index in centres:
        for cage in range(list_cages(mol, canon, index)):
            opposite = opposite_bridgehead(canon, cage)
            own = canon.atoms[index].cage = index if canon.atoms[index].cage == NONE else canon.atoms[index].cage
            joined = canon.atoms[opposite].cage
            for other in centres if mol.stereo.atoms[opposite].hand else centres[:0]:
                if other == opposite or canon.atoms[other].cage == joined != NONE:
                    canon.atoms[other].cage = own

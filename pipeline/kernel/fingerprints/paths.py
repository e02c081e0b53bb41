"""Compiled: RDKit's path fingerprint. Each connected set of up to seven bonds sets two bits.

A set is met once, by growing it from its lowest bond. The bonds by which it can grow wait in a list, and each is either
taken or passed over for good.
"""

from .. import deferrals as why
from ..layout import Bond, Molecule
from ..perceive.aromaticity import is_aromatic
from ..toolchain.jit import compiled
from .bits import HASH_BITS, RDKIT_AROMATIC, RDKIT_ORDERS, add_hash, mixed
from .layout import LONGEST_PATH, MAX_SUBGRAPHS, Fingerprint, Paths

# Of the Mersenne twister with four words of state, from which RDKit draws the second bit.
SEED_FACTOR, TWIST, TOP_BIT = 1812433253, 0x9908B0DF, 1 << 31
FIRST_TEMPER, SECOND_TEMPER = 0x9D2C5680, 0xEFC60000


@compiled
def _first_random_number(seed: int) -> int:
    """Of 31 bits."""
    second = (SEED_FACTOR * (seed ^ seed >> 30) + 1) & HASH_BITS
    third = (SEED_FACTOR * (second ^ second >> 30) + 2) & HASH_BITS
    joined = seed & TOP_BIT | second & TOP_BIT - 1
    number = third ^ joined >> 1 ^ TWIST * (joined & 1)
    number ^= number >> 11
    number ^= number << 7 & FIRST_TEMPER
    number ^= number << 15 & SECOND_TEMPER
    return (number ^ number >> 18) >> 1


@compiled
def _end_key(mol: Molecule, own: Paths, index: int) -> int:
    """An atom's code, and in the lowest byte its degree within the set."""
    return (mol.atoms[index].element << 1 | mol.atoms[index].aromatic) << 8 | own.degrees[index]


@compiled
def _bond_hash(mol: Molecule, own: Paths, bond: Bond) -> int:
    first, second = _end_key(mol, own, bond.first), _end_key(mol, own, bond.second)
    adjacent_bonds = own.degrees[bond.first] + own.degrees[bond.second] - 2
    code = mixed(adjacent_bonds, RDKIT_AROMATIC if is_aromatic(bond) else RDKIT_ORDERS[bond.kind])
    for end in (max(first, second), min(first, second)):
        code = mixed(mixed(code, end >> 8), end & 255)
    return code


@compiled
def _set_hash(mol: Molecule, own: Paths, size: int, atoms: int) -> int:
    for place in range(size):
        code = _bond_hash(mol, own, mol.bonds[own.bonds[place]])
        for earlier in range(place):
            own.hashes[earlier], code = min(own.hashes[earlier], code), max(own.hashes[earlier], code)
        own.hashes[place] = code
    if size == 1:
        return own.hashes[0]
    code = 0
    for place in range(size):
        code = mixed(code, own.hashes[place])
    return mixed(code, atoms)


@compiled
def _list_candidates(mol: Molecule, own: Paths, atom: int, listed: int) -> int:
    """Of an atom that has just joined. Its bonds to the set's other atoms were listed when those joined."""
    for slot in range(mol.atoms[atom].degree):
        link = mol.links[atom, slot]
        own.candidates[listed] = link.bond
        listed += (link.bond > own.bonds[0]) & (own.degrees[link.atom] == 0)
    return listed


@compiled
def _grow(mol: Molecule, fingerprint: Fingerprint, size: int, atoms: int, start: int, end: int) -> None:
    """Add each set that has the first `size` bonds, and some more that begin with one of these candidates."""
    own = fingerprint.paths
    own.subgraphs_left -= end - start
    for place in range(start, end if own.subgraphs_left >= 0 else start):
        own.bonds[size] = own.candidates[place]
        bond, listed, reached = mol.bonds[own.bonds[size]], end, atoms
        for atom in (bond.first, bond.second):
            reached += own.degrees[atom] == 0
            if size + 1 < LONGEST_PATH and not own.degrees[atom]:
                listed = _list_candidates(mol, own, atom, listed)
            own.degrees[atom] += 1
        code = _set_hash(mol, own, size + 1, reached)
        add_hash(fingerprint, code)
        add_hash(fingerprint, _first_random_number(code))
        if size + 1 < LONGEST_PATH:
            _grow(mol, fingerprint, size + 1, reached, place + 1, listed)
        own.degrees[bond.first] -= 1
        own.degrees[bond.second] -= 1


@compiled
def paths(mol: Molecule, fingerprint: Fingerprint) -> None:
    own = fingerprint.paths
    own.subgraphs_left = MAX_SUBGRAPHS
    for index in range(mol.bond_count):
        own.candidates[0] = index
        _grow(mol, fingerprint, 0, 0, 0, 1)
    if own.subgraphs_left < 0:
        mol.doubt = why.TOO_LARGE

"""Compiled: the hashed paths and cycles of a molecule. `index/paths.py` gives the same in Python.

An arm is a walk from an atom that never turns straight back. A path of three to six bonds is two arms of two or of
three bonds, which leave its middle atom by different bonds, or cross its middle bond in opposite directions. If they
end at one atom, it is a cycle as well.
"""

from ..layout import ORDER_BITS, Link, Molecule
from ..structs import Array
from ..toolchain.jit import as_int, compiled
from .layout import (
    CYCLE_SEED,
    HASH_BITS,
    LONGEST_ARM,
    MOST_ARMS,
    MULTIPLIER,
    PATH_BITS,
    PATH_WORDS,
    Arm,
    Arms,
    Features,
)


@compiled
def scrambled(code: int) -> int:
    code = (code + 1) * MULTIPLIER & HASH_BITS
    return code ^ code >> 15


@compiled
def _set_bit(features: Features, code: int) -> None:
    bit = (code * MULTIPLIER & HASH_BITS) * PATH_BITS >> 32
    features.path_words[bit >> 6] |= 1 << (bit & 63)


@compiled
def _label(mol: Molecule, link: Link) -> int:
    return mol.atoms[link.atom].element << 3 | mol.bonds[link.bond].kind & ORDER_BITS


@compiled
def _start_arms(mol: Molecule, arms: Arms) -> None:
    """Each atom has one of no bonds."""
    for atom in range(mol.atom_count):
        arm, arms.ends[atom + 1] = arms.arms[atom], atom + 1
        arm.code, arm.last_atom, arm.first_bond = 0, atom, -1


@compiled
def _lengthen(mol: Molecule, shorter: Arms, arms: Arms) -> bool:
    """Returns False if there are too many."""
    count = 0
    for atom in range(mol.atom_count):
        for slot in range(mol.atoms[atom].degree):
            link = mol.links[atom, slot]
            label, side = _label(mol, link), arms.sides[link.bond, int(atom < link.atom)]
            side.start = count
            for rest in shorter.arms[shorter.ends[link.atom] : shorter.ends[link.atom + 1]]:
                arm = arms.arms[count]
                arm.code, arm.last_atom, arm.first_bond = scrambled(rest.code + label), rest.last_atom, link.bond
                count += rest.first_bond != link.bond
            if count > MOST_ARMS:
                return False
            side.end = count
        arms.ends[atom + 1] = count
    return True


@compiled
def _add_cycle(mol: Molecule, features: Features, code: int, atom: int) -> None:
    """As it is seen from one of its atoms: bare, and with each three bonds of that atom."""
    code = scrambled(code ^ CYCLE_SEED)
    _set_bit(features, code)
    for third in range(2, mol.atoms[atom].degree):
        for second in range(1, third):
            two = scrambled(_label(mol, mol.links[atom, third])) + scrambled(_label(mol, mol.links[atom, second]))
            for first in range(second):
                _set_bit(features, code + two + scrambled(_label(mol, mol.links[atom, first])))


@compiled
def _join(mol: Molecule, features: Features, middle: int, one: Arm, others: Array[Arm]) -> None:
    for other in others:
        _set_bit(features, middle + one.code + other.code)
        if one.last_atom == other.last_atom:
            _add_cycle(mol, features, middle + one.code + other.code, as_int(one.last_atom))


@compiled
def _join_all(mol: Molecule, features: Features, arms: Arms) -> None:
    for bond in range(mol.bond_count):
        side, other_side = arms.sides[bond, 0], arms.sides[bond, 1]
        for arm in arms.arms[side.start : side.end]:
            _join(mol, features, 0, arm, arms.arms[other_side.start : other_side.end])
    for atom in range(mol.atom_count):
        middle, first = scrambled(mol.atoms[atom].element << 3), arms.ends[atom]
        for slot in range(1, mol.atoms[atom].degree):
            link = mol.links[atom, slot]
            side = arms.sides[link.bond, int(atom < link.atom)]
            for arm in arms.arms[side.start : side.end]:
                _join(mol, features, middle, arm, arms.arms[first : side.start])


@compiled
def find_paths(mol: Molecule, features: Features) -> None:
    for word in range(PATH_WORDS):
        features.path_words[word] = 0
    _start_arms(mol, features.arms[0])
    for bonds in range(1, LONGEST_ARM + 1):
        if not _lengthen(mol, features.arms[bonds - 1], features.arms[bonds]):
            for word in range(PATH_WORDS):
                features.path_words[word] = -1
            return
    for bonds in range(2, LONGEST_ARM + 1):
        _join_all(mol, features, features.arms[bonds])

"""Compiled: the hashed paths and cycles of a molecule. `index/paths.py` gives the same in Python.

An arm is a walk from an atom that never turns straight back. A path of three to six bonds is two arms of two or of
three bonds, which leave its middle atom by different bonds, or cross its middle bond in opposite directions. If they
end at one atom, it is a cycle as well.
"""

from ..layout import ORDER_BITS, Link, Molecule
from ..toolchain.jit import as_int, compiled, eight_bytes, inlined
from .layout import (
    CYCLE_SEED,
    HASH_BITS,
    LONGEST_ARM,
    MOST_ARMS,
    MULTIPLIER,
    PATH_BITS,
    Arms,
    Features,
    Side,
)

_GATHERS_MARKS = 0x0102040810204080  # the product has the lowest bit of each byte in its highest byte


@compiled
def scrambled(code: int) -> int:
    code = (code + 1) * MULTIPLIER & HASH_BITS
    return code ^ code >> 15


@compiled
def _set_bit(features: Features, code: int) -> None:
    features.path_marks[(code * MULTIPLIER & HASH_BITS) * PATH_BITS >> 32] = 1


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
            side.start, bond = count, link.bond
            for place in range(shorter.ends[link.atom], shorter.ends[link.atom + 1]):
                arm, rest = arms.arms[count], shorter.arms[place]
                count += rest.first_bond != bond
                arm.code, arm.last_atom, arm.first_bond = scrambled(rest.code + label), rest.last_atom, bond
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


@inlined
def _join(mol: Molecule, features: Features, arms: Arms, middle: int, side: Side, start: int, end: int) -> None:
    """Each arm of a side with each of some others."""
    for one in range(side.start, side.end):
        half, last_atom = middle + arms.arms[one].code, as_int(arms.arms[one].last_atom)
        for other in range(start, end):
            code, closes = half + arms.arms[other].code, arms.arms[other].last_atom == last_atom
            _set_bit(features, code)
            if closes:
                _add_cycle(mol, features, code, last_atom)


@compiled
def _join_all(mol: Molecule, features: Features, arms: Arms) -> None:
    for bond in range(mol.bond_count):
        other_side = arms.sides[bond, 1]
        _join(mol, features, arms, 0, arms.sides[bond, 0], as_int(other_side.start), as_int(other_side.end))
    for atom in range(mol.atom_count):
        middle, first = scrambled(mol.atoms[atom].element << 3), as_int(arms.ends[atom])
        for slot in range(1, mol.atoms[atom].degree):
            link = mol.links[atom, slot]
            side = arms.sides[link.bond, int(atom < link.atom)]
            _join(mol, features, arms, middle, side, first, as_int(side.start))


@compiled
def _mark_all(features: Features, mark: int) -> None:
    for bit in range(PATH_BITS):
        features.path_marks[bit] = mark


@compiled
def path_word(features: Features, word: int) -> int:
    bits = 0
    for byte in range(8):
        marks = eight_bytes(features.path_marks[:], 64 * word + 8 * byte)
        bits |= (marks * _GATHERS_MARKS >> 56 & 0xFF) << 8 * byte
    return bits


@compiled
def find_paths(mol: Molecule, features: Features) -> None:
    _mark_all(features, 0)
    _start_arms(mol, features.arms[0])
    for bonds in range(1, LONGEST_ARM + 1):
        if not _lengthen(mol, features.arms[bonds - 1], features.arms[bonds]):
            _mark_all(features, 1)
            return
    for bonds in range(2, LONGEST_ARM + 1):
        _join_all(mol, features, features.arms[bonds])

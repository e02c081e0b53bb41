"""Compiled: the text of a component that has been traversed."""

import numpy as np

from ..compute.formula import LETTERS, write_count, write_number
from ..layout import (
    AROMATIC,
    BOND_KINDS,
    CARBON,
    CLOCKWISE,
    DOUBLE,
    ELEMENT_COUNT,
    MAX_SMILES_LENGTH,
    NITROGEN,
    NONE,
    ORDER_BITS,
    OXYGEN,
    PHOSPHORUS,
    QUADRUPLE,
    SILICON,
    SULFUR,
    TRIPLE,
    Atom,
    Molecule,
)
from ..structs import Bytes
from ..toolchain.jit import compiled, lowest_bit
from .layout import Canon

OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRANCH, CLOSE_BRANCH, AT, PLUS, MINUS, PERCENT, SLASH, BACKSLASH = b"[]()@+-%/\\"
UPPER_H = ord("H")
MAX_DIGIT = 62
FAILED = -1

_BOND_SYMBOLS = {DOUBLE: "=", TRIPLE: "#", QUADRUPLE: "$"}
BOND_SYMBOLS = np.array([ord(_BOND_SYMBOLS.get(kind & ORDER_BITS, "\0")) for kind in range(BOND_KINDS)])
SYMBOLS = np.array([LETTERS[:, :2], LETTERS[:, :2]])
"""By whether the atom is aromatic. Only some elements then have a small letter."""
SYMBOLS[1, [5, 6, 7, 8, 14, 15, 16, 33, 34, 52], 0] += ord("a") - ord("A")
IS_ORGANIC = np.isin(np.arange(ELEMENT_COUNT), (5, 6, 7, 8, 9, 15, 16, 17, 35, 53))
COMMON_CHARGES = np.zeros(ELEMENT_COUNT, np.int64)
COMMON_CHARGES[[3, 11, 19]], COMMON_CHARGES[[OXYGEN, SULFUR, 9, 17, 35, 53]] = 1, -1


@compiled
def _put(text: Bytes, at: int, character: int) -> int:
    """A 0 is left out. Return the position after it."""
    text[at] = character
    return at + (character != 0)


@compiled
def _is_on_metal(mol: Molecule, index: int) -> bool:
    found = 0
    for slot in range(mol.atoms[index].degree):
        found |= mol.periodic[mol.atoms[mol.links[index, slot].atom].element].metal
    return found != 0


@compiled
def _needs_brackets(mol: Molecule, canon: Canon, index: int) -> bool:
    atom = mol.atoms[index]
    is_marked = (atom.charge | atom.isotope | atom.radicals | canon.atoms[index].hand) != 0
    is_pyrrole_like = (atom.aromatic != 0) & ((atom.element == NITROGEN) | (atom.element == PHOSPHORUS))
    is_unusual = atom.valence + atom.hydrogens != mol.periodic[atom.element].usual
    shows_hydrogens = (atom.hydrogens != 0) & (is_pyrrole_like | is_unusual)
    return is_marked | shows_hydrogens | (not IS_ORGANIC[atom.element]) or (
        canon.has_metal != 0 and _is_on_metal(mol, index)
    )


@compiled
def _is_common_in_brackets(atom: Atom, is_centre: bool) -> bool:
    if atom.isotope or is_centre:
        return not atom.isotope and atom.element == CARBON
    if atom.element == NITROGEN:
        is_pyrrole = atom.charge == 0 and atom.hydrogens == 1 and atom.aromatic != 0
        return is_pyrrole or (atom.charge == 1 and atom.hydrogens <= 3) or (atom.charge == -1 and not atom.hydrogens)
    is_common = atom.charge == COMMON_CHARGES[atom.element] and (atom.charge != 0 or atom.element == SILICON)
    return is_common and not atom.hydrogens and not atom.aromatic


@compiled
def _write_element(text: Bytes, at: int, atom: Atom) -> int:
    return _put(text, _put(text, at, SYMBOLS[atom.aromatic, atom.element, 0]), SYMBOLS[atom.aromatic, atom.element, 1])


@compiled
def _write_bracket_atom(mol: Molecule, canon: Canon, index: int, text: Bytes, at: int) -> int:
    atom = mol.atoms[index]
    canon.has_common_atoms &= _is_common_in_brackets(atom, canon.atoms[index].hand != 0) and not atom.radicals
    at = _write_element(text, write_number(text, _put(text, at, OPEN_BRACKET), atom.isotope), atom)
    if canon.atoms[index].hand:
        at = _put(text, _put(text, at, AT), AT * (canon.atoms[index].hand == CLOCKWISE))
    if atom.hydrogens:
        at = write_count(text, _put(text, at, UPPER_H), atom.hydrogens)
    if atom.charge:
        at = write_count(text, _put(text, at, PLUS if atom.charge > 0 else MINUS), abs(atom.charge))
    return _put(text, at, CLOSE_BRACKET)


@compiled
def _bond_symbol(mol: Molecule, canon: Canon, index: int) -> int:
    bond, slash = mol.bonds[index], canon.bonds[index].slash * canon.has_slashes
    if slash:
        return SLASH if slash > 0 else BACKSLASH
    canon.has_common_atoms &= bond.kind & ORDER_BITS != QUADRUPLE
    joins_aromatic_atoms = (mol.atoms[bond.first].aromatic & mol.atoms[bond.second].aromatic) != 0
    return int(BOND_SYMBOLS[bond.kind]) or MINUS * (joins_aromatic_atoms & (bond.kind & ORDER_BITS != AROMATIC))


@compiled
def _write_ring_marks(mol: Molecule, canon: Canon, index: int, text: Bytes, at: int) -> int:
    """A ring takes the lowest free digit. One that closes here is free again from the next atom on."""
    closed = 0
    for place in range(canon.atoms[index].closure_count):
        bond = canon.bonds[canon.closures[index, place]]
        if bond.left == index:
            at = _put(text, at, _bond_symbol(mol, canon, canon.closures[index, place]))
            closed |= 1 << bond.digit
        else:
            bond.digit = lowest_bit(~canon.open_digits)
            canon.open_digits |= 1 << bond.digit
            if bond.digit > MAX_DIGIT:
                return FAILED
        at = write_number(text, _put(text, at, PERCENT * (bond.digit > 9)), bond.digit)
    canon.open_digits &= ~closed
    return at


@compiled
def _write_way_to(mol: Molecule, canon: Canon, index: int, text: Bytes, at: int) -> int:
    """Every child but the last is in parentheses."""
    atom = canon.atoms[index]
    parent = canon.atoms[atom.parent]
    at = _put(text, at, CLOSE_BRANCH * (atom.visit != parent.visit + 1))
    at = _put(text, at, OPEN_BRANCH * (index != parent.last_child))
    return _put(text, at, _bond_symbol(mol, canon, atom.parent_bond))


@compiled
def write_component(mol: Molecule, canon: Canon, text: Bytes, at: int) -> int:
    """Return the position after it, or FAILED if it is beyond the limits."""
    canon.open_digits = 1  # there is no ring 0
    for index in canon.visits[canon.first_visit : canon.visit_count]:
        if canon.atoms[index].parent != NONE:
            at = _write_way_to(mol, canon, index, text, at)
        if _needs_brackets(mol, canon, index):
            at = _write_bracket_atom(mol, canon, index, text, at)
        else:
            at = _write_element(text, at, mol.atoms[index])
        at = _write_ring_marks(mol, canon, index, text, at)
        if not 0 <= at <= MAX_SMILES_LENGTH:
            return FAILED
    return at

"""Compiled: the molecular formula. Carbon comes first, then hydrogen, then the other symbols by the alphabet."""

import numpy as np
from rdkit import Chem

from ..layout import CARBON, ELEMENT_COUNT, HYDROGEN, Molecule
from ..structs import Bytes
from ..toolchain.jit import compiled
from .atom_counts import formal_charge

ZERO, PLUS, MINUS = b"0+-"

_SYMBOLS = [Chem.GetPeriodicTable().GetElementSymbol(element) for element in range(ELEMENT_COUNT)]
ORDER = np.array(sorted(range(ELEMENT_COUNT), key=lambda z: (z != CARBON, z != HYDROGEN, _SYMBOLS[z])))
LETTERS = np.array([list(symbol.encode().ljust(3, b"\0")) for symbol in _SYMBOLS], np.uint8)


@compiled
def write_symbol(text: Bytes, at: int, element: int) -> int:
    """Return the position after it."""
    for letter in LETTERS[element]:
        text[at] = letter
        at += letter != 0
    return at


@compiled
def write_number(text: Bytes, at: int, number: int) -> int:
    """A zero is left out. Return the position after it."""
    unit = 1 if number else 0
    while unit and 10 * unit <= number:
        unit *= 10
    while unit:
        text[at] = ZERO + number // unit % 10
        unit //= 10
        at += 1
    return at


@compiled
def write_count(text: Bytes, at: int, count: int) -> int:
    """A count of one is left out."""
    return write_number(text, at, count if count > 1 else 0)


@compiled
def write_formula(mol: Molecule, text: Bytes) -> int:
    for index in range(mol.atom_count):
        mol.element_counts[mol.atoms[index].element] += 1
        mol.element_counts[HYDROGEN] += mol.atoms[index].hydrogens
    at = 0
    for element in ORDER:
        if mol.element_counts[element]:
            at = write_count(text, write_symbol(text, at, element), mol.element_counts[element])
            mol.element_counts[element] = 0
    charge = formal_charge(mol)
    text[at] = PLUS if charge > 0 else MINUS
    return write_count(text, at + 1, abs(charge)) if charge else at

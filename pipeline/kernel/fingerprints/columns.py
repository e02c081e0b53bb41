"""Compiled: a molecule's fingerprint, and the two forms in which it is a column."""

import numpy as np

from ..functions import FINGERPRINTS
from ..layout import Molecule
from ..structs import I16, I32, Array
from ..toolchain.jit import address_of, bytes_at, compiled
from ..toolchain.switch import switch
from .bits import list_bits, word_count
from .layout import Fingerprint

HEX_DIGITS = np.frombuffer(bytes(range(256)).hex().encode(), np.int16)  # both digits of each byte

_set_bits = switch(FINGERPRINTS)


@compiled
def make_fingerprint(mol: Molecule, fingerprint: Fingerprint) -> None:
    for index in range(word_count(fingerprint)):
        fingerprint.words[index] = 0
    _set_bits(fingerprint.function, mol, address_of(fingerprint), 0, 0)


@compiled
def write_hex(mol: Molecule, fingerprint: Fingerprint, digits: Array[I16]) -> int:
    make_fingerprint(mol, fingerprint)
    for place, byte in enumerate(bytes_at(address_of(fingerprint), len(digits))):
        digits[place] = HEX_DIGITS[byte]
    return len(digits)


@compiled
def write_counts(mol: Molecule, fingerprint: Fingerprint, entries: Array[I32]) -> int:
    """Each index that has a count, in ascending order, and then that count."""
    make_fingerprint(mol, fingerprint)
    bits = fingerprint.listed_bits[: list_bits(fingerprint)]
    for place, bit in enumerate(bits):
        entries[2 * place], entries[2 * place + 1] = bit, fingerprint.counts[bit]
        fingerprint.counts[bit] = 0
    return 2 * len(bits)

"""Compiled: a molecule's fingerprint, and the two forms in which it is a column."""

import numpy as np

from ..functions import FINGERPRINTS
from ..layout import Molecule
from ..structs import I16, I32, Array
from ..toolchain.jit import address_of, compiled, lowest_bit
from ..toolchain.switch import switch
from .bits import clear
from .layout import Fingerprint

HEX_DIGITS = np.frombuffer(bytes(range(256)).hex().encode(), np.int16)  # both digits of each byte

_set_bits = switch(FINGERPRINTS)


@compiled
def make_fingerprint(mol: Molecule, fingerprint: Fingerprint) -> None:
    clear(fingerprint)
    _set_bits(fingerprint.function, mol, address_of(fingerprint), 0, 0)


@compiled
def write_hex(mol: Molecule, fingerprint: Fingerprint, digits: Array[I16]) -> int:
    make_fingerprint(mol, fingerprint)
    for byte in range(len(digits)):
        digits[byte] = HEX_DIGITS[0]
    for place in range(fingerprint.bit_count):
        byte = fingerprint.bits[place] >> 3
        digits[byte] = HEX_DIGITS[fingerprint.words[byte >> 3] >> 8 * (byte & 7) & 255]
    return len(digits)


@compiled
def write_counts(mol: Molecule, fingerprint: Fingerprint, entries: Array[I32]) -> int:
    """Each index that has a count, in ascending order, and then that count."""
    make_fingerprint(mol, fingerprint)
    written = 0
    for index in range((fingerprint.size + 63) >> 6):
        word = fingerprint.words[index]
        while word:
            bit = 64 * index + lowest_bit(word)
            word &= word - 1
            entries[written], entries[written + 1] = bit, fingerprint.counts[bit]
            written += 2
    return written

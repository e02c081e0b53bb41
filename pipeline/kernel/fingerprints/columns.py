"""Compiled: a molecule's fingerprint, and the forms in which it leaves the kernel."""

import numpy as np

from ..functions import FINGERPRINTS
from ..layout import Molecule
from ..structs import I16, I32, Array, Words
from ..toolchain.jit import address_of, bytes_at, compiled
from ..toolchain.switch import switch
from .bits import list_own_bits, word_count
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
def write_words(mol: Molecule, fingerprint: Fingerprint, words: Words) -> int:
    make_fingerprint(mol, fingerprint)
    for index in range(len(words)):
        words[index] = fingerprint.words[index]
    return len(words)


@compiled
def write_counts(mol: Molecule, fingerprint: Fingerprint, entries: Array[I32]) -> int:
    """Each index that has a count, in ascending order, and then that count."""
    make_fingerprint(mol, fingerprint)
    bits = fingerprint.listed_bits[: list_own_bits(fingerprint)]
    for place, bit in enumerate(bits):
        entries[2 * place], entries[2 * place + 1] = bit, fingerprint.counts[bit]
        fingerprint.counts[bit] = 0
    return 2 * len(bits)

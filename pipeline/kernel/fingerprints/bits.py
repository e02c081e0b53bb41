"""Compiled: setting a fingerprint's bits, and the 32-bit hash that RDKit's fingerprints share."""

import numpy as np

from ..layout import AROMATIC, BOND_KINDS, DATIVE, ORDER_BITS
from ..structs import I32, Array, Words
from ..toolchain.jit import compiled, lowest_bit
from .layout import Fingerprint

HASH_BITS = 0xFFFFFFFF
GOLDEN_RATIO = 0x9E3779B9

RDKIT_AROMATIC = 12
_RDKIT_ORDERS = {AROMATIC: RDKIT_AROMATIC, DATIVE: 17}
RDKIT_ORDERS = np.array([_RDKIT_ORDERS.get(kind & ORDER_BITS, kind & ORDER_BITS) for kind in range(BOND_KINDS)])
"""RDKit's number for each kind of bond."""


@compiled
def mixed(seed: int, value: int) -> int:
    return (seed ^ (value + GOLDEN_RATIO + (seed << 6) + (seed >> 2))) & HASH_BITS


@compiled
def folded(code: int, size: int) -> int:
    return code % size if size & (size - 1) else code & (size - 1)


@compiled
def word_count(fingerprint: Fingerprint) -> int:
    return (fingerprint.size + 63) >> 6


@compiled
def has_bit(fingerprint: Fingerprint, bit: int) -> bool:
    return fingerprint.words[bit >> 6] >> (bit & 63) & 1 != 0


@compiled
def set_bit(fingerprint: Fingerprint, bit: int) -> None:
    fingerprint.words[bit >> 6] |= 1 << (bit & 63)


@compiled
def count_bit(fingerprint: Fingerprint, bit: int) -> None:
    set_bit(fingerprint, bit)
    fingerprint.counts[bit] += 1


@compiled
def add_hash(fingerprint: Fingerprint, code: int) -> None:
    if fingerprint.wants_counts:
        count_bit(fingerprint, folded(code, fingerprint.size))
    else:
        set_bit(fingerprint, folded(code, fingerprint.size))


@compiled
def list_bits(words: Words, bits: Array[I32]) -> int:
    """Put those that are set in `bits`, in ascending order, and return their number."""
    count = 0
    for index in range(len(words)):
        word = words[index]
        while word:
            bits[count] = 64 * index + lowest_bit(word)
            word &= word - 1
            count += 1
    return count


@compiled
def list_own_bits(fingerprint: Fingerprint) -> int:
    return list_bits(fingerprint.words[: word_count(fingerprint)], fingerprint.listed_bits[:])

"""Compiled: setting a fingerprint's bits, and the 32-bit hash that RDKit's fingerprints share."""

import numpy as np

from ..layout import AROMATIC, BOND_KINDS, DATIVE, ORDER_BITS
from ..toolchain.jit import compiled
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
def add_bit(fingerprint: Fingerprint, bit: int) -> None:
    fingerprint.bits[fingerprint.bit_count] = bit
    fingerprint.bit_count += fingerprint.counts[bit] == 0
    fingerprint.counts[bit] += 1
    fingerprint.words[bit >> 6] |= 1 << (bit & 63)


@compiled
def add_hash(fingerprint: Fingerprint, code: int) -> None:
    add_bit(fingerprint, folded(code, fingerprint.size))


@compiled
def clear(fingerprint: Fingerprint) -> None:
    for place in range(fingerprint.bit_count):
        bit = fingerprint.bits[place]
        fingerprint.counts[bit] = fingerprint.words[bit >> 6] = 0
    fingerprint.bit_count = 0

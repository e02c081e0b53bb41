"""Compiled: RDKit's MACCS keys. Nearly all say that a pattern has at least so many matches."""

import numpy as np

from ..compute.ring_counts import aromatic_rings
from ..layout import MACCS_KEYS, Molecule, Program
from ..match.patterns import count_matching_atoms, has_match, has_two_matches, program_at
from ..match.screens import next_hopeful_query, prepare
from ..pattern_lists import maccs_keys
from ..read.graph import measure_from
from ..toolchain.jit import compiled
from .bits import has_bit, set_bit
from .layout import Fingerprint

BITS = np.array([key.bit for key in maccs_keys()])
LEAST_MATCHES = np.array([key.least for key in maccs_keys()])
SEVERAL_AROMATIC_RINGS, SEVERAL_FRAGMENTS = 125, 166


@compiled
def _has_key(mol: Molecule, program: Program, index: int) -> bool:
    least = LEAST_MATCHES[index]
    if least == 1:
        return has_match(mol, program, index)
    if least == 2:
        return has_two_matches(mol, program, index)
    return bool(count_matching_atoms(mol, program, index, least) == least)


@compiled
def maccs(mol: Molecule, fingerprint: Fingerprint) -> None:
    program = program_at(mol.programs[MACCS_KEYS])
    if prepare(mol, program):
        return
    index = next_hopeful_query(mol, program, 0, len(BITS))
    while index < len(BITS):
        if not has_bit(fingerprint, BITS[index]) and _has_key(mol, program, index):
            set_bit(fingerprint, BITS[index])
        index = next_hopeful_query(mol, program, index + 1, len(BITS))
    if aromatic_rings(mol) > 1:
        set_bit(fingerprint, SEVERAL_AROMATIC_RINGS)
    if measure_from(mol, 0) < mol.atom_count:
        set_bit(fingerprint, SEVERAL_FRAGMENTS)

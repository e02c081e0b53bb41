"""Compiled: the entry point for the descriptors that follow from a molecule's atoms and rings."""

import numpy as np

from .. import deferrals as why
from ..layout import HYDROGEN, NITROGEN, OXYGEN, Bytes, Molecule, Program
from ..perceive.perception import certify
from ..perceive.rings import find_ring_systems, find_rings
from ..toolchain.jit import bytes_at, compiled, words_at
from .layout import (
    COUNTS,
    HEAVY_ATOMS,
    LONGEST_TERM,
    MAX_FORMULA_LENGTH,
    MAX_HYDROGENS,
    MAX_ISOTOPE,
    N_O,
    NH_OH,
    RINGS,
    Measures,
    Words,
)

ZERO, PLUS, MINUS = b"0+-"
COUNTS_A_RECORD = len(COUNTS)
UNKNOWN = -1


@compiled
def _weigh(mol: Molecule, block: Measures) -> float:
    """Adds in RDKit's order, each atom and then its hydrogens, because the last bit depends on it."""
    weight = 0.0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        mass = block.masses[atom.element, atom.isotope] if 0 <= atom.isotope < MAX_ISOTOPE else 0.0
        if not mass or atom.hydrogens > MAX_HYDROGENS:
            return UNKNOWN
        weight += mass
        weight += atom.hydrogens * block.masses[HYDROGEN, 0]
    return weight


@compiled
def _count_atoms(mol: Molecule, counts: Words) -> None:
    heavy = polar = polar_hydrogens = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        is_polar = (atom.element == NITROGEN) | (atom.element == OXYGEN)
        heavy += atom.element > HYDROGEN
        polar += is_polar
        polar_hydrogens += is_polar * (atom.hydrogens + atom.hydrogen_neighbours)
    counts[HEAVY_ATOMS], counts[N_O], counts[NH_OH] = heavy, polar, polar_hydrogens


@compiled
def _count_rings(mol: Molecule, counts: Words) -> int:
    reason = mol.doubt or find_ring_systems(mol)
    for index in range(0 if reason else mol.system_count):
        reason = reason or find_rings(mol, mol.systems[index])
    counts[RINGS] = mol.ring_count
    return int(reason)


@compiled
def _write_count(text: Bytes, at: int, count: int) -> int:
    """A count of one is left out. Return the position after it."""
    unit = 1 if count > 1 else 0
    while unit and 10 * unit <= count:
        unit *= 10
    while unit:
        text[at] = ZERO + count // unit % 10
        unit //= 10
        at += 1
    return at


@compiled
def _write_formula(mol: Molecule, block: Measures, text: Bytes) -> int:
    """Return its length."""
    charge = at = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        block.census[atom.element] += 1
        block.census[HYDROGEN] += atom.hydrogens
        charge += atom.charge
    for element in block.formula_order:
        count = block.census[element]
        block.census[element] = 0
        if count and at <= MAX_FORMULA_LENGTH - LONGEST_TERM:
            text[at], text[at + 1] = block.symbols[element, 0], block.symbols[element, 1]
            at = _write_count(text, at + 1 + (text[at + 1] != 0), count)
    if at > MAX_FORMULA_LENGTH - LONGEST_TERM:
        return UNKNOWN
    text[at] = PLUS if charge > 0 else MINUS
    return _write_count(text, at + 1, abs(charge)) if charge else at


@compiled
def _measure(mol: Molecule, block: Measures, text: Bytes, counts: Words, formula: Bytes) -> tuple[int, float, int]:
    """Return a reason to defer the record, or else its weight and the length of its formula."""
    reason = certify(mol, text)
    if not reason and block.wants_rings:
        reason = _count_rings(mol, counts)
    if reason:
        return reason, 0.0, 0
    weight = _weigh(mol, block)
    if weight == UNKNOWN:
        return why.QUERY, 0.0, 0
    _count_atoms(mol, counts)
    length = _write_formula(mol, block, formula) if block.wants_formula else 0
    return why.TOO_LARGE if length == UNKNOWN else why.DECIDED, weight, max(length, 0)


@compiled
def scan(mol: Molecule, _program: Program, block: Measures) -> None:
    size = block.record_count
    data, starts, ends = bytes_at(block.data, block.data_size), words_at(block.starts, size), words_at(block.ends, size)
    deferrals, weights = bytes_at(block.deferrals, size), words_at(block.weights, size)
    counts = words_at(block.counts, size * COUNTS_A_RECORD)
    formulas, edges = bytes_at(block.formulas, size * MAX_FORMULA_LENGTH), words_at(block.formula_edges, size + 1)
    mol.from_molfile = block.molfiles
    for row in range(size):
        text, own_counts = data[starts[row] : ends[row]], counts[row * COUNTS_A_RECORD : (row + 1) * COUNTS_A_RECORD]
        deferrals[row], weight, length = _measure(mol, block, text, own_counts, formulas[edges[row] :])
        weights[row] = np.float64(weight).view(np.int64)
        edges[row + 1] = edges[row] + length

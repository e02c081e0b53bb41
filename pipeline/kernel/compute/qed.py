"""Compiled: QED, the quantitative estimate of drug-likeness (Bickerton and others, Nature Chemistry 2012, 4, 90).

It is a weighted geometric mean of how desirable eight properties are.
"""

import numpy as np
from rdkit.Chem import QED, rdMolDescriptors

from .. import deferrals as why
from ..layout import (
    CARBON,
    DONOR,
    HYDROGEN,
    NITROGEN,
    ORDER_BITS,
    OXYGEN,
    PHOSPHORUS,
    QED_ALERTS,
    REMEMBERED_COUNTS,
    SELENIUM,
    SINGLE,
    SULFUR,
    Atom,
    Molecule,
    Program,
)
from ..match.patterns import has_match, program_at
from ..match.screens import next_hopeful_query, prepare
from ..perceive.aromaticity import HAS_TRIPLE
from ..toolchain.jit import as_int, compiled, count_bits, exponential, logarithm, multiply_add
from .crippen import logp
from .hydrogen_bonds import donors, qed_acceptors
from .match_limit import doubt_if_alerts_are_crowded
from .rotatable import rotatable_bonds
from .tpsa import polar_surface_area
from .weights import average_weight

CURVES = np.array([QED.adsParameters[name] for name in QED.QEDproperties._fields])
WEIGHTS = np.array(QED.WEIGHT_MEAN)
TOTAL_WEIGHT = float(np.cumsum(WEIGHTS)[-1])  # added in order, which `sum` does not promise
IS_COMPILED_IN_RDKIT = hasattr(rdMolDescriptors, "CalcQED")  # the first releases of the series compute it in Python
DELETED = -1
MOST_FUSED_CYCLES = 16
COMMON_AROMATIC = sum(1 << element for element in (CARBON, NITROGEN, OXYGEN, PHOSPHORUS, SULFUR, SELENIUM))


@compiled
def _count_alerts(mol: Molecule, program: Program) -> int:
    count, index = 0, next_hopeful_query(mol, program, 0, program.query_count)
    while index < program.query_count:
        count += has_match(mol, program, index)
        index = next_hopeful_query(mol, program, index + 1, program.query_count)
    return count


@compiled
def _delete_aliphatic_ring_atoms(mol: Molecule) -> None:
    """Those with a single bond to another aliphatic atom. Each other atom becomes the root of a tree of its own."""
    roots = mol.roots
    for index in range(mol.atom_count):
        roots[index] = index
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        is_aliphatic = (mol.atoms[bond.first].aromatic | mol.atoms[bond.second].aromatic) == 0
        for end in (bond.first, bond.second):
            is_deleted = is_aliphatic & (bond.kind & ORDER_BITS == SINGLE) & (mol.atoms[end].ring_bonds != 0)
            roots[end] = DELETED if is_deleted else roots[end]


@compiled
def _root(mol: Molecule, atom: int) -> int:
    while atom != DELETED and mol.roots[atom] != atom:
        atom = mol.roots[atom]
    return atom


@compiled
def _count_aromatic_rings(mol: Molecule) -> int:
    """QED's own count: the independent cycles that are left once the aliphatic ring atoms are deleted."""
    _delete_aliphatic_ring_atoms(mol)
    cycles = 0
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        if bond.cycles:
            first, second = _root(mol, bond.first), _root(mol, bond.second)
            if first != DELETED and second != DELETED:
                cycles += first == second
                mol.roots[second] = first
    return cycles


@compiled
def _multiply_add(first: float, second: float, addend: float) -> float:
    return multiply_add(first, second, addend) if IS_COMPILED_IN_RDKIT else first * second + addend


@compiled
def _desirability(value: float, curve: int) -> float:
    """An asymmetric double sigmoid."""
    floor, height, middle, width, rise, fall, peak = CURVES[curve]
    rising = 1 + exponential(-(value - middle + width / 2) / rise)
    falling = 1 + exponential(-(value - middle - width / 2) / fall)
    return float(_multiply_add(height / rising, 1 - 1 / falling, floor) / peak)


@compiled
def _log_desirability(mol: Molecule, value: float, curve: int) -> float:
    """Five of the properties are small counts, whose terms are remembered."""
    count = as_int(value)
    if count != value or not 0 <= count < REMEMBERED_COUNTS:
        return logarithm(_desirability(value, curve))
    if not mol.qed_memo[curve, count]:
        mol.qed_memo[curve, count] = logarithm(_desirability(value, curve))
    return mol.qed_memo[curve, count]


@compiled
def _is_plain_aromatic(atom: Atom) -> bool:
    is_benzyne = (atom.element == CARBON) & (atom.charge == 0) & (atom.multiple_bonds & HAS_TRIPLE != 0)
    is_usual = (abs(atom.charge) <= 1) & (atom.radicals == 0) & (atom.flags & DONOR == 0)
    is_common = COMMON_AROMATIC >> min(atom.element, 63) & 1 != 0
    return is_common & is_usual & (is_benzyne | (atom.valence - atom.degree <= 1))


@compiled
def _doubt_if_second_reading_may_differ(mol: Molecule) -> None:
    """QED removes hydrogen atoms and sanitises once more. That can take a hydrogen, or fail to kekulise."""
    has_hydrogen = has_odd_ring = False
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        has_hydrogen |= (atom.element == HYDROGEN) & (atom.degree == 1) & (atom.isotope == 0)
        has_odd_ring |= (atom.aromatic != 0) & (not _is_plain_aromatic(atom))
    for index in range(mol.system_count):
        has_odd_ring |= count_bits(mol.systems[index].cycles) > MOST_FUSED_CYCLES
    if has_hydrogen | has_odd_ring:
        mol.doubt = why.HYDROGENS if has_hydrogen else why.AROMATICITY


@compiled
def qed(mol: Molecule) -> float:
    _doubt_if_second_reading_may_differ(mol)
    doubt_if_alerts_are_crowded(mol)
    weight, lipophilicity = average_weight(mol), logp(mol)
    program = program_at(mol.programs[QED_ALERTS])
    if prepare(mol, program):
        return 0.0
    properties = (
        weight,
        lipophilicity,
        float(qed_acceptors(mol)),
        float(donors(mol)),
        polar_surface_area(mol),
        float(rotatable_bonds(mol)),
        float(_count_aromatic_rings(mol)),
        float(_count_alerts(mol, program)),
    )
    total = 0.0
    for index, value in enumerate(properties):
        total = _multiply_add(WEIGHTS[index], _log_desirability(mol, value, index), total)
    return exponential(total / TOTAL_WEIGHT)

"""Compiled: descriptors that count atoms of some kind."""

from ..layout import CARBON, HYDROGEN, Molecule
from ..toolchain.jit import compiled
from .match_limit import MATCH_LIMIT


@compiled
def heavy_atoms(mol: Molecule) -> int:
    count = 0
    for index in range(mol.atom_count):
        count += mol.atoms[index].element > HYDROGEN
    return count


@compiled
def heteroatoms(mol: Molecule) -> int:
    count = 0
    for index in range(mol.atom_count):
        count += (mol.atoms[index].element != HYDROGEN) & (mol.atoms[index].element != CARBON)
    return min(count, MATCH_LIMIT)  # RDKit counts them by a pattern


@compiled
def formal_charge(mol: Molecule) -> int:
    charge = 0
    for index in range(mol.atom_count):
        charge += mol.atoms[index].charge
    return charge


@compiled
def sp3_fraction(mol: Molecule) -> float:
    """RDKit takes any carbon with four connections for sp3."""
    carbons = saturated = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        carbons += atom.element == CARBON
        saturated += (atom.element == CARBON) & (atom.degree + atom.hydrogens == 4)
    return saturated / carbons if carbons else 0.0

"""Compiled: molecular weights. The terms are added in RDKit's order, because the last bit depends on it."""

import numpy as np
from rdkit import Chem

from .. import deferrals as why
from ..layout import ELEMENT_COUNT, HYDROGEN, MAX_ISOTOPE, Atom, Molecule
from ..toolchain.jit import compiled, multiply_add

_TABLE = Chem.GetPeriodicTable()
AVERAGE_WEIGHTS = np.array([_TABLE.GetAtomicWeight(element) for element in range(ELEMENT_COUNT)])
COMMONEST_MASSES = np.array([_TABLE.GetMostCommonIsotopeMass(element) for element in range(ELEMENT_COUNT)])
ISOTOPE_MASSES = np.array(
    [[_TABLE.GetMassForIsotope(element, number) for number in range(MAX_ISOTOPE)] for element in range(ELEMENT_COUNT)]
)
ELECTRON_MASS = 0.00054857991


@compiled
def isotope_mass(mol: Molecule, atom: Atom) -> float:
    """An isotope that RDKit does not know weighs its number, but a dummy atom weighs nothing."""
    if atom.isotope >= MAX_ISOTOPE:
        mol.doubt = why.ISOTOPE
        return 0.0
    mass: float = ISOTOPE_MASSES[atom.element, atom.isotope]
    return mass if mass or not atom.element else float(atom.isotope)


@compiled
def average_weight(mol: Molecule) -> float:
    weight = 0.0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        weight += isotope_mass(mol, atom) if atom.isotope else AVERAGE_WEIGHTS[atom.element]
        weight = multiply_add(atom.hydrogens, AVERAGE_WEIGHTS[HYDROGEN], weight)
    return weight


@compiled
def exact_weight(mol: Molecule) -> float:
    weight, hydrogens = 0.0, 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        weight += isotope_mass(mol, atom) if atom.isotope else COMMONEST_MASSES[atom.element]
        weight = multiply_add(-ELECTRON_MASS, atom.charge, weight)
        hydrogens += atom.hydrogens
    return multiply_add(hydrogens, COMMONEST_MASSES[HYDROGEN], weight)

"""Compiled: the topological polar surface area of N and O (Ertl, Rohde and Selzer, J. Med. Chem. 2000, 43, 3714)."""

import numpy as np

from .. import deferrals as why
from ..layout import NITROGEN, OXYGEN, SULFUR, Molecule
from ..toolchain.jit import compiled, multiply_add
from .neighbours import (
    ALL_BONDS,
    AROMATIC_BONDS,
    DOUBLE_BONDS,
    FULL_COUNT,
    SINGLE_BONDS,
    TRIPLE_BONDS,
    count_neighbours,
    has_at_least,
    list_polar_atoms,
    total_hydrogens,
)

# By element, charge, hydrogens and other bonds: the area, and then that in a ring of three if it differs.
_AREAS = {
    (NITROGEN, 0, 0, "---"): (3.24, 3.01),
    (NITROGEN, 0, 0, "-="): (12.36,),
    (NITROGEN, 0, 0, "#"): (23.79,),
    (NITROGEN, 0, 0, "-=="): (11.68,),
    (NITROGEN, 0, 0, "=#"): (13.60,),
    (NITROGEN, 0, 1, "--"): (12.03, 21.94),
    (NITROGEN, 0, 1, "="): (23.85,),
    (NITROGEN, 0, 2, "-"): (26.02,),
    (NITROGEN, 1, 0, "----"): (0.0,),
    (NITROGEN, 1, 0, "--="): (3.01,),
    (NITROGEN, 1, 0, "-#"): (4.36,),
    (NITROGEN, 1, 1, "---"): (4.44,),
    (NITROGEN, 1, 1, "-="): (13.97,),
    (NITROGEN, 1, 2, "--"): (16.61,),
    (NITROGEN, 1, 2, "="): (25.59,),
    (NITROGEN, 1, 3, "-"): (27.64,),
    (NITROGEN, 0, 0, "::"): (12.89,),
    (NITROGEN, 0, 0, ":::"): (4.41,),
    (NITROGEN, 0, 0, "-::"): (4.93,),
    (NITROGEN, 0, 0, "=::"): (8.39,),
    (NITROGEN, 0, 1, "::"): (15.79,),
    (NITROGEN, 1, 0, ":::"): (4.10,),
    (NITROGEN, 1, 0, "-::"): (3.88,),
    (NITROGEN, 1, 1, "::"): (14.14,),
    (OXYGEN, 0, 0, "--"): (9.23, 12.53),
    (OXYGEN, 0, 0, "="): (17.07,),
    (OXYGEN, 0, 1, "-"): (20.23,),
    (OXYGEN, -1, 0, "-"): (23.06,),
    (OXYGEN, 0, 0, "::"): (13.14,),
}
_UNITS = {"-": SINGLE_BONDS, "=": DOUBLE_BONDS, "#": TRIPLE_BONDS, ":": AROMATIC_BONDS}


@compiled
def _key(element: int, charge: int, hydrogens: int, degree: int, bonds: int) -> int:
    return (((element << 4 | charge & FULL_COUNT) << 4 | hydrogens) << 4 | degree) << 16 | bonds


KEYS = np.array([_key.py_func(*atom, len(bonds), sum(_UNITS[bond] for bond in bonds)) for *atom, bonds in _AREAS])  # type: ignore[attr-defined]
AREAS = np.array([(areas[0], areas[-1]) for areas in _AREAS.values()])


@compiled
def _estimate(element: int, degree: int, hydrogens: int) -> float:
    """RDKit's, for an atom that the paper does not list."""
    bare, loss = (30.5, 8.2) if element == NITROGEN else (28.5, 8.6)
    return max(multiply_add(-loss, degree, bare) + 1.5 * hydrogens, 0.0)


@compiled
def _area(mol: Molecule, index: int) -> float:
    atom = mol.atoms[index]
    degree, hydrogens = atom.degree - atom.hydrogen_neighbours, total_hydrogens(atom)
    if atom.aromatic & has_at_least(mol, index, 1, TRIPLE_BONDS):
        mol.doubt = why.AROMATICITY
    key = _key(atom.element, atom.charge, hydrogens, degree, mol.neighbours[index] & FULL_COUNT * ALL_BONDS)
    found = 0
    for row in range(len(KEYS)):
        found += (KEYS[row] == key) * (row + 1)
    if not found:
        return _estimate(atom.element, degree, hydrogens)
    return float(AREAS[found - 1, int(atom.smallest_ring == 3)])


@compiled
def polar_surface_area(mol: Molecule) -> float:
    count_neighbours(mol)
    total = 0.0
    for place in range(list_polar_atoms(mol)):
        if mol.atoms[mol.queue[place]].element != SULFUR:
            total += _area(mol, mol.queue[place])
    return total

"""Compiled: the protons that RDKit's uncharger adds and takes away, where it has no choice to make."""

from ..layout import (
    BORON,
    BROMINE,
    CARBON,
    CHLORINE,
    FLUORINE,
    IODINE,
    NITROGEN,
    OXYGEN,
    SINGLE,
    SULFUR,
    Molecule,
)
from ..toolchain.jit import compiled
from .layout import Parent

# What the uncharger takes a charged atom for. It leaves alone one whose charge is balanced by a neighbour's.
LEFT_ALONE, ANION, BORATE, PROTONATED, CATION, UNUSUAL = range(6)
HIGHEST_CHARGE = 4


@compiled
def _anion_role(mol: Molecule, index: int, cations: int) -> int:
    atom = mol.atoms[index]
    if atom.charge < -1:
        return UNUSUAL if atom.degree else LEFT_ALONE
    if cations:
        return LEFT_ALONE
    if atom.element == BORON and atom.degree == 4:
        return BORATE
    is_halide = atom.element in (FLUORINE, CHLORINE, BROMINE, IODINE) and not atom.degree + atom.hydrogens
    keeps_its_ring = not atom.aromatic or atom.element == NITROGEN or atom.valence > atom.degree
    takes_proton = atom.element in (CARBON, NITROGEN, OXYGEN, SULFUR) and keeps_its_ring
    is_usual = atom.valence + atom.hydrogens + 1 == mol.periodic[atom.element].usual and not atom.radicals
    return ANION if is_halide or (takes_proton and is_usual) else UNUSUAL


@compiled
def _cation_role(mol: Molecule, index: int, anions: int) -> int:
    atom = mol.atoms[index]
    if anions > 1 or atom.charge > (HIGHEST_CHARGE if mol.periodic[atom.element].metal else 1):
        return UNUSUAL
    if anions or not atom.hydrogens:
        return LEFT_ALONE if anions else CATION
    return PROTONATED if atom.element == NITROGEN and not atom.radicals else UNUSUAL


@compiled
def role_of(mol: Molecule, index: int) -> int:
    """Of an atom with a charge. The pipeline redraws an azide whose first nitrogen has the negative one."""
    atom, anions, cations = mol.atoms[index], 0, 0
    for slot in range(atom.degree):
        link = mol.links[index, slot]
        neighbour = mol.atoms[link.atom]
        anions, cations = anions + (neighbour.charge == -1), cations + (neighbour.charge > 0)
        if (
            neighbour.charge < 0
            and neighbour.element == NITROGEN
            and atom.degree == 2
            and mol.bonds[link.bond].kind == SINGLE
        ):
            return UNUSUAL
    return _anion_role(mol, index, cations) if atom.charge < 0 else _cation_role(mol, index, anions)


@compiled
def _kept_role(mol: Molecule, parent: Parent, index: int) -> int:
    is_kept = not parent.canon.is_left_out[mol.components[index]]
    return role_of(mol, index) if is_kept and mol.atoms[index].charge else LEFT_ALONE


@compiled
def _tally(mol: Molecule, parent: Parent, role: int) -> int:
    """The charges of the atoms in one role, without their sign."""
    total = 0
    for index in range(mol.atom_count):
        total += abs(mol.atoms[index].charge) * (_kept_role(mol, parent, index) == role)
    return total


@compiled
def _neutralise(mol: Molecule, parent: Parent, role: int) -> None:
    for index in range(mol.atom_count):
        if _kept_role(mol, parent, index) == role:
            atom = mol.atoms[index]
            atom.hydrogens, atom.charge, parent.is_changed = atom.hydrogens - atom.charge, 0, True


@compiled
def uncharge(mol: Molecule, parent: Parent) -> None:
    """Of the components that are kept. As many anions stay as there are cations that cannot lose a proton."""
    anions, cations = _tally(mol, parent, ANION), _tally(mol, parent, CATION)
    surplus = anions + _tally(mol, parent, BORATE) - cations
    parent.is_unusual |= 0 < surplus < anions
    if surplus:
        _neutralise(mol, parent, ANION)
    net = 0
    for index in range(mol.atom_count):
        net += mol.atoms[index].charge * (not parent.canon.is_left_out[mol.components[index]])
    if net > 0:
        parent.is_unusual |= net < _tally(mol, parent, PROTONATED)
        _neutralise(mol, parent, PROTONATED)

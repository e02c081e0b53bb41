"""Compiled: donors and acceptors of hydrogen bonds, as Lipinski counts them and as the patterns of RDKit and QED do."""

from ..layout import CARBON, NITROGEN, ORDER_BITS, OXYGEN, SINGLE, SULFUR, Atom, Molecule
from ..toolchain.jit import compiled
from .match_limit import doubt_if_crowded
from .neighbours import (
    CHAIN_DOUBLE_TO_NOPS,
    DOUBLE_TO_NOPS,
    DOUBLE_TO_O,
    count_neighbours,
    has_at_least,
    list_polar_atoms,
    total_hydrogens,
)


@compiled
def _is_nitrogen_or_oxygen(atom: Atom) -> bool:
    return (atom.element == NITROGEN) | (atom.element == OXYGEN)


@compiled
def nitrogens_and_oxygens(mol: Molecule) -> int:
    count = 0
    for index in range(mol.atom_count):
        count += _is_nitrogen_or_oxygen(mol.atoms[index])
    return count


@compiled
def their_hydrogens(mol: Molecule) -> int:
    count = 0
    for index in range(mol.atom_count):
        count += _is_nitrogen_or_oxygen(mol.atoms[index]) * total_hydrogens(mol.atoms[index])
    return count


@compiled
def _is_donor(atom: Atom) -> bool:
    hydrogens, valence = total_hydrogens(atom), atom.valence + atom.hydrogens
    if atom.element == NITROGEN and not atom.aromatic:
        return hydrogens > 0 and (valence == 3 or (valence == 4 and atom.charge == 1))
    is_fit = atom.element == NITROGEN or not atom.aromatic
    return is_fit and hydrogens == 1 and not atom.charge


@compiled
def donors(mol: Molecule) -> int:
    doubt_if_crowded(mol)
    count = 0
    for place in range(list_polar_atoms(mol)):
        count += _is_donor(mol.atoms[mol.queue[place]])
    return count


@compiled
def _singly_bonded(mol: Molecule, index: int, unit: int) -> tuple[int, int]:
    """How many of an atom's neighbours by single bonds have a neighbour of this kind, and how many have none."""
    having = lacking = 0
    for slot in range(mol.atoms[index].degree):
        link = mol.links[index, slot]
        is_single, has = mol.bonds[link.bond].kind & ORDER_BITS == SINGLE, has_at_least(mol, link.atom, 1, unit)
        having += is_single & has
        lacking += is_single & (not has)
    return having, lacking


@compiled
def _is_acceptor(mol: Molecule, index: int) -> bool:
    """Not the N of an amide, nor the OH of an acid."""
    atom = mol.atoms[index]
    hydrogens, valence = total_hydrogens(atom), atom.valence + atom.hydrogens
    if atom.aromatic:
        return not atom.charge and (atom.element != NITROGEN or (not hydrogens and atom.degree == 2))
    if atom.element == NITROGEN:
        return valence == 3 and not _singly_bonded(mol, index, CHAIN_DOUBLE_TO_NOPS)[0]
    if atom.charge == -1 or (valence == 2 and not hydrogens):
        return True
    return valence == 2 and hydrogens == 1 and _singly_bonded(mol, index, DOUBLE_TO_NOPS)[1] > 0


@compiled
def acceptors(mol: Molecule) -> int:
    doubt_if_crowded(mol)
    count_neighbours(mol)
    count = 0
    for place in range(list_polar_atoms(mol)):
        count += _is_acceptor(mol, mol.queue[place])
    return count


@compiled
def _is_acylated(mol: Molecule, index: int) -> bool:
    """Whether it has a single bond to an aliphatic C=O or S=O."""
    found = False
    for slot in range(mol.atoms[index].degree):
        link = mol.links[index, slot]
        centre = mol.atoms[link.atom]
        is_fit = ((centre.element == CARBON) | (centre.element == SULFUR)) & (centre.aromatic == 0)
        is_single = mol.bonds[link.bond].kind & ORDER_BITS == SINGLE
        found |= is_fit & is_single & has_at_least(mol, link.atom, 1, DOUBLE_TO_O)
    return found


@compiled
def _qed_matches(mol: Molecule, index: int) -> int:
    """How many of QED's patterns for acceptors an atom matches. The sulfur of C=[S-] matches two."""
    atom = mol.atoms[index]
    hydrogens, valence, connections = total_hydrogens(atom), atom.valence + atom.hydrogens, atom.degree + atom.hydrogens
    if atom.aromatic:
        return (atom.element != SULFUR) & (hydrogens == 0) & (connections == 2)
    if atom.element != NITROGEN:
        is_divalent = (valence == 2) & (connections <= 2) & (hydrogens <= (atom.element == OXYGEN) * (connections - 1))
        return is_divalent + ((atom.charge == -1) & (connections == 1))
    if connections == 3:
        return valence == 3 and not atom.charge and not _is_acylated(mol, index)
    return (connections == 1) & (valence == 3)


@compiled
def qed_acceptors(mol: Molecule) -> int:
    count_neighbours(mol)
    count = 0
    for place in range(list_polar_atoms(mol)):
        count += _qed_matches(mol, mol.queue[place])
    return count

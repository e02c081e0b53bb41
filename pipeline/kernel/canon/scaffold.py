"""Compiled: RDKit's Murcko scaffold (Bemis and Murcko, J. Med. Chem. 1996, 39, 2887), with no stereo or isotopes.

Its core is the rings and the chains between them. It also has each atom with a double bond to the core.
"""

from .. import deferrals as why
from ..layout import (
    CARBON,
    DATIVE,
    DONOR,
    DOUBLE,
    FIXED_HYDROGENS,
    HYDROGEN,
    IN_RING,
    NITROGEN,
    NONE,
    ORDER_BITS,
    OXYGEN,
    QUADRUPLE,
    SINGLE,
    UNMARKED,
    Atom,
    Bond,
    Molecule,
)
from ..perceive.aromaticity import EXOCYCLIC
from ..perceive.perception import certify
from ..perceive.valence import INVALID, implicit_hydrogens
from ..read.graph import link_atoms, set_bond
from ..structs import Bytes
from ..toolchain.jit import compiled
from .layout import BARE, MAX_WRITTEN_ATOMS, Canon
from .text import write_text


@compiled
def _prune_side_chains(mol: Molecule, canon: Canon) -> None:
    """Take away ends until none is left. Only the atoms of the core then have two neighbours or more."""
    tail = 0
    for index in range(mol.atom_count):
        canon.core_degrees[index], mol.queue[tail] = mol.atoms[index].degree, index
        tail += mol.atoms[index].degree == 1
    while tail:
        tail -= 1
        end = mol.queue[tail]
        for slot in range(mol.atoms[end].degree):
            mol.queue[tail] = neighbour = mol.links[end, slot].atom
            canon.core_degrees[neighbour] -= 1
            tail += canon.core_degrees[neighbour] == 1


@compiled
def _is_in_core(canon: Canon, index: int) -> bool:
    return canon.core_degrees[index] > 1


@compiled
def _is_kept(mol: Molecule, canon: Canon, index: int) -> bool:
    is_kept = _is_in_core(canon, index)
    for slot in range(0 if is_kept else mol.atoms[index].degree):
        link = mol.links[index, slot]
        is_kept |= (mol.bonds[link.bond].kind == DOUBLE) & _is_in_core(canon, link.atom)
    return is_kept


@compiled
def _copy_atoms(mol: Molecule, canon: Canon, scaffold: Molecule) -> None:
    count = 0
    for index in range(mol.atom_count):
        atom, copy, is_kept = mol.atoms[index], scaffold.atoms[count], _is_kept(mol, canon, index)
        copy.state, copy.notes, copy.marks = atom.state, atom.notes, 0
        copy.isotope, copy.ring_count, copy.smallest_ring = 0, atom.ring_count, atom.smallest_ring
        canon.renumbered[index] = count if is_kept else NONE
        count += is_kept
    scaffold.atom_count = count


@compiled
def _is_troublesome(mol: Molecule, bond: Bond) -> bool:
    """A dative bond needs mending. RDKit leaves out the `-` between aromatic atoms where it would put a slash."""
    first, second = mol.atoms[bond.first], mol.atoms[bond.second]
    is_beside_double_bond = (first.multiple_bonds | second.multiple_bonds) & EXOCYCLIC != 0
    may_have_slash = (first.aromatic & second.aromatic != 0) & is_beside_double_bond
    is_odd = (bond.kind & ORDER_BITS == QUADRUPLE) | (bond.kind == DATIVE)
    return is_odd | (may_have_slash & (bond.kind == SINGLE | IN_RING))


@compiled
def _copy_bonds(mol: Molecule, canon: Canon, scaffold: Molecule) -> None:
    """The atoms lose those that are cut."""
    count = 0
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        first, second = canon.renumbered[bond.first], canon.renumbered[bond.second]
        if min(first, second) != NONE:
            set_bond(scaffold.bonds[count], first, second, bond.kind, bond.mark)
            count += 1
        elif max(first, second) != NONE:
            scaffold.atoms[max(first, second)].degree -= 1
            scaffold.atoms[max(first, second)].valence -= bond.kind
    scaffold.bond_count = count


@compiled
def _hydrogens_after_cut(mol: Molecule, atom: Atom, cut: Atom, is_in_core: bool) -> int:
    """RDKit counts them anew, except on a bracket atom outside the core. INVALID stands for any odd case."""
    if atom.radicals or atom.flags & DONOR or (atom.drawn_hydrogens and atom.element > OXYGEN):
        return INVALID
    if atom.aromatic:
        is_usual = atom.element == NITROGEN or (atom.element == CARBON and not atom.charge)
        return 1 if is_usual and atom.valence - cut.valence == 1 and not atom.hydrogens else INVALID
    if atom.flags & FIXED_HYDROGENS and not is_in_core:
        return atom.hydrogens if atom.charge and not mol.from_molfile else INVALID
    cut.flags = 0
    return implicit_hydrogens(mol, cut, cut.valence)


@compiled
def _cap_cuts(mol: Molecule, canon: Canon, scaffold: Molecule) -> bool:
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        if canon.renumbered[index] != NONE and scaffold.atoms[canon.renumbered[index]].degree != atom.degree:
            cut = scaffold.atoms[canon.renumbered[index]]
            cut.hydrogens = _hydrogens_after_cut(mol, atom, cut, _is_in_core(canon, index))
            if cut.hydrogens == INVALID:
                return False
    return True


@compiled
def _cut_out(mol: Molecule, canon: Canon) -> bool:
    """Into the second reading. Return False if there is none, or a doubt."""
    canon.doubt = why.TOO_LARGE if mol.atom_count > MAX_WRITTEN_ATOMS else why.DECIDED
    if canon.doubt:
        return False
    scaffold = canon.second_reading
    _prune_side_chains(mol, canon)
    _copy_atoms(mol, canon, scaffold)
    _copy_bonds(mol, canon, scaffold)
    scaffold.cycle_count, scaffold.has_map_numbers, scaffold.progress = mol.cycle_count, mol.has_map_numbers, 0
    link_atoms(scaffold)
    return scaffold.atom_count > 0


@compiled
def write_scaffold(mol: Molecule, canon: Canon, text: Bytes) -> int:
    """`chem.scaffolds` mends a scaffold that RDKit cannot read, so such a one is deferred."""
    scaffold, size, is_usual = canon.second_reading, 0, True
    for index in range(mol.bond_count):
        is_usual &= not _is_troublesome(mol, mol.bonds[index])
    if _cut_out(mol, canon) and is_usual:
        is_usual = _cap_cuts(mol, canon, scaffold)
        size = write_text(scaffold, canon, text, BARE) if is_usual else 0
        is_usual &= not (size and certify(scaffold, text[:size]))
    mol.doubt = canon.doubt if is_usual else why.UNWRITTEN
    return size


@compiled
def _make_generic(scaffold: Molecule) -> bool:
    """Return False if an atom cannot become a carbon."""
    can_be = True
    for index in range(scaffold.atom_count):
        atom = scaffold.atoms[index]
        can_be &= (atom.degree <= 4) & (atom.element != HYDROGEN)
        atom.element, atom.valence, atom.hydrogens = CARBON, atom.degree, 4 - atom.degree
        atom.charge = atom.radicals = atom.aromatic = 0
    for index in range(scaffold.bond_count):
        bond = scaffold.bonds[index]
        bond.kind, bond.mark = SINGLE | bond.kind & IN_RING, UNMARKED
    scaffold.has_map_numbers = False
    return can_be


@compiled
def write_generic_scaffold(mol: Molecule, canon: Canon, text: Bytes) -> int:
    size, is_usual = 0, True
    for index in range(mol.bond_count):
        is_usual &= mol.bonds[index].kind != DATIVE
    if _cut_out(mol, canon) and is_usual:
        is_usual = _make_generic(canon.second_reading)
        size = write_text(canon.second_reading, canon, text, BARE) if is_usual else 0
    mol.doubt = canon.doubt if is_usual else why.UNWRITTEN
    return size

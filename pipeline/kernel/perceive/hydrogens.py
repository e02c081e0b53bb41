"""Compiled: removing hydrogen atoms as RDKit's readers do, and adding them for the queries that need them."""

from .. import deferrals as why
from ..layout import (
    ATOM_SLOTS,
    CARBON,
    DIRECTED,
    DOUBLE,
    DUMMY,
    FIXED_HYDROGENS,
    HYDROGEN,
    HYDROGENS_ADDED,
    MAX_VALENCE,
    NITROGEN,
    OXYGEN,
    PHOSPHORUS,
    REMOVED,
    SINGLE,
    TREE_ORDERED,
    UNMARKED,
    WRITTEN_AROMATIC,
    WRITTEN_RADICAL,
    Atom,
    Bond,
    Molecule,
)
from ..read.graph import BOND_TALLIES, partner, set_bond
from ..toolchain.jit import compiled
from .valence import may_need_clean_up


@compiled
def _has_double_bond(mol: Molecule, index: int) -> bool:
    found = False
    for candidate in range(mol.bond_count):
        found |= mol.bonds[candidate].kind == DOUBLE and partner(mol.bonds[candidate], index) >= 0
    return found


@compiled
def _sort_hydrogen(mol: Molecule, bond: Bond, index: int, host_index: int) -> int:
    """Mark a bonded hydrogen atom for removal, or count it as a neighbour that stays."""
    hydrogen, host = mol.atoms[index], mol.atoms[host_index]
    is_odd = hydrogen.hydrogens or hydrogen.charge > 0 or hydrogen.charge < -1 or hydrogen.flags & WRITTEN_RADICAL
    if is_odd or bond.kind != SINGLE or host.valence > MAX_VALENCE or hydrogen.valence > 2:
        return why.HYDROGENS
    stays = hydrogen.degree > 1 or hydrogen.isotope or hydrogen.charge or host.element in (DUMMY, HYDROGEN)
    if (
        stays
        or mol.keeps_hydrogens
        or (bond.mark == DIRECTED and host.degree == 2 and _has_double_bond(mol, host_index))
    ):
        host.hydrogen_neighbours += 1
        return why.DECIDED
    # In 3D a heavier atom may be found square planar or the like, and then keeps its hydrogens.
    if mol.spatial and host.element >= PHOSPHORUS and host.degree >= 3:
        return why.GEOMETRY
    hydrogen.flags |= REMOVED
    host.drawn_hydrogens += 1
    return why.DECIDED


@compiled
def _absorb_hydrogens(mol: Molecule, atom: Atom) -> bool:
    """SMILES keeps count of removed hydrogens. A molfile mostly forgets them, and relies on the implicit ones."""
    is_counted = not mol.from_molfile or atom.flags & FIXED_HYDROGENS != 0
    is_plain = (atom.element <= OXYGEN) & (atom.valence + atom.hydrogens <= 4) & (atom.flags & WRITTEN_AROMATIC == 0)
    if mol.from_molfile and not is_plain and atom.drawn_hydrogens:
        if may_need_clean_up(atom, atom.valence + atom.hydrogens):
            return False
        if atom.flags & WRITTEN_AROMATIC:
            is_counted = atom.element == NITROGEN
            if not is_counted and (atom.element != CARBON or atom.charge):
                return False
    atom.state -= atom.drawn_hydrogens * BOND_TALLIES[SINGLE]
    if is_counted:
        atom.hydrogens += atom.drawn_hydrogens
    return True


@compiled
def _drop_removed_atoms(mol: Molecule) -> bool:
    kept = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        atom.renumbered = -1
        if atom.flags & REMOVED:
            continue
        if not _absorb_hydrogens(mol, atom):
            return False
        atom.renumbered = kept
        mol.atoms[kept].state = atom.state
        mol.atoms[kept].notes = atom.notes
        kept += 1
    if kept < mol.atom_count:
        mol.atom_count, mol.has_lost_atoms = kept, True
        mol.progress &= ~TREE_ORDERED
        kept = 0
        for index in range(mol.bond_count):
            bond = mol.bonds[index]
            first, second = mol.atoms[bond.first].renumbered, mol.atoms[bond.second].renumbered
            set_bond(mol.bonds[kept], first, second, bond.kind, bond.mark)
            kept += first | second >= 0
        mol.bond_count = kept
    return True


@compiled
def remove_hydrogens(mol: Molecule) -> int:
    count = 0
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        mol.queue[count] = index
        count += (mol.atoms[bond.first].element == HYDROGEN) | (mol.atoms[bond.second].element == HYDROGEN)
    for place in range(count):
        bond = mol.bonds[mol.queue[place]]
        for end, host in ((bond.first, bond.second), (bond.second, bond.first)):
            if mol.atoms[end].element == HYDROGEN:
                reason = _sort_hydrogen(mol, bond, end, host)
                if reason:
                    return reason
    return why.DECIDED if _drop_removed_atoms(mol) else why.HYDROGENS


@compiled
def drawn_hydrogens_survive(mol: Molecule) -> bool:
    """If not, what RDKit makes of the molfile depends on its stereo perception."""
    survive = True
    for index in range(mol.atom_count):
        survive &= mol.atoms[index].hydrogens >= mol.atoms[index].drawn_hydrogens
    return survive


@compiled
def add_hydrogen_atoms(mol: Molecule) -> int:
    """Append hydrogens after the real atoms, and after each atom's real links, where only some queries look."""
    if mol.progress & HYDROGENS_ADDED:
        return why.DECIDED
    mol.progress |= HYDROGENS_ADDED
    atoms, bonds = mol.atom_count, mol.bond_count
    for index in range(mol.atom_count):
        host = mol.atoms[index]
        if atoms + host.hydrogens > ATOM_SLOTS:
            return why.TOO_LARGE
        set_bond(mol.bonds[bonds], index, atoms, SINGLE, UNMARKED)  # one bond stands for them all
        for slot in range(host.degree, host.degree + host.hydrogens):
            hydrogen = mol.atoms[atoms]
            hydrogen.state = HYDROGEN + BOND_TALLIES[SINGLE]
            hydrogen.notes = 0
            hydrogen.marks = 0
            hydrogen.hydrogen_neighbours = host.element == HYDROGEN
            outward, inward = mol.links[index, slot], mol.links[atoms, 0]
            outward.atom, outward.bond = atoms, bonds
            inward.atom, inward.bond = index, bonds
            atoms += 1
        bonds += host.hydrogens > 0
    mol.atoms_with_hydrogens = atoms
    mol.bonds_with_hydrogens = bonds
    return why.DECIDED

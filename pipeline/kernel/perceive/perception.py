"""Compiled: from a record's text to as much of its molecule as is needed, cheapest first."""

from .. import deferrals as why
from ..layout import (
    NEEDS_AROMATICITY,
    NEEDS_RING_BONDS,
    NEEDS_RING_SET,
    NEEDS_STATED_BONDS,
    PERCEIVED,
    Molecule,
)
from ..read.graph import link_atoms, order_as_tree
from ..read.molfile import read_molfile
from ..read.smiles import has_stereo_symbols, read_smiles
from ..read.v3000 import transcribe_v3000
from ..structs import Bytes
from ..toolchain.jit import compiled, count_bits
from .aromaticity import count_electrons, mark_aromatic_rings, may_be_aromatic
from .hydrogens import drawn_hydrogens_survive, remove_hydrogens
from .kekule import kekulise, settle_lowercase_bonds
from .quick_kekule import is_plainly_kekulisable
from .rings import count_rings, find_ring_systems, find_rings
from .valence import settle_valences

# A system of more cycles can have so many rings that RDKit never finishes, so they are found even if no query asks.
MAX_UNCHECKED_CYCLES = 16


@compiled
def _check_ring_limits(mol: Molecule) -> int:
    reason = find_ring_systems(mol)
    members = mol.member_count
    for index in range(0 if reason else mol.system_count):
        if count_bits(mol.systems[index].cycles) > MAX_UNCHECKED_CYCLES:
            reason = reason or find_rings(mol, mol.systems[index])
    mol.ring_count, mol.member_count = 0, members
    return reason


@compiled
def _check_kekule_structure(mol: Molecule) -> int:
    return why.DECIDED if is_plainly_kekulisable(mol) else find_ring_systems(mol) or kekulise(mol)


@compiled
def _read_molblock(mol: Molecule, text: Bytes) -> int:
    mol.transcript_size = transcribe_v3000(mol, text)
    return read_molfile(mol, mol.transcript[: mol.transcript_size] if mol.transcript_size else text)


@compiled
def _keep_stated_bonds(mol: Molecule, text: Bytes) -> None:
    """Stereo is read from them later, and only if an operation gets so far."""
    mol.stereo.stated_bond_count = mol.bond_count if mol.from_molfile or has_stereo_symbols(text) else 0
    for index in range(mol.stereo.stated_bond_count):
        bond, stated = mol.bonds[index], mol.stereo.stated_bonds[index]
        stated.first, stated.second, stated.mark = bond.first, bond.second, bond.mark


@compiled
def _read(mol: Molecule, text: Bytes) -> int:
    mol.progress = mol.doubt = mol.classified_by = 0
    mol.has_hydrogen_atoms = mol.spatial = mol.has_lost_atoms = 0
    mol.has_map_numbers = mol.has_extension = 0
    reason = _read_molblock(mol, text) if mol.from_molfile else read_smiles(mol, text)
    if not reason and mol.needs & NEEDS_STATED_BONDS:
        _keep_stated_bonds(mol, text)
    if not reason and mol.has_hydrogen_atoms:
        reason = remove_hydrogens(mol)
    return reason or settle_valences(mol)


@compiled
def certify(mol: Molecule, text: Bytes) -> int:
    """Read a record, and make sure that RDKit accepts it with these atoms and hydrogens."""
    reason = _read(mol, text)
    if not reason and mol.from_molfile:
        reason = order_as_tree(mol) if drawn_hydrogens_survive(mol) else why.HYDROGENS
    if not reason and mol.has_lowercase:
        reason = mol.doubt or _check_kekule_structure(mol)
    if not reason and mol.cycle_count > MAX_UNCHECKED_CYCLES:
        reason = _check_ring_limits(mol)
    return reason


@compiled
def _perceive_rings(mol: Molecule, needs: int) -> int:
    if needs & NEEDS_AROMATICITY and count_electrons(mol):
        return why.AROMATICITY
    for index in range(mol.system_count):
        system, first_ring = mol.systems[index], mol.ring_count
        is_fused = system.cycles & (system.cycles - 1) != 0
        if is_fused and not needs & NEEDS_RING_SET and not may_be_aromatic(mol, system):
            continue
        reason = find_rings(mol, system)
        if not reason and needs & NEEDS_AROMATICITY:
            reason = mark_aromatic_rings(mol, first_ring)
        if reason:
            return reason
    if needs & NEEDS_RING_SET:
        count_rings(mol)
    return settle_lowercase_bonds(mol) if needs & NEEDS_AROMATICITY and mol.has_lowercase else why.DECIDED


@compiled
def perceive(mol: Molecule) -> int:
    """Work out as much of the molecule as the operations look at. Return any doubt about it."""
    if mol.progress & PERCEIVED or mol.doubt:
        return mol.doubt
    mol.progress |= PERCEIVED
    mol.atoms_with_hydrogens, mol.bonds_with_hydrogens = mol.atom_count, mol.bond_count
    if mol.needs & (NEEDS_RING_BONDS | NEEDS_RING_SET | NEEDS_AROMATICITY):
        mol.doubt = find_ring_systems(mol)
        if not mol.doubt and mol.system_count and mol.needs & (NEEDS_RING_SET | NEEDS_AROMATICITY):
            mol.doubt = _perceive_rings(mol, mol.needs)
    link_atoms(mol)
    return mol.doubt

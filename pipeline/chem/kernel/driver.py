"""Compiled: what happens to each record, cheapest first. `scan` is the only function that Python calls."""

from . import deferrals as why
from .aromaticity import count_electrons, mark_aromatic_rings, may_be_aromatic
from .graph import link_atoms, order_as_tree
from .hydrogens import add_hydrogen_atoms, drawn_hydrogens_survive, remove_hydrogens
from .jit import bytes_at, compiled, count_bits, words_at
from .kekule import kekulise, settle_lowercase_bonds
from .layout import (
    HYDROGEN,
    NEEDS_AROMATICITY,
    NEEDS_HYDROGEN_ATOMS,
    NEEDS_RING_BONDS,
    NEEDS_RING_SET,
    NO,
    PREPARED,
    UNSURE,
    YES,
    Block,
    Bytes,
    CompiledGate,
    Molecule,
    Program,
)
from .matching import match_query
from .molfile import read_molfile
from .rings import count_rings, find_ring_systems, find_rings
from .screens import classify_atoms, find_features, has_features, passes_quick_screen, skip_hopeless_queries
from .smiles import read_smiles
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
def _read(mol: Molecule, text: Bytes) -> int:
    mol.progress = mol.doubt = 0
    mol.has_hydrogen_atoms = mol.spatial = 0
    reason = read_molfile(mol, text) if mol.from_molfile else read_smiles(mol, text)
    if not reason and mol.has_hydrogen_atoms:
        reason = remove_hydrogens(mol)
    return reason or settle_valences(mol)


@compiled
def _certify(mol: Molecule, text: Bytes) -> int:
    """Read a record, and make sure that RDKit accepts it with these atoms and hydrogens."""
    reason = _read(mol, text)
    if not reason and mol.from_molfile:
        reason = order_as_tree(mol) if drawn_hydrogens_survive(mol) else why.HYDROGENS
    if not reason and mol.has_lowercase:
        reason = mol.doubt or find_ring_systems(mol) or kekulise(mol)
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
def _prepare(mol: Molecule, program: Program) -> int:
    """Work out as much of the molecule as the queries look at."""
    mol.progress |= PREPARED
    reason, needs = mol.doubt, program.needs
    if not reason and needs & (NEEDS_RING_BONDS | NEEDS_RING_SET | NEEDS_AROMATICITY):
        reason = find_ring_systems(mol)
        if not reason and mol.system_count and needs & (NEEDS_RING_SET | NEEDS_AROMATICITY):
            reason = _perceive_rings(mol, needs)
    mol.atoms_with_hydrogens, mol.bonds_with_hydrogens = mol.atom_count, mol.bond_count
    if not reason and needs & NEEDS_HYDROGEN_ATOMS:
        reason = add_hydrogen_atoms(mol)
    if not reason:
        link_atoms(mol)
        classify_atoms(mol, program)
        if program.uses_features:
            find_features(mol, program)
    return int(reason)


@compiled
def _answer(mol: Molecule, program: Program, index: int) -> int:
    query = program.queries[index]
    if not mol.progress & PREPARED:
        if not passes_quick_screen(mol, program, query):
            return NO
        mol.doubt = _prepare(mol, program)
    if mol.doubt:
        return UNSURE
    return match_query(mol, program, query) if has_features(mol, program, index) else NO


@compiled
def _run_gate(mol: Molecule, program: Program, gate: CompiledGate, answers: Bytes) -> tuple[bool, int]:
    """Return whether the molecule passes, or a reason to defer it."""
    decisive = NO if gate.needs_all else YES
    is_settled, reason = False, why.DECIDED
    index, end = gate.first_query, gate.last_query
    while index < end:
        answer = answers[index] = _answer(mol, program, index)
        index += 1
        if answer == UNSURE:
            reason = mol.doubt or (why.BUDGET if mol.steps_left < 0 else why.QUERY)
        elif answer == decisive:
            is_settled = True
            if not gate.exhaustive:
                reason = why.DECIDED
                break
        if program.uses_features and not gate.needs_all and mol.progress & PREPARED and not mol.doubt:
            index = skip_hopeless_queries(mol, program, index, end, answers)
    return (is_settled != bool(gate.needs_all)) != bool(gate.inverted), reason


@compiled
def _count_elements(mol: Molecule, block: Block) -> None:
    hydrogens = 0
    for index in range(mol.atom_count):
        block.elements[mol.atoms[index].element] += 1
        hydrogens += mol.atoms[index].hydrogens
    block.elements[HYDROGEN] += hydrogens


@compiled
def _scan_record(mol: Molecule, program: Program, block: Block, text: Bytes, answers: Bytes) -> tuple[int, int]:
    """Return the number of gates passed, or a reason to defer the record."""
    reason = _certify(mol, text)
    if not reason and block.always_prepare:
        reason = _prepare(mol, program)
    if reason:
        return 0, reason
    for index in range(program.gate_count):
        passes, reason = _run_gate(mol, program, program.gates[index], answers)
        if reason or not passes:
            return index, reason
    if block.count_elements:
        _count_elements(mol, block)
    return int(program.gate_count), why.DECIDED


@compiled
def scan(mol: Molecule, program: Program, block: Block) -> None:
    count, width = block.record_count, program.query_count
    data, answers = bytes_at(block.data, block.data_size), bytes_at(block.answers, count * width)
    starts, ends = words_at(block.starts, count), words_at(block.ends, count)
    deferrals, passed = bytes_at(block.deferrals, count), bytes_at(block.passed, count)
    mol.from_molfile = block.molfiles
    for row in range(count):
        text, own_answers = data[starts[row] : ends[row]], answers[row * width : (row + 1) * width]
        passed[row], deferrals[row] = _scan_record(mol, program, block, text, own_answers)

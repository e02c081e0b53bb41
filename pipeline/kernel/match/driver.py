"""Compiled: the entry point for searches and counts."""

from .. import deferrals as why
from ..layout import HYDROGEN, NO, PREPARED, UNSURE, YES, BlockScan, Bytes, CompiledGate, Molecule, Program
from ..perceive.perception import certify, prepare
from ..toolchain.jit import bytes_at, compiled, words_at
from .matching import match_query
from .screens import has_features, passes_quick_screen, skip_hopeless_queries


@compiled
def _answer(mol: Molecule, program: Program, index: int) -> int:
    query = program.queries[index]
    if not mol.progress & PREPARED:
        if not passes_quick_screen(mol, program, query):
            return NO
        mol.doubt = prepare(mol, program)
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
def _count_elements(mol: Molecule, block: BlockScan) -> None:
    hydrogens = 0
    for index in range(mol.atom_count):
        block.elements[mol.atoms[index].element] += 1
        hydrogens += mol.atoms[index].hydrogens
    block.elements[HYDROGEN] += hydrogens


@compiled
def _scan_record(mol: Molecule, program: Program, block: BlockScan, text: Bytes, answers: Bytes) -> tuple[int, int]:
    """Return the number of gates passed, or a reason to defer the record."""
    reason = certify(mol, text)
    if not reason and block.always_prepare:
        reason = prepare(mol, program)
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
def scan(mol: Molecule, program: Program, block: BlockScan) -> None:
    count, width = block.record_count, program.query_count
    data, answers = bytes_at(block.data, block.data_size), bytes_at(block.answers, count * width)
    starts, ends = words_at(block.starts, count), words_at(block.ends, count)
    deferrals, passed = bytes_at(block.deferrals, count), bytes_at(block.passed, count)
    mol.from_molfile = block.molfiles
    for row in range(count):
        text, own_answers = data[starts[row] : ends[row]], answers[row * width : (row + 1) * width]
        passed[row], deferrals[row] = _scan_record(mol, program, block, text, own_answers)

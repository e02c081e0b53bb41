"""Compiled: the entry point. It reads each record once, and takes it through the operations until one stops it."""

from . import deferrals as why
from .functions import NUMBERS, WRITERS
from .layout import (
    CHECK_LIMITS,
    COMPUTE_NUMBER,
    COUNT_ELEMENTS,
    ELEMENT_COUNT,
    HYDROGEN,
    MATCH,
    Call,
    CompiledLimits,
    CompiledOperation,
    Molecule,
)
from .match.gates import run_gate
from .match.patterns import program_at
from .perceive.perception import certify, perceive
from .structs import Words
from .toolchain.jit import as_int, bytes_at, compiled, floats_at, struct_at, words_at
from .toolchain.switch import switch

_compute, _write = switch(NUMBERS), switch(WRITERS)
_limits_at = struct_at(CompiledLimits)


@compiled
def _note_number(call: Call, operation: CompiledOperation, number: float) -> None:
    operation.latest = floats_at(operation.numbers, call.record_count)[call.row] = number


@compiled
def _match(mol: Molecule, call: Call, operation: CompiledOperation) -> tuple[bool, int]:
    program = program_at(operation.state)
    gate = program.gates[operation.function]
    width = gate.last_query - gate.first_query
    passes, reason = run_gate(mol, program, gate, bytes_at(operation.output + call.row * width, width))
    _note_number(call, operation, 1.0 if passes else 0.0)
    return passes or not operation.stops, reason


@compiled
def _is_within(call: Call, limits: CompiledLimits) -> bool:
    broken = 0
    for index in range(limits.count):
        limit = limits.limits[index]
        value = call.operations[limit.operation].latest
        broken += (value < limit.low) | (value > limit.high)
    return broken <= limits.allowed


@compiled
def _count_elements(mol: Molecule, totals: Words) -> None:
    hydrogens = 0
    for index in range(mol.atom_count):
        totals[mol.atoms[index].element] += 1
        hydrogens += mol.atoms[index].hydrogens
    totals[HYDROGEN] += hydrogens


@compiled
def _write_bytes(mol: Molecule, call: Call, operation: CompiledOperation) -> None:
    size = _write(operation.function, mol, operation.state, operation.output + operation.written, operation.most_bytes)
    if not mol.doubt:
        operation.written += as_int(size)
        words_at(operation.ends, call.record_count)[call.row] = operation.written
        call.is_full |= operation.written + operation.most_bytes > operation.capacity


@compiled
def _operate(mol: Molecule, call: Call, operation: CompiledOperation) -> tuple[bool, int]:
    """Return whether the record goes on, or a reason to defer it."""
    if operation.kind == MATCH:
        return _match(mol, call, operation)
    if operation.kind == CHECK_LIMITS:
        return _is_within(call, _limits_at(operation.state)), why.DECIDED
    if operation.kind == COUNT_ELEMENTS:
        _count_elements(mol, words_at(operation.output, ELEMENT_COUNT))
        return True, why.DECIDED
    if operation.needs:
        perceive(mol)
    if mol.doubt:
        return False, mol.doubt
    if operation.kind == COMPUTE_NUMBER:
        _note_number(call, operation, _compute(operation.function, mol, 0, 0, 0))
    else:
        _write_bytes(mol, call, operation)
    return True, mol.doubt


@compiled
def _scan_record(mol: Molecule, call: Call) -> tuple[int, int]:
    """Return how far it came, as `Call.reached` counts, and any reason to defer the rest."""
    reason = certify(mol, bytes_at(mol.text, mol.text_size))
    if reason:
        return 0, reason
    for place in range(call.operation_count):
        goes_on, reason = _operate(mol, call, call.operations[place])
        if reason or not goes_on:
            finished = place if reason else place + 1
            return 1 + finished, reason
    return 1 + call.operation_count, why.DECIDED


@compiled
def scan(mol: Molecule, call: Call) -> None:
    """Go on from `call.row`, for as long as another record is sure to have room."""
    count = call.record_count
    starts, ends = words_at(call.starts, count), words_at(call.ends, count)
    deferrals, reached = bytes_at(call.deferrals, count), bytes_at(call.reached, count)
    while call.row < count and not call.is_full:
        row = call.row
        mol.text, mol.text_size = call.data + starts[row], ends[row] - starts[row]
        reached[row], deferrals[row] = _scan_record(mol, call)
        call.row += 1

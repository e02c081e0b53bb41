"""Compiled: whether a molecule passes a gate, which is a list of queries."""

from .. import deferrals as why
from ..layout import GO_ON, NO, PERCEIVED, UNSURE, YES, CompiledGate, Molecule, Program
from ..stereo.perception import perceive_stereo
from ..structs import Bytes
from ..toolchain.jit import compiled
from .marks import has_query_marks, lacks_centres, marks_fit
from .matching import match, match_query
from .screens import has_features, next_hopeful_query, passes_quick_screen, prepare


@compiled
def _answer_with_stereo(mol: Molecule, program: Program, pattern: int) -> int:
    """Go on from a first match to one that has the query's stereo."""
    if perceive_stereo(mol):
        return UNSURE
    answer = NO if lacks_centres(mol, program, pattern) else YES
    while answer == YES and not marks_fit(mol, program, pattern):
        answer = match(mol, program, pattern, GO_ON, 0)
    return answer


@compiled
def _answer(mol: Molecule, program: Program, index: int) -> int:
    query = program.queries[index]
    if mol.classified_by != program.address:
        if mol.doubt and mol.progress & PERCEIVED:  # its bonds may be half changed
            return UNSURE
        if not passes_quick_screen(mol, program, query):
            return NO
        prepare(mol, program)
    if mol.doubt:
        return UNSURE
    if not has_features(mol, program, index):
        return NO
    answer = YES if query.features_decide else match_query(mol, program, query)
    if answer == YES and has_query_marks(program, query.pattern):
        return _answer_with_stereo(mol, program, query.pattern)
    return answer


@compiled
def run_gate(mol: Molecule, program: Program, gate: CompiledGate, answers: Bytes) -> tuple[bool, int]:
    """Return whether the molecule passes, or a reason to defer it."""
    decisive = NO if gate.needs_all else YES
    is_settled, reason = False, why.DECIDED
    index, end = gate.first_query, gate.last_query
    while index < end:
        answer = answers[index - gate.first_query] = _answer(mol, program, index)
        index += 1
        if answer == UNSURE:
            reason = mol.doubt or (why.BUDGET if mol.steps_left < 0 else why.QUERY)
        elif answer == decisive:
            is_settled = True
            if not gate.exhaustive:
                reason = why.DECIDED
                break
        if program.uses_features and not gate.needs_all and mol.classified_by == program.address:
            hopeful = next_hopeful_query(mol, program, index, end)
            for hopeless in range(index, hopeful):
                answers[hopeless - gate.first_query] = NO
            index = hopeful
    return (is_settled != bool(gate.needs_all)) != bool(gate.inverted), reason

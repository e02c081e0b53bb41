"""Compiled: which components the pipeline leaves out as solvents, as salts or as copies."""

from ..canon.layout import MARKED
from ..canon.text import compare_piece, write_text
from ..layout import HYDROGEN, SALTS, Molecule
from ..match.patterns import matches_at, program_at
from ..match.screens import prepare
from ..toolchain.jit import compiled, hash_slot
from .layout import Parent

SOLVENT_LIST, SALT_LIST = range(2)  # as in `chem.salts.LISTS`
HASH_WIDTH = 50


@compiled
def is_excluded(mol: Molecule, parent: Parent) -> bool:
    """Whether the components that are kept have one of the pipeline's metals."""
    metals = 0
    for index in range(mol.atom_count):
        if not parent.canon.is_left_out[mol.components[index]]:
            metals += parent.is_excluded_metal[mol.atoms[index].element]
    return metals > 0


@compiled
def _look_up_components(mol: Molecule, parent: Parent) -> None:
    program = program_at(mol.programs[SALTS])
    mol.classified_by = 0  # its atoms may have changed
    for component in range(mol.component_count):
        parent.lists[component] = parent.formulas[component] = 0
    for index in range(0 if prepare(mol, program) else mol.atom_count):
        component, element = mol.components[index], mol.atoms[index].element
        parent.formulas[component] += hash_slot(element * element, HASH_WIDTH) * (element != HYDROGEN)
        for which in (SOLVENT_LIST, SALT_LIST):
            if mol.component_sizes[component] <= parent.largest_salt and matches_at(mol, program, which, index):
                parent.lists[component] |= 1 << which
    parent.is_unusual |= mol.doubt != 0


@compiled
def _leave_out(mol: Molecule, parent: Parent, lists: int) -> int:
    """Those on any of these lists. Return how many are kept."""
    kept = 0
    for component in range(mol.component_count):
        parent.canon.is_left_out[component] = parent.lists[component] & lists != 0
        kept += not parent.canon.is_left_out[component]
    return kept


@compiled
def _leave_out_copies(mol: Molecule, parent: Parent, is_unsettled: bool) -> None:
    """If all that are kept are the same, one stays."""
    canon, first = parent.canon, 0
    while canon.is_left_out[first]:
        first += 1
    for component in range(first, mol.component_count):
        if not canon.is_left_out[component] and parent.formulas[component] != parent.formulas[first]:
            return
    write_text(mol, canon, parent.text[:], MARKED)
    are_same = not canon.doubt and not compare_piece(
        canon, canon.piece_count - 1, canon.pieces[0].start, canon.pieces[0].end
    )
    parent.is_unusual |= canon.doubt or (is_unsettled and not are_same)
    for component in range(first + 1, mol.component_count if are_same else 0):
        canon.is_left_out[component] = True


@compiled
def leave_out_salts(mol: Molecule, parent: Parent, is_unsettled: bool) -> None:
    """A list that would leave nothing is not used. A molecule that is excluded loses only its solvents.

    `is_unsettled` says that components which differ now could be the same once they are neutral and perceived again.
    """
    _look_up_components(mol, parent)
    solvents, both = 1 << SOLVENT_LIST, 1 << SOLVENT_LIST | 1 << SALT_LIST
    if not _leave_out(mol, parent, solvents):
        _leave_out(mol, parent, 0)
        return
    kept = _leave_out(mol, parent, both) or _leave_out(mol, parent, solvents)
    if is_excluded(mol, parent):
        _leave_out(mol, parent, solvents)
    elif kept > 1:
        _leave_out_copies(mol, parent, is_unsettled)
    for component in range(mol.component_count):
        parent.is_changed |= parent.canon.is_left_out[component]

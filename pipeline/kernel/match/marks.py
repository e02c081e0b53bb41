"""Compiled: whether a match has the stereo that its query asks for."""

from ..layout import DOUBLE, NONE, ORDER_BITS, Molecule, Program, QueryMark
from ..read.graph import bond_between
from ..stereo.hands import hand_by_keys, label_for
from ..toolchain.jit import compiled

LAST = 5  # the place of a neighbour that the query does not name


@compiled
def has_query_marks(program: Program, index: int) -> bool:
    return program.patterns[index].last_mark > program.patterns[index].first_mark


@compiled
def _matched_atom(mol: Molecule, mark: QueryMark, place: int) -> int:
    return NONE if mark.steps[place] == NONE else int(mol.frames[mark.steps[place]].atom)


@compiled
def _centre_fits(mol: Molecule, mark: QueryMark) -> bool:
    """A query that names under three neighbours asks for either hand."""
    index = _matched_atom(mol, mark, 0)
    hand = mol.stereo.atoms[index].hand if mol.stereo.centre_count else 0
    if not hand or mark.steps[3] == NONE:
        return hand != 0
    for slot in range(mol.atoms[index].degree):
        mol.stereo.keys[slot] = LAST
        for place in range(1, LAST):
            if _matched_atom(mol, mark, place) == mol.links[index, slot].atom:
                mol.stereo.keys[slot] = place
    return hand_by_keys(mol, mol.atoms[index].degree, hand) == mark.hand


@compiled
def _double_bond_fits(mol: Molecule, mark: QueryMark) -> bool:
    """If the query lets the bond have another order, it then asks nothing of it."""
    first = _matched_atom(mol, mark, 0)
    index = bond_between(mol, first, _matched_atom(mol, mark, 1))
    if mol.bonds[index].kind & ORDER_BITS != DOUBLE:
        return True
    if not mol.stereo.double_count or mol.stereo.atoms[first].double_bond != index:
        return False
    is_reversed = mol.bonds[index].first != first
    one, other = _matched_atom(mol, mark, 2 + is_reversed), _matched_atom(mol, mark, 3 - is_reversed)
    return label_for(mol, index, one, other) == mark.bond_label


@compiled
def marks_fit(mol: Molecule, program: Program, index: int) -> bool:
    """For the match that is in the frames, once the stereo is perceived."""
    fit = True
    for place in range(program.patterns[index].first_mark, program.patterns[index].last_mark):
        mark = program.marks[place]
        fit = fit and (_centre_fits(mol, mark) if mark.hand else _double_bond_fits(mol, mark))
    return fit


@compiled
def lacks_centres(mol: Molecule, program: Program, index: int) -> bool:
    """Whether the query has more than the molecule."""
    count = 0
    for place in range(program.patterns[index].first_mark, program.patterns[index].last_mark):
        count += program.marks[place].hand != 0
    return count > mol.stereo.centre_count

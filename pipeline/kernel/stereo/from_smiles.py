"""Compiled: the stereo that a SMILES states, from the notes that the parser has left on its atoms and ring marks."""

from ..layout import (
    ANTICLOCKWISE,
    CLOCKWISE,
    DIRECTED,
    DOUBLE,
    NONE,
    ORDER_BITS,
    SINGLE,
    WRITTEN_CHIRAL,
    Molecule,
)
from ..read.smiles import BACKWARDS, BYTE, NO_BOND, PLACE_SHIFT, SLASH, SYMBOL_WIDTH, TOKENS, atom_of, closing_of
from ..toolchain.jit import bytes_at, compiled, find_byte
from .hands import is_written_mirrored, mirrored
from .places import is_in_small_ring, is_plain_end
from .stated import (
    LEFT,
    atom_from,
    first_neighbour,
    is_never_a_centre,
    is_usual_centre,
    list_neighbours,
    slot_of,
    state_centre,
    state_double_bond,
)

FIRST_BRANCH = 1 << 16  # the places of ring marks are below this
CONFLICT = 2  # in place of a slash or a lean
CLOSE_BRANCH = ord(")")


@compiled
def _has_ring_mark_after_branch(mol: Molecule) -> bool:
    """RDKit has a rule of its own for the hand of such an atom, as in `C[C@](F)1CCCO1`."""
    text = bytes_at(mol.text, mol.text_size)
    found = is_after_branch = False
    for character in text[find_byte(text, CLOSE_BRANCH) :]:
        token = TOKENS[character]
        found |= is_after_branch & (token.is_ring_mark != 0)
        is_after_branch = (character == CLOSE_BRANCH) | (is_after_branch & (token.symbol != 0))
    return found


@compiled
def _follows(mol: Molecule, later: int, earlier: int) -> bool:
    origin = mol.atoms[later].origin
    return (origin & NO_BOND == 0) & (origin >> SYMBOL_WIDTH == earlier)


@compiled
def _ring_pair(mol: Molecule, source: int, neighbour: int) -> int:
    """The pair of ring marks that joins them, or NONE."""
    found = NONE
    for pair in range(mol.mark_pairs):
        opening, closing = atom_of(mol.openings[pair]), atom_of(closing_of(mol, pair))
        is_theirs = (min(opening, closing) == min(source, neighbour)) & (opening + closing == source + neighbour)
        found = pair if is_theirs else found
    return found


@compiled
def _marks_of(mol: Molecule, pair: int, source: int) -> tuple[int, int]:
    """First the one at this atom."""
    opening, closing = mol.openings[pair], closing_of(mol, pair)
    return (opening, closing) if atom_of(opening) == source else (closing, opening)


@compiled
def _place_in_text(mol: Molecule, source: int, neighbour: int) -> int:
    """0 for the atom that it follows. Then come its ring marks, and from FIRST_BRANCH on the atoms that follow it."""
    if _follows(mol, source, neighbour):
        return 0
    if _follows(mol, neighbour, source):
        return FIRST_BRANCH + neighbour
    return 1 + (_marks_of(mol, _ring_pair(mol, source, neighbour), source)[0] >> PLACE_SHIFT)


@compiled
def _put_ring_bonds_in_order(mol: Molecule, index: int, count: int) -> None:
    """RDKit makes them after all other bonds, label by label."""
    atom = mol.stereo.atoms[index]
    for listed in range(count):
        neighbour = mol.stereo.around[LEFT, listed]
        if 0 < neighbour.place < FIRST_BRANCH:
            label = mol.ring_marks[_ring_pair(mol, atom.source, neighbour.source)] & BYTE
            atom.stated_order[slot_of(mol, index, neighbour.source)] += (1 + label) * count


@compiled
def _read_centre(mol: Molecule, index: int) -> None:
    source, count, ring_marks = mol.stereo.atoms[index].source, list_neighbours(mol, index, LEFT), 0
    for listed in range(count):
        neighbour = mol.stereo.around[LEFT, listed]
        neighbour.place = _place_in_text(mol, source, neighbour.source)
        ring_marks += 0 < neighbour.place < FIRST_BRANCH
    hand = CLOCKWISE if mol.atoms[source].is_clockwise else ANTICLOCKWISE
    if count == 3 and is_written_mirrored(mol.atoms[index], mol.atoms[source].origin & NO_BOND != 0, ring_marks):
        hand = mirrored(hand)
    state_centre(mol, index, count, hand)
    if ring_marks > 1:
        _put_ring_bonds_in_order(mol, index, count)


@compiled
def _slash_in(origin: int) -> int:
    return 0 if not origin & SLASH else -1 if origin & BACKWARDS else 1


@compiled
def _written_slash(mol: Molecule, source: int, neighbour: int) -> int:
    """1 if the bond rises from the atom to its neighbour, -1 if it falls, and otherwise 0 or CONFLICT."""
    if _follows(mol, source, neighbour):
        return -_slash_in(mol.atoms[source].origin)
    if _follows(mol, neighbour, source):
        return _slash_in(mol.atoms[neighbour].origin)
    own, other = _marks_of(mol, _ring_pair(mol, source, neighbour), source)
    outwards, inwards = _slash_in(own), _slash_in(other)
    return CONFLICT if outwards * inwards > 0 else outwards or -inwards


@compiled
def _written_lean(mol: Molecule, end: int, double: int) -> int:
    """Whether the slashes put an end's first neighbour above it (1) or below (-1), or say nothing (0)."""
    lean, first = 0, first_neighbour(mol, end, double)
    for listed in range(list_neighbours(mol, end, LEFT)):
        neighbour = mol.stereo.around[LEFT, listed]
        if neighbour.mark == DIRECTED:
            slash = _written_slash(mol, mol.stereo.atoms[end].source, neighbour.source)
            own = slash if atom_from(mol, neighbour.source) == first else -slash
            if slash == CONFLICT or lean * own < 0:
                return CONFLICT
            lean = own
    return lean


@compiled
def _read_double_bond(mol: Molecule, index: int) -> bool:
    """Return False if it has slashes that contradict each other, or an odd end."""
    bond = mol.bonds[index]
    if min(mol.atoms[bond.first].degree, mol.atoms[bond.second].degree) < 2 or is_in_small_ring(mol, index):
        return True
    leans = _written_lean(mol, bond.first, index) * _written_lean(mol, bond.second, index)
    if leans:
        state_double_bond(mol, index, leans > 0)
    return not leans or (
        abs(leans) == 1 and is_plain_end(mol, bond.first, index) and is_plain_end(mol, bond.second, index)
    )


@compiled
def _can_hand_on_slash(mol: Molecule, hydrogen: int, host: int) -> bool:
    """RDKit moves the slash of a hydrogen that it removes to the host's other single bond, if that has none."""
    index = atom_from(mol, host)
    is_safe = mol.atoms[index].degree == 2 and _ring_pair(mol, host, hydrogen) == NONE
    doubles = 0
    for slot in range(mol.atoms[index].degree):
        link = mol.links[index, slot]
        bond, neighbour = mol.bonds[link.bond], mol.atoms[link.atom]
        doubles += bond.kind & ORDER_BITS == DOUBLE
        if bond.kind & ORDER_BITS != DOUBLE and bond.mark != DIRECTED:
            is_chain_bond = _ring_pair(mol, host, mol.stereo.atoms[link.atom].source) == NONE
            is_safe &= bond.kind & ORDER_BITS == SINGLE and is_chain_bond and neighbour.valence == neighbour.degree
    return is_safe and doubles == 1


@compiled
def _read_slashes(mol: Molecule) -> bool:
    has_slashes, is_sure = False, True
    for place in range(mol.stereo.stated_bond_count):
        bond = mol.stereo.stated_bonds[place]
        has_slashes |= bond.mark == DIRECTED
        for end, other in ((bond.first, bond.second), (bond.second, bond.first)):
            if mol.has_lost_atoms and bond.mark == DIRECTED and atom_from(mol, end) == NONE:
                is_sure &= _can_hand_on_slash(mol, end, other)
    for index in range(mol.bond_count if has_slashes else 0):
        if mol.bonds[index].kind & ORDER_BITS == DOUBLE:
            is_sure &= _read_double_bond(mol, index)
    return is_sure


@compiled
def read_written_stereo(mol: Molecule) -> bool:
    """Return False where RDKit may read it in another way."""
    for index in range(mol.atom_count):
        if mol.atoms[index].flags & WRITTEN_CHIRAL and not is_never_a_centre(mol, index):
            if not is_usual_centre(mol, index):
                return False
            _read_centre(mol, index)
    return _read_slashes(mol) and not (mol.stereo.centre_count and mol.mark_pairs and _has_ring_mark_after_branch(mol))

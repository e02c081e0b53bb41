"""Compiled: what the text of a SMILES says of its stereo, from the notes that the parser has left."""

from ..layout import Atom, Molecule
from ..toolchain.jit import bytes_at, compiled, find_byte
from .smiles import AT, BACKWARDS, NO_BOND, PLACE_SHIFT, SLASH, SYMBOL_WIDTH, TOKENS, atom_of, closing_of

FIRST_BRANCH = 1 << 16  # the places of ring marks are below this
CONFLICT = 2
UP, DOWN, CLOSE_BRANCH = b"/\\)"


@compiled
def has_stereo_symbols(mol: Molecule) -> bool:
    text = bytes_at(mol.text, mol.text_size)
    return min(find_byte(text, AT), find_byte(text, UP), find_byte(text, DOWN)) < len(text)


@compiled
def has_ring_mark_after_branch(mol: Molecule) -> bool:
    """RDKit has a rule of its own for the hand of such an atom, as in `C[C@](F)1CCCO1`."""
    found = is_after_branch = False
    for character in bytes_at(mol.text, mol.text_size):
        token = TOKENS[character]
        found |= is_after_branch & (token.is_ring_mark != 0)
        is_after_branch = (character == CLOSE_BRANCH) | (is_after_branch & (token.symbol != 0))
    return found


@compiled
def starts_fragment(atom: Atom) -> bool:
    return atom.origin & NO_BOND != 0


@compiled
def _follows(mol: Molecule, later: int, earlier: int) -> bool:
    return not starts_fragment(mol.atoms[later]) and mol.atoms[later].origin >> SYMBOL_WIDTH == earlier


@compiled
def _ring_marks(mol: Molecule, atom: int, neighbour: int) -> tuple[int, int]:
    """The two that join them: first the one at `atom`."""
    for pair in range(mol.mark_pairs):
        opening, closing = mol.openings[pair], closing_of(mol, pair)
        if atom_of(opening) == atom and atom_of(closing) == neighbour:
            return opening, closing
        if atom_of(closing) == atom and atom_of(opening) == neighbour:
            return closing, opening
    return 0, 0


@compiled
def place_in_text(mol: Molecule, atom: int, neighbour: int) -> int:
    """0 for the atom that it follows. Then come its ring marks, and from FIRST_BRANCH on the atoms that follow it."""
    if _follows(mol, atom, neighbour):
        return 0
    if _follows(mol, neighbour, atom):
        return FIRST_BRANCH + neighbour
    return 1 + (_ring_marks(mol, atom, neighbour)[0] >> PLACE_SHIFT)


@compiled
def _slash_in(origin: int) -> int:
    return 0 if not origin & SLASH else -1 if origin & BACKWARDS else 1


@compiled
def written_slash(mol: Molecule, atom: int, neighbour: int) -> int:
    """1 if the bond rises from the atom to its neighbour, -1 if it falls, and otherwise 0 or CONFLICT."""
    if _follows(mol, atom, neighbour):
        return -_slash_in(mol.atoms[atom].origin)
    if _follows(mol, neighbour, atom):
        return _slash_in(mol.atoms[neighbour].origin)
    own, other = _ring_marks(mol, atom, neighbour)
    outwards, inwards = _slash_in(own), _slash_in(other)
    return CONFLICT if outwards * inwards > 0 else outwards or -inwards

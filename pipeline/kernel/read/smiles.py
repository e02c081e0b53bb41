"""Compiled: the SMILES parser.

What comes next in a SMILES is too random for a CPU to predict, so the loop over characters has almost no branches. It
writes an atom and a ring mark for every character, and keeps those that were real by advancing their counts.
"""

import numpy as np

from .. import deferrals as why
from ..layout import (
    ABSOLUTE,
    BOTH,
    BROMINE,
    CHARGE_UNIT,
    CHLORINE,
    DIRECTED,
    DOUBLE,
    DUMMY,
    EITHER,
    FIXED_HYDROGENS,
    FLAG_UNIT,
    GROUP_UNIT,
    HYDROGEN,
    HYDROGEN_UNIT,
    LOWERCASE,
    MAX_ATOMS,
    MAX_CHARGE,
    MAX_CYCLES,
    MAX_FRAGMENT_CYCLES,
    MAX_SMILES_LENGTH,
    ORDER_BITS,
    QUADRUPLE,
    SINGLE,
    TREE_ORDERED,
    TRIPLE,
    UNMARKED,
    WRITTEN_AROMATIC,
    WRITTEN_CHIRAL,
    Atom,
    Molecule,
)
from ..structs import Bytes
from ..toolchain.jit import compiled, find_byte
from .graph import add_bond, make_closure

ZERO, NINE, SPACE, PERCENT, STAR, AT, PLUS, MINUS, COLON, COMMA, DOT, BAR, AMPERSAND, CARET = b"09 %*@+-:,.|&^"
OPEN_BRACKET, CLOSE_BRACKET, UP, DOWN, UPPER_B, UPPER_C, UPPER_H = b"[]/\\BCH"
LOWER_A, LOWER_F, LOWER_L, LOWER_O, LOWER_R = b"aflor"

# A bond symbol is an order, or one of these. An `origin` is an atom's index and a symbol. A ring mark adds a label,
# and once it is paired its place among the marks.
IMPLIED, SLASH, NO_BOND, BACKWARDS = 0, 8, 16, 32
SYMBOL_WIDTH = LABEL_WIDTH = 8
PLACE_SHIFT = 32  # in a mark without its label
BYTE = 255
FAILED = -1
RADICALS = -1  # in place of a stereo group

# The grammar's states. Each is the position of its successor in a token's `grammar`.
INVALID, WANTS_ATOM, AFTER_ATOM, AFTER_BOND, AFTER_OPENING = 0, 6, 12, 18, 24
STATE_BITS = 63


def _token_table() -> np.typing.NDArray[np.void]:
    small = ["is_atom", "is_ring_mark", "is_long", "nesting", "symbol", "label"]
    tokens = np.zeros(256, np.dtype([("state", "i8"), ("grammar", "i4"), *((name, "i2") for name in small)]))

    def define(characters: str, moves: dict[int, int], **fields: int | list[int]) -> None:
        codes = list(characters.encode())
        tokens["grammar"][codes] = sum(after << before for before, after in moves.items())
        for name, values in fields.items():
            tokens[name][codes] = values

    atom = dict.fromkeys([WANTS_ATOM, AFTER_ATOM, AFTER_BOND, AFTER_OPENING], AFTER_ATOM)
    define("*BCNOFPSI", atom, is_atom=1, state=[0, 5, 6, 7, 8, 9, 15, 16, 53])
    define("bcnops", atom, is_atom=1, state=[z + WRITTEN_AROMATIC * FLAG_UNIT for z in (5, 6, 7, 8, 15, 16)])
    define("[", atom, is_atom=1, is_long=1)
    define("lr", {AFTER_ATOM: AFTER_ATOM}, is_long=1)
    define(" ", {}, is_long=1)
    ring_mark = {AFTER_ATOM: AFTER_ATOM, AFTER_BOND: AFTER_ATOM}
    define("0123456789", ring_mark, is_ring_mark=1, label=list(range(10)))
    define("%", ring_mark, is_ring_mark=1, is_long=1)
    bond = {AFTER_ATOM: AFTER_BOND, AFTER_OPENING: WANTS_ATOM}
    define("-=#$:/\\", bond, symbol=[SINGLE, DOUBLE, TRIPLE, QUADRUPLE, LOWERCASE, SLASH, SLASH | BACKWARDS])
    define(".", {AFTER_ATOM: WANTS_ATOM}, symbol=NO_BOND)
    define("(", {AFTER_ATOM: AFTER_OPENING}, nesting=1)
    define(")", {AFTER_ATOM: AFTER_ATOM}, nesting=-1)
    return tokens


TOKENS = _token_table()


@compiled
def _peek(text: Bytes, at: int) -> int:
    return int(text[at]) if at < len(text) else 0


@compiled
def _is_digit(character: int) -> bool:
    return ZERO <= character <= NINE


@compiled
def _read_number(text: Bytes, at: int, most_digits: int) -> tuple[int, int]:
    """The number here, or -1, and the position after it. As for RDKit, a leading zero is a number of its own."""
    if not _is_digit(_peek(text, at)):
        return -1, at
    value, limit = text[at] - ZERO, at + most_digits
    at += 1
    while value and at < limit and _is_digit(_peek(text, at)):
        value = 10 * value + text[at] - ZERO
        at += 1
    return value, at


@compiled
def _read_element(mol: Molecule, text: Bytes, at: int) -> tuple[int, int]:
    """The atomic number here, or -1, and the position after it."""
    first, second = _peek(text, at), _peek(text, at + 1)
    if second >= LOWER_A and mol.symbols[first, second]:
        return int(mol.symbols[first, second]), at + 2
    if mol.symbols[first, 0]:
        return int(mol.symbols[first, 0]), at + 1
    return DUMMY if first == STAR else -1, at + 1


@compiled
def _read_charge(text: Bytes, at: int) -> tuple[int, int]:
    sign = _peek(text, at)
    if sign != PLUS and sign != MINUS:
        return 0, at
    size, at = _read_number(text, at + 1, 1)
    if size < 0:
        size = 2 if _peek(text, at) == sign else 1
        at += size - 1
    return size if sign == PLUS else -size, at


@compiled
def _read_bracket_atom(mol: Molecule, text: Bytes, at: int, atom: Atom) -> int:
    """Return the position after the closing bracket."""
    isotope, at = _read_number(text, at, 3)
    flags = FIXED_HYDROGENS | (WRITTEN_AROMATIC if _peek(text, at) >= LOWER_A else 0)
    element, at = _read_element(mol, text, at)
    mol.has_hydrogen_atoms |= element == HYDROGEN
    if _peek(text, at) == AT and element != HYDROGEN:
        flags |= WRITTEN_CHIRAL
        atom.is_clockwise = _peek(text, at + 1) == AT
        at += 1 + atom.is_clockwise
    hydrogens = 0
    if _peek(text, at) == UPPER_H:
        hydrogens, at = _read_number(text, at + 1, 1)
        hydrogens = 1 if hydrogens < 0 else hydrogens
    charge, at = _read_charge(text, at)
    map_number = 0
    if _peek(text, at) == COLON:
        map_number, at = _read_number(text, at + 1, 6)
        mol.has_map_numbers = True
    if element < 0 or map_number < 0 or abs(charge) > MAX_CHARGE or _peek(text, at) != CLOSE_BRACKET:
        return FAILED
    atom.state = element + (charge & BYTE) * CHARGE_UNIT + hydrogens * HYDROGEN_UNIT + flags * FLAG_UNIT
    atom.isotope = max(isotope, 0)
    return at + 1


@compiled
def _read_long_token(mol: Molecule, text: Bytes, at: int, atoms: int) -> tuple[int, int]:
    """Read the token that starts just before `at`. Return the position after it, and its label if it is a ring mark."""
    character = text[at - 1]
    if character == OPEN_BRACKET:
        return _read_bracket_atom(mol, text, at, mol.atoms[atoms]), 0
    if character == PERCENT:
        label, at = _read_number(text, at, 2)
        return at if label >= 10 else FAILED, label
    if at < 2 or not atoms or text[at - 2] != (UPPER_C if character == LOWER_L else UPPER_B):
        return FAILED, 0
    mol.atoms[atoms - 1].state = CHLORINE if character == LOWER_L else BROMINE
    return at, 0


@compiled
def _read_tokens(mol: Molecule, text: Bytes) -> tuple[int, int]:
    """Fill in the atoms and the ring marks. Return where the SMILES ends, and the number of marks."""
    at = atoms = marks = depth = depths_seen = previous = 0
    symbol, state = NO_BOND, WANTS_ATOM
    while at < len(text):
        token = TOKENS[text[at]]
        at += 1
        atom = mol.atoms[atoms]
        atom.state = token.state
        atom.notes = 0
        label = token.label
        if token.is_long:
            if text[at - 1] == SPACE:
                at -= 1
                break
            at, label = _read_long_token(mol, text, at, atoms)
            if at == FAILED:
                return FAILED, 0
        origin = previous << SYMBOL_WIDTH | symbol
        atom.origin = origin
        mol.ring_marks[marks] = origin << LABEL_WIDTH | label
        # The stack starts halfway up its array, so that too many closing parentheses can wait to be found.
        branch_point = mol.branches[MAX_SMILES_LENGTH + depth]
        mol.branches[MAX_SMILES_LENGTH + depth + 1] = previous
        previous = branch_point if token.nesting < 0 else previous
        previous = atoms if token.is_atom else previous
        depth += token.nesting
        depths_seen |= depth
        atoms += token.is_atom
        marks += token.is_ring_mark
        symbol = token.symbol
        state = token.grammar >> state & STATE_BITS
    mol.atom_count = atoms
    return at if state == AFTER_ATOM and depth == 0 and depths_seen >= 0 else FAILED, marks


@compiled
def _join(mol: Molecule, index: int, first: int, second: int, symbol: int) -> bool:
    """Add a bond. Return whether it is a colon between atoms that are not both aromatic."""
    aromatic = mol.atoms[first].lowercase & mol.atoms[second].lowercase != 0
    written = symbol & ORDER_BITS
    implied = LOWERCASE if aromatic else SINGLE
    add_bond(mol, index, first, second, written if written else implied, DIRECTED if symbol & SLASH else UNMARKED)
    return (written == LOWERCASE) & (not aromatic)


@compiled
def _join_chains(mol: Molecule) -> bool:
    """Bond each atom to the one that it follows."""
    bonds = 0
    odd = False
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        atom.cycles = 0
        atom.marks = 0
        atom.lowercase = atom.flags & WRITTEN_AROMATIC
        if not atom.origin & NO_BOND:
            odd |= _join(mol, bonds, atom.origin >> SYMBOL_WIDTH, index, atom.origin & BYTE)
            bonds += 1
    mol.bond_count = bonds
    return not odd


@compiled
def _are_bonded(mol: Molecule, first: int, second: int) -> bool:
    earlier, later = min(first, second), max(first, second)
    origin = mol.atoms[later].origin
    follows = (origin >> SYMBOL_WIDTH == earlier) & (origin & NO_BOND == 0)
    return bool(follows | (earlier == later) | (mol.atoms[first].cycles & mol.atoms[second].cycles != 0))


@compiled
def _pair_ring_marks(mol: Molecule, marks: int) -> bool:
    """Move each mark that closes a ring to the front, and note the origin of its opening."""
    pairs = 0
    for index in range(marks):
        mark = mol.ring_marks[index] | index << PLACE_SHIFT + LABEL_WIDTH
        label = mark & BYTE
        opening = mol.open_rings[label]  # an origin plus one, or zero
        mol.open_rings[label] = 0 if opening else (mark >> LABEL_WIDTH) + 1
        mol.ring_marks[pairs] = mark
        mol.openings[pairs] = opening - 1
        pairs += opening != 0
    mol.cycle_count = mol.mark_pairs = pairs
    if 2 * pairs != marks:
        for label in range(len(mol.open_rings)):
            mol.open_rings[label] = 0
    return 2 * pairs == marks


@compiled
def closing_of(mol: Molecule, pair: int) -> int:
    """Without its label, as an opening is."""
    return mol.ring_marks[pair] >> LABEL_WIDTH


@compiled
def atom_of(mark: int) -> int:
    return (mark & (1 << PLACE_SHIFT) - 1) >> SYMBOL_WIDTH


@compiled
def _close_rings(mol: Molecule) -> bool:
    for cycle in range(mol.cycle_count):
        opening, closing = mol.openings[cycle], closing_of(mol, cycle)
        first, second = atom_of(opening), atom_of(closing)
        first_symbol, second_symbol = opening & BYTE & ~BACKWARDS, closing & BYTE & ~BACKWARDS
        conflict = (first_symbol != second_symbol) & (first_symbol != IMPLIED) & (second_symbol != IMPLIED)
        if conflict | _are_bonded(mol, first, second):
            return False
        if _join(mol, mol.bond_count, first, second, first_symbol | second_symbol):
            return False
        make_closure(mol, mol.bonds[mol.bond_count], cycle)
        mol.bond_count += 1
    return True


@compiled
def _joins_fragments(mol: Molecule, chain_bonds: int) -> bool:
    """Whether some ring mark reaches across a dot, and so perhaps closes no ring."""
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        atom.fragment = index if atom.origin & NO_BOND else mol.atoms[atom.origin >> SYMBOL_WIDTH].fragment
    joins = False
    for index in range(chain_bonds, mol.bond_count):
        joins |= mol.atoms[mol.bonds[index].first].fragment != mol.atoms[mol.bonds[index].second].fragment
    return joins


@compiled
def _is_harmless_radical(atom: Atom) -> bool:
    """RDKit works out the radicals of a bracket atom for itself, once it has kekulised."""
    is_plain_bracket = atom.flags & (FIXED_HYDROGENS | WRITTEN_AROMATIC) == FIXED_HYDROGENS
    return bool(is_plain_bracket and atom.element > HYDROGEN)


@compiled
def _read_atom_list(mol: Molecule, text: Bytes, at: int, group: int) -> int:
    """Read `:3,5`, naming radicals, or chiral atoms that are in no other group. Return the position after it."""
    if _peek(text, at) != COLON:
        return FAILED
    while True:
        index, at = _read_number(text, at + 1, 4)
        if not 0 <= index < mol.atom_count:
            return FAILED
        atom = mol.atoms[index]
        if atom.group or not (_is_harmless_radical(atom) if group == RADICALS else atom.flags & WRITTEN_CHIRAL != 0):
            return FAILED
        atom.group = group
        if _peek(text, at) != COMMA or not _is_digit(_peek(text, at + 1)):
            return at


@compiled
def _read_extension_field(mol: Molecule, text: Bytes, at: int) -> int:
    """Return the position after a field that changes no atom or bond."""
    kind = _peek(text, at)
    number, after = _read_number(text, at + 1, 3)
    if kind == LOWER_R:
        return at + 1
    if kind == LOWER_F and _peek(text, at + 1) == COLON:
        number, at = _read_number(text, at + 2, 4)
        while number >= 0 and _peek(text, at) in (DOT, COMMA) and _is_digit(_peek(text, at + 1)):
            number, at = _read_number(text, at + 1, 4)
        return at
    group = RADICALS if kind == CARET and 1 <= number <= 7 else ABSOLUTE if kind == LOWER_A and number < 0 else 0
    if kind in (AMPERSAND, LOWER_O) and number > 0:
        group = number * GROUP_UNIT + (BOTH if kind == AMPERSAND else EITHER)
    return _read_atom_list(mol, text, after, group) if group else FAILED


@compiled
def _is_harmless_extension(mol: Molecule, text: Bytes, at: int) -> bool:
    """Whether the rest is a CXSMILES block of stereo groups, fragment groups, radicals and the relative stereo flag."""
    if _peek(text, at + 1) != BAR:
        return False
    for index in range(mol.atom_count):
        mol.atoms[index].group = 0
        if mol.atoms[index].element == DUMMY:  # any block makes it a query atom
            return False
    at = _read_extension_field(mol, text, at + 2)
    while at != FAILED and _peek(text, at) == COMMA:
        at = _read_extension_field(mol, text, at + 1)
    return at + 1 == len(text) and _peek(text, at) == BAR


@compiled
def has_stereo_symbols(text: Bytes) -> bool:
    return min(find_byte(text, AT), find_byte(text, UP), find_byte(text, DOWN)) < len(text)


@compiled
def read_smiles(mol: Molecule, text: Bytes) -> int:
    if len(text) > MAX_SMILES_LENGTH:
        return why.TOO_LARGE
    end, marks = _read_tokens(mol, text)
    if end == FAILED or not _pair_ring_marks(mol, marks):
        return why.SYNTAX
    if mol.atom_count > MAX_ATOMS or mol.cycle_count > MAX_CYCLES:
        return why.TOO_LARGE
    if not (_join_chains(mol) and _close_rings(mol)):
        return why.SYNTAX
    chain_bonds = mol.bond_count - mol.cycle_count
    is_forest = chain_bonds == mol.atom_count - 1 or not _joins_fragments(mol, chain_bonds)
    if is_forest and mol.cycle_count <= MAX_FRAGMENT_CYCLES:  # then its fragments can be treated as one
        mol.progress, mol.fragment_count = TREE_ORDERED, 1
        mol.fragments[0].end, mol.fragments[0].cycle_count = mol.bond_count, mol.cycle_count
    mol.has_extension = end < len(text)
    if end < len(text) and not _is_harmless_extension(mol, text, end):
        return why.EXTENSION
    return why.DECIDED

"""Compiled: spells a plain V3000 record as V2000, so that one parser holds the chemistry of both.

The text is read at `mol.cursor`. Anything unexpected moves that past the end, where nothing more can be read.
"""

import numpy as np

from ..layout import ABSOLUTE, BOTH, DOUBLE, EITHER, GROUP_UNIT, SINGLE, TRIPLE, Molecule
from ..structs import Bytes
from ..toolchain.jit import compiled
from .molfile import (
    BOND_ORDER,
    BOND_STEREO,
    COORDINATE_WIDTH,
    DIMENSION,
    DOT,
    ENTRY_WIDTH,
    FIRST_ENTRY,
    MINUS,
    NEWLINE,
    NINE,
    SPACE,
    SYMBOL,
    VALENCE,
    VERSION,
    ZERO,
    ZERO_VALENCE,
    next_line,
)

_phrases: list[bytes] = []


def _phrase(text: bytes) -> int:
    _phrases.append(text)
    return len(_phrases) - 1


V3000, V30, BLANK, CARRIAGE_RETURN, LINE_FEED = map(_phrase, (b"V3000", b"M  V30 ", b" ", b"\r", b"\n"))
NO_COUNTS, COUNTS, NO_SGROUPS, NO_MAP = map(_phrase, (b"  0  0", b"M  V30 COUNTS ", b" 0 0 ", b" 0"))
BEGIN_CTAB, BEGIN_ATOM, BEGIN_BOND, BEGIN_COLLECTION, END_CTAB, END_ATOM, END_BOND, END_COLLECTION = (
    _phrase(b"M  V30 %s %s" % (edge, block))
    for edge in (b"BEGIN", b"END")
    for block in (b"CTAB", b"ATOM", b"BOND", b"COLLECTION")
)
STEABS, STEREL, STERAC = (_phrase(b"M  V30 MDLV30/STE" + kind) for kind in (b"ABS", b"REL", b"RAC"))
ATOMS, CLOSE, CFG, VAL, END = map(_phrase, (b" ATOMS=(", b")", b" CFG=", b" VAL=", b"M  END"))
PROPERTIES = tuple(
    (_phrase(b" %s=" % key), _phrase(b"M  %s  1" % line))
    for key, line in ((b"CHG", b"CHG"), (b"MASS", b"ISO"), (b"RAD", b"RAD"))
)
PHRASES = np.array([list(phrase.ljust(32, b"\0")) for phrase in _phrases], np.uint8)
LENGTHS = np.array([len(phrase) for phrase in _phrases])

MOST = 999  # that a V2000 field holds
DECIMALS = 4

# Lines of the transcript, each with its line feed. The header is an empty title, the dimension, and an empty comment.
PROGRAM_LINE, COUNTS_LINE, ATOM_LINE, BOND_LINE = DIMENSION + 3, 7, VALENCE + 4, BOND_STEREO + 4
PROPERTY_LINE = FIRST_ENTRY + ENTRY_WIDTH + 1
COUNTS_AT = 1 + PROGRAM_LINE + 1
ATOMS_AT = COUNTS_AT + COUNTS_LINE


@compiled
def _require(mol: Molecule, text: Bytes, condition: bool) -> None:
    if not condition:
        mol.cursor = len(text) + 1


@compiled
def _accept(mol: Molecule, text: Bytes, phrase: int) -> bool:
    if mol.cursor + LENGTHS[phrase] > len(text):
        return False
    for place in range(LENGTHS[phrase]):
        if text[mol.cursor + place] != PHRASES[phrase, place]:
            return False
    mol.cursor += LENGTHS[phrase]
    return True


@compiled
def _expect(mol: Molecule, text: Bytes, phrase: int) -> None:
    _require(mol, text, _accept(mol, text, phrase))


@compiled
def _end_line(mol: Molecule, text: Bytes) -> None:
    _accept(mol, text, CARRIAGE_RETURN)
    _expect(mol, text, LINE_FEED)


@compiled
def _expect_line(mol: Molecule, text: Bytes, phrase: int) -> None:
    _expect(mol, text, phrase)
    _end_line(mol, text)


@compiled
def _number(mol: Molecule, text: Bytes, lowest: int, highest: int) -> int:
    """The result is within the bounds even where the text is not, so that it is safe as an index."""
    is_negative = lowest < 0 and mol.cursor < len(text) and text[mol.cursor] == MINUS
    start = end = mol.cursor + is_negative
    value = 0
    while end < min(len(text), start + 4) and ZERO <= text[end] <= NINE:
        value = 10 * value + text[end] - ZERO
        end += 1
    mol.cursor, value = end, -value if is_negative else value
    _require(mol, text, end > start and lowest <= value <= highest and not (is_negative and value == 0))
    return int(max(lowest, min(value, highest)))


@compiled
def _next_token(mol: Molecule, text: Bytes) -> tuple[Bytes, int]:
    """The token after a space, and its length."""
    _expect(mol, text, BLANK)
    start = end = min(mol.cursor, len(text))
    while end < len(text) and text[end] > SPACE:
        end += 1
    mol.cursor = end
    _require(mol, text, end > start)
    return text[start:end], int(end - start)


@compiled
def _new_line(mol: Molecule, at: int, length: int) -> tuple[Bytes, int]:
    """A blank line of the transcript, and where the next starts."""
    line = mol.transcript[at : at + length]
    for place in range(length - 1):
        line[place] = SPACE
    line[length - 1] = NEWLINE
    return line, at + length


@compiled
def _write_phrase(line: Bytes, phrase: int) -> None:
    for place in range(LENGTHS[phrase]):
        line[place] = PHRASES[phrase, place]


@compiled
def _write_number(line: Bytes, column: int, width: int, value: int) -> None:
    place, rest = column + width - 1, abs(value)
    while rest:  # a blank field is zero
        line[place] = ZERO + rest % 10
        place, rest = place - 1, rest // 10
    if value < 0:
        line[place] = MINUS


@compiled
def _write_coordinate(line: Bytes, column: int, token: Bytes) -> bool:
    """With zeros added for V2000's four decimals. The V2000 parser judges the characters."""
    dot = len(token)
    for place in range(len(token)):
        dot = place if token[place] == DOT else dot
    width = max(len(token), dot + 1 + DECIMALS)
    for place in range(width if width <= COORDINATE_WIDTH else 0):
        filler = DOT if place == dot else ZERO
        line[column + COORDINATE_WIDTH - width + place] = token[place] if place < len(token) else filler
    return width <= COORDINATE_WIDTH


@compiled
def _transcribe_atom(mol: Molecule, text: Bytes, number: int, end: int) -> int:
    """Its properties go at the `end` of the transcript. Returns the new end."""
    line, _ = _new_line(mol, ATOMS_AT + (number - 1) * ATOM_LINE, ATOM_LINE)
    _expect(mol, text, V30)
    _number(mol, text, number, number)
    symbol, length = _next_token(mol, text)
    _require(mol, text, length <= 2)
    for place in range(min(length, 2)):
        line[SYMBOL + place] = symbol[place]
    for axis in range(3):
        _require(mol, text, _write_coordinate(line, axis * COORDINATE_WIDTH, _next_token(mol, text)[0]))
    _expect(mol, text, NO_MAP)
    if _accept(mol, text, CFG):
        _number(mol, text, 0, 3)
    for key, heading in PROPERTIES:
        if _accept(mol, text, key):
            entry, end = _new_line(mol, end, PROPERTY_LINE)
            _write_phrase(entry, heading)
            _write_number(entry, FIRST_ENTRY, 4, number)
            _write_number(entry, FIRST_ENTRY + 4, 4, _number(mol, text, -99, MOST))
    if _accept(mol, text, CFG):  # writers differ on its place
        _number(mol, text, 0, 3)
    if _accept(mol, text, VAL):
        valence = _number(mol, text, -1, ZERO_VALENCE - 1)
        _require(mol, text, valence != 0)
        _write_number(line, VALENCE, 3, ZERO_VALENCE if valence < 0 else valence)
    _end_line(mol, text)
    return end


@compiled
def _transcribe_bond(mol: Molecule, text: Bytes, line: Bytes) -> None:
    _expect(mol, text, V30)
    _number(mol, text, 1, MOST)
    _expect(mol, text, BLANK)
    order = _number(mol, text, SINGLE, TRIPLE)
    _write_number(line, BOND_ORDER, 3, order)
    for column in (0, 3):
        _expect(mol, text, BLANK)
        _write_number(line, column, 3, _number(mol, text, 1, MOST))
    if _accept(mol, text, CFG):
        none_wedge_either_dash = (0, 1, 3 if order == DOUBLE else 4, 6)
        _write_number(line, BOND_STEREO, 3, none_wedge_either_dash[_number(mol, text, 0, 3)])
    _end_line(mol, text)


@compiled
def _read_stereo_groups(mol: Molecule, text: Bytes, atoms: int) -> None:
    """V2000 has no line for them, so the atoms get them. RDKit refuses a repeated atom, and a second absolute group."""
    for index in range(atoms):
        mol.atoms[index].group = 0
    mol.has_extension, has_absolute, count = True, False, 0
    while mol.cursor <= len(text) and not _accept(mol, text, END_COLLECTION):
        group, count = ABSOLUTE, count + 1
        if not has_absolute and _accept(mol, text, STEABS):
            has_absolute = True
        else:
            is_racemic = _accept(mol, text, STERAC)
            _require(mol, text, is_racemic or _accept(mol, text, STEREL))
            _number(mol, text, 1, MOST)
            group = count * GROUP_UNIT + (BOTH if is_racemic else EITHER)
        _expect(mol, text, ATOMS)
        for _ in range(_number(mol, text, 1, atoms)):
            _expect(mol, text, BLANK)
            atom = mol.atoms[_number(mol, text, 1, atoms) - 1]
            _require(mol, text, not atom.group)
            atom.group = group
        _expect_line(mol, text, CLOSE)
    _end_line(mol, text)


@compiled
def _transcribe_table(mol: Molecule, text: Bytes) -> int:
    """Return the size of the transcript."""
    _expect_line(mol, text, BEGIN_CTAB)
    _expect(mol, text, COUNTS)
    atoms = _number(mol, text, 1, MOST)
    _expect(mol, text, BLANK)
    bonds = _number(mol, text, 0, MOST)
    _expect(mol, text, NO_SGROUPS)
    _number(mol, text, 0, 1)
    _end_line(mol, text)
    counts, _ = _new_line(mol, COUNTS_AT, COUNTS_LINE)
    _write_number(counts, 0, 3, atoms)
    _write_number(counts, 3, 3, bonds)
    bonds_at = ATOMS_AT + atoms * ATOM_LINE
    end = bonds_at + bonds * BOND_LINE
    _expect_line(mol, text, BEGIN_ATOM)
    for number in range(1, atoms + 1):
        end = _transcribe_atom(mol, text, number, end)
    _expect_line(mol, text, END_ATOM)
    if bonds:
        _expect_line(mol, text, BEGIN_BOND)
        for _ in range(bonds):
            line, bonds_at = _new_line(mol, bonds_at, BOND_LINE)
            _transcribe_bond(mol, text, line)
        _expect_line(mol, text, END_BOND)
    if _accept(mol, text, BEGIN_COLLECTION):
        _end_line(mol, text)
        _read_stereo_groups(mol, text, atoms)
    _expect_line(mol, text, END_CTAB)
    _expect(mol, text, END)
    line, end = _new_line(mol, end, PROPERTY_LINE)
    _write_phrase(line, END)
    return end


@compiled
def transcribe_v3000(mol: Molecule, text: Bytes) -> int:
    """Return the size of the transcript, or 0 unless the record is plain V3000."""
    _, at = next_line(text, 0)
    program, at = next_line(text, at)
    _, at = next_line(text, at)
    mol.cursor = at + VERSION
    if not _accept(mol, text, V3000):
        return 0
    counts, table = next_line(text, at)
    mol.cursor = at
    if len(counts) < VERSION + LENGTHS[V3000] or not _accept(mol, text, NO_COUNTS):
        return 0
    mol.transcript[0] = mol.transcript[COUNTS_AT - 1] = NEWLINE
    line, _ = _new_line(mol, 1, PROGRAM_LINE)
    for place in range(DIMENSION, min(len(program), DIMENSION + 2)):
        line[place] = program[place]
    mol.cursor = table
    size = _transcribe_table(mol, text)
    return size if mol.cursor <= len(text) else 0

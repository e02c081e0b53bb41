"""Compiled: the V2000 parser. It takes plain atoms and bonds, charges, isotopes and radicals, and defers the rest."""

import math

import numpy as np

from .. import deferrals as why
from ..layout import (
    CARBON,
    CROSSED,
    DIRECTED,
    DOUBLE,
    FIXED_HYDROGENS,
    HASHED,
    HYDROGEN,
    LOWERCASE,
    MAX_CHARGE,
    MAX_VALENCE,
    NITROGEN,
    PHOSPHORUS,
    SINGLE,
    UNMARKED,
    WAVY,
    WEDGED,
    WRITTEN_AROMATIC,
    WRITTEN_CHIRAL,
    WRITTEN_RADICAL,
    Atom,
    Bond,
    Molecule,
)
from ..perceive.valence import may_need_clean_up
from ..structs import Bytes
from ..toolchain.jit import compiled, eight_bytes, find_byte, inlined, prefetch, vectorised
from .graph import add_bond, partner

NEWLINE, RETURN, SPACE, MINUS, DOT, ZERO, THREE, NINE, UPPER_A, UPPER_D, UPPER_T, UPPER_Z = b"\n\r -.039ADTZ"
V2000, END, CHARGES, RADICALS, ISOTOPES = (
    int.from_bytes(word) for word in (b"V2000", b"M  END", b"M  CHG", b"M  RAD", b"M  ISO")
)
MALFORMED = -10000  # no field is wide enough to hold this
CACHE_LINE = 64

# Columns.
DIMENSION, VERSION = 20, 34
COORDINATE_WIDTH, Z_COORDINATE, SYMBOL, MASS, CHARGE_CODE, PARITY, QUERY_HYDROGENS, VALENCE = (
    10,
    20,
    31,
    34,
    36,
    39,
    42,
    48,
)
MAP_NUMBER, ATOM_LINE_WIDTH = 60, 69
BOND_ORDER, BOND_STEREO, BOND_TOPOLOGY = 6, 9, 15
ENTRY_COUNT, FIRST_ENTRY, ENTRY_WIDTH = 6, 9, 8

RADICAL_CODE, ZERO_VALENCE, AROMATIC_ORDER = 4, 15, 4
UNSTATED = -1  # an atom's `radicals`, where only the atom block says that it has some
USUAL_ATOM_TAIL = np.frombuffer(b" 0" + b"  0" * 11, np.uint8)

DIGITS = np.full(256, -1, np.int8)
DIGITS[list(b" 0123456789")] = [0, *range(10)]

# Each is safely beyond RDKit's own threshold.
SHORTEST_BOND_SQUARED = 1e-2
STRAIGHT_COSINE = -0.998


@compiled
def next_line(text: Bytes, at: int) -> tuple[Bytes, int]:
    """The line that starts here, without its ending, and where the next starts: past the end if there is none."""
    end = at + find_byte(text[at:], NEWLINE)
    is_crlf = at < end <= len(text) and text[end - 1] == RETURN
    return text[at : end - is_crlf], end + 1


@inlined
def _repeats_tail(text: Bytes, at: int, model: int, width: int, column: int) -> bool:
    """Whether the line here is the same as an earlier one, from a column past the eighth to the end of its ending.

    Most lines of a block are, which spares both the search for their end and the reading of those columns.
    """
    if width <= column or at + width > len(text):
        return False
    differences = 0
    while width - column > 8:
        width -= 8
        differences |= eight_bytes(text, at + width) ^ eight_bytes(text, model + width)
    last = eight_bytes(text, at + width - 8) ^ eight_bytes(text, model + width - 8)
    return differences | last >> 8 * (8 - width + column) == 0


@compiled
def _word(line: Bytes, at: int, width: int) -> int:
    word = 0
    for place in range(at, min(at + width, len(line))):
        word = word << 8 | line[place]
    return word


@compiled
def _integer(line: Bytes, at: int, width: int) -> int:
    """A right-aligned number. As for RDKit, a field that is blank or cut off is zero."""
    if at + width > len(line):
        return 0
    end = at + width
    while at < end and line[at] == SPACE:
        at += 1
    is_negative = at < end - 1 and line[at] == MINUS
    value = 0
    for place in range(at + is_negative, end):
        if not ZERO <= line[place] <= NINE:
            return MALFORMED
        value = 10 * value + line[place] - ZERO
    if is_negative:
        return -value if value else MALFORMED  # RDKit refuses -0 where it expects no sign
    return value


@inlined
def _small_integer(line: Bytes, at: int) -> int:
    """`_integer` for three columns, without branching on the number of digits."""
    if at + 3 <= len(line):
        hundreds, tens, units = DIGITS[line[at]], DIGITS[line[at + 1]], DIGITS[line[at + 2]]
        is_ragged = (line[at] != SPACE) & (line[at + 1] == SPACE) | (line[at + 2] == SPACE)
        if (hundreds | tens | units >= 0) & (not is_ragged):
            return int(100 * hundreds + 10 * tens + units)
    return _integer(line, at, 3)


@compiled
def coordinate(text: Bytes, at: int) -> float:
    """NaN, which fails every comparison, unless the field is a plain decimal number."""
    end = at + COORDINATE_WIDTH
    while at < end - 1 and text[at] == SPACE:
        at += 1
    sign = -1.0 if text[at] == MINUS else 1.0
    digits, decimals = 0, -1
    for place in range(at + (sign < 0), end):
        if text[place] == DOT and decimals < 0:
            decimals = 0
        elif ZERO <= text[place] <= NINE:
            digits = 10 * digits + text[place] - ZERO
            decimals += decimals >= 0
        else:
            return math.nan
    value = sign * digits
    for _ in range(decimals):
        value /= 10
    return value if decimals >= 3 else math.nan


@compiled
def _dot_product(text: Bytes, centre: Atom, first: Atom, second: Atom, axes: int) -> float:
    total = 0.0
    for axis in range(axes):
        column = axis * COORDINATE_WIDTH
        middle = coordinate(text, centre.origin + column)
        total += (coordinate(text, first.origin + column) - middle) * (
            coordinate(text, second.origin + column) - middle
        )
    return total


@compiled
def _is_bent(text: Bytes, centre: Atom, first: Atom, second: Atom) -> bool:
    first_length = _dot_product(text, centre, first, first, 3)
    second_length = _dot_product(text, centre, second, second, 3)
    if not (first_length > SHORTEST_BOND_SQUARED and second_length > SHORTEST_BOND_SQUARED):
        return False
    product = _dot_product(text, centre, first, second, 3)
    return product >= 0 or product * product < STRAIGHT_COSINE * STRAIGHT_COSINE * first_length * second_length


@compiled
def _read_symbol(mol: Molecule, line: Bytes, atom: Atom) -> bool:
    first, second = line[SYMBOL], line[SYMBOL + 1]
    if second == SPACE and first in (UPPER_D, UPPER_T):
        atom.element = HYDROGEN
        atom.isotope = 2 if first == UPPER_D else 3
    elif UPPER_A <= first <= UPPER_Z and second:
        atom.element = mol.symbols[first, 0 if second == SPACE else second]
    return bool(atom.element != 0 and line[SYMBOL + 2] == SPACE)


@compiled
def _has_map_number(line: Bytes) -> bool:
    """RDKit gives the atom one, if only a 0, unless the field is spelt in the usual way."""
    is_whole = len(line) >= MAP_NUMBER + 3
    is_odd = is_whole and (line[MAP_NUMBER] != SPACE or line[MAP_NUMBER + 1] != SPACE or line[MAP_NUMBER + 2] != ZERO)
    return bool(is_odd or _small_integer(line, MAP_NUMBER) != 0)


@compiled
def _read_atom_fields(mol: Molecule, line: Bytes, atom: Atom) -> bool:
    """The columns after the symbol."""
    for column in range(PARITY, ATOM_LINE_WIDTH, 3):
        if _small_integer(line, column) < 0:
            return False
    mass, code = _integer(line, MASS, 2), _small_integer(line, CHARGE_CODE)
    if mass == MALFORMED or not 0 <= code <= 7 or _small_integer(line, QUERY_HYDROGENS):
        return False
    if mass:
        atom.isotope = mol.periodic[atom.element].common_isotope + mass
    atom.charge = RADICAL_CODE - code if code else 0
    atom.radicals = UNSTATED if code == RADICAL_CODE else 0
    atom.stated_valence = _small_integer(line, VALENCE)
    mol.has_map_numbers |= _has_map_number(line)
    return bool(atom.isotope >= 0)


@vectorised
def _has_plain_coordinates(mol: Molecule, line: Bytes) -> bool:
    foreign = nonzero = False
    for place in range(SYMBOL + 1):  # a round number of columns, which the CPU checks side by side
        character = line[place]
        is_digit = (character >= ZERO) & (character <= NINE)
        foreign |= (place < SYMBOL) & (not is_digit) & (character != SPACE) & (character != MINUS) & (character != DOT)
        nonzero |= (place >= Z_COORDINATE) & is_digit & (character != ZERO)
    mol.spatial |= nonzero
    return not foreign and line[SYMBOL - 1] == SPACE


@vectorised
def _has_usual_tail(line: Bytes) -> bool:
    unusual = False
    for place in range(MASS, min(len(line), ATOM_LINE_WIDTH)):
        unusual |= line[place] != USUAL_ATOM_TAIL[place - MASS]
    return not unusual


@inlined
def _read_atom(mol: Molecule, line: Bytes, atom: Atom) -> bool:
    """The columns up to the symbol."""
    atom.state = atom.notes = atom.marks = atom.cycles = 0
    atom.stated_valence = 0
    return len(line) >= MASS and _has_plain_coordinates(mol, line) and _read_symbol(mol, line, atom)


@compiled
def _read_atom_block(mol: Molecule, text: Bytes, at: int) -> int:
    """Return where the bonds start."""
    model = width = 0  # of the last line with the usual tail
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        atom.origin = at
        if _repeats_tail(text, at, model, width, MASS):
            if not _read_atom(mol, text[at : at + MASS], atom):
                return MALFORMED
            at += width
            continue
        line, after = next_line(text, at)
        if not _read_atom(mol, line, atom):
            return MALFORMED
        if _has_usual_tail(line):
            model, width = at, after - at
        elif not _read_atom_fields(mol, line, atom):
            return MALFORMED
        at = after
    return at


@compiled
def _bond_mark(order: int, stereo: int) -> int:
    if order == SINGLE and (stereo == 1 or stereo == 6):
        return WEDGED if stereo == 1 else HASHED
    if order == SINGLE and stereo == 4:
        return WAVY
    if order == DOUBLE and stereo == 3:
        return CROSSED
    return MALFORMED if stereo else UNMARKED


@compiled
def _is_duplicate(mol: Molecule, index: int, first: int, second: int) -> bool:
    """An atom's `cycles`, not yet in use, holds a bit for each neighbour, so that a search is seldom needed."""
    seen = mol.atoms[first].cycles >> (second & 63) & 1
    mol.atoms[first].cycles |= 1 << (second & 63)
    mol.atoms[second].cycles |= 1 << (first & 63)
    duplicate = first == second
    for earlier in range(index if seen else 0):
        duplicate |= partner(mol.bonds[earlier], first) == second
    return duplicate


@inlined
def _read_bond(mol: Molecule, line: Bytes, index: int) -> bool:
    """The columns up to the order."""
    first, second, order = _small_integer(line, 0) - 1, _small_integer(line, 3) - 1, _small_integer(line, BOND_ORDER)
    if not (0 <= first < mol.atom_count and 0 <= second < mol.atom_count and SINGLE <= order <= AROMATIC_ORDER):
        return False
    if _is_duplicate(mol, index, first, second):
        return False
    if order == AROMATIC_ORDER:
        order = LOWERCASE
        mol.atoms[first].flags |= WRITTEN_AROMATIC
        mol.atoms[second].flags |= WRITTEN_AROMATIC
    add_bond(mol, index, first, second, order, UNMARKED)
    return True


@compiled
def _read_bond_fields(line: Bytes, bond: Bond) -> bool:
    """The columns after the order."""
    bond.mark = mark = _bond_mark(bond.kind, _small_integer(line, BOND_STEREO))
    return mark != MALFORMED and not _small_integer(line, BOND_TOPOLOGY)


@compiled
def _read_bond_block(mol: Molecule, text: Bytes, at: int) -> int:
    """Return where the properties start."""
    model = width = 0  # of the last line with no stereo
    for index in range(mol.bond_count):
        for part in range(2):  # the next record is likely to follow, with about so many bytes for each bond
            prefetch(text, len(text) + (2 * index + part) * CACHE_LINE)
        if _repeats_tail(text, at, model, width, BOND_STEREO):
            if not _read_bond(mol, text[at : at + BOND_STEREO], index):
                return MALFORMED
            at += width
            continue
        line, after = next_line(text, at)
        if not (_read_bond(mol, line, index) and _read_bond_fields(line, mol.bonds[index])):
            return MALFORMED
        if mol.bonds[index].mark == UNMARKED:
            model, width = at, after - at
        at = after
    return at


@compiled
def _read_entries(mol: Molecule, line: Bytes, kind: int) -> bool:
    """Read a line of charges, radicals or isotopes."""
    count = _small_integer(line, ENTRY_COUNT)
    if count < 1 or len(line) < FIRST_ENTRY + count * ENTRY_WIDTH:
        return False
    for entry in range(count):
        column = FIRST_ENTRY + entry * ENTRY_WIDTH
        index, value = _integer(line, column, 4) - 1, _integer(line, column + 4, 4)
        if not 0 <= index < mol.atom_count:
            return False
        atom = mol.atoms[index]
        if kind == CHARGES and abs(value) <= MAX_CHARGE:
            atom.charge = value
        elif kind == ISOTOPES and value > 0:
            atom.isotope = value
        elif kind == RADICALS and 1 <= value <= 3:
            atom.radicals = 1 if value == 2 else 2  # a doublet, or a singlet or triplet
            atom.flags |= WRITTEN_RADICAL
        else:
            return False
    return True


@compiled
def _read_properties(mol: Molecule, text: Bytes, at: int) -> bool:
    charges_are_from_atom_block = True
    while True:
        line, at = next_line(text, at)
        kind = _word(line, 0, 6)
        if kind == END:
            return True
        if kind != CHARGES and kind != RADICALS and kind != ISOTOPES:
            return False
        if kind != ISOTOPES and charges_are_from_atom_block:
            charges_are_from_atom_block = False
            for index in range(mol.atom_count):
                mol.atoms[index].charge = 0
        if not _read_entries(mol, line, kind):
            return False


@compiled
def _finish_atom(atom: Atom) -> bool:
    stated = atom.stated_valence
    if stated:
        if stated > ZERO_VALENCE or atom.flags & WRITTEN_AROMATIC:
            return False
        atom.flags |= FIXED_HYDROGENS | WRITTEN_CHIRAL  # its coordinates may make it chiral
        atom.hydrogens = 0 if stated == ZERO_VALENCE else max(stated - atom.valence, 0)
    return bool(atom.radicals != UNSTATED and atom.valence <= MAX_VALENCE)


@compiled
def _mark_imine_hydrogen(mol: Molecule, text: Bytes, double: Bond, near: int, far: int) -> int:
    """RDKit keeps the hydrogen of C=NH if it gives the bond a direction, which it does for any ordinary drawing."""
    host, other = mol.atoms[near], mol.atoms[far]
    hydrogen_bond, substituents, is_clear = -1, 0, True
    for index in range(mol.bond_count):
        end = partner(mol.bonds[index], near)
        if end >= 0 and mol.atoms[end].element == HYDROGEN and end != far:
            hydrogen_bond = index
    if hydrogen_bond < 0 or double.mark == CROSSED:
        return why.DECIDED
    if host.element != NITROGEN and host.element != CARBON:
        return why.GEOMETRY
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        for centre, across in ((near, far), (far, near)):
            end = partner(bond, centre)
            if end >= 0 and (bond.kind == SINGLE or bond.kind == LOWERCASE):
                substituents += centre == far
                is_clear &= bond.mark != WAVY and _is_bent(text, mol.atoms[centre], mol.atoms[end], mol.atoms[across])
    if may_need_clean_up(other, other.valence + other.hydrogens) or (substituents and not is_clear):
        mol.doubt = why.GEOMETRY
    elif substituents:
        mol.bonds[hydrogen_bond].mark = DIRECTED
    return why.DECIDED


@compiled
def _mark_imine_hydrogens(mol: Molecule, text: Bytes, double: Bond) -> int:
    for near, far in ((double.first, double.second), (double.second, double.first)):
        if mol.atoms[near].degree == 2 and _mark_imine_hydrogen(mol, text, double, near, far):
            return why.GEOMETRY
    return why.DECIDED


@compiled
def _may_be_imine(atom: Atom, hydrogens: int) -> bool:
    return (atom.degree == 2) & (atom.cycles & hydrogens != 0)


@compiled
def _check_geometry(mol: Molecule, text: Bytes, hydrogens: int) -> int:
    """Deal with the few ways in which coordinates change more than stereo. `hydrogens` has their bits of `cycles`."""
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        first, second = mol.atoms[bond.first], mol.atoms[bond.second]
        # RDKit's stereo perception fails on a bond of no length.
        is_wedge = bond.mark in (WEDGED, HASHED)
        if is_wedge or (mol.spatial and max(first.element, second.element) >= PHOSPHORUS):
            axes = 2 if is_wedge else 3
            if not _dot_product(text, first, second, second, axes) > SHORTEST_BOND_SQUARED:
                return why.GEOMETRY
        ends = _may_be_imine(first, hydrogens) | _may_be_imine(second, hydrogens)
        if ends & (bond.kind == DOUBLE) and _mark_imine_hydrogens(mol, text, bond):
            return why.GEOMETRY
    return why.DECIDED


@compiled
def _read_header(mol: Molecule, text: Bytes) -> int:
    """Return where the atoms start."""
    line, at = next_line(text, 0)
    line, at = next_line(text, at)
    mol.spatial = len(line) > DIMENSION and line[DIMENSION] == THREE
    line, at = next_line(text, at)
    line, at = next_line(text, at)
    mol.atom_count, mol.bond_count = _small_integer(line, 0), _small_integer(line, 3)
    is_v2000 = 6 <= len(line) <= VERSION or _word(line, VERSION, 5) == V2000
    return at if is_v2000 and mol.atom_count > 0 and mol.bond_count >= 0 else MALFORMED


@compiled
def read_molfile(mol: Molecule, text: Bytes) -> int:
    at = _read_header(mol, text)
    if at != MALFORMED:
        at = _read_atom_block(mol, text, at)
    if at != MALFORMED:
        at = _read_bond_block(mol, text, at)
    if not 0 <= at < 1 << 31 or not _read_properties(mol, text, at):
        return why.MOLFILE
    hydrogens = 0
    for index in range(mol.atom_count):
        if not _finish_atom(mol.atoms[index]):
            return why.MOLFILE
        hydrogens |= (mol.atoms[index].element == HYDROGEN) << (index & 63)
    mol.has_hydrogen_atoms = hydrogens != 0
    return _check_geometry(mol, text, hydrogens)

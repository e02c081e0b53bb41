"""Compiled: the CXSMILES block of a molecule's stereo groups."""

from ..compute.formula import ZERO, write_number
from ..layout import ABSOLUTE, BOTH, EITHER, GROUP_UNIT, Molecule
from ..structs import Bytes
from ..toolchain.jit import compiled
from .layout import Canon

SPACE, BAR, COLON, COMMA, LOWER_A, LOWER_O, AMPERSAND = b" |:,ao&"
LONGEST_ENTRY = 10  # as in `&100:100,`


@compiled
def has_relative_groups(mol: Molecule) -> bool:
    found = False
    for index in mol.stereo.centres[: mol.stereo.centre_count * mol.has_extension]:
        found |= mol.stereo.atoms[index].group % GROUP_UNIT > ABSOLUTE
    return found


@compiled
def _write_members(mol: Molecule, canon: Canon, group: int, text: Bytes, at: int) -> int:
    for place, index in enumerate(canon.visits[: canon.visit_count]):
        if mol.stereo.atoms[index].group == group:
            text[at] = ZERO
            at = max(write_number(text, at, place), at + 1)
            text[at] = COMMA
            at += 1
    return at


@compiled
def _is_first_member(mol: Molecule, canon: Canon, index: int) -> bool:
    is_first = True
    for other in canon.visits[: canon.atoms[index].visit]:
        is_first &= mol.stereo.atoms[other].group != mol.stereo.atoms[index].group
    return is_first


@compiled
def write_groups(mol: Molecule, canon: Canon, text: Bytes, at: int) -> int:
    """Of a molecule with one component. Those of one kind are numbered by their first atoms."""
    text[at], text[at + 1] = SPACE, BAR
    at += 2
    for kind, symbol in ((ABSOLUTE, LOWER_A), (EITHER, LOWER_O), (BOTH, AMPERSAND)):
        number = 0
        for index in canon.visits[: canon.visit_count]:
            group = mol.stereo.atoms[index].group
            if group % GROUP_UNIT == kind and _is_first_member(mol, canon, index):
                number += kind != ABSOLUTE
                text[at] = symbol
                at = write_number(text, at + 1, number)
                text[at] = COLON
                at = _write_members(mol, canon, group, text, at + 1)
    text[at - 1] = BAR
    return at

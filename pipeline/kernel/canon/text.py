"""Compiled: a molecule's SMILES in one of the styles. Each component is ranked and written alone."""

from .. import deferrals as why
from ..layout import MAX_SMILES_LENGTH, Molecule
from ..read.graph import find_components
from ..structs import Bytes
from ..toolchain.jit import compiled
from .centres import spell_centres
from .describing import describe, describe_stereo
from .groups import LONGEST_ENTRY, write_groups
from .layers import note_classes, write_layer
from .layout import GROUPED, LAYERED, MARKED, MAX_WRITTEN_ATOMS, Canon
from .ranking import break_ties, find_classes
from .slashes import place_slashes
from .traversal import traverse
from .writing import FAILED, write_component

DOT = ord(".")


@compiled
def compare(one: Bytes, other: Bytes) -> int:
    """Negative if the first is earlier in the order of their bytes, and 0 if they are the same."""
    for place in range(min(len(one), len(other))):
        if one[place] != other[place]:
            return -1 if one[place] < other[place] else 1
    return len(one) - len(other)


@compiled
def compare_piece(canon: Canon, place: int, start: int, end: int) -> int:
    """With a stretch of `text`."""
    return compare(canon.text[canon.pieces[place].start : canon.pieces[place].end], canon.text[start:end])


@compiled
def _insert_piece(canon: Canon, start: int, end: int) -> None:
    place = canon.piece_count
    while place and compare_piece(canon, place - 1, start, end) > 0:
        canon.pieces[place].start, canon.pieces[place].end = canon.pieces[place - 1].start, canon.pieces[place - 1].end
        place -= 1
    canon.pieces[place].start, canon.pieces[place].end = start, end
    canon.piece_count += 1


@compiled
def _join_pieces(canon: Canon, text: Bytes) -> int:
    at = 0
    for place in range(canon.piece_count):
        for character in canon.text[canon.pieces[place].start : canon.pieces[place].end + 1]:
            text[at] = character
            at += 1
    return at - 1


@compiled
def _arrange(mol: Molecule, canon: Canon, component: int) -> None:
    """Rank its atoms, walk them, and spell its stereo."""
    size = 0
    for index in range(mol.atom_count):
        canon.order[size] = index
        size += mol.components[index] == component
    canon.size = size
    find_classes(mol, canon)
    if canon.style == LAYERED:
        note_classes(mol, canon)
    break_ties(mol, canon)
    traverse(mol, canon)
    if canon.style in (MARKED, GROUPED):
        spell_centres(mol, canon)
    if canon.has_slashes and not place_slashes(mol, canon):
        canon.doubt = why.STEREO


@compiled
def _write_piece(mol: Molecule, canon: Canon, start: int) -> int:
    """Of the component that has been arranged. Return the position after its dot."""
    end = write_component(mol, canon, canon.text[:], start)
    if end != FAILED and canon.style == LAYERED:
        end = write_layer(mol, canon, canon.text[:], end)
    if not 0 <= end <= MAX_SMILES_LENGTH:
        canon.doubt = why.TOO_LARGE
        return start
    canon.text[end] = DOT
    _insert_piece(canon, start, end)
    return end + 1


@compiled
def write_text(mol: Molecule, canon: Canon, text: Bytes, style: int) -> int:
    """Return its length, unless there is a doubt."""
    if mol.atom_count > MAX_WRITTEN_ATOMS:
        canon.doubt = why.TOO_LARGE
    elif not canon.doubt and not describe(mol, canon):
        canon.doubt = why.UNWRITTEN
    if canon.doubt:
        return 0
    canon.style, canon.visit_count, canon.piece_count, canon.written_size = style, 0, 0, 0
    canon.has_common_atoms, canon.has_mirrored_rings, canon.has_symmetric_stereo = True, False, False
    describe_stereo(mol, canon)
    find_components(mol)
    for component in range(mol.component_count):
        if not (canon.doubt or canon.is_left_out[component]):
            _arrange(mol, canon, component)
            canon.written_size = _write_piece(mol, canon, canon.written_size)
    if style == GROUPED and canon.written_size + LONGEST_ENTRY * (mol.stereo.centre_count + 1) > MAX_SMILES_LENGTH:
        canon.doubt = why.TOO_LARGE
    if canon.doubt:
        return 0
    size = _join_pieces(canon, text)
    return write_groups(mol, canon, text, size) if style == GROUPED else size

"""Compiled: RDKit's canonical SMILES, where that is also what molbag writes, and its key for the substance."""

from .. import deferrals as why
from ..layout import AROMATIC_TRIPLE, DATIVE, DUMMY, HYDROGEN, Atom, Molecule
from ..perceive.perception import certify, perceive
from ..read.graph import measure_from
from ..structs import Bytes
from ..toolchain.jit import address_of_bytes, compiled
from .layout import MAX_DEGREE, NONE, Canon, Piece
from .ranking import describe, rank_fragment
from .slashes import place_slashes
from .stereo import read_stereo
from .traversal import traverse
from .writing import FAILED, write_fragment

DOT = ord(".")
MAX_ISOTOPE = 999


@compiled
def _is_plain_atom(atom: Atom) -> bool:
    """The key leaves out a hydrogen atom that has no isotope, unless it is an ion."""
    is_idle = (atom.element == HYDROGEN) & (atom.isotope == 0) & ((atom.degree != 0) | (atom.charge == 0))
    fits = (atom.degree + atom.hydrogens <= MAX_DEGREE) & (atom.isotope <= MAX_ISOTOPE)
    return fits & (atom.element != DUMMY) & (not is_idle)


@compiled
def _start(mol: Molecule, canon: Canon) -> bool:
    """Return whether the molecule has only plain atoms and bonds."""
    canon.centre_count = canon.double_count = 0
    is_plain = not (mol.has_map_numbers or mol.has_extension)
    for index in range(mol.atom_count):
        canon.atoms[index].notes, canon.atoms[index].double_bond = 0, NONE
        is_plain &= _is_plain_atom(mol.atoms[index])
    for index in range(mol.bond_count):
        canon.bonds[index].notes = 0
        is_plain &= (mol.bonds[index].kind != DATIVE) & (mol.bonds[index].mark != AROMATIC_TRIPLE)
    return is_plain


@compiled
def _find_fragments(mol: Molecule, canon: Canon) -> None:
    canon.fragment_count, canon.fragment_sizes[0] = 1, mol.atom_count
    if mol.bond_count - mol.cycle_count == mol.atom_count - 1:
        return
    canon.fragment_count = 0
    for index in range(mol.atom_count):
        canon.atoms[index].fragment = NONE
    for root in range(mol.atom_count):
        if canon.atoms[root].fragment == NONE:
            canon.fragment_sizes[canon.fragment_count] = size = measure_from(mol, root)
            for index in mol.queue[:size]:
                canon.atoms[index].fragment = canon.fragment_count
            canon.fragment_count += 1


@compiled
def _take_fragment(mol: Molecule, canon: Canon, fragment: int) -> None:
    canon.size = 0
    for index in range(mol.atom_count):
        if canon.atoms[index].fragment == fragment:
            canon.order[canon.size] = index
            canon.size += 1


@compiled
def _is_after(canon: Canon, one: Piece, start: int, end: int) -> bool:
    for step in range(min(one.end - one.start, end - start)):
        if canon.text[one.start + step] != canon.text[start + step]:
            return canon.text[one.start + step] > canon.text[start + step]
    return one.end - one.start > end - start


@compiled
def _insert_piece(canon: Canon, count: int, start: int, end: int) -> None:
    """Among so many, by the order of their bytes."""
    while count and _is_after(canon, canon.pieces[count - 1], start, end):
        canon.pieces[count].start, canon.pieces[count].end = canon.pieces[count - 1].start, canon.pieces[count - 1].end
        count -= 1
    canon.pieces[count].start, canon.pieces[count].end = start, end


@compiled
def _join_pieces(canon: Canon, text: Bytes) -> int:
    at = 0
    for place in range(canon.fragment_count):
        for character in canon.text[canon.pieces[place].start : canon.pieces[place].end]:
            text[at] = character
            at += 1
        text[at] = DOT
        at += 1
    return at - 1


@compiled
def _write_fragments(mol: Molecule, canon: Canon) -> int:
    """Each is ranked and written alone."""
    start = 0
    for fragment in range(canon.fragment_count):
        _take_fragment(mol, canon, fragment)
        if not rank_fragment(mol, canon):
            return why.SYMMETRY
        traverse(mol, canon)
        if canon.double_count and not place_slashes(mol, canon):
            return why.STEREO
        end = write_fragment(mol, canon, canon.text[:], start)
        if end == FAILED:
            return why.TOO_LARGE
        _insert_piece(canon, fragment, start, end)
        start = end
    return why.DECIDED


@compiled
def write_smiles(mol: Molecule, canon: Canon, text: Bytes, with_stereo: bool) -> tuple[int, int]:
    """Return the length, or a reason to defer."""
    if not _start(mol, canon):
        return 0, why.UNWRITTEN
    _find_fragments(mol, canon)
    if with_stereo and not read_stereo(mol, canon):
        return 0, why.STEREO
    describe(mol, canon)
    canon.is_simple = not canon.centre_count + canon.double_count
    reason = _write_fragments(mol, canon)
    return 0 if reason else _join_pieces(canon, text), reason


@compiled
def _reads_back(canon: Canon, text: Bytes) -> bool:
    """Whether it gives the same text again, with as much stereo. `chem.smiles_writing` makes this check too."""
    back, stereo = canon.second_reading, canon.centre_count + canon.double_count
    back.text, back.text_size = address_of_bytes(text), len(text)
    if certify(back, text) or perceive(back):
        return False
    size, _ = write_smiles(back, canon, canon.second_text[:], True)
    is_same = size == len(text) and stereo == canon.centre_count + canon.double_count
    for place in range(size if is_same else 0):
        is_same &= text[place] == canon.second_text[place]
    return is_same


@compiled
def write_canonical_smiles(mol: Molecule, canon: Canon, text: Bytes) -> int:
    size, mol.doubt = write_smiles(mol, canon, text, True)
    if not mol.doubt and not canon.is_simple and not _reads_back(canon, text[:size]):
        mol.doubt = why.UNWRITTEN
    return size

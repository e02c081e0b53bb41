"""Reads a SMILES or a molblock a second time, for the stereo that RDKit drops. Few molecules have a place for any."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rdkit import Chem

from ..records.batch import Notation
from .chain_geometry import sense_shown
from .dropped_stereo import atoms_in, droppable_marks, with_marks_restored
from .geometry import is_3d, tag_shown
from .smiles_text import SmilesText
from .stereo import CENTRE, DOUBLE_BOND, Mark, atoms_of, centre_mark, chain_mark


def with_stated_stereo(mol: Chem.Mol, text: str | bytes, notation: Notation | None) -> Chem.Mol:
    """`mol` is what RDKit has read from the text, and mostly the result too."""
    text = text if isinstance(text, str) else text.decode(errors="replace")
    if notation == "smiles" and "@" not in text and "/" not in text and "\\" not in text:
        return mol
    if not (droppable := droppable_marks(mol)):
        return mol
    raw = (Chem.MolFromSmiles if notation == "smiles" else Chem.MolFromMolBlock)(text, sanitize=False)
    if notation != "smiles":
        Chem.ReapplyMolBlockWedging(raw)
    in_raw = _places_in(raw, mol)
    in_mol = {place: atom for atom, place in enumerate(in_raw)}
    places = [tuple(in_raw[atom] for atom in mark.atoms) for mark in droppable]
    stated = _stated(raw, places, SmilesText(text) if notation == "smiles" else None)
    groups = (
        (group.GetGroupType(), {in_mol[atom] for atom in atoms_in(group) & in_mol.keys()})
        for group in raw.GetStereoGroups()
    )
    return with_marks_restored(mol, [mark.renumbered(in_mol) for mark in stated], groups)


def _stated(raw: Chem.Mol, places: list[tuple[int, ...]], smiles: SmilesText | None) -> Iterator[Mark]:
    for atoms in places:
        if len(atoms) == 1:
            if centre := _stated_centre(raw.GetAtomWithIdx(atoms[0]), smiles):
                yield centre
        elif not _is_left_open(raw, chain := chain_mark(raw, atoms)):
            sense = smiles.sense_of(chain) if smiles else sense_shown(raw, chain)
            if sense is not None:
                yield replace(chain, sense=sense)


def _stated_centre(atom: Chem.Atom, smiles: SmilesText | None) -> Mark | None:
    is_unread = not smiles and not atom.GetChiralTag() and atom.GetSymbol() in ("N", "P", "As")
    if is_unread and is_3d(atom.GetOwningMol()) and not any(_is_wavy_from(atom, bond) for bond in atom.GetBonds()):
        atom.SetChiralTag(tag_shown(atom))
    if not (mark := centre_mark(atom)) or mark.kind != CENTRE:
        return None
    if smiles and atom.GetSymbol() == "N":  # RDKit has its own place for a lone pair, and never writes these marks
        return replace(mark, sense=bool(smiles.sense_of(mark)))
    return mark


def _is_wavy_from(atom: Chem.Atom, bond: Chem.Bond) -> bool:
    return bool(bond.GetBondDir() == Chem.BondDir.UNKNOWN and bond.GetBeginAtomIdx() == atom.GetIdx())


def _is_left_open(raw: Chem.Mol, chain: Mark) -> bool:
    """By a crossed bond, or a wavy one from an end. As for RDKit, at a lone double bond it may point either way."""
    return any(
        bond.GetStereo() == Chem.BondStereo.STEREOANY
        or bond.GetBondDir() == Chem.BondDir.EITHERDOUBLE
        or _is_wavy_from(atom, bond)
        or (chain.kind == DOUBLE_BOND and bond.GetBondDir() == Chem.BondDir.UNKNOWN)
        for atom in map(raw.GetAtomWithIdx, chain.atoms)
        for bond in atom.GetBonds()
    )


def _places_in(raw: Chem.Mol, mol: Chem.Mol) -> list[int]:
    """For each atom of `mol`. They are in the same order, but some hydrogens are gone."""

    def likeness(atom: Chem.Atom, heavy: dict[int, int]) -> object:
        return heavy.get(atom.GetIdx()) or (
            atom.GetIsotope(),
            {heavy.get(each.GetIdx()) for each in atom.GetNeighbors()},
        )

    if raw.GetNumAtoms() == mol.GetNumAtoms():
        return list(range(mol.GetNumAtoms()))
    own, others = _heavy_atoms_counted(mol), _heavy_atoms_counted(raw)
    rest = atoms_of(raw)
    return [
        next(each.GetIdx() for each in rest if likeness(each, others) == likeness(atom, own)) for atom in atoms_of(mol)
    ]


def _heavy_atoms_counted(mol: Chem.Mol) -> dict[int, int]:
    heavy = (atom.GetIdx() for atom in atoms_of(mol) if atom.GetAtomicNum() != 1)
    return {index: number for number, index in enumerate(heavy, 1)}

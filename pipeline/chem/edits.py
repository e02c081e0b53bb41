"""What a user's function has done to an RDKit molecule, as the texts that a record holds."""

from __future__ import annotations

from typing import NamedTuple

from rdkit import Chem

from ..errors import RecordError
from .dropped_stereo import (
    droppable_among,
    droppable_marks,
    has_dropped_stereo,
    is_perceived_again,
    restored_from,
    telling_marks,
)
from .identity import substance_key
from .molblock_writing import with_header_line
from .molecules import Molecule, quietly, read_whole, write_molecule
from .relative_flag import CHIRAL_FLAG, pass_flag_on, with_flag_of
from .rereading import with_stated_stereo
from .stereo import STEREO_DONE, atoms_of, bonds_of, ends_of, marks_of
from .tidying import sanitized, with_stereo_perceived, without_idle_slashes

_KEEPS_HYDROGENS = "  molbag+H"
"""Starts a molblock's second line, in the place of the program's name, if a function made its hydrogens atoms."""
_COMMENT = "_MolFileComments"
_ALL_OF_IT = Chem.PropertyPickleOptions.AtomProps | Chem.PropertyPickleOptions.CoordsAsDouble


class Edit(NamedTuple):
    smiles: str | None
    """None if the record's own still holds."""
    molblock: str | None
    """None if a SMILES says it all."""
    has_new_coordinates: bool

    def is_substance(self, smiles: str, given: str) -> bool:
        """Whether `smiles` spells the edited molecule. `given` is the record's SMILES before the edit."""
        return len({substance_key(read_whole(text.encode(), "smiles")) for text in (smiles, self.smiles or given)}) == 1


def keeps_hydrogens(molblock: bytes) -> bool:
    return molblock.startswith(_KEEPS_HYDROGENS.encode(), molblock.find(b"\n") + 1)


def read_as_left(molblock: bytes) -> Molecule:
    """With its hydrogen atoms, if a function left it so."""
    text = molblock.decode(errors="replace")
    mol = quietly(lambda: Chem.MolFromMolBlock(text, removeHs=not keeps_hydrogens(molblock)))
    return mol and quietly(lambda: with_stated_stereo(mol, text, "molblock"))


def edit_of(before: Molecule | None, after: Molecule, is_drawn: bool) -> Edit | None:
    """None if nothing has changed. `is_drawn`: the record is a molblock."""
    if not isinstance(after, Chem.Mol):
        raise RecordError(f"`record.mol` was set to {type(after).__name__}, not to an RDKit molecule")
    if before is not None and before.ToBinary(_ALL_OF_IT) == after.ToBinary(_ALL_OF_IT):
        return None
    if after.GetNumConformers() > 1:
        raise RecordError(
            f"`record.mol` has {after.GetNumConformers()} conformers, and a record holds one; "
            "work on a copy, or yield a record for each with `flat_map`"
        )
    if before is not None and is_perceived_again(after) and _skeleton(after) == _skeleton(before):
        after = restored_from(before, droppable_among(before, marks_of(before)), after)
    is_flattened = has_dropped_stereo(after) and not after.HasProp(STEREO_DONE) and not marks_of(after)
    after = with_stereo_perceived(sanitized(without_idle_slashes(after)))
    if before is not None:
        _pass_flags_on(before, after)
        if has_dropped_stereo(before) and not is_flattened:  # as `RemoveStereochemistry` leaves it, on purpose
            _check_nothing_is_dropped(before, after)
    smiles = write_molecule(after, "smiles")
    is_same = before is not None and smiles == write_molecule(before, "smiles")
    if before is not None and is_same and _atoms_in_place(before) == _atoms_in_place(after):
        return None
    has_hydrogens = Chem.RemoveHs(after).GetNumAtoms() < after.GetNumAtoms()
    molblock = _molblock(after, has_hydrogens) if is_drawn or has_hydrogens or after.GetNumConformers() else None
    if molblock and is_drawn:  # as for any SD record, whose SMILES shows no hydrogen that is merely drawn
        smiles = write_molecule(read_whole(molblock.encode(), "molblock"), "smiles")
    return Edit(None if is_same else with_flag_of(after, smiles), molblock, not _places(after) <= _places(before))


def _pass_flags_on(before: Molecule, after: Molecule) -> None:
    """A racemate stays one. The flag of a molecule without centres says nothing of those that it gains."""
    if not any(mark.is_chiral for mark in marks_of(before)) and any(mark.is_chiral for mark in marks_of(after)):
        if _chiral_flag(after) == _chiral_flag(before):
            after.ClearProp(CHIRAL_FLAG)
        return
    pass_flag_on(before, after)
    if _chiral_flag(after) is None and (flag := _chiral_flag(before)) is not None:
        after.SetIntProp(CHIRAL_FLAG, flag)


def _skeleton(mol: Molecule) -> object:
    return [atom.GetAtomicNum() for atom in atoms_of(mol)], list(map(ends_of, bonds_of(mol)))


def _chiral_flag(mol: Molecule) -> int | None:
    return int(mol.GetIntProp(CHIRAL_FLAG)) if mol.HasProp(CHIRAL_FLAG) else None


def _check_nothing_is_dropped(before: Molecule, after: Molecule) -> None:
    """The function may have had RDKit read the molecule again, or perceive its stereo."""
    was_open, is_open = (telling_marks(mol, droppable_marks(mol)) for mol in (before, after))
    if len(is_open) > len(was_open) and len(marks_of(after)) < len(marks_of(before)):
        raise RecordError(
            "the function has lost stereo that RDKit does not read, of an allene, a cumulene, an axis through rings or "
            "a bridgehead nitrogen; change `record.mol` without reading it anew or sanitizing it, or set `smiles`"
        )


def _molblock(mol: Molecule, has_hydrogens: bool) -> str:
    molblock = write_molecule(mol, "molblock")
    if has_hydrogens:
        molblock = with_header_line(molblock, 1, _KEEPS_HYDROGENS + molblock.split("\n")[1][len(_KEEPS_HYDROGENS) :])
    # The comment tells the conformers of one molecule from those of the next.
    return (
        with_header_line(molblock, 2, mol.GetProp(_COMMENT).partition("\n")[0]) if mol.HasProp(_COMMENT) else molblock
    )


def _atoms_in_place(mol: Molecule) -> object:
    return [atom.GetAtomicNum() for atom in atoms_of(mol)], _positions(mol)


def _positions(mol: Molecule) -> list[list[float]]:
    return mol.GetConformer().GetPositions().tolist() if mol.GetNumConformers() else []


def _places(mol: Molecule | None) -> set[tuple[float, ...]]:
    return set() if mol is None else set(map(tuple, _positions(mol)))

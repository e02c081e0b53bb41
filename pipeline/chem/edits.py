"""What a user's function has done to an RDKit molecule, as the texts that a record holds."""

from __future__ import annotations

from typing import NamedTuple

from rdkit import Chem

from ..errors import RecordError
from .identity import substance_key
from .molblock_writing import CHIRAL_FLAG, with_header_line
from .molecules import Molecule, quietly, read_molecule, write_molecule
from .relative_flag import pass_flag_on, with_flag_of
from .stereo import atoms_of
from .tidying import with_stereo_perceived, without_idle_slashes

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
        return (
            len({substance_key(read_molecule(text.encode(), "smiles")) for text in (smiles, self.smiles or given)}) == 1
        )


def keeps_hydrogens(molblock: bytes) -> bool:
    return molblock.startswith(_KEEPS_HYDROGENS.encode(), molblock.find(b"\n") + 1)


def read_as_left(molblock: bytes) -> Molecule:
    """With its hydrogen atoms, if a function left it so."""
    text = molblock.decode(errors="replace")
    return quietly(lambda: Chem.MolFromMolBlock(text, removeHs=not keeps_hydrogens(molblock)))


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
    after = without_idle_slashes(after)
    Chem.SanitizeMol(after)
    after = with_stereo_perceived(after)
    if before is not None and _is_fragment(after, before):
        pass_flag_on(before, after)
        if before.HasProp(CHIRAL_FLAG) and not after.HasProp(CHIRAL_FLAG):
            after.SetIntProp(CHIRAL_FLAG, before.GetIntProp(CHIRAL_FLAG))
    smiles = write_molecule(after, "smiles")
    is_same = before is not None and smiles == write_molecule(before, "smiles")
    if before is not None and is_same and _atoms_in_place(before) == _atoms_in_place(after):
        return None
    has_hydrogens = Chem.RemoveHs(after).GetNumAtoms() < after.GetNumAtoms()
    molblock = _molblock(after, has_hydrogens) if is_drawn or has_hydrogens or after.GetNumConformers() else None
    if molblock and is_drawn:  # as for any SD record, whose SMILES shows no hydrogen that is merely drawn
        smiles = write_molecule(read_molecule(molblock.encode(), "molblock"), "smiles")
    return Edit(None if is_same else with_flag_of(after, smiles), molblock, not _places(after) <= _places(before))


def _is_fragment(part: Molecule, whole: Molecule) -> bool:
    return len(Chem.GetMolFrags(whole)) > 1 and Chem.MolToSmiles(part) in Chem.MolToSmiles(whole).split(".")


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

"""RDKit's molecules as a Python program gives them, spelled so that they can be read as records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rdkit import Chem

from ..errors import RecordError, UsageError
from .geometry import is_3d
from .molecules import quietly, write_molecule
from .relative_flag import with_flag_of
from .stereo import STEREO_DONE
from .tidying import sanitized, with_stereo_perceived


def is_molecule(value: object) -> bool:
    return isinstance(value, Chem.Mol)


def structures_of(values: Sequence[Any]) -> list[Any]:
    """Molblocks if all the values are molecules or missing and some are 3D, and else SMILES. Other values stay."""
    has_texts = any(isinstance(value, str) for value in values)
    as_molblocks = not has_texts and any(is_molecule(value) and is_3d(value) for value in values)
    return [_spelled(value, row, as_molblocks) if is_molecule(value) else value for row, value in enumerate(values, 1)]


def _spelled(mol: Chem.Mol, row: int, as_molblock: bool) -> str:
    """One that is not sound is spelled as it is, and so is rejected with its place when it is read."""
    try:
        if quietly(lambda: Chem.DetectChemistryProblems(mol)):
            return str(
                quietly(lambda: Chem.MolToMolBlock(mol, kekulize=False) if as_molblock else Chem.MolToSmiles(mol))
            )
        if not mol.HasProp(STEREO_DONE):  # as a reaction's product is not
            mol = quietly(lambda: with_stereo_perceived(sanitized(Chem.Mol(mol))))
        if as_molblock:
            return quietly(lambda: write_molecule(mol, "molblock"))
        return with_flag_of(mol, quietly(lambda: write_molecule(mol, "smiles")))
    except RecordError as error:
        raise UsageError(f"the molecule in row {row:,} cannot be taken: {error}") from None

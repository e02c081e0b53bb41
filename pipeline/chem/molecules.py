"""One molecule at a time, as RDKit has it. This is the meaning that the kernel must reproduce."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from rdkit import Chem, rdBase

from ..errors import RecordError
from ..records.batch import Notation
from .identity import is_simple_smiles, substance_key
from .logs import first_error
from .molblock_writing import write_molblock
from .rereading import with_stated_stereo
from .smiles_writing import write_smiles

Molecule: TypeAlias = Chem.Mol
T = TypeVar("T")

ELEMENT_SYMBOLS: tuple[str, ...] = tuple(Chem.GetPeriodicTable().GetElementSymbol(number) for number in range(119))
HYDROGEN = 1
PARSE_SECONDS = 150e-6  # roughly, for a drug
RDKIT_VERSION: str = rdBase.rdkitVersion
RDKIT_ERRORS = (RuntimeError, ValueError, IndexError, OverflowError)
without_logs = rdBase.BlockLogs


def quietly(work: Callable[[], T]) -> T:
    """Call RDKit on one record: nothing is logged, and what it raises rejects the record."""
    try:
        with rdBase.BlockLogs():
            return work()
    except RDKIT_ERRORS as error:
        raise as_record_error(error) from None


def as_record_error(error: Exception) -> RecordError:
    return RecordError(" ".join(str(error).split("\n")[:2]).replace("\t", ""))


def read_molecule(structure: bytes, notation: Notation | None) -> Molecule:
    return quietly(lambda: parsed(structure, notation))


def parsed(structure: bytes, notation: Notation | None) -> Molecule:
    """For a loop that does itself what `quietly` does."""
    text = structure.decode(errors="replace")
    if notation == "smiles" and not text.strip():
        raise RecordError("the SMILES is empty")
    read = Chem.MolFromSmiles if notation == "smiles" else Chem.MolFromMolBlock
    mol = read(text)
    if mol is None:
        raise RecordError(first_error(lambda: read(text)))
    return mol


def read_whole(structure: bytes, notation: Notation | None) -> Molecule:
    """With the stereo that RDKit drops, for a molecule that will be written or compared."""
    mol = read_molecule(structure, notation)
    return quietly(lambda: with_stated_stereo(mol, structure, notation))


def record_key(mol: Molecule, structure: bytes, notation: Notation | None) -> str:
    """Equal only for the same substance. `mol` is what RDKit has read from the structure."""
    if notation == "smiles" and is_simple_smiles(structure.decode(errors="replace")):
        return str(Chem.MolToSmiles(mol))  # the text has no room for what `substance_key` looks for bond by bond
    return substance_key(with_stated_stereo(mol, structure, notation))


def convert(mol: Molecule, structure: bytes, notation: Notation | None, wanted: Notation) -> str:
    return write_molecule(with_stated_stereo(mol, structure, notation), wanted)


def write_molecule(mol: Molecule, notation: Notation) -> str:
    """Text that reads back as the same substance. Raises `RecordError` if there is none."""
    return write_molblock(mol) if notation == "molblock" else write_smiles(mol)


def atomic_numbers(mol: Molecule, with_hydrogens: bool) -> list[int]:
    atoms = [mol.GetAtomWithIdx(index) for index in range(mol.GetNumAtoms())]
    numbers = [atom.GetAtomicNum() for atom in atoms]
    implicit = sum(atom.GetTotalNumHs() for atom in atoms) if with_hydrogens else 0
    if max(numbers, default=0) >= len(ELEMENT_SYMBOLS):
        raise RecordError(f"no element has the atomic number {max(numbers)}")
    return numbers + [HYDROGEN] * implicit

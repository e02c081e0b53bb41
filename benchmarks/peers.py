"""The other ways to do molbag's main job. The loops take a list of records and return their answer."""

from __future__ import annotations

import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rdkit import Chem, rdBase

JARS = Path("/usr/share/java")
_CDK_MODULES = "atomtype core ctab data interfaces io ioformats isomorphism pcore silent smarts smiles standard"
_CDK_LIBRARIES = [*(f"cdk-{name}" for name in _CDK_MODULES.split()), "beam-core", "guava", "jaxen", "vecmath", "xom"]


def molecules(records: list[str]) -> Iterator[Chem.Mol]:
    """Records are SMILES, or SD records."""
    with rdBase.BlockLogs():
        for record in records:
            if (mol := (Chem.MolFromMolBlock if "\n" in record else Chem.MolFromSmiles)(record)) is not None:
                yield mol


def rdkit_count(smarts: str, records: list[str]) -> int:
    query = Chem.MolFromSmarts(smarts, mergeHs=True)
    return sum(mol.HasSubstructMatch(query, useChirality=True) for mol in molecules(records))


def rdkit_atoms(records: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for mol in molecules(records):
        counts.update([mol.GetAtomWithIdx(index).GetSymbol() for index in range(mol.GetNumAtoms())])
    del counts["H"], counts["*"]
    return counts


def printed_counts(printed: str) -> Counter[str]:
    return Counter({name: int(count) for name, count in (line.rsplit("\t", 1) for line in printed.splitlines())})


def chematic_count(smarts: str, smiles: list[str]) -> int:
    """It uses a thread on every core by itself."""
    from chematic import bulk

    return sum(bulk.substructure_search(smarts, smiles))


def has_cdk() -> bool:
    return (JARS / "cdk-pcore.jar").exists() and shutil.which("javac") is not None


def cdk_program(name: str, folder: Path) -> list[str]:
    """Compile one of the Java drivers beside this file, and return its command."""
    class_path = ":".join([str(folder), *(str(JARS / f"{library}.jar") for library in _CDK_LIBRARIES)])
    subprocess.run(["javac", "-cp", class_path, "-d", folder, Path(__file__).with_name(f"{name}.java")], check=True)
    return ["java", "-cp", class_path, name]

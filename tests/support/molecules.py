"""Real molecules, and RDKit's answers for them."""

from collections import Counter
from functools import cache
from pathlib import Path

from rdkit import Chem, RDConfig, rdBase


@cache
def nci_lines():
    """4,999 lines of `SMILES<TAB>id` that come with RDKit. A few are molecules that it refuses."""
    return (Path(RDConfig.RDDataDir) / "NCI" / "first_5K.smi").read_text().splitlines()


def rdkit_molecules(lines):
    """`(line, molecule)` for each `SMILES<TAB>id` line that RDKit accepts."""
    with rdBase.BlockLogs():
        return [(line, mol) for line in lines if (mol := Chem.MolFromSmiles(line.split("\t")[0]))]


def rdkit_hits(lines, smarts):
    query = Chem.MolFromSmarts(smarts)
    return [line for line, mol in rdkit_molecules(lines) if mol.HasSubstructMatch(query)]


def element_rows(molecules, hydrogens=False):
    """What `count-atoms` should print, by RDKit."""
    atoms = (atom for mol in molecules for atom in Chem.AddHs(mol).GetAtoms())
    counts = Counter(atom.GetSymbol() for atom in atoms if atom.GetAtomicNum() > (0 if hydrogens else 1))
    return [[symbol, str(count)] for symbol, count in sorted(counts.items())]

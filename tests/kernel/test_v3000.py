"""The kernel reads V3000 records as RDKit does, or defers them."""

import re
from random import Random

import pytest
from kernel import generators
from kernel.differential import assert_same, compare_molecules, read
from rdkit import Chem, rdBase
from support import nci_lines, rdkit_molecules

SMILES = [
    "C[C@H](N)[C@H](O)[C@H](F)Cl |a:1,&1:3,o2:5|",
    "[13CH3][O]",
    "[2H]C([H])([H])[NH3+].[Cl-]",
    "CC=CC",
    "[H]/N=C(/C)N",
    "[Na].[CH2].[13CH2-]C",
    "C",
]
_ADDITIONS = [f" {key}={value}" for key in ("CFG", "CHG", "RAD", "MASS", "VAL", "HCOUNT") for value in range(-1, 5)]


def as_v3000(mol: Chem.Mol) -> str:
    with rdBase.BlockLogs():
        try:
            return str(Chem.MolToV3KMolBlock(mol))
        except Chem.KekulizeException:  # RDKit cannot write all that it can read
            return str(Chem.MolToV3KMolBlock(mol, kekulize=False))


def mangle(block: str, random: Random) -> str:
    lines = block.split("\n")
    for kind in random.choices(range(5), [5, 4, 2, 1, 1], k=random.choice([1, 1, 2])):
        row = random.randrange(len(lines))
        if kind == 0:
            lines[row] += random.choice(_ADDITIONS)
        elif kind == 1 and (numbers := list(re.finditer(r"(?<=[ =(])-?[\d.]+", lines[row]))):
            start, end = random.choice(numbers).span()
            lines[row] = lines[row][:start] + random.choice([*"01234", "-1", "1.5", "1e1", "9"]) + lines[row][end:]
        elif kind == 2:
            lines[row] = generators.mistype(lines[row], random, '  0123-.()="HCD\r\t')
        elif kind == 3:
            lines.insert(row, lines[row])
        else:
            lines[row] = lines[row][: random.randrange(len(lines[row]) + 1)]
    return "\n".join(lines)


def mangled_records(random: Random, count: int) -> list[str]:
    odd = (read(generators.odd_molblock(random), "molblock") for _ in range(count // 10))
    blocks = [as_v3000(mol) for mol in odd if mol]
    usual = [as_v3000(mol) for smiles in SMILES for mol in (Chem.MolFromSmiles(smiles), _with_hydrogens(smiles))]
    return blocks + [mangle(random.choice(random.choice([blocks, usual])), random) for _ in range(count)]


def _with_hydrogens(smiles: str) -> Chem.Mol:
    return Chem.AddHs(Chem.MolFromSmiles(smiles))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_plain_records_are_decided(newline: str) -> None:
    blocks = [as_v3000(Chem.MolFromSmiles(smiles)).replace("\n", newline) for smiles in SMILES]
    outcome = compare_molecules(blocks, "molblock")
    assert (outcome.differences, outcome.decided) == ([], len(blocks))


def test_real_molecules() -> None:
    outcome = compare_molecules([as_v3000(mol) for _, mol in rdkit_molecules(nci_lines()[::25])], "molblock")
    assert_same(outcome, 0.9)


def test_mangled_records() -> None:
    outcome = compare_molecules(mangled_records(Random(1), 3000), "molblock")
    assert_same(outcome, 0)
    assert outcome.decided > 300

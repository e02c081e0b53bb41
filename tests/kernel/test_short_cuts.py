"""Records at the edges of the short cuts in reading molblocks and in kekulising."""

import pytest
from kernel.differential import compare_molecules
from rdkit import Chem

BLOCK = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles("C[C@H](N)C(C)=N")))
AROMATIC = """c1ccccc1c1ccccc1 c1ccsc1-c1cscc1 c1cccc1c1cccc1 c1cccc1-c1cccc1 c1ccc2cccc2cc1 c1ccc2c(c1)c1ccccc12
    c1ccccc1cc c1cc*cc1 *c1ccccc1 c1cc2ccc3cccc4ccc(c1)c2c34 c1ccc2c(c1)C=Cc1ccccc12 c1(ccc1)1.C1 O=c1ccc(=O)cc1"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_change_in_any_column_of_any_line(newline: str) -> None:
    blocks = [
        (BLOCK[:at] + character + BLOCK[at + 1 :]).replace("\n", newline)
        for at in range(BLOCK.index("V2000"), len(BLOCK))
        for character in "3\n"
    ]
    outcome = compare_molecules(blocks, "molblock")
    assert outcome.differences == []
    assert outcome.decided > len(blocks) // 4


def test_aromatic_systems_around_the_last_bit_of_a_word() -> None:
    chains = ["C" * length for length in (0, *range(46, 62))]
    outcome = compare_molecules([chain + each for chain in chains for each in AROMATIC.split()], "smiles")
    assert outcome.differences == []
    assert outcome.decided > 0.7 * outcome.valid

"""`standardize --tautomers` keeps what a molecule states of its stereo, and gives one parent in any atom order."""

import pytest
from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize
from support import run, write


def parents(*spellings, tautomers=True):
    rows = run(write("in.smi", *spellings), {"standardize": {"tautomers": tautomers}}).rows
    assert len(rows) == len(spellings)
    return [Chem.CanonSmiles(row[0]) for row in rows]


def stated(smiles):
    found = Chem.FindPotentialStereo(Chem.MolFromSmiles(smiles))
    return sorted(str(each.type) for each in found if each.specified == Chem.StereoSpecified.Specified)


@pytest.mark.parametrize(
    "template",
    [
        "O=C1N[C{}H](Cc2ccccc2)C(=O)N1",
        "O=C1NC(=O)[C{}H](Cc2ccccc2)S1",
        "O=C1O[C{}H]([C@@H](O)CO)C(O)=C1O",
        "CCCC/C=C/C=C/C(=O)[C{}H](CO)NC(=O)Cc1ccccc1",
        "C[C{}H](NC(=O)/C=C/c1ccccc1)C(=O)O",
    ],
)
def test_each_isomer_has_one_parent_with_all_its_stereo(folder, template):
    found = []
    for smiles in (template.format(tag) for tag in ("@", "@@")):
        (parent,) = set(parents(*Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 4, randomSeed=1)))
        assert stated(parent) == stated(smiles)
        found.append(parent)
    assert found[0] != found[1]


def test_tautomers_with_a_centre_still_meet(folder):
    assert len(set(parents("O=C1N[C@H](Cc2cccc(O)n2)C(=O)N1", "O=C1N[C@H](Cc2cccc(=O)[nH]2)C(=O)N1"))) == 1


def test_where_no_stereo_is_at_stake_it_is_rdkits(folder):
    given = ["O=C1NC(Cc2ccccc2)C(=O)N1", "C/C(O)=C/C(=O)c1ccccc1", "Oc1ncnc2[nH]cnc12", "Sc1ccccn1", "CC(C)=C(C)O"]
    enumerator = rdMolStandardize.TautomerEnumerator()
    assert parents(*given) == [Chem.MolToSmiles(enumerator.Canonicalize(Chem.MolFromSmiles(each))) for each in given]


@pytest.mark.parametrize("tautomers", [False, True])
def test_an_anion_that_takes_no_proton_is_stripped_from_its_amine(folder, tautomers):
    assert parents("C[NH+](C)C.F[P-](F)(F)(F)(F)F", tautomers=tautomers) == ["CN(C)C"]

"""A tag that a stage reads as a number is written as the file spelled it."""

from pathlib import Path

import pytest
from formats.in_memory import sd_record
from rdkit import Chem
from rdkit.Chem import Descriptors
from support import run

TAGGED = sd_record("CCO", "a", mw="180.10", rings="00", lot="7") + sd_record("CCN", "b", mw="1.9e2", rings="+1")


def weights(path):
    return [mol.GetProp("mw") for mol in Chem.SDMolSupplier(path)]


@pytest.mark.parametrize("split_size", [None, 10])
@pytest.mark.parametrize("stage", [{"filter": "mw > 100 and rings < 5"}, {"sort": "mw"}, {"dedupe": "mw"}])
def test_a_record_whose_tags_were_only_read_is_written_as_it_came(folder, stage, split_size):
    Path("in.sdf").write_text(TAGGED)
    run("in.sdf", stage, output="out.sdf", split_size=split_size)
    assert Path("out.sdf").read_text() == TAGGED


def test_a_selected_tag_keeps_its_spelling_beside_a_computed_one(folder):
    Path("in.sdf").write_text(TAGGED + sd_record("C", "c"))
    run("in.sdf", {"select": ["smiles", "id", "mw"]}, output="out.sdf")
    *own, computed = weights("out.sdf")
    assert own == ["180.10", "1.9e2"]
    assert float(computed) == pytest.approx(Descriptors.MolWt(Chem.MolFromSmiles("C")))


def test_a_tag_is_replaced_by_another_number(folder):
    Path("in.sdf").write_text(TAGGED)
    run("in.sdf", {"descriptors": "mw"}, output="out.sdf")
    expected = [Descriptors.MolWt(Chem.MolFromSmiles(smiles)) for smiles in ("CCO", "CCN")]
    assert list(map(float, weights("out.sdf"))) == pytest.approx(expected)

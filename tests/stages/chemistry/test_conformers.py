"""The `conformers` stage."""

import pytest
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from stages.pharmacophore.oracle import distance, read_sd
from support import json_lines, run, write

SEARCH = {
    "pharmacophore": {
        "query": {"groups": {"N": "N", "O": "O"}, "distances": distance("N", "O", 0, 20)},
        "per": "molecule",
    }
}


def conformers_of(tmp_path, *lines, settings=2, **job):
    output = tmp_path / "out.sdf"
    run(write(tmp_path / "in.smi", *lines), {"conformers": settings}, output=str(output), overwrite=True, **job)
    return read_sd(output)


def test_coordinates_are_rdkits(tmp_path):
    expected = Chem.AddHs(Chem.MolFromSmiles("NCCCO"))
    options = rdDistGeom.ETKDGv3()
    options.randomSeed = 7
    rdDistGeom.EmbedMultipleConfs(expected, 3, options)
    records = conformers_of(tmp_path, "NCCCO amine", settings={"count": 3, "seed": 7})
    for number, (record, conformer) in enumerate(zip(records, expected.GetConformers(), strict=True), 1):
        mol = Chem.MolFromMolBlock(record, removeHs=False)
        assert mol.GetConformer().GetPositions() == pytest.approx(conformer.GetPositions(), abs=1e-4)
        assert mol.GetProp("_Name") == f"amine_c{number}"
        assert f"<conformer>\n{number}\n" in record


def test_minimised_coordinates_and_energies_are_rdkits(tmp_path):
    smiles = "N[C@@H](Cc1c[nH]c(=O)cc1)C(=O)O"
    expected, options = Chem.AddHs(Chem.MolFromSmiles(smiles)), rdDistGeom.ETKDGv3()
    options.randomSeed = 42
    rdDistGeom.EmbedMultipleConfs(expected, 2, options)
    results = rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(expected, maxIters=10_000)
    records = conformers_of(tmp_path, f"{smiles} a", "OB(O)C b", settings={"count": 2, "minimize": True})
    for record, conformer, (_, energy) in zip(records, expected.GetConformers(), results, strict=True):
        mol = Chem.MolFromMolBlock(record, removeHs=False)
        assert mol.GetConformer().GetPositions() == pytest.approx(conformer.GetPositions(), abs=1e-3)
        assert Chem.MolToSmiles(Chem.RemoveHs(mol)) == Chem.CanonSmiles(smiles)
        assert float(record.partition("<energy>\n")[2].split()[0]) == pytest.approx(energy)
    assert "MMFF94 has no parameters" in (tmp_path / "out.sdf.rejects.jsonl").read_text()


def test_a_molecules_place_does_not_matter(tmp_path):
    alone = conformers_of(tmp_path, "NCCCO x")
    assert conformers_of(tmp_path, "CCCC a", "NCCCO x", "CCO b", split_size=8)[2:4] == alone
    assert conformers_of(tmp_path, "CCCC a", "NCCCO x")[2:] == alone


def test_near_duplicates_can_be_left_out(tmp_path):
    assert len(conformers_of(tmp_path, "c1ccccc1", settings={"count": 4, "min_rmsd": 0.5})) == 1


@pytest.mark.parametrize(
    "smiles",
    ["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "C/C=C/CO", "C/C=C\\CO", "C[S@](=O)CC", "C[C@H](N)[C@H](O)F |&1:1,3|"],
)
def test_stereo_is_kept(smiles, tmp_path):
    def spelled(mol):
        return Chem.MolToCXSmiles(mol, Chem.SmilesWriteParams(), Chem.CXSmilesFields.CX_ENHANCEDSTEREO)

    made = {spelled(Chem.MolFromMolBlock(record)) for record in conformers_of(tmp_path, f"{smiles} x", settings=4)}
    assert made == {spelled(Chem.MolFromSmiles(smiles))}


def test_what_cannot_be_embedded_is_rejected(tmp_path):
    lines = ["[C@H]12CC[C@@H](C1)C2 twisted", "CCN.Cl salt", "CCO fine"]
    assert len(conformers_of(tmp_path, *lines, settings=1, rejects=str(tmp_path / "rejects.jsonl"))) == 1
    twisted, salt = (each["reason"] for each in json_lines(tmp_path / "rejects.jsonl"))
    assert "cannot embed" in twisted
    assert "`standardize`" in salt


@pytest.mark.parametrize("title", ["", " same"])
def test_molecules_stay_apart_whatever_their_ids(title, tmp_path):
    conformers_of(tmp_path, *(smiles + title for smiles in ("NCCO", "NCCO", "CCC", "NCCCO")), settings=3)
    in_one_job = run(str(tmp_path / "in.smi"), {"conformers": 3}, SEARCH)
    from_file = run(str(tmp_path / "out.sdf"), SEARCH, split_size=1500)
    for ran in (in_one_job, from_file):
        assert [(row[0], *row[-2:]) for row in ran.rows] == [("NCCO", "3", "3")] * 2 + [("NCCCO", "3", "3")]
    assert in_one_job.records == {"read": 4, "kept": 3, "filtered": 1, "rejected": 0}

"""`stereoisomers`, and the titles of isomers and conformers."""

from collections import defaultdict
from pathlib import Path

import pytest
from rdkit import Chem
from rdkit.Chem.rdEnumerateStereoisomers import StereoisomerEnumerator
from support import nci_lines, rdkit_molecules, run, write
from support.records import results

ALANINE = "CC(N)C(=O)O"


def isomers(smiles, most=32):
    return [Chem.CanonSmiles(row[0]) for row in run(write("in.smi", smiles), {"stereoisomers": most}).rows]


def by_rdkit(smiles):
    found = iter(StereoisomerEnumerator(Chem.MolFromSmiles(smiles)).next, None)
    return {Chem.CanonSmiles(Chem.MolToSmiles(mol)) for mol in found}


@pytest.mark.parametrize(
    "smiles",
    [
        ALANINE,
        "OC(=O)C(O)C(O)C(=O)O",
        "C[C@H](N)C(O)C=CC",
        "CC1CCC(O)CC1",
        "OC1C(O)C(O)C(O)C(O)C1O",
        "C[C@H](N)[C@H](C)O |&1:1,3|",
        "C[C@H](N)[C@H](C)O |o1:1,&1:3|",
        "C[C@H](N)[C@H](C)O |a:1,&1:3|",
        "C1CCC2CCCCC2C1",
        "CS(=O)c1ccccc1",
        "C1CCCC=CCC1",
        "CC(=NO)c1ccccc1",
        "O=C(C=C(O)C(=O)O)C=C(O)c1ccccc1",
        "CC=CC(=NO)C=CC",
        "CC=CC(O)C=CC",
        r"C/C=C\C(O)/C=C/C",
    ],
)
def test_they_are_those_of_rdkit_each_once(smiles, folder, in_process):
    assert sorted(isomers(smiles, 64)) == sorted(by_rdkit(smiles))


def test_real_molecules(folder):
    plain = Chem.MolFromSmarts("[$([P,As]),$([x3]),$([x4]),$([NH]=*),$(*(=*)=*)]")
    molecules = [(line, mol) for line, mol in rdkit_molecules(nci_lines()[:500]) if not mol.HasSubstructMatch(plain)]
    found = defaultdict(set)
    for smiles, id, _ in run(write("in.smi", *(line for line, _ in molecules)), {"stereoisomers": 1024}).rows:
        found[id].add(Chem.CanonSmiles(smiles))
    assert found == {line.split()[1]: by_rdkit(line.split()[0]) for line, _ in molecules}


@pytest.mark.parametrize(
    ("smiles", "count"),
    [
        ("CC1(C)C2CCC1(C)C(=O)C2", 2),  # camphor, whose bridgeheads invert together
        ("OC1CC2CCC1C2", 4),
        ("OC12CC3CC(CC(C3)C1)C2", 1),
        ("OC1CN2CCC1CC2", 2),
        ("CCOP(=O)([O-])OC", 1),
        ("CC(=N)N", 1),
        ("C[C@H](N)[C@H](C)O |r|", 2),
        ("CC(N)C(=O)O |w:1.0|", 2),
    ],
)
def test_only_isomers_that_can_be_told_apart_and_made(smiles, count, folder, in_process):
    found = isomers(smiles)
    assert len(found) == len(set(found)) == count
    assert run("in.smi", "stereoisomers", {"conformers": 1}, "count").rows == [[str(count)]]
    assert all("|" not in row[0] for row in run("in.smi", "stereoisomers").rows)


def test_a_stated_double_bond_stays_as_it_is(folder):
    assert sorted(isomers("C/C=C\\C=CC(=O)O")) == sorted(
        map(Chem.CanonSmiles, ["C/C=C\\C=C/C(=O)O", "C/C=C\\C=C\\C(=O)O"])
    )


@pytest.mark.parametrize("centres", [3, 40])
def test_too_many_are_drawn_from_and_said(centres, folder):
    ran = run(write("in.smi", "N" + "C(O)" * centres + "C"), {"stereoisomers": 6})
    assert [row[2] for row in ran.rows] == list("123456")
    assert len({row[0] for row in ran.rows}) == 6
    assert ran.report["warnings"] == [
        "`stereoisomers` gave only 6 isomers of each of 1 molecules; `most` sets that number"
    ]


def test_an_sd_record_with_wavy_and_crossed_bonds(folder):
    run(write("in.smi", "CC(N)C=CC x"), {"conformers": 1}, output="in.sdf")
    run("in.sdf", "stereoisomers", output="out.sdf")
    assert {Chem.MolToSmiles(mol) for mol in Chem.SDMolSupplier("out.sdf")} == by_rdkit("CC(N)C=CC")


def test_descriptors_follow_the_isomer(folder):
    rows = results(folder, write("in.smi", ALANINE), {"descriptors": "inchikey"}, "stereoisomers")
    assert [row["inchikey"] for row in rows] == [Chem.MolToInchiKey(Chem.MolFromSmiles(row["smiles"])) for row in rows]


def test_every_descriptor_is_right_for_the_isomer_and_a_vendors_value_stays(folder):
    source = write("in.csv", "smiles,id,TPSA", "CC=CC(O)C1CCC(C=Cc2ccccc2)CC1,a,20.2")
    before = results(folder, source, {"descriptors": "all"}, "stereoisomers")
    after = results(folder, source, "stereoisomers", {"descriptors": "all"})
    for early, late in zip(before, after, strict=True):
        assert {name: early[name] for name in late} == pytest.approx(late)
    assert {row["TPSA"] for row in results(folder, source, "stereoisomers")} == {"20.2"}


@pytest.mark.parametrize("between", [[], [{"sort": "mw"}], ["standardize"], [{"map": "mine.py:same"}]])
def test_each_isomer_and_conformer_has_a_title_of_its_own(between, folder):
    write("mine.py", "same = lambda record: record")
    write("in.smi", f"{ALANINE} ala")
    run("in.smi", "stereoisomers", *between, {"conformers": 2}, output="out.sdf")
    made = list(Chem.SDMolSupplier("out.sdf"))
    assert [mol.GetProp("_Name") for mol in made] == ["ala_s1_c1", "ala_s1_c2", "ala_s2_c1", "ala_s2_c2"]
    assert {mol.GetProp("molecule_id") for mol in made} == {"ala"}
    assert [Chem.MolToSmiles(mol) for mol in made] == [each for each in isomers(ALANINE) for _ in range(2)]


def test_titles_where_there_are_no_ids(folder):
    run(write("in.smi", ALANINE, "CC(O)C(=O)O", "C"), "stereoisomers", output="out.smi")
    assert len({line.split()[1] for line in Path("out.smi").read_text().splitlines()}) == 5


def test_a_table_keeps_the_id(folder):
    rows = results(folder, write("in.smi", f"{ALANINE} ala"), "stereoisomers")
    assert [(row["id"], row["stereoisomer"]) for row in rows] == [("ala", 1), ("ala", 2)]


def test_an_isomer_that_cannot_be_made_costs_no_other(folder, in_process, monkeypatch):
    from molbag.chem import conformers
    from molbag.errors import RecordError

    def embed(mol, *settings, real=conformers.embed):
        if "@@" in Chem.MolToSmiles(mol) or "F" in Chem.MolToSmiles(mol):
            raise RecordError("impossible")
        return real(mol, *settings)

    monkeypatch.setattr(conformers, "embed", embed)
    ran = run(write("in.smi", f"{ALANINE} ala", "CC(N)F other"), "stereoisomers", {"conformers": 1}, output="out.sdf")
    assert (len(Chem.SDMolSupplier("out.sdf")), ran.records["kept"], ran.records["rejected"]) == (1, 1, 1)
    assert "left out 1 isomers" in ran.report["warnings"][0]


def test_an_id_that_is_given_later_takes_the_place_of_the_hash(folder):
    run(write("in.smi", ALANINE), "stereoisomers", {"compute": '"x" as id'}, output="out.smi")
    assert [line.split()[1] for line in Path("out.smi").read_text().splitlines()] == ["x_s1", "x_s2"]

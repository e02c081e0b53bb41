"""`standardize` and edits keep all that is part of a substance, and all of a record's own values."""

import csv
import json
import random
from pathlib import Path

import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import Descriptors
from support import json_lines, run, write

EDTA = "O=C1C[N]23CC[N]45CC(=O)[O-]->[Mg+2]<-2<-4(<-[O-]1)(<-[O-]C(=O)C3)<-[O-]C(=O)C5.[Na+].[Na+]"


def sd_file(*mols):
    return write("in.sdf", *(f"m{Chem.MolToV3KMolBlock(mol)}$$$$" for mol in mols))


def input_file(smiles, suffix):
    return sd_file(Chem.MolFromSmiles(smiles)) if suffix == "sdf" else write("in.smi", f"{smiles} m")


def result(path, stage, suffix):
    run(path, stage, output=f"out.{suffix}", overwrite=True)
    (mol,) = Chem.SDMolSupplier("out.sdf") if suffix == "sdf" else [Chem.MolFromSmiles(rows_of("out.csv")[0]["smiles"])]
    return mol


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def described(mol):
    """Its SMILES, and the symmetry classes of the atoms that each bracket, link node and multi-centre bond names."""
    ranks = list(Chem.CanonicalRankAtoms(mol, breakTies=False))
    spans = [(group.GetProp("TYPE"), group.GetAtoms()) for group in Chem.GetMolSubstanceGroups(mol)]
    for bond in mol.GetBonds():
        if bond.HasProp("_MolFileBondEndPts"):
            spans.append(("m", [int(number) - 1 for number in bond.GetProp("_MolFileBondEndPts")[1:-1].split()[1:]]))
    if mol.HasProp("_molLinkNodes"):
        spans.append(("LN", [int(number) - 1 for number in mol.GetProp("_molLinkNodes").split()[3:]]))
    return Chem.MolToSmiles(mol), sorted((kind, sorted(ranks[atom] for atom in atoms)) for kind, atoms in spans)


PARENTS = {
    "CC=C.*[Ni] |m:3:1.2|": None,
    "O.CC=C.*[Ni] |m:4:2.3|": "CC=C.*[Ni] |m:3:1.2|",
    "c1ccccc1C.*[Ru](Cl)Cl.O |m:7:0.1.2.3.4.5|": "c1ccccc1C.*[Ru](Cl)Cl |m:7:0.1.2.3.4.5|",
    "O.[cH-]1cccc1.[cH-]1cccc1.*[Fe+2]* |m:11:1.2.3.4.5,m:13:6.7.8.9.10|": (
        "[cH-]1cccc1.[cH-]1cccc1.*[Fe+2]* |m:10:0.1.2.3.4,m:12:5.6.7.8.9|"
    ),
    "C=C[CH2-].*->[Pd+2]<-[Cl-].O |m:3:0.1.2|": "C=C[CH2-].*->[Pd+2]<-[Cl-] |m:3:0.1.2|",
    "Cl*.c1ccccc1N |m:1:2.3.4|": None,
    "Cl.Cl*.c1ccccc1S(C)=O |m:2:3.4.5|": "Cl*.c1ccccc1[S+](C)[O-] |m:1:2.3.4|",
    "Cl*.c1ccccc1C(=O)[O-].[Na+] |m:1:2.3.4|": "Cl*.c1ccccc1C(=O)O |m:1:2.3.4|",
    "OCCO |Sg:n:1,2,3:n:ht|": None,
    "Cl.*CC(*)C(O)=N |Sg:n:2,3,5,6,7:n:ht|": "*CC(*)C(=O)N |Sg:n:1,2,4,5,6:n:ht|",
    "[Na]OC(=O)CC(*)C* |Sg:n:5,7:n:ht|": "OC(=O)CC(*)C* |Sg:n:4,6:n:ht|",
    "[2H]OCC[NH3+] |Sg:n:2:n:ht|": "OCCN |Sg:n:1:n:ht|",
    "OCCN.Cl |LN:1:1.3|": "OCCN |LN:1:1.3|",
    "Cl.OCCN |LN:2:1.3|": "OCCN |LN:1:1.3|",
    "[2H]OCCS(C)=O |LN:2:1.3|": "OCC[S+](C)[O-] |LN:1:1.3|",
    "[1*]c1ccc([2*])nc1.Cl": "[1*]c1ccc([2*])nc1",
    "[2*]c1ccc([1*])n[13cH]1": "[2*]c1ccc([1*])nc1",
}


@pytest.mark.parametrize("options", [None, {"largest_fragment": True}, {"tautomers": True}])
@pytest.mark.parametrize(("source", "target"), [("smi", "csv"), ("sdf", "sdf")])
@pytest.mark.parametrize("given", PARENTS)
def test_brackets_link_nodes_multi_centre_bonds_and_r_groups_stay(folder, given, source, target, options):
    parent = Chem.MolFromSmiles(PARENTS[given] or given)
    if source == "sdf":
        parent = Chem.MolFromMolBlock(Chem.MolToV3KMolBlock(parent))
    assert described(result(input_file(given, source), {"standardize": options}, target)) == described(parent)


def test_a_polymer_is_not_its_monomer_and_no_salt(folder):
    path = write("in.smi", "OCCO |Sg:n:1,2,3:n:ht| polymer", "OCCO glycol", "CC(=O)O.NCCS |Sg:n:0:n:ht| mixture")
    rows = run(path, "standardize", "dedupe").rows
    assert [row[1] for row in rows] == ["polymer", "glycol", "mixture"]
    assert rows[2][0] == rows[2][2]


def test_brackets_that_cannot_stay_reject_the_record(folder):
    run(write("in.smi", "[Na]OC(=O)C(*)C* |Sg:n:1,2,3,4,6:n:ht| a", "CCO b"), "standardize", output="out.csv")
    assert "would lose its polymer brackets" in Path("out.csv.rejects.jsonl").read_text()


def test_a_label_beside_a_redrawn_group_stays(folder):
    mol = result(input_file("*S(C)=O.Cl |$Pol_p;;;;$|", "smi"), "standardize", "csv")
    assert Chem.MolToCXSmiles(mol) == Chem.MolToCXSmiles(Chem.MolFromSmiles("*[S+](C)[O-] |$Pol_p;;;$|"))


def strip_salt(record):
    mol = Chem.RWMol(record.mol)
    mol.RemoveAtom(mol.GetNumAtoms() - 1)
    record.mol = mol
    return record


@pytest.mark.parametrize("stage", ["standardize", {"map": strip_salt}])
@pytest.mark.parametrize(("block", "flag"), [(" |r|", 0), ("", 1)])
def test_a_racemate_stays_one(folder, stage, block, flag):
    path = input_file(f"C[C@H](N)[C@H](O)C.Cl{block}", "smi")
    assert result(path, stage, "sdf").GetIntProp("_MolFileChiralFlag") == flag
    assert run(path, stage).rows[0][0] == Chem.CanonSmiles("C[C@H](N)[C@H](O)C") + block


@pytest.mark.parametrize("source", ["smi", "sdf"])
def test_a_fragment_of_a_racemate_is_a_racemate(folder, source):
    def last_fragment(record):
        record.mol = Chem.GetMolFrags(record.mol, asMols=True)[-1]
        return record

    mol = result(input_file("Cl.C[C@H](N)[C@H](O)C |r|", source), {"map": last_fragment}, "sdf")
    assert (mol.GetNumAtoms(), mol.GetIntProp("_MolFileChiralFlag")) == (6, 0)


@pytest.mark.parametrize("smiles", [EDTA, "[O-]C(=O)C[N+](C)(CC([O-])=O)CC[N+](C)(CC([O-])=O)CC([O-])=O.[Na+].[Na+]"])
def test_the_parent_does_not_depend_on_the_atom_order(folder, smiles):
    mol, chance = Chem.MolFromSmiles(smiles), random.Random(1)
    mols = [Chem.RenumberAtoms(mol, chance.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms())) for _ in range(15)]
    lines = (f"{Chem.MolToSmiles(each, canonical=False)} m" for each in mols)
    rows = [row for path in (sd_file(*mols), write("in.smi", *lines)) for row in run(path, "standardize").rows]
    (parent,) = {Chem.CanonSmiles(row[0]) for row in rows}
    assert (len(rows), Chem.GetFormalCharge(Chem.MolFromSmiles(parent)), "Na" in parent) == (30, 0, False)


@pytest.mark.parametrize("stereo", [Chem.BondStereo.STEREONONE, Chem.BondStereo.STEREOANY])
@pytest.mark.parametrize(("source", "target"), [("smi", "csv"), ("smi", "sdf"), ("sdf", "csv"), ("sdf", "sdf")])
@pytest.mark.parametrize(
    ("given", "bond", "left"),
    [("C/C=C/CO", 1, "CC=CCO"), ("C/C=C/C=C/CO", 1, "CC=C/C=C/CO"), ("C/C=C/C=C/CO", 3, "C/C=C/C=CCO")],
)
def test_a_function_can_clear_a_double_bond(folder, given, bond, left, source, target, stereo):
    def clear(record):
        record.mol.GetBondWithIdx(bond).SetStereo(stereo)
        return record

    mol = result(input_file(given, source), {"map": clear}, target)
    assert Chem.MolToInchi(mol) == Chem.MolToInchi(Chem.MolFromSmiles(left))


def with_floats(record):
    record["mw"] = float(record["mw"].replace(",", "."))
    return strip_salt(record)


def with_numeric_column(table):
    frame = table.to_pandas()
    numbers = pd.to_numeric(frame["mw"].str.replace(",", "."), downcast="float")
    return frame.assign(mw=numbers, smiles=frame["smiles"].str.replace(".Cl", ""))


@pytest.mark.parametrize("stage", [{"map": with_floats}, {"map_batches": with_numeric_column}])
@pytest.mark.parametrize("weights", [("81.50", "96.0"), ("81,55", "96,0")])
def test_a_descriptor_whose_type_a_function_changed_is_computed_again(folder, stage, weights):
    path = write("in.csv", "smiles;id;mw", "CCN.Cl;a;{}\nCCCN.Cl;b;{}".format(*weights))
    run(path, stage, {"filter": "mw < 60"}, output="out.jsonl")
    expected = [Descriptors.MolWt(Chem.MolFromSmiles(smiles)) for smiles in ("CCN", "CCCN")]
    rows = json_lines("out.jsonl")
    assert [row["mw"] for row in rows] == pytest.approx(expected)
    assert [row["input_mw"] for row in rows] == pytest.approx([float(text.replace(",", ".")) for text in weights])


@pytest.mark.parametrize(
    "before", [[], [{"map": lambda record: record}], [{"select": "smiles, id, input_smiles, mw, input_mw"}]]
)
def test_old_values_take_the_first_free_name(folder, before):
    path = write("in.csv", "smiles,id,input_smiles,mw,input_mw", "CCN.Cl,a,first,81.5,7")
    run(path, *before, "standardize", {"filter": "input_mw_2 > 80"}, output="out.csv")
    (row,) = rows_of("out.csv")
    olds = {name: value for name, value in row.items() if name.startswith("input_")}
    assert olds == {"input_smiles": "first", "input_smiles_2": "CCN.Cl", "input_mw": "7", "input_mw_2": "81.5"}


def test_a_computed_column_does_not_replace_an_old_one_of_the_input(folder):
    path = write("in.csv", "smiles,id,input_heavy_atoms", "CCN.Cl,a,9")
    run(path, {"descriptors": "heavy_atoms"}, "standardize", output="out.csv")
    (row,) = rows_of("out.csv")
    assert [row[name] for name in ("heavy_atoms", "input_heavy_atoms", "input_heavy_atoms_2")] == ["3", "9", "4"]


@pytest.mark.parametrize(
    "stages", [["standardize"], [{"map": strip_salt}], [{"map": lambda record: record}, "standardize"]]
)
def test_each_record_has_its_own_first_free_name_whatever_the_splits(folder, stages):
    keys = [{"mw": 1}, {"mw": 2, "input_mw": 3}, {"late": 4}]
    path = write("in.jsonl", *(json.dumps({"smiles": "CCN.Cl", "id": "m", **each}) for each in keys))
    for name, size in ("whole.csv", "1MB"), ("cut.csv", 20):
        run(path, *stages, output=name, split_size=size)
    assert [(row["input_mw"], row["input_mw_2"]) for row in rows_of("whole.csv")] == [("1", ""), ("3", "2"), ("", "")]
    assert Path("whole.csv").read_text() == Path("cut.csv").read_text()

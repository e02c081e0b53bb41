"""After a stage changes a molecule, nothing that follows is stale, and nothing that was computed goes unnoticed."""

import csv
import json
from pathlib import Path

import pytest
from rdkit import Chem
from rdkit.Chem import AllChem, Descriptors
from support import CHECKOUT, json_lines, run, slow, write

from molbag.errors import UsageError

SALTS = {"salt": ("CCN.Cl", "CCN"), "plain": ("CCCCO", "CCCCO"), "base": ("NCC", "NCC"), "big": ("CCCCCN.Br", "CCCCCN")}
PHARMACOPHORES = str(CHECKOUT / "configs" / "samples" / "pharmacophores.xml")


def weight(smiles):
    return Descriptors.MolWt(Chem.MolFromSmiles(smiles))


def vendor_file(suffix):
    rows = [{"smiles": smiles, "id": name, "mw": f"{weight(smiles):.3f}"} for name, (smiles, _) in SALTS.items()]
    if suffix == "csv":
        return write("in.csv", "smiles,id,mw", *(",".join(row.values()) for row in rows))
    if suffix == "jsonl":
        return write("in.jsonl", *map(json.dumps, rows))
    blocks = (Chem.MolToMolBlock(Chem.MolFromSmiles(row["smiles"])) for row in rows)
    return write(
        "in.sdf", *(f"{r['id']}{block}> <mw>\n{r['mw']}\n\n$$$$" for r, block in zip(rows, blocks, strict=True))
    )


def rows_of(path, *stages, **settings):
    run(path, *stages, output="out.csv", overwrite=True, **settings)
    return list(csv.DictReader(Path("out.csv").read_text().splitlines()))


def desalt_smiles(record):
    return {**record, "smiles": record["smiles"].replace(".Cl", "").replace(".Br", "").replace("Br.", "")}


def desalt_mol(record):
    record.mol = max(Chem.GetMolFrags(record.mol, asMols=True), key=Chem.Mol.GetNumAtoms)
    return record


def desalt_table(table):
    smiles = [desalt_smiles({"smiles": text})["smiles"] for text in table["smiles"].to_pylist()]
    return table.set_column(0, "smiles", [smiles])


CHANGES = ["standardize", {"map": desalt_smiles}, {"map": desalt_mol}, {"map_batches": desalt_table}]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("suffix", ["csv", slow("sdf"), slow("jsonl")])
def test_every_way_to_name_a_descriptor_gets_the_new_value(folder, suffix, change):
    def ids(*stages):
        return [row["id"] for row in rows_of(vendor_file(suffix), change, *stages)]

    assert ids({"filter": "mw < 60"}) == ["salt", "base"]
    assert ids({"dedupe": "id"}, {"filter": "mw < 60"}) == ["salt", "base"]
    assert ids({"dedupe": "mw"}) == ["salt", "plain", "big"] or change != "standardize"
    assert ids({"top": {"by": "mw", "count": 2}}) == ["big", "plain"]
    assert ids({"filter": "input_mw > 81 and input_mw < 82"}) == ["salt"]
    for stages in [], [{"select": "id, mw, input_mw"}]:
        salt, *_, big = rows_of(vendor_file(suffix), change, *stages)
        assert [float(row["mw"]) for row in (salt, big)] == pytest.approx([weight("CCN"), weight("CCCCCN")])
        assert salt["input_mw"] == f"{weight('CCN.Cl'):.3f}"


def test_groups_branches_and_a_second_change(folder):
    path = write("in.csv", "smiles,id,formula", "CCN.Cl,a,C2H8ClN", "NCC,b,C2H7N")
    assert run(path, "standardize", {"group_by": "formula"}).rows == [["C2H7N", "2"]]
    ends = {
        "parents": {"stages": ["standardize", "standardize"], "output": "a.jsonl"},
        "as_sold": {"output": "b.jsonl"},
    }
    run(path, branches=ends)
    assert [(row["formula"], row["input_formula"]) for row in json_lines("a.jsonl")] == [
        ("C2H7N", "C2H8ClN"),
        ("C2H7N", "C2H7N"),
    ]
    assert [row["formula"] for row in json_lines("b.jsonl")] == ["C2H8ClN", "C2H7N"]


@pytest.mark.parametrize("change", CHANGES)
def test_columns_of_an_earlier_stage_follow_too(folder, change):
    stages = {"descriptors": "heavy_atoms"}, {"filter": "NOCount > 0 and mw > 0"}, change
    (row,) = rows_of(write("in.smi", "CCN.Cl salt"), *stages)
    assert (row["heavy_atoms"], row["input_heavy_atoms"], float(row["mw"])) == ("3", "4", pytest.approx(weight("CCN")))
    assert "input_mw" not in row


def test_a_functions_own_value_stands_and_so_does_that_of_a_molecule_it_only_respells(folder):
    def change(record):
        return {**record, "smiles": "CCN", **({"mw": "7"} if record["id"] == "salt" else {})}

    rows = rows_of(write("in.csv", "smiles,id,mw", "CCN.Cl,salt,81", "NCC,base,45"), {"map": change})
    assert [(row["mw"], "input_mw" in row) for row in rows] == [("7", False), ("45", False)]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("weights", [("109,6", "74,12"), ("110", "74")])
def test_new_values_beside_decimal_commas(folder, change, weights):
    path = write("in.csv", "smiles;id;mw", "CCCCN.Cl;salt;{}\nCCCCO;plain;{}".format(*weights))
    assert [row["id"] for row in rows_of(path, change, {"filter": "mw > 73 and mw < 75"})] == ["salt", "plain"]


def test_a_descriptor_that_a_function_gave_only_some_records_is_computed_for_the_others(folder):
    stages = {"map": lambda record: {**record, **({"mw": 1} if record["id"] == "a" else {})}}, {"filter": "mw > 10"}
    assert [row["id"] for row in rows_of(write("in.smi", "CC a", "CCC b"), *stages)] == ["b"]


@pytest.mark.parametrize("change", CHANGES[:3])
def test_the_columns_do_not_depend_on_the_splits(folder, change):
    keys = [{}, {"tpsa": 1, "lot": 2}, {"mw": 3}, {"late": 4, "tpsa": 5}]
    path = write("in.jsonl", *(json.dumps({"smiles": "CCN.Cl", "id": str(n), **each}) for n, each in enumerate(keys)))
    whole, cut = (rows_of(path, change, split_size=size) for size in ("1MB", 20))
    assert [list(row.items()) for row in whole] == [list(row.items()) for row in cut]
    assert [row["input_tpsa"] for row in whole] == ["", "1", "", "5"]


def add_hydrogens(record):
    record.mol = Chem.AddHs(record.mol)
    return record


def embed(record):
    if record["id"] != "flat":
        AllChem.EmbedMolecule(record.mol, randomSeed=1)
    return {**record, "x": record.mol.GetConformer().GetAtomPosition(0).x}


def make_amine(record):
    next(atom for atom in record.mol.GetAtoms() if atom.GetSymbol() == "O").SetAtomicNum(7)
    return {"id": record["id"], "smiles": record["smiles"]}


def sd_molecules(path):
    return list(Chem.SDMolSupplier(path, removeHs=False))


@pytest.mark.parametrize("given", ["in.smi", "in.sdf"])
def test_an_edit_of_the_molecule_is_what_later_stages_see(folder, given):
    run(write("typed.smi", "OC(C)C a"), output=given)
    assert run(given, {"map": make_amine}, {"search": "N"}, {"descriptors": "formula"}).rows == [
        ["a", "CC(C)N", "C3H9N"]
    ]


@pytest.mark.parametrize("given", ["in.smi", slow("in.sdf")])
@pytest.mark.parametrize(
    "between", [[], ["dedupe"], [{"top": {"by": "mw", "count": 5}}, {"map": lambda r: r}], ["standardize"]]
)
def test_hydrogens_and_coordinates_reach_the_next_function_and_the_sd_file(folder, given, between):
    run(write("typed.smi", "C[C@H](N)CCO a", "CCO flat"), output=given)
    stages = {"map": add_hydrogens}, *between, {"map": embed}, *between, {"select": "id, x"}
    assert run(given, *stages, output="out.sdf").report["warnings"] == []
    solid, flat = sd_molecules("out.sdf")
    assert (solid.GetNumAtoms(), solid.GetConformer().Is3D(), flat.GetConformer().Is3D()) == (17, True, False)
    assert solid.GetConformer().GetAtomPosition(0).x == pytest.approx(float(solid.GetProp("x")), abs=1e-4)
    assert Chem.MolToSmiles(Chem.RemoveHs(solid)) == "C[C@H](N)CCO"
    run(given, *stages, output="cut.sdf", split_size=8)
    assert Path("cut.sdf").read_bytes() == Path("out.sdf").read_bytes()


def test_a_functions_coordinates_stay_with_the_parent_and_can_be_searched(folder):
    stages = {"map": add_hydrogens}, {"map": embed}
    run(write("in.smi", "CC[NH3+] a"), *stages, "standardize", output="out.sdf")
    (parent,) = sd_molecules("out.sdf")
    assert Chem.MolToSmiles(parent) == "CCN"
    assert parent.GetConformer().GetAtomPosition(0).x == pytest.approx(float(parent.GetProp("x")), abs=1e-4)
    amines, search = str(CHECKOUT / "configs" / "samples" / "amines.smi"), {"pharmacophore": PHARMACOPHORES}
    run(amines, *stages, output="3d.sdf")
    assert run(amines, *stages, search, "count").rows == run("3d.sdf", search, "count").rows != [["0"]]


def test_a_record_that_is_no_molecule_can_be_given_one(folder):
    def from_inchi(record):
        record.mol = Chem.AddHs(Chem.MolFromInchi(f"InChI={record['text']}"))
        return embed(record)

    run(
        write("in.jsonl", json.dumps({"id": "a", "text": "1S/CH4O/c1-2/h2H,1H3"})),
        {"map": from_inchi},
        output="out.sdf",
    )
    assert [(mol.GetNumAtoms(), mol.GetConformer().Is3D()) for mol in sd_molecules("out.sdf")] == [(6, True)]


def test_each_yield_takes_the_molecule_as_it_is_then_and_a_new_smiles_outweighs_it(folder):
    def halides(record):
        for element in 9, 17:
            record.mol.GetAtomWithIdx(0).SetAtomicNum(element)
            yield record
        yield {**record, "smiles": "CCI"}

    assert [row[0] for row in run(write("in.smi", "OCC a"), {"flat_map": halides}).rows] == ["CCF", "CCCl", "CCI"]


def test_stereo_that_a_function_sets_or_spoils(folder):
    def edit(record):
        if record["id"] == "set":
            record.mol.GetBondWithIdx(1).SetStereoAtoms(0, 3)
            record.mol.GetBondWithIdx(1).SetStereo(Chem.BondStereo.STEREOCIS)
        else:
            record.mol.GetAtomWithIdx(0).SetAtomicNum(6)
        return record

    path = write("in.smi", "CC=CCO set", "F/C(C)=C/CO spoiled", "F[C@H](C)O spoiled")
    assert [row[0] for row in run(path, {"map": edit}).rows] == ["C/C=C\\CO", "CC(C)=CCO", "CC(C)O"]


def test_a_molecule_that_is_only_looked_at_keeps_its_spelling(folder):
    def look(record):
        Chem.Kekulize(record.mol, clearAromaticFlags=True)
        AllChem.ComputeGasteigerCharges(record.mol)
        return record

    assert run(write("in.smi", "C1=CC=CC=C1O a"), {"map": look}).rows == [["C1=CC=CC=C1O", "a"]]


def test_an_edit_that_no_record_can_hold_is_rejected(folder):
    def spoil(record):
        if record["id"] == "valence":
            record.mol.GetAtomWithIdx(1).SetAtomicNum(9)
        if record["id"] == "nothing":
            record.mol = None
        if record["id"] == "many":
            AllChem.EmbedMultipleConfs(record.mol, 2, randomSeed=1)
        if record["id"] == "mirrored":
            AllChem.EmbedMolecule(record.mol, randomSeed=1)
            record.mol.GetConformer().SetPositions(-record.mol.GetConformer().GetPositions())
        return record

    path = write("in.smi", *(f"C[C@H](N)CC {name}" for name in ("fine", "valence", "nothing", "many", "mirrored")))
    assert run(path, {"map": spoil}, rejects="rejects.jsonl").rows == [["C[C@H](N)CC", "fine"]]
    causes = ["valence", "not to an RDKit molecule", "2 conformers", "3D coordinates keeps its stereo"]
    assert all(cause in each["reason"] for cause, each in zip(causes, json_lines("rejects.jsonl"), strict=True))


@pytest.mark.parametrize("output", ["out.smi", "out.smi.gz", "out.csv", "out.parquet", "parts.smi/"])
def test_conformers_that_would_go_nowhere_are_refused(folder, output):
    with pytest.raises(UsageError, match="cannot hold the coordinates that `conformers` makes"):
        run(write("in.smi", "CCO a"), {"conformers": 1}, "dedupe", output=output)
    assert [path.name for path in folder.iterdir()] == ["in.smi"]


def test_conformers_of_records_that_become_molecules_are_refused_too(folder):
    with pytest.raises(UsageError, match="cannot hold the coordinates"):
        run(
            {"path": write("in.txt", "some words"), "format": "text"},
            {"map": lambda _: {"smiles": "CCO"}},
            {"conformers": 1},
            output="out.smi",
        )


@pytest.mark.parametrize(
    ("stages", "output", "named"),
    [
        ([{"descriptors": "mw,tpsa"}], "out.smi", ["`mw`, `tpsa`"]),
        ([{"rules": {"names": "lipinski", "annotate": "why"}}], "out.smi", ["`why`"]),
        (["standardize"], "out.smi", ["`input_smiles`"]),
        ([{"descriptors": "mw"}, "fingerprint"], "out.fps", ["`mw`;"]),
        ([{"conformers": 1}], None, ["coordinates"]),
        ([{"conformers": 1}], "out.html", ["coordinates"]),
        ([{"conformers": 1}, {"pharmacophore": PHARMACOPHORES}], "out.csv", ["coordinates"]),
        ([{"map": add_hydrogens}, {"map": embed}, "dedupe"], "out.csv", ["coordinates that your function"]),
        ([{"map": add_hydrogens}], "out.csv", []),
        ([{"conformers": 1}, {"pharmacophore": PHARMACOPHORES}], None, []),
        ([{"conformers": 1}, "count"], "out.csv", []),
        ([{"filter": "mw < 99"}], "out.smi", []),
        ([{"descriptors": "mw"}, {"select": "smiles, id, mw"}], "out.smi", []),
        ([{"descriptors": "mw"}], "parts/", []),
    ],
)
def test_what_an_output_cannot_hold_is_named(folder, stages, output, named):
    warnings = run(write("in.csv", "smiles,id,tpsa", "CCO,a,1"), *stages, output=output).report["warnings"]
    assert all(text in warning for text, warning in zip(named, warnings, strict=True))


def acetylate(record):
    record.mol = AllChem.ReactionFromSmarts("[NH2:1]>>[N:1]C(C)=O").RunReactants([record.mol])[0][0]
    return record


def renumber(record):
    record.mol = Chem.RenumberAtoms(record.mol, list(range(record.mol.GetNumAtoms()))[::-1])
    return record


@pytest.mark.parametrize("given", ["in.smi", "in.sdf"])
@pytest.mark.parametrize("change", [{"map": acetylate}, {"map": renumber}, "standardize"])
@pytest.mark.parametrize("amine", ["C[C@H](N)c1ccccc1", "N[C@H]1C[C@]2(C1)C[C@H](O)C2"])
def test_a_racemate_by_its_flag_stays_one(folder, amine, change, given):
    run(write("typed.smi", f"{amine}.Cl |r| racemate", f"{amine}.Cl enantiomer"), output=given)
    run(given, change, output="out.sdf")
    assert [mol.GetIntProp("_MolFileChiralFlag") for mol in sd_molecules("out.sdf")] == [0, 1]


def test_the_flag_of_a_molecule_without_centres_makes_no_racemate_of_its_product(folder):
    def lactoylate(record):
        record.mol = AllChem.ReactionFromSmarts("[NH2:1]>>[N:1]C(=O)[C@H](C)O").RunReactants([record.mol])[0][0]
        return record

    run(write("in.sdf", Chem.MolToMolBlock(Chem.MolFromSmiles("CCN"))), {"map": lactoylate}, output="out.sdf")
    assert [mol.GetIntProp("_MolFileChiralFlag") for mol in sd_molecules("out.sdf")] == [1]

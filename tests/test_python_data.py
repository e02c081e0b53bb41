"""DataFrames, RDKit's molecules and arrays, as a Python program has them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem, MACCSkeys, rdFingerprintGenerator
from support import run, write

import molbag

SMILES = ["CCO", "C1CC", "c1ccccc1N", "CC(N)C(=O)O", "OCC", "c1ccncc1"]
VALID = [smiles for smiles in SMILES if smiles != "C1CC"]


def result(pipeline, *stages, **settings):
    return pipeline.then(*stages).run(workers=0, **settings)


@pytest.mark.parametrize(
    "index",
    [
        range(6),
        [50, 40, 30, 30, 10, 0],
        pd.Index(list("abcdef"), name="id"),
        pd.MultiIndex.from_product([["x", "y"], [1, 2, 3]], names=["plate", "well"]),
    ],
)
@pytest.mark.parametrize(
    ("stages", "rows"),
    [
        ([{"search": "[#7]"}], [2, 3, 5]),
        (["dedupe", {"sort": "mw"}], [0, 5, 3, 2]),
        (["stereoisomers", {"limit": 4}], [0, 2, 3, 3]),
    ],
)
def test_a_dataframe_keeps_its_index(index, stages, rows):
    frame = pd.DataFrame({"smiles": SMILES, "place": range(6)}, index=index)
    found = result(molbag.from_table(frame), *stages, split_size=64).to_pandas()
    assert (list(found.place), list(found.index)) == (rows, list(frame.index[rows]))
    assert len(found.groupby("id")) > 0


def test_results_line_up_with_their_rows():
    frame = pd.DataFrame({"smiles": SMILES})
    frame["atoms"] = result(molbag.from_smiles(frame.smiles), {"descriptors": "heavy_atoms"}).to_pandas().heavy_atoms
    assert frame.atoms.fillna(0).tolist() == [3, 0, 7, 6, 3, 6]
    assert list(result(molbag.from_table(frame), {"group_by": "rings"}).to_pandas().index) == [0, 1]


def test_a_column_of_molecules():
    frame = pd.DataFrame({"ID": list("abcdef"), "ROMol": list(map(Chem.MolFromSmiles, SMILES))})
    frame.loc[0, "ROMol"] = Chem.MolFromSmiles("C(C)(C)(C)(C)C", sanitize=False)
    found = result(molbag.from_table(frame))
    assert list(found.to_pandas().smiles) == [Chem.CanonSmiles(smiles) for smiles in SMILES[2:]]
    assert [reject["line"] for reject in found.rejects] == [1, 2]
    assert isinstance(frame.ROMol[2], Chem.Mol)


def test_molecules_keep_their_3d_coordinates(folder):
    mol = Chem.AddHs(Chem.MolFromSmiles("C[C@H](N)O"))
    AllChem.EmbedMolecule(mol, randomSeed=1)
    molbag.from_smiles([mol]).run("out.sdf", workers=0)
    (back,) = Chem.SDMolSupplier("out.sdf", removeHs=False)
    assert back.GetConformer().GetPositions() == pytest.approx(mol.GetConformer().GetPositions(), abs=1e-4)


def test_molecules_and_lists_as_queries():
    library, benzene, amine = molbag.from_smiles(VALID), Chem.MolFromSmiles("C1=CC=CC=C1"), Chem.MolFromSmarts("[NH2]")
    benzene.SetProp("_Name", "benzene")
    assert list(result(library, molbag.Search(benzene)).to_pandas().smiles) == ["c1ccccc1N"]
    assert list(result(library, molbag.Search(amine)).to_pandas().smiles) == ["c1ccccc1N", "CC(N)C(=O)O"]
    found = result(library, molbag.Search([benzene, amine, "n"])).to_pandas()
    assert list(found.matched) == [f"benzene;{Chem.MolToSmarts(amine)}", Chem.MolToSmarts(amine), "n"]
    assert list(result(library, molbag.Similar(Chem.MolFromSmiles("OCC"), threshold=1)).to_pandas().smiles) == [
        "CCO",
        "OCC",
    ]
    unlike = molbag.Similar(queries=pd.Series(["CCO", Chem.MolFromSmiles("n1ccccc1")]), threshold=1, invert=True)
    assert list(result(library, unlike).to_pandas().smiles) == ["c1ccccc1N", "CC(N)C(=O)O"]


@pytest.mark.parametrize(
    "queries", [[], [None], ["C", "C1CC"], [Chem.MolFromSmarts("[C,N]")], Chem.MolFromSmarts("[C,N]")]
)
def test_bad_queries_are_refused(queries):
    with pytest.raises(molbag.UsageError):
        result(molbag.from_smiles(VALID), molbag.Similar(queries))


@pytest.mark.parametrize("name", ["q.sdf", "q.sdf.gz", "q.parquet", "q.jsonl", "q.smi.gz", "q.csv.gz"])
def test_any_molecule_file_holds_queries(name, folder, in_process):
    run(write("q.smi", "C1=CC=CC=C1N aniline", "CCO ethanol"), output=name)
    write("in.smi", *VALID)
    hits = run("in.smi", {"similar": {"queries": name, "threshold": 1}}).rows
    assert [(row[0], row[3]) for row in hits] == [("c1ccccc1N", "aniline"), ("CCO", "ethanol"), ("OCC", "ethanol")]
    language = {"as": "smiles"} if name in ("q.smi.gz", "q.csv.gz") else {}
    assert [row[2] for row in run("in.smi", {"search": {"queries": name, **language}}).rows] == [
        "ethanol",
        "aniline",
        "ethanol",
        "ethanol",
    ]


def test_a_bad_molecule_among_the_queries_is_named(folder):
    good = Chem.MolToMolBlock(Chem.MolFromSmiles("CO"))
    Path("q.sdf").write_text(f"{good}$$$$\n{good.replace('1  2  1', '1  2  3')}$$$$\n")
    with pytest.raises(molbag.UsageError, match=r"q\.sdf, line 10: .*valence"):
        run(write("in.smi", "C"), {"similar": {"queries": "q.sdf"}})


@pytest.mark.parametrize("output", [None, "out.csv", "out.parquet/"])
def test_fingerprints_as_a_matrix(output, folder):
    molecules, frame = list(map(Chem.MolFromSmiles, VALID)), pd.DataFrame({"smiles": VALID, "y": [0.5, 1, 2, 3, 4]})
    stages = molbag.Fingerprint(bits=1000), molbag.Fingerprint(type="maccs", into="keys")
    found = molbag.from_table(frame).then(*stages).run(output, workers=0)
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=1000)
    assert found.to_numpy("fingerprint").tolist() == [morgan.GetFingerprintAsNumPy(mol).tolist() for mol in molecules]
    assert found.to_numpy("keys").tolist() == [list(MACCSkeys.GenMACCSKeys(mol)) for mol in molecules]
    assert (found.to_numpy("y").tolist(), found.to_numpy("smiles").tolist()) == (list(frame.y), VALID)


def test_counts_as_a_matrix():
    found = result(molbag.from_smiles(VALID), molbag.Fingerprint(bits=64, counts=True))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=64)
    assert found.to_numpy().tolist() == [
        morgan.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(each)).tolist() for each in VALID
    ]
    with pytest.raises(molbag.UsageError, match="has no column `y`"):
        found.to_numpy("y")


def with_arrays(record):
    size = record.mol.GetNumAtoms()
    return {
        "ints": np.arange(3) * size,
        "mixed": [size, 0.5] if size > 3 else [1, 2],
        "grid": np.eye(2),
        "odd": [size] if size > 3 else ["a"],
    }


@pytest.mark.parametrize("split_size", [5, "1MB"])
def test_arrays_from_a_function_stay_numbers(folder, split_size):
    pipeline = molbag.read(write("in.smi", *VALID)).then(molbag.Map(with_arrays), molbag.Map(lambda record: record))
    found = pipeline.run("out.parquet", split_size=split_size)
    types = [pa.large_list(pa.int64()), pa.large_list(pa.float64()), pa.large_list(pa.large_list(pa.float64()))]
    assert pq.read_schema("out.parquet").types[:3] == types
    assert found.to_numpy("ints").tolist() == [[0, size, 2 * size] for size in (3, 7, 6, 3, 6)]
    assert pipeline.run(split_size=split_size).to_numpy("grid").shape == (5, 2, 2)
    pipeline.run("out.jsonl", split_size=split_size)
    first = '{"ints": [0, 3, 6], "mixed": [1, 2], "grid": [[1.0, 0.0], [0.0, 1.0]], "odd": ["a"]}'
    assert Path("out.jsonl").read_text().splitlines()[0] == first


def test_an_id_column_that_only_some_inputs_have(folder):
    write("a.csv", "smiles,name,code", "C,x,a1")
    write("b.csv", "smiles,name", "N,b1")
    write("c.smi", "O c1")
    ran = run({"path": ["b.csv", "a.csv", "c.smi"], "id_column": "code"})
    assert [row[1] for row in ran.rows] == ["b1", "a1", "c1"]
    assert "the id column is not in b.csv" in ran.report["warnings"][0]
    with pytest.raises(molbag.UsageError, match="--id-column coed is not one of its columns"):
        run({"path": ["b.csv", "a.csv"], "id_column": "coed"})


@pytest.mark.parametrize("output", [None, "out.jsonl"])
def test_counts_and_arrays_are_matrices_after_a_function_too(folder, output):
    stages = molbag.Fingerprint(bits=64, counts=True), molbag.Map(lambda record: {**record, "pair": np.ones(2)})
    found = molbag.from_smiles(VALID).then(*stages).run(output, workers=0)
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=64)
    wanted = [morgan.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(each)).tolist() for each in VALID]
    assert (found.to_numpy().tolist(), found.to_numpy("pair").shape) == (wanted, (len(VALID), 2))


def test_an_empty_array_suits_any_depth(folder):
    rows = molbag.Map(lambda record: {"rows": np.ones((len(record["smiles"]) - 1, 3))})
    molbag.from_smiles(["C", "CC"]).then(rows).run("out.parquet", workers=0)
    assert pq.read_table("out.parquet")["rows"].to_pylist() == [[], [[1, 1, 1]]]


def test_a_table_as_another_input_is_refused_with_advice():
    with pytest.raises(molbag.UsageError, match="must be a file"):
        molbag.Join(pd.DataFrame({"id": [1]}), key="id")


def test_numbers_in_text_are_read_as_the_stages_read_them(folder):
    found = (
        molbag.read(write("in.csv", "id;x;y", "a;-1,5;1.200", "b;1,200;950", "c;1;1")).then({"limit": 2}).run(workers=0)
    )
    assert (found.to_numpy("x").tolist(), found.to_numpy("y").tolist()) == ([-1.5, 1.2], ["1.200", "950"])

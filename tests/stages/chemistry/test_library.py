"""`dedupe`, descriptors that other stages name, and the whole preparation of a library."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from support import CHECKOUT, json_lines, molbag, nci_lines, rdkit_molecules, run, write

from molbag.errors import UsageError

BIARYL = "Cc1cccc(F)c1-c1c(C)cccc1Cl"

# Each list is one substance.
SPELLINGS = [
    ["c1ccccc1O", "OC1=CC=CC=C1", "[H]Oc1ccccc1", "[OH:3]c1ccccc1"],
    ["C[C@H](N)O", "O[C@H](C)N", "C[C@H](N)O |a:1|"],
    ["C[C@@H](N)O"],
    ["CC(N)O"],
    ["C[C@H](N)O |&1:1|", "C[C@@H](N)O |&2:1|"],
    ["C[C@H](N)O |o1:1|"],
    ["F[C@H](C)C[C@H](N)O |a:1,&1:4|", "F[C@H](C)C[C@@H](N)O |&1:4|"],
    ["CC(C)O", "[CH3:1][C@H]([CH3:2])O"],
    ["[13CH3]C(C)O"],
    ["C/C=C/C", "C(\\C)=C/C"],
    ["C/C=C\\C"],
    ["*C", "C*"],
    ["*N"],
    ["*C |$R1;$|"],
    ["[*:1]CO[*:2]"],
    ["[*:2]CO[*:1]"],
    ["*CC*"],
    ["*CC* |Sg:n:1,2::ht|"],
    [f"{BIARYL} |wU:7.6|"],
    [f"{BIARYL} |wD:7.6|"],
    ["[Na+].[Cl-]", "[Cl-].[Na+]"],
    ["CN(=O)=O", "[O-][N+](C)=O"],
    ["Oc1ccccn1"],
    ["O=c1cccc[nH]1"],
]


def names(ran):
    return [row[1] for row in ran.rows]


@pytest.mark.parametrize("split_size", [100, "1MB"])
def test_the_default_key_merges_spellings_and_never_substances(folder, split_size):
    firsts = [f"{spellings[0]}\tfirst{n}" for n, spellings in enumerate(SPELLINGS)]
    again = [f"{text}\tagain" for spellings in SPELLINGS for text in spellings]
    assert (
        run(write(folder / "in.smi", *firsts, *again), "dedupe", split_size=split_size).printed.splitlines() == firsts
    )


def test_shuffled_spellings_of_real_molecules_are_duplicates(folder):
    molecules = {Chem.MolToSmiles(mol): mol for _, mol in rdkit_molecules(nci_lines()[::15])}
    shuffled = [Chem.MolToRandomSmilesVect(mol, 1, randomSeed=5)[0] for mol in molecules.values()]
    path = write(folder / "in.smi", *(f"{text}\tx" for text in (*shuffled, *molecules)))
    assert [row[0] for row in run(path, "dedupe", split_size="4KB").rows] == shuffled


def test_a_drawing_duplicates_its_smiles_but_not_one_with_another_atom_list(folder):
    drawn = [Chem.MolFromSmiles("C[C@H](N)O"), *map(Chem.MolFromSmarts, ["C[F,Cl]", "C[F,Br]", "C[F,Cl]"])]
    sd = write(folder / "in.sdf", *(f"drawn{n}{Chem.MolToMolBlock(mol)}$$$$" for n, mol in enumerate(drawn)))
    run([write(folder / "in.smi", "O[C@H](C)N typed"), sd], "dedupe", output="out.sdf")
    assert [mol.GetProp("_Name") for mol in Chem.SDMolSupplier("out.sdf")] == ["typed", "drawn1", "drawn2"]


def test_by_inchikey_tautomers_merge_and_empty_keys_do_not(folder):
    path = write(folder / "in.smi", "Oc1ccccn1 enol", "O=c1cccc[nH]1 keto", "*C methyl", "*N amino")
    assert names(run(path, {"dedupe": "inchikey"})) == ["enol", "methyl", "amino"]


def test_any_columns_of_records_that_are_not_molecules(folder):
    rows = [("ab", "c"), ("a", "bc"), ("ab", "c"), ("ab", "d"), ("", "e"), ("", "e")]
    path = write(folder / "in.jsonl", *(json.dumps({"x": x, "n": n, "y": y}) for n, (x, y) in enumerate(rows)))
    assert names(run(path, {"dedupe": ["x", "y"]})) == ["0", "1", "3", "4", "5"]
    assert names(run(path, {"dedupe": {"key": "x"}}, split_size=40)) == ["0", "1", "4", "5"]
    with pytest.raises(UsageError, match="needs a `key`"):
        run(path, "dedupe")


def test_a_named_descriptor_is_the_inputs_own_column_where_there_is_one(folder):
    path = write(folder / "in.csv", "smiles,id,rings", "CCO,ethanol,9", "c1ccccc1,benzene,0")
    assert names(run(path, {"top": {"by": "rings", "count": 1}})) == ["ethanol"]
    assert names(run(path, {"top": {"by": "RingCount", "count": 1}})) == ["benzene"]
    assert names(run(path, {"descriptors": "rings"}, {"top": {"by": "rings", "count": 1}})) == ["benzene"]


@pytest.mark.parametrize("split_size", [300, "1MB"])
def test_a_tag_that_only_some_records_have_is_computed_for_the_others(folder, split_size):
    tags = {"CCO": ">  <rings>\n9\n\n", "c1ccccc1": "", "CCN": ">  <rings>\nmany\n\n"}
    records = (f"{text}{Chem.MolToMolBlock(Chem.MolFromSmiles(text))}{tag}$$$$" for text, tag in tags.items())
    ran = run(write(folder / "in.sdf", *records), {"sort": "rings"}, split_size=split_size, rejects="rejects.jsonl")
    assert [row[1:] for row in ran.rows] == [["c1ccccc1", "1"], ["CCO", "9"]]
    assert [reject["reason"] for reject in json_lines("rejects.jsonl")] == [
        "its own `rings` is 'many', not a whole number"
    ]


def test_the_example_job(folder):
    shutil.copytree(CHECKOUT / "configs", "configs", ignore=shutil.ignore_patterns("results"))
    molbag("run", "configs/prepare-library.yaml", "-j", "1")
    library = {row["id"]: row for row in pq.read_table("configs/results/library.parquet").to_pylist()}
    assert list(library) == [
        "aspirin",
        "metformin hydrochloride",
        "ibuprofen sodium dihydrate",
        "naproxen",
        "racemic naproxen",
        "caffeine",
        "lidocaine hydrochloride",
    ]
    assert list(library["aspirin"]) == ["smiles", "id", "input_smiles", "mw", "clogp", "tpsa", "inchikey"]
    assert library["metformin hydrochloride"]["inchikey"] == Chem.MolToInchiKey(Chem.MolFromSmiles("CN(C)C(=N)NC(N)=N"))
    assert {drop["id"]: drop["stage"] for drop in json_lines("configs/results/library-filtered.jsonl")} == {
        "metformin pamoate": "dedupe",
        "caffeine monohydrate": "dedupe",
        "dopamine hydrochloride": "alerts",
        "atorvastatin": "filter",
        "sucrose, without stereochemistry": "filter",
        "docosylbiguanide": "rules",
    }


def test_a_library_has_the_same_bytes_with_any_kernel_and_split(folder):
    path = write(folder / "in.smi", *nci_lines()[::20], *nci_lines()[::100])
    stages = ["standardize", {"descriptors": "mw,formula"}, {"rules": "lipinski"}, {"alerts": "pains"}, "dedupe"]
    for kernel, split_size in ("always", "2KB"), ("never", "1MB"):
        run(path, *stages, kernel=kernel, split_size=split_size, output=f"{kernel}.tsv", filtered=f"{kernel}.jsonl")
    assert (folder / "always.tsv").read_bytes() == (folder / "never.tsv").read_bytes()
    assert {drop["stage"] for drop in json_lines("never.jsonl")} == {"rules", "alerts", "dedupe"}
    assert json_lines("always.jsonl") == json_lines("never.jsonl")

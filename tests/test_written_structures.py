"""A written structure is the same substance, through each writer and with or without `standardize`.

`MOLBAG_ROUND_TRIPS=all` takes every real molecule that has stereo or a metal, in place of a sample.
"""

import csv
import gzip
import os
import random
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from odd_chemistry import pipeline_molecule
from rdkit import Chem, rdBase
from rdkit.Chem import AllChem
from substances import BIARYL, HARD, portrait, sd_file
from support import SHARED, json_lines, needs_shared, run, write

SUFFIXES = ["sdf", "smi", "csv", "tsv", "jsonl", "parquet"]
TAKES_ALL = os.environ.get("MOLBAG_ROUND_TRIPS") == "all"
METAL = Chem.MolFromSmarts("[!#0;!#1;!#5;!#6;!#7;!#8;!#9;!#14;!#15;!#16;!#17;!#35;!#53]")


def spellings(path):
    """The structures of an output by their ids, read without molbag."""
    path = Path(path)
    if path.suffix == ".sdf":
        return {record.split("\n")[0]: record for record in path.read_text().split("$$$$\n")[:-1]}
    if path.suffix == ".smi":
        rows = [dict(zip(["smiles", "id"], line.split("\t"), strict=True)) for line in path.read_text().splitlines()]
    elif path.suffix in (".csv", ".tsv"):
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="," if path.suffix == ".csv" else "\t")
    else:
        rows = json_lines(path) if path.suffix == ".jsonl" else pq.read_table(path).to_pylist()
    return {row["id"]: row["smiles"] for row in rows}


def written(path):
    read = Chem.MolFromMolBlock if path.endswith(".sdf") else Chem.MolFromSmiles
    with rdBase.BlockLogs():
        return {name: read(text) for name, text in spellings(path).items()}


def differing(molecules, wanted):
    found = portraits(molecules)
    return [name for name in wanted if found.get(name) != wanted[name]]


def portraits(molecules):
    return {name: portrait(mol) for name, mol in molecules.items()}


def hard_file(extra=""):
    """`extra` is one more fragment, which goes last so that the numbers in a CXSMILES block hold."""
    parts = {name: smiles.partition(" ") for name, smiles in HARD.items()}
    return write(
        "in.smi", *(f"{plain}{extra} {block}".strip() + f"\t{name}" for name, (plain, _, block) in parts.items())
    )


HARD_PORTRAITS = {name: portrait(Chem.MolFromSmiles(smiles)) for name, smiles in HARD.items()}


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_hard_molecules_go_to_sd_and_on_to_each_other_format(folder, suffix):
    run(hard_file(), output="middle.sdf")
    assert differing(written("middle.sdf"), HARD_PORTRAITS) == []
    run("middle.sdf", output=f"out.{suffix}")
    assert differing(written(f"out.{suffix}"), HARD_PORTRAITS) == []


def test_what_is_printed_and_canonical_smiles_are_the_same_substance(folder):
    run(hard_file(), output="middle.sdf")
    rows = run("middle.sdf", {"descriptors": "canonical_smiles"}).rows
    for column in 0, 2:
        assert differing({row[1]: Chem.MolFromSmiles(row[column]) for row in rows}, HARD_PORTRAITS) == []


@pytest.mark.parametrize("given", ["smi", "sdf"])
@pytest.mark.parametrize("suffix", ["smi", "sdf"])
def test_standardize_takes_the_water_off_and_nothing_else(folder, given, suffix):
    run(hard_file(".O"), output=f"wet.{given}")
    run(f"wet.{given}", {"standardize": {"keep_isotopes": True}}, output=f"dry.{suffix}")
    dry = portraits(written(f"dry.{suffix}"))
    changed = {name for name in HARD if dry.get(name) != HARD_PORTRAITS[name]}
    assert changed == {"like pair", "sulfoxide", "polymer", "link node"}  # the pipeline has a rule for each


def test_conformers_specify_nothing_that_was_open(folder):
    names = [name for name, smiles in HARD.items() if not re.search(r"[.*~]|Cu|Pt|@OH|H:|LN|\(F\)\(F\)", smiles)]
    run(write("in.smi", *(f"{HARD[name]}\t{name}" for name in names)), {"conformers": 1}, output="3d.sdf")
    made = written("3d.sdf")
    assert differing(made, {name: HARD_PORTRAITS[name] for name in names}) == []
    assert all(mol.GetConformer().Is3D() for mol in made.values())


def test_a_centre_drawn_as_a_cross_survives_the_loss_of_its_hydrogen(folder):
    atoms = [("C", 0, 0), ("C", -1, 0), ("N", 0.01, -1), ("C", 1, 0.02), ("H", -0.01, 1), ("F", -2, -1), ("Cl", 4, 0)]
    lines = [f"{x:10.4f}{y:10.4f}    0.0000 {symbol:3} 0  0" for symbol, x, y in atoms]
    bonds = ["  1  2  1  6", "  1  3  1  1", "  1  4  1  0", "  1  5  1  0", "  2  6  1  0"]
    write("in.sdf", "cross", "", "", "  7  5  0  0  1  0  0  0  0  0999 V2000", *lines, *bonds, "M  END", "$$$$")
    amine, _ = Chem.GetMolFrags(written("in.sdf")["cross"], asMols=True)
    assert "@" in Chem.MolToSmiles(amine)
    run("in.sdf", "standardize", output="out.sdf")
    assert portrait(written("out.sdf")["cross"]) == portrait(amine)


@pytest.mark.parametrize(
    ("smiles", "flag"),
    [
        ("C[C@H](N)CC", 1),
        ("C[C@H](N)CC |a:1|", 1),
        ("C[C@H](CC)[NH2]->[Pt]", 1),
        (f"{BIARYL} |wU:7.6|", 1),
        ("C[C@H](N)[C@H](O)CC |&1:1|", 1),
        ("C[C@H](N)[C@H](O)CC |&1:1,3|", 0),
        ("C[C@H](N)[C@H](O)CC |o1:1,&1:3|", 0),
        ("C[C@H](N)CC |r|", 0),
        ("C/C=C/C(N)CC", 0),
    ],
)
def test_the_chiral_flag_says_whether_any_centre_is_absolute(folder, smiles, flag):
    run(write("in.smi", f"{smiles}\tm"), output="out.sdf")
    assert written("out.sdf")["m"].GetIntProp("_MolFileChiralFlag") == flag


@pytest.mark.parametrize("stage", ["standardize", {"conformers": 1}])
@pytest.mark.parametrize("flag", [0, 1])
def test_an_sd_record_keeps_its_own_chiral_flag(folder, stage, flag):
    mol = Chem.MolFromSmiles("C[C@H]([NH3+])CC m")
    mol.SetIntProp("_MolFileChiralFlag", flag)
    run(write("in.sdf", Chem.MolToMolBlock(mol)), stage, output="out.sdf")
    assert written("out.sdf")["m"].GetIntProp("_MolFileChiralFlag") == flag


def test_what_no_text_can_hold_is_rejected_with_what_would_be_lost(folder):
    run(write("in.smi", "[Re]$[Re] quadruple", "CCO fine"), output="out.sdf", rejects="a.jsonl")
    assert list(written("out.sdf")) == ["fine"]
    assert "no molblock of it keeps its atoms and bonds" in json_lines("a.jsonl")[0]["reason"]
    choice = Chem.MolFromSmarts("[#7,#8]-C")
    AllChem.Compute2DCoords(choice)
    sd_file("in.sdf", {"list": Chem.MolToMolBlock(choice), "fine": Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))})
    assert run("in.sdf", rejects="b.jsonl").rows == [["CCO", "fine"]]
    assert "no SMILES of it keeps its query atoms" in json_lines("b.jsonl")[0]["reason"]


def real_molecules(name):
    """The texts and molecules with stereo or a metal, by made-up ids."""
    path = SHARED / "data" / name
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    text = text.replace("\r\n", "\n")
    if ".sdf" in name:
        records, read = (
            [f"{record.split('M  END')[0]}M  END\n" for record in text.split("$$$$\n")[:-1]],
            Chem.MolFromMolBlock,
        )
    else:
        column = 1 if "CID" in name or "chemreps" in name else 0
        cells = (re.split(r"[\t,]| (?!\|)" if "cxsmiles" not in name else "\t", line) for line in text.splitlines())
        records, read = [row[column].strip('"') for row in cells], Chem.MolFromSmiles
    random.Random(11).shuffle(records)
    found = {}
    with rdBase.BlockLogs():
        for number, record in enumerate(records):
            if (mol := read(record)) and (re.search(r"[@/\\]", Chem.MolToSmiles(mol)) or mol.HasSubstructMatch(METAL)):
                found[f"m{number}"] = record, mol
            if len(found) == 12 and not TAKES_ALL:
                break
    return found


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        *(f"pubchem/{name}.gz" for name in ["CID-SMILES", "sample-50k.smi", "compounds.sdf", "hard.sdf"]),
        *(f"libraries/{name}.gz" for name in ["chembl.smi", "chembl_30_chemreps_10k.txt", "zinc-np-50k.smi"]),
        *(f"libraries/{name}" for name in ["hiv.smi.gz", "mcule.sdf.gz", "enamine-real-2000.cxsmiles"]),
        *(f"3d/{name}.sdf.gz" for name in ["cod-chembl-mixed-v2000-v3000", "egfr", "pubchem3d-101"]),
        "pubchem/organometallic.sdf.gz",
    ],
)
@pytest.mark.parametrize("stages", [(), ("standardize",)], ids=["as they are", "standardized"])
def test_real_molecules(folder, name, stages):
    found = real_molecules(name)
    texts = {key: text for key, (text, _) in found.items()}
    path = sd_file("in.sdf", texts) if ".sdf" in name else write("in.smi", *(f"{texts[key]}\t{key}" for key in texts))
    wanted = {key: pipeline_molecule(mol) if stages else mol for key, (_, mol) in found.items()}
    wanted = portraits({key: mol for key, mol in wanted.items() if mol})
    run(path, *stages, branches={suffix: {"output": f"out.{suffix}"} for suffix in SUFFIXES})
    there, back = ("out.smi", "back.sdf") if ".sdf" in name else ("out.sdf", "back.smi")
    run(there, output=back)
    assert all(spellings(f"out.{suffix}") == spellings("out.smi") for suffix in SUFFIXES[2:])
    changed, lost = set(), set()
    for output in "out.smi", "out.sdf", back:
        got = portraits(written(output))
        changed |= {(output, key) for key in got if got[key] != wanted.get(key)}
        lost |= wanted.keys() - got.keys()
    print(f"{name} {stages}: {len(found)} molecules, rejected {sorted(lost)}, changed {sorted(changed)}")
    assert changed == set()
    assert len(lost) <= (0.2 if "organometallic" in name else 0.002) * len(wanted)
    assert len(wanted) > 10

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
from chem.odd_chemistry import pipeline_molecule
from chem.substances import BIARYL, HARD, portrait, sd_file, shuffled_molblock
from rdkit import Chem, rdBase
from rdkit.Chem import AllChem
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


def read(text):
    with rdBase.BlockLogs():
        return Chem.MolFromMolBlock(text) if "\n" in text else Chem.MolFromSmiles(text)


def written(path):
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
@pytest.mark.slow
def test_standardize_takes_the_water_off_and_nothing_else(folder, given, suffix):
    run(hard_file(".O"), output=f"wet.{given}")
    run(f"wet.{given}", {"standardize": {"keep_isotopes": True}}, output=f"dry.{suffix}")
    dry = portraits(written(f"dry.{suffix}"))
    changed = {name for name in HARD if dry.get(name) != HARD_PORTRAITS[name]}
    assert changed == {"like pair", "sulfoxide"}  # the pipeline has a rule for each


@pytest.mark.parametrize("suffix", ["smi", "sdf"])
@pytest.mark.parametrize(
    ("given", "parent"),
    [
        (f"{BIARYL[:-2]}S(C)=O.Cl |wU:7.6|", f"{BIARYL[:-2]}[S+](C)[O-] |wU:7.6|"),
        (f"{BIARYL[:-2]}C(O)=NC |wD:7.6,&1:7|", f"{BIARYL[:-2]}C(=O)NC |wD:7.6,&1:7|"),
        (f"{BIARYL}.{BIARYL}.O |wU:7.6,wD:23.23|", f"{BIARYL}.{BIARYL} |wU:7.6,wD:23.23|"),
        (f"{BIARYL}.{BIARYL} |wU:7.6,23.23|", f"{BIARYL} |wU:7.6|"),
        ("C[S@](=O)CC.C[C@H](N)CCF.O |o1:1,6|", "C[S@+]([O-])CC.C[C@H](N)CCF |o1:1,6|"),
        ("C/C=C/C=C/C=C/CS(C)=O |ctu:3|", "C/C=C/C=C/C=C/C[S+](C)[O-] |ctu:3|"),
        ("[2H]/C=C/C", "C=CC"),
    ],
)
def test_stereo_outlasts_the_redrawing_of_a_group_in_any_atom_order(folder, suffix, given, parent):
    run(write("in.smi", f"{given}\tm"), output="drawn.sdf")
    rng = random.Random(2)
    sd_file("in.sdf", {number: shuffled_molblock(spellings("drawn.sdf")["m"], rng) for number in range(5)})
    run(["in.smi", "in.sdf"], "standardize", output=f"out.{suffix}")
    assert list(portraits(written(f"out.{suffix}")).values()) == [portrait(Chem.MolFromSmiles(parent))] * 6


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
        records = [f"{record.split('M  END')[0]}M  END\n" for record in text.split("$$$$\n")[:-1]]
    else:
        column = 1 if "CID" in name or "chemreps" in name else 0
        records = [re.split(r"\t| (?!\|)", line)[column] for line in text.splitlines()]
        records = [smiles for smiles in records if re.search(r"[/\\[]", smiles)]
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
@pytest.mark.slow
def test_real_molecules(folder, name):
    found = real_molecules(name)
    as_they_are, lost = round_trips(folder / "as-they-are", found, {key: mol for key, (_, mol) in found.items()})
    # What `standardize` leaves alone is copied, and so has just been tested.
    run(input_file(folder, found), "standardize", output="parents.smi")
    parents = spellings("parents.smi")
    wanted = {key: parent_of(mol) for key, (_, mol) in found.items() if parents.get(key) != as_they_are.get(key)}
    wanted = {key: mol for key, mol in wanted.items() if mol}
    if wanted:
        lost |= round_trips(folder / "parents", {key: found[key] for key in wanted}, wanted, "standardize")[1]
    print(f"{name}: {len(found)} molecules, {len(wanted)} with another parent, rejected {sorted(lost)}")
    assert len(found) > 10
    assert len(lost) <= 0.002 * len(found)


def parent_of(mol):
    """The ChEMBL pipeline's, less the stereo marks that it leaves on atoms and bonds that have none."""
    if parent := pipeline_molecule(mol):
        for bond in (bond for bond in parent.GetBonds() if bond.GetIsAromatic()):
            bond.SetStereo(Chem.BondStereo.STEREONONE)
        Chem.AssignStereochemistry(parent, cleanIt=True, force=True)
    return parent


def input_file(folder, found):
    texts = {key: text for key, (text, _) in found.items()}
    if "\n" in next(iter(texts.values())):
        return sd_file(folder / "in.sdf", texts)
    return write(folder / "in.smi", *(f"{text}\t{key}" for key, text in texts.items()))


def round_trips(folder, found, wanted, *stages):
    """Through each writer, and back to the input's notation. Returns the SMILES, and the ids of the rejects."""
    path, out = input_file(folder, found), f"{folder}/out"
    run(path, *stages, branches={suffix: {"output": f"{out}.{suffix}"} for suffix in SUFFIXES})
    there, back = (f"{out}.smi", f"{out}-back.sdf") if path.endswith(".sdf") else (f"{out}.sdf", f"{out}-back.smi")
    run(there, output=back)
    smiles = spellings(f"{out}.smi")
    assert all(spellings(f"{out}.{suffix}") == smiles for suffix in SUFFIXES[2:])
    wanted, changed, lost = portraits(wanted), set(), set()
    for output in f"{out}.smi", f"{out}.sdf", back:
        texts = spellings(output)
        made = {key: text for key, text in texts.items() if stages or text != found[key][0]}
        changed |= {(output, key) for key, text in made.items() if portrait(read(text)) != wanted[key]}
        lost |= wanted.keys() - texts.keys()
    print(*sorted(changed))
    assert changed == set()
    return smiles, lost


BRIDGED = {
    "R-quinuclidinol": "O[C@@H]1CN2CCC1CC2",
    "S-quinuclidinol": "O[C@H]1CN2CCC1CC2",
    "morphan": "CN1CC[C@@]2(c3cccc(O)c3)CC(=O)/C(=C/c3ccccc3)[C@H]1C2",
    "solifenacin": "O=C(O[C@H]1CN2CCC1CC2)N1CCc2ccccc2[C@@H]1c1ccccc1",
    "levorphanol": "CN1CC[C@]23CCCC[C@H]2[C@H]1Cc1ccc(O)cc13",
    "crowded": "C[C@@H]1CC[C@@]2(C)[C@H](C)CC[C@@H](O)[C@]23CC[C@@H](C(C)(C)O)[C@H](c2c[nH]c4ccccc24)[C@H]13",
}


def test_the_inchi_library_reads_the_drawings_of_bridged_rings_in_any_atom_order(folder):
    molecules = {name: Chem.MolFromSmiles(smiles) for name, smiles in BRIDGED.items()}
    given = {
        f"{name} {number}": smiles
        for name, mol in molecules.items()
        for number, smiles in enumerate([BRIDGED[name], *Chem.MolToRandomSmilesVect(mol, 5, randomSeed=1)])
    }
    run(write("in.smi", *(f"{smiles}\t{name}" for name, smiles in given.items())), output="out.sdf")
    found = {name: Chem.MolBlockToInchi(text) for name, text in spellings("out.sdf").items()}
    assert found == {name: Chem.MolToInchi(Chem.MolFromSmiles(smiles)) for name, smiles in given.items()}


def test_a_cage_with_marks_on_its_flat_bridgeheads_gets_conformers(folder):
    smiles = "N[C@]12C[C@](C(=O)O)(C1)C2"
    run(write("in.smi", f"{smiles}\tm"), {"conformers": 1}, output="out.sdf")
    assert Chem.MolBlockToInchi(spellings("out.sdf")["m"]) == Chem.MolToInchi(Chem.MolFromSmiles(smiles))

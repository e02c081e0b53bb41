"""The example jobs that no other test runs."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from support import CHECKOUT, element_rows, molbag, rdkit_hits, rdkit_molecules


@pytest.fixture
def sample(folder):
    shutil.copytree(CHECKOUT / "configs", "configs", ignore=shutil.ignore_patterns("results"))
    return [line.replace(" ", "\t", 1) for line in Path("configs/samples/molecules.smi").read_text().splitlines()]


def test_the_demo(sample):
    rows = [line.split("\t") for line in molbag("run", "configs/count-atoms.yaml").stdout.splitlines()]
    assert rows == element_rows(mol for _, mol in rdkit_molecules(sample))
    assert molbag("run", "configs/oxamide-search.yaml").stdout.splitlines() == rdkit_hits(sample, "NC(=O)C(=O)N")


def test_own_functions(sample):
    assert molbag("run", "configs/own-functions.yaml").stdout.splitlines() == [
        f"{line}\t{len(Chem.FindMolChiralCenters(mol, includeUnassigned=True, useLegacyImplementation=True))}"
        for line, mol in rdkit_molecules(sample)
        if mol.GetRingInfo().NumRings() >= 2
    ]


def test_logs_to_a_database(sample):
    molbag("run", "configs/logs-to-database.yaml")
    lines = Path("configs/samples/requests.log").read_text().splitlines()
    humans = [
        line.split()[0] for line in lines if line.count('"') % 2 == 0 and "bot" not in line.split('"')[-2].lower()
    ]
    with closing(sqlite3.connect("configs/results/logs.db")) as database:
        rows = database.execute("select remote_addr, uuid from access").fetchall()
    assert [address for address, _ in rows] == humans
    assert len({uuid for _, uuid in rows}) == len(rows)


def test_to_docking_and_back(sample):
    molbag("run", "configs/docking.yaml")
    ligands = {mol.GetProp("_Name"): mol for mol in Chem.SDMolSupplier("configs/results/to-dock.sdf/part-00000.sdf")}
    assert "dopamine_s1" not in ligands
    assert ligands["caffeine_s1"].GetProp("all_source_file") == '["vendor.smi", "vendor.smi", "molecules.smi"]'
    assert Chem.MolToSmiles(ligands["fluoxetine_s1"]) != Chem.MolToSmiles(ligands["fluoxetine_s2"])
    molbag("run", "configs/docking-scores.yaml")
    scores = pd.read_csv("configs/samples/scores.csv").query("ligand in @ligands")
    scores["scaffold"] = [MurckoScaffoldSmiles(mol=ligands[title]) for title in scores.ligand]
    best = scores.groupby("scaffold").score.min().sort_values()
    found = pd.read_csv("configs/results/best-ligands.csv")
    assert list(zip(found.scaffold, found.score, strict=True)) == list(best.items())


def test_a_data_set(sample):
    molbag("run", "configs/data-set.yaml")
    frame = pd.read_parquet("configs/results/data-set.parquet")
    assert frame.groupby(frame.canonical_smiles.map(MurckoScaffoldSmiles)).set.nunique().max() == 1
    bits = rdFingerprintGenerator.GetMorganGenerator(radius=2).GetFingerprint
    outside = [bits(mol) for mol in Chem.SmilesMolSupplier("configs/samples/similar-queries.smi", titleLine=False)]
    nearest = [
        max(Chem.DataStructs.BulkTanimotoSimilarity(bits(Chem.MolFromSmiles(each)), outside))
        for each in frame.canonical_smiles
    ]
    assert max(nearest) < 0.5
    properties = pd.read_csv("configs/results/data-set-properties.csv", index_col="column")
    assert (properties["count"]["mw"], properties["median"]["activity"]) == (len(frame), frame.activity.median())


def test_the_recipes(sample):
    amides = {
        id: smiles
        for smiles, id in (line.split("\t") for line in molbag("run", "configs/amides.yaml").stdout.splitlines())
    }
    assert Chem.CanonSmiles(amides["benzoic acid+morpholine.1"]) == Chem.CanonSmiles("O=C(c1ccccc1)N1CCOCC1")
    assert len(amides) == 2 * len(rdkit_hits(sample, "C(=O)[OH]")) + 2  # citric acid has two kinds of acid
    rows = {
        line.split("\t")[1]: line.split("\t")[3:] for line in molbag("run", "configs/r-groups.yaml").stdout.splitlines()
    }
    assert rows == {"aspirin": ["CC(=O)O[*:1]"], "benzoic acid": [], "salicylic acid": ["O[*:1]"]}

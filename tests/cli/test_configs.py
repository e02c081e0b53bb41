"""The example jobs that no other test runs."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from rdkit import Chem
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

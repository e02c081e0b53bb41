"""Stages in a row share one call of the kernel, and its guesses about what they drop change no result."""

from collections import Counter

import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from support import nci_lines, rdkit_molecules, run, write

from molbag import kernel

LINES = nci_lines()[:300]
MOLECULES = [(line.split("\t")[1], mol) for line, mol in rdkit_molecules(LINES)]
MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)


@pytest.fixture
def scans(folder, in_process, monkeypatch):
    """Each call of the kernel."""
    write("a.smi", *LINES)
    kernel.load()
    found, scan = [], kernel.Scanner.scan
    monkeypatch.setattr(kernel.Scanner, "scan", lambda *given: found.append(scan(*given)) or found[-1])
    return found


def has(mol, smarts):
    return mol.HasSubstructMatch(Chem.MolFromSmarts(smarts))


def test_a_run_of_stages_parses_once_and_computes_only_for_the_records_that_get_there(scans):
    stages = [{"search": "c"}, {"filter": "150 < mw <= 300"}, {"filter": "hbd == 1 or 40 > tpsa"}, {"search": "N"}]
    ran = run("a.smi", *stages, {"rules": "veber"}, {"select": "id, qed"}, kernel="always")
    expected = [
        [name, repr(Descriptors.qed(mol))]
        for name, mol in MOLECULES
        if has(mol, "c") and 150 < Descriptors.MolWt(mol) <= 300 and has(mol, "N")
        if Descriptors.NumHDonors(mol) == 1 or Descriptors.TPSA(mol) < 40
        if Descriptors.TPSA(mol) <= 140 and Descriptors.NumRotatableBonds(mol) <= 10
    ]
    assert ran.rows == expected
    (scan,) = scans
    assert 0 < scan.is_done(list(scan.operations)[-1]).sum() == len(expected)


def test_a_column_that_the_kernel_lacks_leaves_it_the_others(scans, monkeypatch):
    monkeypatch.setattr("rdkit.Chem.QED.qed", None)
    ran = run(write("b.smi", *LINES[:20]), {"descriptors": "qed, inchikey"}, kernel="always")
    monkeypatch.undo()
    assert [row[2:] for row in ran.rows] == [
        [repr(Descriptors.qed(mol)), Chem.MolToInchiKey(mol)] for _, mol in MOLECULES[:20]
    ]


@pytest.fixture
def misleading(scans):
    """The file's own `mw` has the last word, and keeps the very records that the kernel expects to be dropped."""
    rows = (f"{Chem.MolToSmiles(mol)},{name},{500 - Descriptors.MolWt(mol)}" for name, mol in MOLECULES)
    write("own.csv", "smiles,id,mw", *rows)
    return [(name, mol) for name, mol in MOLECULES if 500 - Descriptors.MolWt(mol) < 250]


def test_atoms_are_counted_again_if_other_records_get_there(misleading):
    ran = run("own.csv", {"filter": "mw < 250"}, "count_atoms", kernel="always")
    atoms = Counter(atom.GetSymbol() for _, mol in misleading for atom in mol.GetAtoms())
    assert {symbol: int(count) for symbol, count in ran.rows} == atoms


@pytest.mark.parametrize("batch", [7, 2000])
def test_a_record_that_was_dropped_takes_no_place_among_the_best(misleading, monkeypatch, batch):
    monkeypatch.setattr("molbag.engine.worker.runner._LARGEST_BATCH", batch)
    query = "Oc1ccccc1"
    ran = run("own.csv", {"filter": "mw < 250"}, {"similar": {"smiles": query, "top": 5}}, kernel="always")
    wanted = MORGAN.GetFingerprint(Chem.MolFromSmiles(query))
    scores = [(name, DataStructs.TanimotoSimilarity(wanted, MORGAN.GetFingerprint(mol))) for name, mol in misleading]
    assert [(row[1], float(row[-1])) for row in ran.rows] == sorted(scores, key=lambda pair: -pair[1])[:5]


@pytest.mark.parametrize("kind", ["morgan", "maccs", "atom_pairs", "rdkit"])
@pytest.mark.parametrize("cut", [{"top": 3}, {"threshold": 0.5}, {"annotate": "why"}], ids=str)
def test_many_queries_give_the_same_with_and_without_the_kernel(scans, monkeypatch, kind, cut):
    """Enough for an index, in several batches, with ties, rejects and records that the kernel defers."""
    monkeypatch.setattr("molbag.engine.worker.runner._LARGEST_BATCH", 50)
    monkeypatch.setattr("molbag.stages.whole_input.ranking._FEW_ROWS", 10)
    write("b.smi", *LINES[:60], "N->[Pt]\tdeferred", "C(\tbad", *LINES[:60], "c1ccccccc1\tdeferred too")
    write("q.smi", *(Chem.MolToSmiles(mol) for _, mol in MOLECULES[40:70]), "N->[Pt]", "[He]")
    stage = {"similar": {"queries": "q.smi", "type": kind, "metric": "cosine" if kind == "maccs" else "dice", **cut}}
    with_kernel, without = (run("b.smi", stage, kernel=use) for use in ("always", "never"))
    assert (with_kernel.rows, with_kernel.records) == (without.rows, without.records)
    assert with_kernel.report["kernel"]["decided"] == 120
    assert len(without.rows) > 30

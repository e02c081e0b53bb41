"""`diverse`, against its definition in RDKit."""

from pathlib import Path

import numpy as np
import pytest
from rdkit import DataStructs
from rdkit.Chem import MACCSkeys, rdFingerprintGenerator
from support import json_lines, molbag, rdkit_molecules, run, write
from support.records import shrink_memory

from molbag import Diverse
from molbag.errors import UsageError
from molbag.stages.diversity import rounds, rules

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048).GetFingerprint


@pytest.fixture(params=["in one round", "in many rounds"])
def any_rounds(request, monkeypatch):
    if request.param == "in many rounds":
        shrink_memory(monkeypatch)
        monkeypatch.setattr(rules, "CANDIDATES", 40)
        monkeypatch.setattr(rounds, "SHARD_BYTES", 30_000)


@pytest.fixture
def library(nci):
    """With copies, so that there are ties."""
    lines = [*nci[:500], *(f"{line}-again" for line in nci[1:500:9])]
    write("in.smi", *lines)
    return rdkit_molecules(lines)


def scores_of(library, fingerprint=MORGAN, bulk=DataStructs.BulkTanimotoSimilarity):
    fingerprints = [fingerprint(mol) for _, mol in library]
    return np.array([bulk(each, fingerprints) for each in fingerprints])


def max_min(scores, count):
    picks = [0]
    while len(picks) < min(count, len(scores)):
        nearest = scores[picks].max(axis=0)
        nearest[picks] = np.inf
        picks.append(int(nearest.argmin()))
    return picks


def leaders(scores, threshold):
    picks = []
    for row in range(len(scores)):
        picks += [row] * bool((scores[row, picks] < threshold).all())
    return picks


@pytest.mark.parametrize(
    ("count", "settings"), [(60, {"split_size": 2000}), (1000, {}), (30, {"kernel": "never"}), (1, {})]
)
def test_max_min(library, any_rounds, count, settings):
    expected = [library[row][0] for row in max_min(scores_of(library), count)]
    ran = run("in.smi", {"diverse": count}, **settings)
    assert (ran.printed.splitlines(), ran.records["kept"]) == (expected, len(expected))


@pytest.mark.parametrize(("threshold", "settings"), [(0.25, {"split_size": 2000}), (1, {}), (0.5, {"kernel": "never"})])
def test_a_threshold(library, any_rounds, threshold, settings):
    expected = [library[row][0] for row in leaders(scores_of(library), threshold)]
    assert run("in.smi", {"diverse": {"threshold": threshold}}, **settings).printed.splitlines() == expected


def test_other_fingerprints_and_metrics(library, any_rounds):
    scores = scores_of(library, MACCSkeys.GenMACCSKeys, DataStructs.BulkDiceSimilarity)
    ran = run("in.smi", {"diverse": {"picks": 40, "type": "maccs", "metric": "dice"}})
    assert ran.printed.splitlines() == [library[row][0] for row in max_min(scores, 40)]


@pytest.mark.parametrize("amount", [{"picks": 25}, {"threshold": 0.3}])
def test_a_label_names_the_nearest_pick(library, any_rounds, amount):
    scores, ids = scores_of(library), [line.split("\t")[1] for line, _ in library]
    picks = max_min(scores, 25) if "picks" in amount else leaders(scores, 0.3)
    nearest = [row if row in picks else picks[scores[row, picks].argmax()] for row in range(len(ids))]
    ran = run("in.smi", {"diverse": {**amount, "label": "cluster"}}, split_size=4000)
    assert [row[1:] for row in ran.rows] == [[id, ids[pick]] for id, pick in zip(ids, nearest, strict=True)]


def test_a_pick_with_no_id_is_named_by_its_smiles(folder):
    write("in.smi", "c1ccccc1CCO", "NCCN", "c1ccccc1CCCO")
    assert molbag("diverse", "2", "in.smi", "--label", "near").stdout.split()[1::2] == [
        "c1ccccc1CCO",
        "NCCN",
        "c1ccccc1CCO",
    ]


def test_the_others_are_listed_as_filtered(library, any_rounds):
    picks = set(max_min(scores_of(library), 10))
    run("in.smi", {"diverse": 10}, filtered="filtered.jsonl", split_size=3000)
    filtered = json_lines("filtered.jsonl")
    assert [each["record"] for each in filtered] == [line for row, (line, _) in enumerate(library) if row not in picks]
    assert filtered[0]["reason"] == "not among the 10 most diverse"


@pytest.mark.parametrize("settings", [3, {"threshold": 0.5}, {"picks": 3, "label": "near"}])
def test_no_records(folder, settings):
    run(write("in.smi", "C"), {"search": "N"}, {"diverse": settings}, output="out.csv")
    assert Path("out.csv").read_text().count("\n") == 1


def test_the_page_shows_how_alike_the_picks_are(library):
    scores = scores_of(library)
    picks = max_min(scores, 80)
    run("in.smi", {"diverse": 80}, report="run.html")
    assert f"79 from 0 to {scores[picks[-1], picks[:-1]].max():.3g}"[:-1] in Path("run.html").read_text()


@pytest.mark.parametrize(
    "settings", [{}, {"picks": 3, "threshold": 0.5}, {"threshold": 0}, {"picks": 3, "label": "id"}]
)
def test_bad_settings(settings):
    with pytest.raises(UsageError):
        Diverse(**settings)

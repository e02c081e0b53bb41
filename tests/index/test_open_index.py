"""An index that stays open gives what a job gives."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from support import is_gone, nci_lines, rdkit_hits, rdkit_molecules, run, wait_until, write

import molbag
from molbag.index import parts
from molbag.index.features import features_of

ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
SLOW = ".".join(["*"] * 9 + ["[Cl]"] * 2) + ".[$(*@*);!$(*@*)]"


@pytest.fixture(params=["nci.smi", "few.sdf"])
def source(request, nci, monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 300)
    run("nci.smi", {"limit": 400}, {"descriptors": ["rings"]}, output="few.sdf")
    run(request.param, output="x.molbag")
    return request.param


def assert_as_the_job(result, source, *stages):
    expected = molbag.read(source).then(*stages).run()
    assert result.to_arrow() == expected.to_arrow()
    assert result.report.as_json()["records"] == expected.report.as_json()["records"]
    assert result.rejects == expected.rejects


def test_it_gives_what_a_job_gives(source):
    with molbag.open_index("x.molbag") as index:
        for smarts in "cCl", "[Xe]", "C":
            assert_as_the_job(index.search(smarts), source, {"search": smarts})
        assert_as_the_job(index.search("C", invert=True), source, {"search": {"smarts": "C", "invert": True}})
        assert_as_the_job(index.search(queries=["Br", "I"]), source, {"search": {"queries": ["Br", "I"]}})
        for settings in (
            {"top": 7},
            {"threshold": 0.3, "metric": "dice", "into": "dice"},
            {"threshold": 1},
            {"top": 2, "radius": 1},
        ):
            assert_as_the_job(index.similar(ASPIRIN, **settings), source, {"similar": {"smiles": ASPIRIN, **settings}})
        for limit in 0, 1, 9, 330, 10_000:
            assert_as_the_job(index.search("O", limit=limit), source, {"search": "O"}, {"limit": limit})
        assert "<svg" in index.search("cCl")._repr_html_() + index.similar(ASPIRIN, top=1)._repr_html_()


def test_scores_replace_a_column_of_their_name(folder):
    run(write("a.csv", "smiles,score,id", "CCO,high,a", "CCCCN,low,b"), output="x.molbag")
    with molbag.open_index("x.molbag") as index:
        for settings in {"top": 2}, {"threshold": 1}:
            assert_as_the_job(index.similar("CCN", **settings), "a.csv", {"similar": {"smiles": "CCN", **settings}})


def test_counts(nci):
    run("nci.smi", output="x.molbag")
    index, pyridines = molbag.open_index(Path("x.molbag")), len(rdkit_hits(nci, "c1ccncc1"))
    assert index.count("c1ccncc1") == index.count("C1=CC=NC=C1", language="smiles") == pyridines
    assert index.count(Chem.MolFromSmiles("c1ccncc1")) == len(index) - index.count("c1ccncc1", invert=True) == pyridines
    with pytest.raises(molbag.UsageError, match="Kekulé form"):
        index.count("C1=CC=NC=C1")
    with pytest.raises(molbag.UsageError, match=r"nci\.smi is not an index"):
        molbag.open_index("nci.smi")


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_scores_are_rdkits_over_several_chunks(folder, kernel):
    real = [line.split("\t")[0] for line, _ in rdkit_molecules(nci_lines()[:1500])]
    smiles = (real * 50)[:70_001]
    run(write("a.smi", *(f"{text}\t{n}" for n, text in enumerate(smiles))), output="a.molbag")
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    prints = [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in real]
    bulk = {
        "tanimoto": DataStructs.BulkTanimotoSimilarity,
        "dice": DataStructs.BulkDiceSimilarity,
        "cosine": DataStructs.BulkCosineSimilarity,
    }
    with molbag.open_index("a.molbag", kernel=kernel) as index:
        for number in range(0, 1500, 97):
            metric = list(bulk)[number % 3]
            scores = (bulk[metric](prints[number], prints) * 50)[: len(smiles)]
            ranked = sorted(enumerate(scores), key=lambda pair: -pair[1])
            for settings, hits in (
                ({"top": 60}, ranked[:60]),
                ({"threshold": 0.6}, [hit for hit in ranked if hit[1] >= 0.6]),
            ):
                found = index.similar(real[number], metric=metric, **settings).to_arrow()
                assert list(zip(map(int, found["id"].to_pylist()), found["score"].to_pylist(), strict=True)) == hits
    assert run("a.molbag", {"diverse": 20}, kernel=kernel).printed == run("a.smi", {"diverse": 20}).printed


def test_a_slow_record_is_rejected_and_the_index_goes_on(folder):
    run(write("a.smi", "ClCCl\tsmall", "Cl" + "C" * 60 + "Cl\tlong", "CCO\tother"), output="a.molbag")
    with molbag.open_index("a.molbag", record_timeout=0.3, kernel="never") as index:
        result = index.search(SLOW)
        assert [(each["id"], each["line"]) for each in result.rejects] == [("long", 2)]
        assert result.report.as_json()["records"] == {"read": 3, "kept": 0, "filtered": 2, "rejected": 1}
        with pytest.warns(molbag.RejectWarning, match="record timeout"):
            assert index.count(SLOW) == 0
        assert index.count("Cl") == 2


def test_it_follows_its_folder_and_leaves_no_process(folder, fresh_children):
    run(write("a.smi", "CCBr\ta"), output="x.molbag", cluster={"workers": 0})
    before = set(psutil.Process().children())
    index = molbag.open_index("x.molbag", workers=1)
    assert index.count("Br") == 1
    run(write("b.smi", "CBr\tb"), output={"path": "x.molbag", "append": True}, cluster={"workers": 0})
    assert index.count("Br") == 2
    time.sleep(0.02)
    (shard := min(Path("x.molbag").glob("shard-*"))).write_bytes(bytes(shard.stat().st_size))
    children = set(psutil.Process().children()) - before
    with pytest.raises(molbag.MolbagError, match=f"{shard.name} is damaged"):
        index.count("Br")
    assert children
    wait_until(lambda: all(map(is_gone, children)))


def test_threads_share_it(nci, fresh_children):
    run("nci.smi", output="x.molbag", cluster={"workers": 0})
    before, queries = set(psutil.Process().children()), ["Br", "cCl", "C#N", "S"]
    with molbag.open_index("x.molbag", workers=1) as index, ThreadPoolExecutor(4) as threads:
        index.close()
        assert list(threads.map(index.count, queries)) == [len(rdkit_hits(nci, each)) for each in queries]
        assert len(index.search("Br", limit="3").to_arrow()) == 3
        with pytest.raises(molbag.UsageError, match="`limit`"):
            index.search("Br", limit=-1)
    assert set(psutil.Process().children()) <= before


def test_an_interrupted_query_leaves_it_usable(folder, request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    run(write("a.smi", "ClCCl\tsmall", "Cl" + "C" * 60 + "Cl\tlong"), output="a.molbag")
    with molbag.open_index("a.molbag", workers=1, kernel="never") as index:
        assert index.count("Cl") == 2
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            index.count(SLOW)
        assert index.count("Cl") == 2


def test_a_record_whose_fingerprints_fail_is_still_found(folder, monkeypatch):
    def failing_on_sulfur(mol):
        if mol.HasSubstructMatch(Chem.MolFromSmarts("S")):
            raise RuntimeError
        return features_of(mol)

    write("a.smi", *(f"{'C' * n}O\t{n}" for n in range(1, 300)), "CCCS\tthiol", "CCCCN\tamine")
    monkeypatch.setattr("molbag.stages.indexing.features_of", failing_on_sulfur)
    assert run("a.smi", output="a.molbag", kernel="never", cluster={"workers": 0}).records["rejected"] == 0
    write("wanted.smi", "SCCC")
    unlike_any = {"diverse": {"threshold": 0.5}}
    for stage in {"search": "CS"}, {"similar": {"smiles": "CCCS", "top": 2}}, {"only_in": "wanted.smi"}, unlike_any:
        assert "thiol" in run("a.molbag", stage).printed == run("a.smi", stage).printed
    with molbag.open_index("a.molbag") as index:
        assert_as_the_job(index.similar("CCCS", top=2), "a.smi", {"similar": {"smiles": "CCCS", "top": 2}})

import json
import shutil
from functools import cache

import pandas as pd
import pytest
from pydantic import ValidationError
from rdkit import Chem, DataStructs
from rdkit.Chem import MACCSkeys, rdFingerprintGenerator
from support import CHECKOUT, json_lines, molbag, nci_lines, rdkit_molecules, run, write

from molbag.errors import UsageError

ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
PHENOL = "Oc1ccccc1"
# Equal scores far apart, with ids that sort against the input's order, and that would not survive as numbers.
LINES = (
    f"{ASPIRIN}\t009",
    *nci_lines()[:200],
    "C1CC\tbroken",
    "OC(=O)c1ccccc1OC(C)=O\t007",
    *nci_lines()[200:400],
    f"{ASPIRIN}\t1e3",
    "COC(=O)c1ccccc1OC(C)=O\tester",
)
QUERIES = [(PHENOL, "z"), (ASPIRIN, "a"), ("CCN(CC)CC", "z"), ("[Xe]", "alien")]


def morgan(**options):
    return rdFingerprintGenerator.GetMorganGenerator(**{"radius": 2, **options}).GetFingerprint


MORGAN = morgan()


@cache
def scored(query, fingerprint=MORGAN, metric=DataStructs.TanimotoSimilarity):
    wanted = fingerprint(Chem.MolFromSmiles(query))
    return [(*line.split("\t"), metric(wanted, fingerprint(mol))) for line, mol in rdkit_molecules(LINES)]


def best(rows, threshold=0.0, top=None):
    return sorted((row for row in rows if row[2] >= threshold), key=lambda row: -row[2])[:top]


def parsed(ran):
    return [(smiles, name, float(score), *rest) for smiles, name, score, *rest in ran.rows]


@pytest.fixture
def library(tmp_path):
    return write(tmp_path / "in.smi", *LINES)


@pytest.fixture
def queries(tmp_path):
    return write(tmp_path / "queries.smi", *map(" ".join, QUERIES))


@pytest.mark.parametrize("split_size", [1500, "1MB"])
@pytest.mark.parametrize(
    "cut", [{"top": 2}, {"top": 40}, {"top": 9999}, {"threshold": 0.2}, {"threshold": 1}, {"threshold": 0.3, "top": 99}]
)
def test_hits_are_rdkits_best_first_with_ties_in_input_order(library, cut, split_size):
    ran = run(library, {"similar": {"smiles": ASPIRIN, **cut}}, split_size=split_size)
    assert parsed(ran) == best(scored(ASPIRIN), **cut)
    assert (ran.records["read"], ran.records["kept"], ran.records["rejected"]) == (len(LINES), len(ran.rows), 1)


def test_the_threshold_is_0_7_only_when_nothing_is_given(tmp_path):
    lines = [f"{'C' * n}{end}\t{n}{end}" for n in range(1, 8) for end in ("O", "C(O)CCCO", "OCCCO", "SCCCCO")]
    source = write(tmp_path / "in.smi", *lines)
    query = MORGAN(Chem.MolFromSmiles("CCCCCO"))
    rows = [(*line.split(), DataStructs.TanimotoSimilarity(query, MORGAN(mol))) for line, mol in rdkit_molecules(lines)]
    assert len(best(rows, 0.6)) > len(best(rows, 0.7)) > len(best(rows, 0.8))
    assert parsed(run(source, {"similar": "CCCCCO"})) == best(rows, 0.7)
    assert parsed(run(source, {"similar": {"smiles": "CCCCCO", "top": 50}})) == best(rows)


def test_a_printed_score_is_a_threshold_that_includes_its_record(library):
    last = run(library, {"similar": {"smiles": ASPIRIN, "top": 6}}).rows[-1]
    assert last in run(library, {"similar": {"smiles": ASPIRIN, "threshold": last[2]}}).rows


@pytest.mark.parametrize(
    ("settings", "oracle"),
    [
        ({"radius": 3, "bits": 100}, {"fingerprint": morgan(radius=3, fpSize=100)}),
        ({"type": "maccs"}, {"fingerprint": MACCSkeys.GenMACCSKeys}),
        ({"type": "rdkit"}, {"fingerprint": Chem.RDKFingerprint}),
        ({"metric": "dice"}, {"metric": DataStructs.DiceSimilarity}),
        ({"metric": "cosine"}, {"metric": DataStructs.CosineSimilarity}),
    ],
)
def test_other_fingerprints_and_metrics(library, settings, oracle):
    ran = run(library, {"similar": {"smiles": ASPIRIN, "threshold": 0, **settings}})
    assert parsed(ran) == best(scored(ASPIRIN, **oracle))


def test_fingerprints_with_no_bits_score_as_in_rdkit(tmp_path):
    empty = Chem.RDKFingerprint(Chem.MolFromSmiles("C"))
    ran = run(write(tmp_path / "in.smi", "C\tmethane"), {"similar": {"smiles": "C", "type": "rdkit", "top": 1}})
    assert not empty.GetNumOnBits()
    assert parsed(ran) == [("C", "methane", DataStructs.TanimotoSimilarity(empty, empty))]


@pytest.mark.parametrize("split_size", [1500, "1MB"])
@pytest.mark.parametrize("cut", [{"top": 30}, {"threshold": 0.15}, {"threshold": 0.3, "top": 4}])
def test_each_query_has_its_own_hits_in_the_files_order(library, queries, cut, split_size):
    ran = run(library, {"similar": {"queries": queries, **cut}}, split_size=split_size)
    expected = [(*row, name) for query, name in QUERIES for row in best(scored(query), **cut)]
    assert parsed(ran) == expected
    assert ran.records["kept"] == len({row[1] for row in expected})


@pytest.mark.parametrize("cut", [{"top": 3}, {"threshold": 0.2, "top": 3}])
def test_the_accounts_do_not_depend_on_the_splits(library, queries, tmp_path, cut):
    def accounts(split_size):
        filtered = tmp_path / f"{split_size}.jsonl"
        ran = run(library, {"similar": {"queries": queries, **cut}}, split_size=split_size, filtered=str(filtered))
        assert len(json_lines(filtered)) == ran.records["filtered"]
        return filtered.read_bytes(), [(stage["name"], stage["in"], stage["out"]) for stage in ran.report["stages"]]

    assert accounts(1500) == accounts(10**6)


def test_a_filtered_record_has_its_best_score_for_a_cause(library, queries, tmp_path):
    run(library, {"similar": {"queries": queries, "threshold": 0.3}}, filtered=str(tmp_path / "out.jsonl"))
    expected = {}
    for rows in zip(*(scored(query) for query, _ in QUERIES), strict=True):
        score, (_, name) = max(zip((row[2] for row in rows), QUERIES, strict=True), key=lambda pair: pair[0])
        if score < 0.3:
            expected[rows[0][1]] = f"the best score, {score} with {name}, is below 0.3"
    assert {each["id"]: each["reason"] for each in json_lines(tmp_path / "out.jsonl")} == expected


def test_annotate_keeps_every_record_in_input_order(library, queries):
    ran = run(library, {"similar": {"smiles": ASPIRIN, "annotate": "why"}}, split_size=1500)
    assert parsed(ran) == [(*row, f"the score {row[2]} is below 0.7" * (row[2] < 0.7)) for row in scored(ASPIRIN)]
    nearest = [
        max(((*row, name) for row, (_, name) in zip(rows, QUERIES, strict=True)), key=lambda row: row[2])
        for rows in zip(*(scored(query) for query, _ in QUERIES), strict=True)
    ]
    assert [row[:4] for row in parsed(run(library, {"similar": {"queries": queries, "annotate": "why"}}))] == nearest


def test_files_keep_the_inputs_columns_and_get_no_helpers(queries, tmp_path):
    source = write(tmp_path / "in.csv", "smiles,id,score", "CCO,1,-7.5", f"{ASPIRIN},02,-9.1")
    stage = {"similar": {"queries": queries, "into": "tanimoto"}}
    run(source, stage, output=str(tmp_path / "out.parquet"))
    rows = pd.read_parquet(tmp_path / "out.parquet").to_dict("records")
    assert rows == [{"smiles": ASPIRIN, "id": "02", "score": "-9.1", "tanimoto": 1.0, "query": "a"}]


def test_sd_records_keep_their_tags_for_each_query(tmp_path):
    source = str(tmp_path / "in.sdf")
    run(write(tmp_path / "in.csv", "smiles,id,price", "CCO,one,5", f"{PHENOL},two,07"), output=source)
    queries = write(tmp_path / "q.csv", "name,smiles", f"p,{PHENOL}", "c,Cc1ccccc1")
    run(source, {"similar": {"queries": queries, "top": 1}}, output=str(tmp_path / "out.sdf"))
    hits = Chem.SDMolSupplier(str(tmp_path / "out.sdf"))
    found = [[mol.GetProp(tag) for tag in ("_Name", "price", "query")] for mol in hits]
    assert found == [["two", "07", "p"], ["two", "07", "c"]]


def test_bad_queries_are_refused_with_their_place(library, tmp_path):
    for settings, message in [
        ("C1CC", "C1CC is not valid SMILES"),
        ("CC O", "has a space in it"),
        ({"queries": write(tmp_path / "q.smi", "CCO a", "", "c1ccc1C( b")}, r"q\.smi, line 3: .* not valid SMILES"),
        ({"queries": write(tmp_path / "q.sdf", "C", "", "", "M  END", "$$$$")}, r"q\.sdf, line 1: "),
    ]:
        with pytest.raises(UsageError, match=message):
            run(library, {"similar": settings})


@pytest.mark.parametrize(
    "settings", [{"queries": "q.smi"}, {"threshold": 70}, {"threshold": "nan"}, {"top": 0}, {"top": 1, "annotate": "a"}]
)
def test_senseless_settings_are_refused(library, settings):
    with pytest.raises(ValidationError, match=list(settings)[-1]):
        run(library, {"similar": {"smiles": "C", **settings}})


def test_the_command_with_workers(library, queries):
    printed = molbag("similar", "--queries", queries, library, "--top", 3, "-j", 1, "--split-size", "4KB").stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    expected = [(*row, name) for query, name in QUERIES for row in best(scored(query), top=3)]
    assert [(smiles, name, float(score), query) for smiles, name, score, query in rows] == expected


def test_the_example_jobs(tmp_path):
    configs = shutil.copytree(CHECKOUT / "configs", tmp_path / "configs")
    first = molbag("run", configs / "similar.yaml", "-j", 0).stdout.splitlines()[0].split("\t")
    assert (first[1].lower(), float(first[2])) == ("aspirin", 1)
    molbag("run", configs / "similar-many.yaml", "-j", 0)
    names = [line.split()[1] for line in (configs / "samples" / "similar-queries.smi").read_text().splitlines()]
    assert pd.read_csv(configs / "results" / "neighbours.csv")["query"].tolist() == [n for n in names for _ in range(3)]


def test_columns_that_vary_by_record_do_not_depend_on_the_splits(queries, tmp_path):
    records = ({"smiles": line.split()[0], f"key{number % 9}": number} for number, line in enumerate(LINES[:100]))
    source = write(tmp_path / "in.jsonl", *map(json.dumps, records))
    for size in (400, 10**6):
        run(source, {"similar": {"queries": queries, "top": 1}}, output=f"{tmp_path}/{size}.csv", split_size=size)
    assert (tmp_path / "400.csv").read_bytes() == (tmp_path / f"{10**6}.csv").read_bytes()


def test_a_later_uuid_does_not_depend_on_the_splits(library, queries):
    stages = {"similar": {"queries": queries, "top": 30}}, "uuid"
    assert run(library, *stages, split_size=1500).printed == run(library, *stages).printed


@pytest.mark.parametrize("split_size", [1500, "1MB"])
def test_invert_keeps_what_is_below_the_threshold_for_every_query_in_input_order(library, queries, split_size):
    nearest = [max(rows, key=lambda row: row[2]) for rows in zip(*(scored(text) for text, _ in QUERIES), strict=True)]
    threshold = sorted(row[2] for row in nearest)[300]  # some record scores just this
    ran = run(
        library, {"similar": {"queries": str(queries), "threshold": threshold, "invert": True}}, split_size=split_size
    )
    assert [row[:3] for row in parsed(ran)] == [row for row in nearest if row[2] < threshold]
    assert ran.records["filtered"] == sum(row[2] >= threshold for row in nearest)


def test_invert_does_not_go_with_top(library):
    with pytest.raises(ValidationError, match="not with `top`"):
        run(library, {"similar": {"smiles": ASPIRIN, "top": 3, "invert": True}})

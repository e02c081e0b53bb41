"""What a pharmacophore search finds, and how it reports it."""

import random
import shutil
from collections import defaultdict

import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from stages.pharmacophore.oracle import (
    brute_force,
    distance,
    molblock,
    random_query,
    read_sd,
    real_records,
    scattered_records,
    write_sd,
)
from support import CHECKOUT, SHARED, json_lines, molbag, needs_shared, run, write

from molbag.chem.pharmacophore.groups import READY_MADE, features

CDK_FILES = SHARED / "data" / "pharmacophore"
N_TO_O = {"name": "near", "groups": {"N": "[#7]", "O": "[#8]"}, "distances": distance("N", "O", 2, 3)}
FAR = {"name": "far", "groups": N_TO_O["groups"], "distances": distance("N", "O", 2.5, 9)}
BOTH = {"pharmacophores": [N_TO_O, FAR]}


def search(query, **settings):
    return {"pharmacophore": {"query": query, **settings}}


def pair(gap, title=""):
    return molblock("NCO", [(0, 0, 1), (1, 1, 2), (gap, 0, 1)], title)


@pytest.fixture(params=["never", "always"])
def kernel(request):
    return request.param


@needs_shared
@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        (
            {"distances": [distance("D", "A1", 4, 4.5), distance("D", "A2", 4, 5), distance("A1", "A2", 5.4, 5.8)]},
            [0, 1, 2, 5, 6, 7, 8, 9, 10, 20, 23, 48, 62, 64, 66, 70, 76, 87],
        ),
        ({"angles": {"between": "D,A1,A2", "lower": 43, "upper": 47}}, [0, 6, 32, 33, 48, 54, 60, 62, 69]),
    ],
)
def test_known_conformers(constraints, expected, kernel):
    query, path = {"groups": {"D": "[OX1]", "A1": "[N]", "A2": "[N]"}, **constraints}, str(CDK_FILES / "pcoretest1.sdf")
    rows = run(path, search(query, annotate="why"), kernel=kernel).rows
    assert [number for number, row in enumerate(rows) if not row[-1]] == expected
    (row,) = run(path, search(query, per="molecule"), kernel=kernel, split_size=50_000).rows
    assert row[-2:] == ["100", str(len(expected))]


@needs_shared
def test_known_matches(kernel):
    groups = {"Ring": "c1ccccc1", "Amine": "[NX3;h2,h1,H1,H2;!$(NC=O)]", "Any": "c1ccccc1|C1CCCC1", "O": "[OX1]"}
    query = {"groups": groups, "distances": distance("Ring", "Amine", 5, 7)}
    (row,) = run(str(CDK_FILES / "cnssmarts.sdf"), search(query, per="match"), kernel=kernel).rows
    assert float(row[5].removeprefix("Ring-Amine=")) == pytest.approx(5.63, abs=0.0101)
    query = {"groups": groups, "distances": distance("Any", "O", 3.5, 5.8)}
    rows = run(str(CDK_FILES / "multismartpcore.sdf"), search(query, annotate="why"), kernel=kernel).rows
    assert [row[3] for row in rows] == ["1", "2", "0"]


@pytest.mark.parametrize("source", ["scattered", pytest.param("real", marks=needs_shared)])
def test_agrees_with_brute_force(source, tmp_path):
    chance = random.Random(source)
    records = scattered_records(40) if source == "scattered" else chance.sample(real_records(), 25)
    queries = [random_query(chance, f"q{number}") for number in range(60)]
    path = write_sd(tmp_path / "in.sdf", records)
    rows = run(path, search({"pharmacophores": queries}, per="match"), kernel="never").rows
    found = defaultdict(list)
    for _, title, name, _, atoms, values in rows:
        found[title, name].append((sorted(atoms.split()), sorted(set(values.split()))))
    hits_with_angles = 0
    for record in records:
        for query in queries:
            if (expected := brute_force(record, query, most=3000)) is not None:
                assert sorted(found[record.partition("\n")[0], query["name"]]) == expected
                hits_with_angles += bool(expected and query["angles"])
    assert hits_with_angles > 20
    firsts = {(row[1], row[2]): row for row in reversed(rows)}
    by_conformer = run(path, search({"pharmacophores": queries}), kernel="never").rows
    assert {(row[1], row[2]): row for row in by_conformer} == firsts
    assert all(int(row[3]) == len(found[row[1], row[2]]) for row in by_conformer)


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"lower": 1.01, "upper": 3}, ["1.005", "2.9949", "3.0049"]),
        ({"lower": "1.005", "upper": "2.994"}, ["1.005", "2.9949"]),
        ({"lower": 3}, ["3.0049"]),
        ({"lower": 0.3, "upper": 0.301, "units": "nm"}, ["3.0049", "3.005"]),
        ({"lower": 100, "units": "pm"}, ["1.0049"]),
    ],
)
def test_rounding_and_units(bounds, expected, tmp_path, kernel):
    path = write_sd(tmp_path / "in.sdf", [pair(gap, gap) for gap in (1.0049, 1.005, 2.9949, 3.0049, 3.005)])
    query = {**N_TO_O, "distances": {"between": "N,O", **bounds}}
    assert [row[1] for row in run(path, search(query), kernel=kernel).rows] == expected


def test_angle_lies_at_the_middle_group(tmp_path, kernel):
    path = write_sd(tmp_path / "in.sdf", [molblock("NCO", [(1, 0, 1), (0, 0, 1), (0, 3**0.5, 1)])])
    groups = {"N": "N", "C": "C", "O": "O", "Same": "C"}

    def angles(between, lower=0, upper=180, **more):
        query = {"groups": groups, "angles": {"between": between, "lower": lower, "upper": upper, **more}}
        return [row[5] for row in run(path, search(query), kernel=kernel).rows]

    assert angles("N,C,O", 1.57, 1.571, units="radians") == ["N-C-O=90.00"]
    assert angles("C,N,O") == ["C-N-O=60.00"]
    assert angles("C,N,Same") == ["C-N-Same=0.00"]
    assert angles("N,C,Same") == []


def test_hydrogens_stay_and_atoms_count_from_one(tmp_path, kernel):
    drawn = molblock("[H]OCN", [(0, 0, 1), (1, 0, 1), (2, 1, 1), (4, 0, 1)], "drawn")
    path = write_sd(tmp_path / "in.sdf", [drawn, pair(3, "implied")])
    query = {"groups": {"OH": "[H]O", "N": "N"}, "distances": distance("OH", "N", 0, 9)}
    assert [row[1:] for row in run(path, search(query), kernel=kernel).rows] == [
        ["drawn", "query 1", "1", "OH=1,2 N=4", "OH-N=3.50"]
    ]


def test_rejects_records_without_3d_coordinates(tmp_path, kernel):
    flat = [(0, 0, 0), (1, 1, 0), (2.5, 0, 0)]
    records = [
        molblock("NCO", flat, "drawing", "2D"),
        molblock("NCO", flat, "planar"),
        molblock("NCO", [(0, 0, 0)] * 3, "placeholder"),
        molblock("NCO", [(0, 0, 0), (1, 1, 1), (2.5, 0, 0)], "unlabelled", ""),
    ]
    rejects = tmp_path / "rejects.jsonl"
    ran = run(write_sd(tmp_path / "in.sdf", records), search(N_TO_O), rejects=str(rejects), kernel=kernel)
    assert [row[1] for row in ran.rows] == ["planar", "unlabelled"]
    assert [(each["id"], "`conformers`" in each["reason"]) for each in json_lines(rejects)] == [
        ("drawing", True),
        ("placeholder", True),
    ]


def test_smiles_fail_with_advice(tmp_path):
    query = CHECKOUT / "configs" / "samples" / "pharmacophores.xml"
    done = molbag("pharmacophore", query, write(tmp_path / "in.smi", "NCCO"), "--per", "molecule", "-j0", status=1)
    assert "`conformers` stage" in done.stderr


def test_sd_hits_keep_their_records(tmp_path):
    tags = "> 7 <vendor> (x)\n007\n\n"
    records = [pair(gap, f"m{gap}") + tags for gap in (2.7, 1, 2.2)]
    run(write_sd(tmp_path / "in.sdf", records), search(BOTH), output=str(tmp_path / "out.sdf"))
    written = read_sd(tmp_path / "out.sdf")
    assert [record.partition(">  <pharmacophore>")[0] for record in written] == [records[0], records[0], records[2]]
    assert [
        (mol.GetProp("pharmacophore"), mol.GetProp("values")) for mol in Chem.SDMolSupplier(tmp_path / "out.sdf")
    ] == [
        ("near", "N-O=2.70"),
        ("far", "N-O=2.70"),
        ("near", "N-O=2.20"),
    ]


def test_count_limit_and_filtered(tmp_path):
    path = write_sd(tmp_path / "in.sdf", [pair(gap, gap) for gap in (2.7, 1, 4)])
    ran = run(path, search(BOTH), "count", filtered=str(tmp_path / "filtered.jsonl"))
    assert (ran.rows, ran.records["kept"]) == ([["3"]], 2)
    assert [(each["id"], each["reason"]) for each in json_lines(tmp_path / "filtered.jsonl")] == [
        ("1", "no pharmacophore matches")
    ]
    assert [row[1:3] for row in run(path, search(BOTH), {"limit": 2}).rows] == [["2.7", "near"], ["2.7", "far"]]


@pytest.mark.parametrize("split_size", [200, 700, 1500, 10**6])
@pytest.mark.parametrize("annotate", [None, "why"])
def test_molecules_across_splits(split_size, annotate, tmp_path):
    broken = pair(2.2, "a").replace(" N ", " Qq")
    first = [pair(1, "a"), pair(4, "a"), broken, pair(2.2, "a"), pair(2.7, "a"), pair(1, "b"), pair(1.5, "b")]
    first += [pair(2.1), pair(2.3), pair(1, "a"), pair(2.4, "a")]
    paths = [write_sd(tmp_path / "1.sdf", first), write_sd(tmp_path / "2.sdf", [pair(2, "a")])]
    filtered = tmp_path / "filtered.jsonl"
    ran = run(paths, search(BOTH, per="molecule", annotate=annotate), split_size=split_size, filtered=str(filtered))
    assert [(row[1], row[2], *row[5:8]) for row in ran.rows] == [
        ("a", "far", "N-O=4.00", "4", "2"),
        ("a", "near", "N-O=2.20", "4", "2"),
        *([("b", "", "", "2", "0")] if annotate else []),
        ("", "near", "N-O=2.10", "1", "1"),
        ("", "near", "N-O=2.30", "1", "1"),
        ("a", "near", "N-O=2.40", "2", "1"),
        ("a", "near", "N-O=2.00", "1", "1"),
    ]
    dropped = 0 if annotate else 4
    assert ran.records == {"read": 12, "kept": 11 - dropped, "filtered": dropped, "rejected": 1}
    assert len(json_lines(filtered)) == dropped
    assert not annotate or [row[8] for row in ran.rows if row[8]] == ["no pharmacophore matches"]


@pytest.mark.parametrize("per", ["conformer", "molecule", "match"])
def test_files_do_not_depend_on_splits(per, tmp_path):
    chance = random.Random(3)
    records = [pair(chance.uniform(1, 3.5), chance.choice("aaab")) + f"> <n>\n{n}\n\n" for n in range(40)]
    path = write_sd(tmp_path / "in.sdf", records)
    results = set()
    for size, workers in ((400, 0), (2500, int(per == "molecule")), (10**6, 0)):
        output = tmp_path / f"{size}.sdf"
        ran = run(path, search(BOTH, per=per), output=str(output), split_size=size, cluster={"workers": workers})
        results.add((output.read_text(), str(ran.records), ran.report["stages"][0]["out"]))
    ((text, _, rows),) = results
    assert text.count("$$$$") == rows > 5


def test_no_hits_still_have_columns(tmp_path):
    run(write_sd(tmp_path / "in.sdf", [pair(1)]), search(N_TO_O, per="molecule"), output=str(tmp_path / "out.parquet"))
    table = pq.read_table(tmp_path / "out.parquet")
    assert (len(table), str(table["hits"].type), table.column_names[2]) == (0, "int64", "pharmacophore")


@pytest.mark.slow
def test_an_explosion_costs_one_record(tmp_path):
    chain = molblock("C" * 60, [(atom, atom % 2, 1) for atom in range(60)], "chain")
    query = {"groups": dict.fromkeys("ABCDEFGH", "C"), "distances": [distance("A", to, 0, 99) for to in "BCDEFGH"]}
    path = write_sd(tmp_path / "in.sdf", [chain, pair(2, "small")])
    ran = run(path, search(query), record_timeout=1, cluster={"workers": 1}, kernel="always")
    assert ([row[1] for row in ran.rows], ran.report["rejects"]["over_time_or_memory"]) == (["small"], 1)


def test_more_features_than_rdkit_gives_by_default(tmp_path, kernel):
    path = write_sd(tmp_path / "in.sdf", [molblock("C" * 50 + "O", [(atom, atom % 2, 1) for atom in range(51)])])
    query = {"groups": {"Two": "C.C", "O": "O"}, "distances": distance("Two", "O", 0, 99)}
    assert run(path, search(query), kernel=kernel).rows[0][3] == str(50 * 49 // 2)


@pytest.mark.parametrize(
    ("group", "smiles", "expected"),
    [
        ("donor", "OCC(=O)NCc1c[nH]cn1", [(0,), (4,), (8,)]),
        ("acceptor", "OCC(=O)NCc1c[nH]cn1", [(0,), (3,), (10,)]),
        ("aromatic_ring", "c1ccc2occc2c1", [(0, 1, 2, 3, 7, 8), (3, 4, 5, 6, 7)]),
        ("hydrophobe", "CCC(=O)NCCCl", [(0,), (1,), (6,), (7,)]),
        ("cation", "NCC(=O)Nc1ccc(N)cc1[N+](=O)[O-]", [(0,)]),
        ("cation", "C[NH3+].CNC(=N)N", [(1,), (5,)]),
        ("anion", "OC(=O)CC(=O)[O-].C[N+](=O)[O-]", [(0, 1, 2), (4, 5, 6)]),
        ("anion", "CS(=O)(=O)[O-].c1nn[n-]n1.c1nnn[nH]1.c1nnnn1C", [(1,), (5, 6, 7, 8, 9), (10, 11, 12, 13, 14)]),
    ],
)
def test_ready_made_groups(group, smiles, expected):
    mol = Chem.MolFromSmiles(smiles)
    assert features(mol, READY_MADE[group]) == features(Chem.AddHs(mol), READY_MADE[group]) == expected


def test_example_jobs(tmp_path):
    configs = shutil.copytree(CHECKOUT / "configs", tmp_path / "configs", ignore=shutil.ignore_patterns("results"))
    molbag("run", configs / "pharmacophore.yaml", "-j0")
    names = {mol.GetProp("_Name") for mol in Chem.SDMolSupplier(configs / "results" / "pharmacophore-hits.sdf")}
    assert {"dopamine", "tyramine"} <= names <= {"dopamine", "tyramine", "adrenaline", "serotonin"}
    rows = [line.split("\t") for line in molbag("run", configs / "pharmacophore-xml.yaml", "-j0").stdout.splitlines()]
    assert {("GABA", "amino acid"), ("dopamine", "arylethylamine")} <= {(row[1], row[3]) for row in rows}

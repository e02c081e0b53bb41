"""A job gives the same from an index as from the files that it was built of."""

import json
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chem.substances import HARD
from rdkit import Chem
from support import SHARED, nci_lines, needs_shared, rdkit_hits, rdkit_molecules, run, write

from molbag.errors import MolbagError
from molbag.index import parts

ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
FILES = ["a.smi", "b.csv", "c.sdf", "d.jsonl", "sub/e.parquet", "f.zip", "g.tsv", "empty.csv"]
JOBS = {
    "copy": [],
    "search": [{"search": "[N+](=O)[O-]"}],
    "no hits": [{"search": "[Xe]"}],
    "inverted": [{"search": {"smarts": "c1ccccc1", "invert": True}}],
    "several queries": [{"search": {"queries": ["Br", "C#N", "S(=O)=O"]}}],
    "all of several": [{"search": {"queries": ["Cl", "c1ccccc1"], "match": "all"}}],
    "limit": [{"search": "Cl"}, {"limit": 25}],
    "count": [{"search": "Cl"}, "count"],
    "counts": [{"count_matches": {"queries": ["Br", "C#N", "[Xe]"]}}],
    "threshold": [{"similar": {"smiles": ASPIRIN, "threshold": 0.25}}],
    "top": [{"similar": {"smiles": ASPIRIN, "top": 12, "metric": "dice"}}],
    "top of several": [{"similar": {"queries": [ASPIRIN, "CCCCCCN"], "top": 4, "metric": "cosine"}}],
    "lookup": [{"only_in": "wanted.smi"}],
    "join": [{"join": {"with": "wanted.smi"}}],
    "diverse": [{"diverse": 15}],
    "places": [
        {"search": "Cl"},
        "uuid",
        {"sample": 0.5},
        {"select": ["id", "uuid", "source_file", "source_line", "mw"]},
    ],
    "later rejects": [{"search": "O"}, {"filter": "price > 100"}, "dedupe"],
}


def make_inputs():
    lines = nci_lines()[:700]
    lines[0:0], lines[90:90], lines[300:300] = ["C1CC\tunclosed"], ["c1cccc1\tfive", "C~O\tany"], ["FC(F)(F)(F)F\tlast"]
    rows = [line.split("\t") for line in lines]
    write("a.smi", *lines[:200], "", "C1CC", "CCl spaced name", "C1CCC")
    write(
        "b.csv",
        "Name;SMILES;price;note",
        *(f'{id};{text};{id},5;{"a" if len(text) % 5 else """"b;c" """.strip()}' for text, id in rows[200:330]),
        "x;;1;2",
    )
    with Path("c.sdf").open("w") as file:
        for line, mol in rdkit_molecules(lines[330:420]):
            name = line.split()[1]
            file.write(
                f"{name}{Chem.MolToMolBlock(mol)}> <tag{int(name) % 7}>\n{name}\n\n$$$$\n"
                + "broken\n$$$$\n" * (name == "350")
            )
    records = (
        {"smiles": text, "id": id, f"key{len(text) % 4}": len(text) / 2 if len(text) % 3 else "n/a"}
        for text, id in rows[420:500]
    )
    write("d.jsonl", *map(json.dumps, records), "{not json")
    Path("sub").mkdir()
    table = {
        "smiles": [text for text, _ in rows[500:580]],
        "id": range(80),
        "price": [None, 120.5] * 40,
        "tags": [["a"], []] * 40,
    }
    pq.write_table(pa.table(table), "sub/e.parquet")
    with zipfile.ZipFile("f.zip", "w") as archive:
        archive.writestr("one.smi", "\n".join(lines[580:620]))
        archive.writestr("two.smi", "\n".join(lines[620:660]))
    write(
        "g.tsv",
        "InChI\tid",
        *(f"{Chem.MolToInchi(mol)}\t{n}" for n, (_, mol) in enumerate(rdkit_molecules(lines[660:]))),
        "InChI=1S/x\tbad",
    )
    write("empty.csv", "smiles,id,lonely")
    write("wanted.smi", *(Chem.MolToSmiles(mol, kekuleSmiles=True) for _, mol in rdkit_molecules(lines[::23])))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patches:
        patches.chdir(folder := tmp_path_factory.mktemp("inputs"))
        patches.setattr(parts, "MOST_ROWS", 260)
        make_inputs()
        run(FILES, output="all.molbag/", split_size="9KB")
    assert len(list(folder.glob("all.molbag/shard-*"))) == 3
    return folder


@pytest.fixture
def inputs(built, monkeypatch):
    monkeypatch.chdir(built)


def outcome(source, stages, folder, suffix, **settings):
    """All that a run gives, but for its times."""
    files = {"output": folder / f"out{suffix}", "rejects": folder / "rejects.jsonl"}
    files |= {"filtered": folder / "filtered.jsonl"} if settings.pop("filtered", False) else {}
    ran = run(source, *stages, **{key: str(path) for key, path in files.items()}, overwrite=True, **settings)
    counts = [{key: value for key, value in stage.items() if key != "seconds"} for stage in ran.report["stages"]]
    return ran.records, counts, ran.report["rejects"], *(path.read_bytes() for path in files.values())


@pytest.mark.parametrize("name", JOBS)
def test_a_job(inputs, tmp_path, in_process, name):
    suffix = ".csv" if name in ("count", "counts") else [".csv", ".sdf", ".jsonl"][len(name) % 3]
    expected = outcome(FILES, JOBS[name], tmp_path, suffix)
    assert outcome("all.molbag", JOBS[name], tmp_path, suffix, split_size="2KB") == expected
    assert expected[0]["rejected"] > 0


@pytest.mark.parametrize("kernel", ["always", "never"])
@pytest.mark.parametrize("name", ["search", "limit", "top", "lookup", "diverse"])
def test_in_child_processes(inputs, tmp_path, name, kernel):
    assert outcome("all.molbag/", JOBS[name], tmp_path, ".parquet", kernel=kernel) == outcome(
        FILES, JOBS[name], tmp_path, ".parquet"
    )


def test_filtered_records_are_all_there(inputs, tmp_path, in_process):
    job = JOBS["search"], tmp_path, ".smi"
    assert outcome("all.molbag", *job, filtered=True) == outcome(FILES, *job, filtered=True)


def test_among_other_inputs(inputs, tmp_path, in_process):
    job = JOBS["places"], tmp_path, ".csv"
    assert outcome(["wanted.smi", "all.molbag", "a.smi"], *job) == outcome(["wanted.smi", *FILES, "a.smi"], *job)


def test_a_limit_on_rejects_is_judged_at_the_same_record(nci):
    write("late.smi", *nci, *["C1CC"] * 120, *nci)
    run("late.smi", output="late.molbag")
    for source in "late.smi", "late.molbag":
        with pytest.raises(MolbagError, match="max_rejects is 5%, and 100 of 1,300 records"):
            run(source, {"search": "Br"}, max_rejects="5%")


@pytest.mark.parametrize(
    ("stage", "most"),
    [
        ({"search": "[N+](=O)[O-]"}, 0.2),
        ({"similar": {"smiles": ASPIRIN, "top": 5}}, 0.01),
        ({"only_in": "wanted.smi"}, 0.02),
    ],
)
def test_most_records_are_not_read(nci, stage, most):
    write("wanted.smi", *nci[5:15])
    run("nci.smi", output="nci.molbag")
    ran = run("nci.molbag", stage, kernel="always")
    assert ran.records["kept"] <= ran.report["kernel"]["decided"] < most * len(nci)
    if "search" in stage:
        assert ran.printed.splitlines() == rdkit_hits(nci, stage["search"])


def test_substances_with_hard_keys_are_found(folder):
    spellings = [*HARD.values(), "N[C@H]1CCCC[C@@H]1N.Cl |&1:1,6|"]
    write("hard.smi", *(f"{text}\t{number}" for number, text in enumerate(spellings)))
    write("all.smi", *nci_lines()[:300], *Path("hard.smi").read_text().splitlines())
    run("all.smi", output="all.molbag")
    ran = run("all.molbag", {"only_in": "hard.smi"}, kernel="always")
    assert ran.printed == Path("hard.smi").read_text()
    assert ran.report["kernel"]["decided"] < 100


def awkward_files():
    for case in sorted([*SHARED.glob("cases/*/expected.json"), *SHARED.glob("faults/*/expected.json")]):
        if isinstance(name := (expected := json.loads(case.read_text())).get("input"), str) and "error" not in expected:
            yield str(case.parent / name)


@needs_shared
@pytest.mark.slow
def test_awkward_files(tmp_path, in_process):
    paths = list(awkward_files())
    assert len(paths) > 40
    for path in paths:
        run(path, output=(index := str(tmp_path / "x.molbag")), overwrite=True)
        for suffix in ".sdf", ".jsonl":
            job = [{"search": "*"}, "uuid"][: 1 + (suffix == ".jsonl")], tmp_path, suffix
            assert outcome(index, *job) == outcome(path, *job), path

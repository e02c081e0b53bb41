"""An index is the same however it was built, appears whole or not at all, and can be added to."""

import json
from pathlib import Path

import pytest
from rdkit import Chem
from support import files_in, json_lines, molbag, rdkit_hits, rdkit_molecules, run, split_results, write

from molbag.engine.outputs import index as output
from molbag.errors import MolbagError, ResumableError, UsageError
from molbag.index import parts
from molbag.storage.location import Location, StorageError

NITRO = {"search": "[N+](=O)[O-]"}


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 500)


def failing(*_, **__):
    raise StorageError("cannot write: no space left on device")


@pytest.mark.parametrize("limit", [("MOST_ROWS", 401), ("MOST_BYTES", 30_000)])
def test_the_same_bytes_however_it_is_built(nci, cluster, monkeypatch, limit):
    monkeypatch.setattr(parts, *limit)
    run("nci.smi", output="a.molbag", kernel="always")
    run("nci.smi", output="b.molbag", kernel="never", split_size="3KB")
    run("nci.smi", output="c.molbag", split_size="11KB", cluster={"scheduler": cluster.address})
    assert files_in("a.molbag") == files_in("b.molbag") == files_in("c.molbag")
    assert len(files_in("a.molbag")) > 3
    assert run("c.molbag", NITRO, cluster={"scheduler": cluster.address}).printed.splitlines() == rdkit_hits(
        nci, NITRO["search"]
    )


def test_the_command(nci):
    assert "wrote nci.molbag" in molbag("index", "nci.smi", "-o", "nci.molbag/").stderr
    Path("nci.smi").unlink()
    assert molbag("search", "Br", "nci.molbag").stdout.splitlines() == rdkit_hits(nci, "Br")
    assert "-o NAME.molbag/" in molbag("index", "nci.molbag", "-o", "copy.smi", status=2).stderr
    assert "--append to add to it" in molbag("index", "-", "-o", "nci.molbag", input="CCO\n", status=2).stderr
    assert "index of 1,200 molecules" in molbag("check", "nci.molbag").stdout


@pytest.mark.parametrize(
    ("job", "said"),
    [
        ({"stages": [{"search": "Br"}]}, "help: `search` reads"),
        ({"stages": [{"search": "*"}]}, "rule out too few records"),
        ({"stages": [{"diverse": 5}]}, "help `diverse`"),
        ({"stages": [{"only_in": "nci.smi"}]}, "help `only_in`"),
        ({"stages": [{"similar": {"smiles": "CCO", "radius": 3}}]}, "`similar` cannot use them with these settings"),
        ({"stages": [{"search": "Br"}], "filtered": "x.jsonl"}, "the filtered records are to be saved"),
    ],
)
def test_check_says_whether_it_helps(nci, job, said):
    run("nci.smi", output="nci.molbag")
    assert said in molbag("check", write("job.yaml", json.dumps({"input": "nci.molbag", **job}))).stdout


def test_files_are_added(nci):
    write("a.smi", *nci[:700])
    write("b.csv", "id,smiles,price", *(",".join([*line.split("\t")[::-1], "7"]) for line in nci[700:]))
    run("a.smi", output="x.molbag")
    before = files_in("x.molbag")
    run("b.csv", output={"path": "x.molbag", "append": True})
    assert all(files_in("x.molbag")[name] == data for name, data in before.items() if name.startswith("shard"))
    stages = [NITRO, {"sample": 0.7}, {"select": ["id", "price", "source_file", "source_line"]}]
    assert run("x.molbag", *stages).printed == run(["a.smi", "b.csv"], *stages).printed
    with pytest.raises(UsageError, match=r"already holds b\.csv"):
        run("b.csv", output={"path": "x.molbag", "append": True})


@pytest.mark.parametrize(
    "settings", [{"output": "x.molbag", "overwrite": True}, {"output": {"path": "x.molbag", "append": True}}]
)
@pytest.mark.parametrize("place", [(output, "build_shard"), (output.Manifest, "to_bytes")])
def test_the_old_index_stays_whole_until_a_build_is_resumed(nci, monkeypatch, settings, place):
    write("old.smi", "CCBr\told")
    run("old.smi", output="x.molbag")
    with monkeypatch.context() as patches, pytest.raises(ResumableError):
        patches.setattr(*place, failing)
        run("nci.smi", split_size="9KB", **settings)
    assert run("x.molbag").printed == "CCBr\told\n"
    finished = len(split_results("x.molbag/.unfinished"))
    assert run("nci.smi", split_size="9KB", resume=True, **settings).report["splits"]["resumed"] == finished > 1
    hits = ["CCBr\told"] * ("overwrite" not in settings) + rdkit_hits(nci, "Br")
    assert run("x.molbag", {"search": "Br"}).printed.splitlines() == hits
    shards = [each["name"] for each in json.loads(Path("x.molbag/_index.json").read_text())["shards"]]
    assert sorted(files_in("x.molbag")) == ["_index.json", *shards]


def test_an_unfinished_index_is_no_input(nci, monkeypatch):
    monkeypatch.setattr(output, "build_shard", failing)
    with pytest.raises(ResumableError):
        run("nci.smi", output="x.molbag")
    with pytest.raises(UsageError, match="has not finished"):
        run("x.molbag")


def test_a_search_of_an_index_is_resumed(nci, monkeypatch):
    run("nci.smi", output="x.molbag")
    job, write_part = {"output": "hits.smi", "split_size": "1KB"}, Location.write

    def failing_late(location, data):
        return failing() if "-00000001-000000002" in location.url else write_part(location, data)

    with monkeypatch.context() as patches, pytest.raises(ResumableError):
        patches.setattr(Location, "write", failing_late)
        run("x.molbag", {"search": "cO"}, **job, kernel="never")
    splits = run("x.molbag", {"search": "cO"}, **job, resume=True, kernel="always").report["splits"]
    assert 0 < splits["resumed"] < splits["total"]
    assert Path("hits.smi").read_text().splitlines() == rdkit_hits(nci, "cO")


@pytest.mark.parametrize(
    ("source", "stages", "suffix"),
    [
        ("nci.smi", ["standardize", {"descriptors": ["mw", "rings"]}, "dedupe"], ".parquet"),
        ("nci.smi", [{"limit": 40}, "stereoisomers", {"select": ["smiles", "id", "stereoisomer"]}], ".parquet"),
        ("nci.smi", [{"limit": 5}, "conformers"], ".sdf"),
        ("few.sdf", [{"descriptors": ["mw"]}], ".sdf"),
        ("few.sdf", [{"search": "O"}], ".sdf"),
        ("nci.smi", [{"search": "[Xe]"}], ".parquet"),
    ],
)
def test_after_stages_it_is_as_their_file(nci, source, stages, suffix):
    run("nci.smi", {"limit": 50}, output="few.sdf")
    run(source, *stages, output="x.molbag/")
    run(source, *stages, output=f"x{suffix}")
    for name in "x.molbag", f"x{suffix}":
        run(name, {"search": "C"}, output=f"of-{name[2:]}{suffix}")
    assert Path(f"of-molbag{suffix}").read_bytes() == Path(f"of-{suffix[1:]}{suffix}").read_bytes()


def test_an_index_of_an_index_is_the_same(nci):
    run("nci.smi", output="a.molbag")
    run("a.molbag", output="b.molbag")
    assert files_in("a.molbag") == files_in("b.molbag")


def test_an_index_beside_its_files_is_not_read_twice(nci):
    write("data/a.smi", *nci[1:30])
    run("data/a.smi", output="data/a.molbag")
    ran = run("data")
    assert (ran.records["read"], ran.report["warnings"][0].split()[0]) == (29, "data/a.molbag")
    Path("data/a.smi").unlink()
    assert run("data").records["read"] == run("data/**").records["read"] == run("*/*.molbag").records["read"] == 29


def test_a_molecule_with_too_many_paths_is_still_found(folder):
    mol = Chem.RWMol(Chem.MolFromSmiles("CCCBr" + ".[U]" * 14))
    for first in range(4, 18):
        for second in (0, *range(4, first))[first > 4 :]:
            mol.AddBond(first, second, Chem.BondType.SINGLE)
    lines = [f"{Chem.MolToSmiles(mol)}\tdense", *["CCO\tplain"] * 200]
    assert len(rdkit_molecules(lines)) == 201
    run(write("a.smi", *lines), output="a.molbag")
    assert run("a.molbag", {"search": "[U]CCCBr"}).printed.splitlines() == lines[:1]


def test_a_script_may_always_append_and_resume_and_loses_no_rejects(folder):
    job = {"output": {"path": "x.molbag", "append": True}, "resume": True}
    for name in "a", "b":
        write(f"{name}.smi", f"CCO\t{name}", f"C1CC\tbad {name}")
    for name in "a", "b", "b":
        run(f"{name}.smi", "dedupe", **job)
    assert run("x.molbag").printed == "CCO\ta\nCCO\tb\n"
    assert [json_lines(f"x.molbag{number}.rejects.jsonl")[0]["id"] for number in ("", ".added-1")] == ["bad a", "bad b"]
    run(write("c.smi", "CCN"), output="x.molbag", overwrite=True)
    assert not list(folder.glob("*.rejects.jsonl"))


def test_an_addition_that_is_resumed_has_one_file_of_rejects(folder):
    run(write("a.smi", "CCO"), output="x.molbag")
    job = {"output": {"path": "x.molbag", "append": True}, "resume": True}
    with pytest.raises(MolbagError, match="max_rejects"):
        run(write("b.smi", "CCN", "C1CC", "C1CCC"), **job, max_rejects=1)
    run("b.smi", **job)
    assert [len(json_lines(path)) for path in folder.glob("*.rejects.jsonl")] == [2]


def test_a_file_is_not_added_again_from_another_folder(folder, monkeypatch):
    run([write("a.smi", "CCO"), write("one/b.smi", "CCN")], output="x.molbag")
    run(write("two/b.smi", "CCS"), output={"path": "x.molbag", "append": True})
    monkeypatch.chdir("one")
    for name in "../a.smi", "b.smi":
        with pytest.raises(UsageError, match="already holds"):
            run(name, output={"path": "../x.molbag", "append": True})


@pytest.mark.parametrize("suffix", [".smi", ".sdf"])
def test_the_id_is_kept_whatever_is_selected(folder, suffix):
    run(write("in.smi", "CCO\tethanol"), output=f"a{suffix}")
    run(f"a{suffix}", {"select": ["rings"]}, output="x.molbag")
    assert run("x.molbag", {"select": ["smiles", "id"]}, to="smi").printed == "CCO\tethanol\n"


def test_an_index_that_lacks_a_shard_is_neither_finished_nor_added_to(folder):
    run(write("a.smi", "CCO"), output="x.molbag")
    next(Path("x.molbag").glob("shard-*")).unlink()
    with pytest.raises(UsageError, match="has been changed or removed"):
        run("a.smi", output="x.molbag", resume=True)
    with pytest.raises(MolbagError, match="lacks its shard"):
        run(write("b.smi", "CCN"), output={"path": "x.molbag", "append": True})


def test_a_folder_is_an_index_by_its_content(folder):
    run(write("data/a.smi", "CCO\ta"), output="x.molbag")
    write("data/_index.json", '{"files": ["a.smi"]}')
    Path("x.molbag").rename("library")
    assert run("data").printed == run("library").printed == "CCO\ta\n"
    with pytest.raises(UsageError, match="holds an index"):
        run("data", output="library/", overwrite=True)

"""An index is stored data: damage is named, and what an earlier release wrote still opens."""

import json
import shutil
from pathlib import Path

import pytest
from index.screens import shards_of
from support import files_in, json_lines, molbag, rdkit_hits, run

from molbag import open_index
from molbag.errors import MolbagError, UsageError
from molbag.index import manifest, parts
from molbag.index.checked import BLOCK

VERSION_1 = Path(__file__).with_name("version-1")
ORIGINALS = ["a.smi", "b.csv", "c.sdf", "d.jsonl"]
JOBS = [
    [],
    [{"search": "cCl"}],
    [{"similar": {"smiles": "Oc1ccccc1Cl", "top": 3}}],
    [{"only_in": "a.smi"}],
    [{"diverse": 4}],
]


@pytest.fixture
def shards(nci, monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 700)
    run("nci.smi", output="x.molbag")
    return sorted(Path("x.molbag").glob("shard-*"))


def test_a_missing_shard(shards):
    shards[1].unlink()
    assert f"x.molbag lacks its shard {shards[1].name}" in molbag("search", "[Xe]", "x.molbag", status=1).stderr


def test_a_shard_that_is_cut_or_swapped(shards):
    whole = shards[1].read_bytes()
    shards[1].write_bytes(whole[:-100])
    with pytest.raises(MolbagError, match=f"{shards[1]} is damaged: it has"):
        run("x.molbag", "count")
    shards[1].write_bytes(shards[0].read_bytes()[: len(whole)].ljust(len(whole)))
    with pytest.raises(MolbagError, match=f"{shards[1]} is damaged: its table"):
        run("x.molbag", "count")


def test_a_changed_byte_is_named_or_changes_nothing(shards, in_process):
    jobs = [[], [{"search": "O=Cc1ccccc1"}], [{"similar": {"smiles": "Oc1ccccc1Cl", "top": 3}}]]
    expected, whole, refusals = [run("x.molbag", *job).printed for job in jobs], shards[1].read_bytes(), 0
    for start in range(0, len(whole), BLOCK):
        shards[1].write_bytes(
            whole[:start] + bytes(byte ^ 16 for byte in whole[start : start + BLOCK]) + whole[start + BLOCK :]
        )
        for job, printed in zip(jobs, expected, strict=True):
            try:
                assert run("x.molbag", *job).printed == printed
            except MolbagError as error:
                assert f"{shards[1]} is damaged" in str(error)
                refusals += 1
    assert refusals > len(whole) // BLOCK


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda content: content["shards"].pop(), "_index.json is damaged"),
        (lambda content: content.update(version=2), "has format version 2; it needs a later molbag"),
    ],
)
def test_a_changed_manifest(shards, change, said):
    change(content := json.loads((path := Path("x.molbag/_index.json")).read_text()))
    path.write_text(json.dumps(content))
    with pytest.raises(MolbagError, match=said):
        run("x.molbag")


def test_shards_without_their_manifest(shards):
    with pytest.raises(UsageError, match="is a shard of an index"):
        run(str(shards[0]))
    Path("x.molbag/_index.json").unlink()
    with pytest.raises(UsageError, match=r"lacks its _index\.json"):
        run("x.molbag")


def test_an_index_from_another_series_of_rdkit_is_scanned(nci, shards, monkeypatch):
    monkeypatch.setattr(manifest, "RDKIT_SERIES", "2031.03")
    ran = run("x.molbag", {"search": "Br"}, rejects="now.jsonl", kernel="always")
    assert ran.printed.splitlines() == rdkit_hits(nci, "Br")
    assert json_lines("now.jsonl") == json_lines("x.molbag.rejects.jsonl")
    assert ran.report["kernel"]["decided"] + ran.report["kernel"]["deferred"] == len(nci)
    assert "molbag index x.molbag -o NEW.molbag/" in ran.report["warnings"][0]
    assert open_index("x.molbag").count("Br") == len(rdkit_hits(nci, "Br"))
    with pytest.raises(UsageError, match="nothing can be added"):
        run("nci.smi", output={"path": "x.molbag", "append": True})


@pytest.fixture
def released(folder):
    shutil.copytree(VERSION_1, folder, dirs_exist_ok=True)


@pytest.mark.parametrize("stages", JOBS)
def test_an_index_of_format_version_1_opens(released, in_process, stages):
    for name, source in {"index": "library.molbag", "files": ORIGINALS}.items():
        run(source, *stages, "uuid", output=f"{name}.sdf")
    assert Path("index.sdf").read_bytes() == Path("files.sdf").read_bytes() != b""
    assert json_lines("index.sdf.rejects.jsonl") == json_lines("files.sdf.rejects.jsonl")


def test_this_release_writes_the_columns_of_format_version_1(released):
    """If this fails, stored indexes would miss hits. Raise the format's version, and keep reading the old one."""
    run(ORIGINALS, output="new.molbag")
    (old,), (new,) = shards_of("library.molbag"), shards_of("new.molbag")
    for section in "keys", "counts", "bitmaps", "lists", "bit_counts", "skeletons":
        assert old.columns.whole(section).tolist() == new.columns.whole(section).tolist()
    assert len(files_in("new.molbag")) == 2

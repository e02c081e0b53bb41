"""Rows that share long texts, and records with keys of their own. What they cost is in benchmarks/memory.py."""

import json
import re
from pathlib import Path

import pytest
from pyarrow import parquet
from rdkit import Chem
from support import json_lines, run, write
from support.records import results, write_json

from molbag.engine.outputs import destination
from molbag.engine.shuffle import ranges
from molbag.errors import UsageError
from molbag.formats import parquet as parquet_format
from molbag.records import repeated_text

TEXTS = [" ".join(f"w{(7 * n + doc) % 23}" for n in range(10 + doc)) for doc in range(12)]
WORDS = [{"id": doc, "text": text, "word": word} for doc, text in enumerate(TEXTS) for word in text.split()]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch, in_process):
    for name, value in ("_WORTH_SHARING", 0), ("_SHORT", 40), ("_SLICE_BYTES", 900):
        monkeypatch.setattr(repeated_text, name, value)
    monkeypatch.setattr(ranges, "BUCKET_BYTES", 3000)


@pytest.fixture(params=[None, 200])
def documents(request, folder):
    path = write_json(folder / "in.jsonl", [{"id": doc, "text": text} for doc, text in enumerate(TEXTS)])
    return lambda *stages: results(folder, path, "tokenize", *stages, split_size=request.param)


def test_each_word_has_its_whole_record(documents):
    write("mine.py", "def same(record):\n    return record", "def all_same(table):\n    return table")
    assert documents() == documents({"map": "mine.py:same"}) == documents({"map_batches": "mine.py:all_same"}) == WORDS
    assert documents({"limit": 30}) == WORDS[:30]
    assert documents({"filter": "len(text) > 60"}) == [row for row in WORDS if len(row["text"]) > 60]
    assert documents({"sort": {"by": "word", "alphabetical": True}}) == sorted(WORDS, key=lambda row: row["word"])
    firsts = {row["word"]: row for row in reversed(WORDS)}
    assert documents({"dedupe": {"key": "word"}}) == [row for row in WORDS if firsts[row["word"]] is row]
    assert len({row["uuid"] for row in documents("uuid")}) == len(WORDS)


def test_words_are_printed_and_written_as_plain_text(folder, monkeypatch):
    monkeypatch.setattr(parquet_format, "_ROW_GROUP_BYTES", 2000)
    path = write("in.txt", *TEXTS)
    assert run(path, "tokenize").rows == [[row["text"], row["word"]] for row in WORDS]
    for name, split_size in ("a.parquet", None), ("b.parquet", 100):
        run(path, "tokenize", output=name, split_size=split_size)
    assert Path("a.parquet").read_bytes() == Path("b.parquet").read_bytes()
    assert parquet.ParquetFile("a.parquet").num_row_groups > 3
    table = parquet.read_table("a.parquet")
    assert (table["text"].to_pylist(), str(table["text"].type)) == ([row["text"] for row in WORDS], "large_string")


def test_a_record_with_several_queries_keeps_its_tags(folder):
    rows = [f"{smiles},{name},{name * 50}" for smiles, name in (("CCO", "a"), ("CCCN", "b"), ("CCCO", "c"))]
    run(write("in.csv", "smiles,id,note", *rows), output="in.sdf")
    found = results(folder, "in.sdf", {"similar": {"queries": write("q.smi", "CCO p", "CCCN q"), "threshold": 0}})
    assert [(row["query"], row["smiles"]) for row in found if row["score"] == 1] == [("p", "CCO"), ("q", "CCCN")]
    assert [row["note"] for row in found] == [row["id"] * 50 for row in found]
    assert len(found) == 6


def test_hits_have_their_molblock_and_record_wherever_those_are_used(folder):
    run(write("in.smi", "CCO a", "CCCN b"), output="in.sdf")
    search = {"similar": {"queries": write("q.smi", "CCO p", "CCCN q"), "threshold": 0}}
    run("in.sdf", search, output="out.sdf")
    assert list(map(Chem.MolToSmiles, Chem.SDMolSupplier("out.sdf"))) == ["CCO", "CCCN", "CCCN", "CCO"]
    run("in.sdf", search, {"filter": "id == 'a'"}, filtered="filtered.jsonl")
    assert {"M  END" in row["record"] for row in json_lines("filtered.jsonl")} == {True}
    run("in.sdf", search, output="out.csv", report="beside_csv.html")
    run("in.sdf", search, output="again.sdf", report="beside_sd.html")
    pages = (Path(f"beside_{name}.html").read_text() for name in ("csv", "sd"))
    beside_csv, beside_sd = (re.findall(r'(?s)<svg class="molecule".*?</svg>', page) for page in pages)
    assert (beside_csv, len(beside_csv)) == (beside_sd, 4)


@pytest.mark.parametrize("fixed", [{"smiles": "CCO"}, {}])
def test_records_do_not_grow_by_the_keys_of_others(folder, monkeypatch, fixed):
    records = [{**fixed, "id": str(n), f"assay_{n}": 1.5} for n in range(300)]
    monkeypatch.setattr(repeated_text, "_SLICE_BYTES", 1 << 20)
    path = write_json(folder / "in.jsonl", records)
    for split_size in None, 900:
        run(path, output="out.jsonl", overwrite=True, split_size=split_size)
        assert json_lines("out.jsonl") == records
    monkeypatch.setattr(destination, "_MOST_VARYING_COLUMNS", 200)
    with pytest.raises(UsageError, match="over 200 different keys or tags"):
        run(path, output="out.csv")


@pytest.mark.parametrize("split_size", [None, 10, 60])
def test_large_integers_beside_floats(folder, split_size):
    values = [2**62 + 1, 0.5, 10**12, 2**62, 1e20, 7]
    path = write_json(folder / "in.jsonl", [{"v": value} for value in values])
    assert [json.loads(cell) for (cell,) in run(path, split_size=split_size).rows] == values
    assert run(path, split_size=split_size).rows[2] == [str(10**12)]
    assert run(path, {"filter": f"v == {2**62 + 1}"}, split_size=split_size).records["kept"] == 1
    for stages in [], [{"select": "v"}], [{"limit": 9}]:
        assert [row["v"] for row in results(folder, path, *stages, split_size=split_size)] == list(map(float, values))

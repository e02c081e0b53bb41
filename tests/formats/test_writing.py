import csv
import functools
import gzip
import io
import itertools
import random

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from formats.in_memory import convert, read, write_tables
from rdkit import Chem

from molbag import formats
from molbag.formats import parquet
from molbag.formats.bytes import compression
from molbag.records.batch import TEXT

TABLES = [".csv", ".tsv", ".jsonl", ".parquet"]
HOSTILE = [
    "=1+1", "+x", "-x", "@x", "\t=1", " =1", "'=1", "''=1", "'", "'tis", "-1.5", "'-1.5", "-", "a;=1",
    "a\tb", "a\nb", "a\r\nb", "\r", '"', 'a,"b"', " padded ", "# note", "\\", "é€🧪", "smiles", "NA", "",
]  # fmt: skip


def texts(**columns):
    return pa.table({name: pa.array(values, TEXT) for name, values in columns.items()})


HOSTILE_TABLE = texts(smiles=["F/C=C\\F"] * len(HOSTILE), id=HOSTILE, **{'=a,"b"\n': HOSTILE})


@pytest.mark.parametrize("suffix", TABLES)
def test_hostile_values_come_back_exactly(suffix):
    result = read("a" + suffix, write_tables(suffix, HOSTILE_TABLE.schema, [HOSTILE_TABLE]))
    assert result.pairs == [("F/C=C\\F", value) for value in HOSTILE]
    assert result.columns.to_pydict() == {'=a,"b"\n': HOSTILE}


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".tsv", "\t")])
def test_no_cell_is_a_formula(suffix, separator):
    text = write_tables(suffix, HOSTILE_TABLE.schema, [HOSTILE_TABLE]).decode()
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    assert [len(row) for row in rows] == [3] * (len(HOSTILE) + 1)
    assert {cell for row in rows for cell in row if cell.lstrip()[:1] in set("=+-@")} == {"-1.5", "-"}


@pytest.mark.parametrize("packed", ["", ".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("suffix", [".smi", ".sdf", ".csv", ".tsv", ".jsonl"])
def test_every_output_is_read_back(suffix, packed):
    name = "b" + suffix + packed
    written = convert("a.csv", "smiles,id,lot\nCC(N)=O,lot 1,007\nc1ccccc1,é,\n", name)
    assert convert(name, written, "c.smi") == "CC(N)=O\tlot 1\nc1ccccc1\té\n".encode()
    assert suffix == ".smi" or read(name, written, splits=[]).column("lot") == ["007", ""]
    assert read(name, convert("a.csv", "smiles,id,lot\n", name), splits=[]).rows == []


@pytest.mark.parametrize("suffix", TABLES)
def test_an_output_of_no_tables_is_read_back(suffix):
    assert read("a" + suffix, write_tables(suffix, HOSTILE_TABLE.schema, [])).rows == []


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.tsv.zst", "a.jsonl.gz", "a.parquet"])
def test_pandas_and_duckdb_read_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_MEMBER_SIZE", 40)
    columns = {"smiles": ["F/C=C\\F", "CCO"], "id": ['a,"b"\nc', "é\td"], "n": [-1, 2], "x": [-1.5, 2.0]}
    path = tmp_path / name
    path.write_bytes(write_tables(name, pa.table(columns).schema, [pa.table(columns)]))
    readers = {
        ".csv": pd.read_csv,
        ".tsv": pd.read_table,
        ".jsonl": functools.partial(pd.read_json, lines=True),
        ".parquet": pd.read_parquet,
    }
    assert readers[path.suffixes[0]](path).to_dict("list") == columns
    assert duckdb.sql(f"from '{path}'").fetchall() == list(zip(*columns.values(), strict=True))


def test_rdkit_reads_it():
    written = gzip.decompress(convert("a.csv", "smiles,id\nCCO,a b\n", "b.smi.gz")).decode()
    (mol,) = Chem.SmilesMolSupplierFromText(written, delimiter="\t", titleLine=False)
    assert (Chem.MolToSmiles(mol), mol.GetProp("_Name")) == ("CCO", "a b")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv.bz2", "a.jsonl.zst", "a.csv.xz", "a.parquet"])
def test_the_bytes_do_not_depend_on_the_cuts(name, monkeypatch):
    monkeypatch.setattr(compression, "_MEMBER_SIZE", 9000)
    monkeypatch.setattr(parquet, "_ROW_GROUP_WRITTEN", 700)
    rng = random.Random(0)
    table = pa.table({"id": rng.choices([*HOSTILE, None], k=2100), "x": rng.choices([1.0, 2.5, None], k=2100)})
    whole = write_tables(name, table.schema, [table])
    for _ in range(3):
        edges = [0, 0, *sorted(rng.choices(range(2100), k=20)), 2100]
        parts = [table.slice(start, end - start) for start, end in itertools.pairwise(edges)]
        assert write_tables(name, table.schema, parts) == whole


def test_gzip_has_no_time_or_name_and_leaves_the_sink_open():
    sink = io.BytesIO()
    with formats.compressing(sink, "gzip") as stream:
        stream.write(b"CCO\n")
    assert sink.getvalue()[3:8] == bytes(5)


def test_unifying_schemas_is_associative():
    kinds = [pa.null(), pa.bool_(), pa.int8(), pa.uint8(), pa.uint64(), pa.float32(), pa.string(), pa.list_(TEXT)]
    for a, b, c in itertools.product([pa.schema({"x": kind}) for kind in kinds], repeat=3):
        unify = formats.unify_schemas
        assert unify([unify([a, b]), c]) == unify([a, unify([b, c])]) == unify([c, b, a])


def test_conforming_widens_and_fills():
    tables = [pa.table({"b": [1], "a": [[1]]}), pa.table({"c": [True], "b": [2.5], "a": ["x"]})]
    schema = formats.unify_schemas(table.schema for table in tables)
    assert schema == pa.schema({"b": pa.float64(), "a": TEXT, "c": pa.bool_()})
    assert formats.conform(tables[0], schema).to_pylist() == [{"b": 1.0, "a": "[1]", "c": None}]


def test_json_has_no_nan():
    table = pa.table({"x": [float("nan"), 1e30], "list": [[float("inf")], None]})
    assert write_tables(".jsonl", table.schema, [table]) == b'{"x": null, "list": [null]}\n{"x": 1e+30, "list": null}\n'


def test_printed_values_stay_in_their_cells():
    table = pa.table({"word": ["a\tb\r\nc", None, '="x"'], "count": [1, None, -3]})
    assert bytes(formats.printed_lines(table)) == b'a b c\t1\n\t\n="x"\t-3\n'
    assert bytes(formats.printed_lines(table.slice(0, 0))) == b""


def test_the_format_comes_from_the_suffixes():
    output = formats.output_format("s3://bucket/v1.2/Hits.CSV.Gz")
    assert (output.suffix, output.compression) == (".csv.gz", "gzip")
    assert all(formats.output_format("a" + suffix).suffix == suffix for suffix in formats.WRITE_SUFFIXES)
    assert not any(map(formats.output_format, ["a", "a.gz", "a.xlsx", "a.csv.zip", "a.parquet.gz"]))

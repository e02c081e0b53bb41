"""JSON lines and Parquet."""

import datetime
import decimal
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats.in_memory import as_file, convert, read, read_file, reader_of

from molbag import formats
from molbag.errors import MolbagError, UsageError


def json_lines(*objects):
    return "".join(json.dumps(fields) + "\n" for fields in objects)


def parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def test_json_values_keep_their_types():
    fields = {"smiles": "F/C=C\\F", "id": "a", "n": 1, "x": 2.0, "ok": True, "day": "2020-01-02", "no": None}
    fields |= {"list": [1, "a"], "map": {"k": {"é": 1.5}}, "text": 'a"\\\n\x01'}
    written = convert("a.jsonl", json_lines(fields), "b.jsonl")
    assert repr(json.loads(written)) == repr(fields)
    assert convert("b.parquet", convert("a.jsonl", written, "b.parquet"), "c.jsonl") == written


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 2.5], [1.0, None, 2.5]),
        ([10**12, 2.5, "x", 3.0], ["1000000000000", "2.5", "x", "3"]),
        ([True, 1], ["true", "1"]),
        ([[1], "x", {"a": 1}], ["[1]", "x", '{"a": 1}']),
        ([[1], {"a": 1}], ["[1]", '{"a": 1}']),
        ([1, 2**70], ["1", str(2**70)]),
    ],
)
def test_conflicting_json_types_widen(values, expected):
    text = json_lines(*({"smiles": "C", "v": value} for value in values))
    assert read("a.jsonl", text, splits=[1, 30, 50, 70]).column("v") == expected


def test_a_bad_json_line_is_a_fault():
    lines = [
        '{"SMILES": "CCO", "cid": 7}',
        '{"SMILES": "CC',
        "",
        "[1]",
        '{"cid": 8}',
        '{"SMILES": 5}',
        "{}{}",
        "[" * 9999,
    ]
    result = read("a.jsonl", "\n".join([*lines, '{"SMILES": " CCN ", "cid": "\\ud800"}']))
    assert result.pairs == [("CCO", "7"), ("CCN", "?")]
    assert list(result.faults) == [2, 4, 5, 6, 7, 8]
    assert result.faults[2].startswith("not valid JSON")


@pytest.mark.parametrize("value", ["Inf", "-NaN", "[" * 5000 + "]" * 5000, "1" * 5000], ids=lambda value: value[:4])
def test_json_that_only_some_parsers_take_is_always_a_fault(value):
    assert list(read("a.jsonl", f'{{"smiles": "C"}}\n{{"smiles": "N", "x": {value}}}\n').faults) == [2]


def test_json_keys_are_found_like_columns():
    text = json_lines({"mol": "CC(C)O", "name": "a", "id": 3})
    assert read("-", text).pairs == [("CC(C)O", "3")]
    assert read("-", text, id_column="NAME").columns.to_pydict() == {"id_2": [3]}


def test_parquet_keeps_its_types():
    own = {
        "n": pa.array([1, None], pa.int16()),
        "day": [datetime.date(2020, 1, 2), None],
        "price": [decimal.Decimal("1.50"), None],
        "bits": [[1, 2], []],
        "raw": [b"\xff", b""],
    }
    data = parquet({"cid": [7, None], "Smiles": pa.array(["CCO", "CCN"]).dictionary_encode(), **own})
    result = read("a.parquet", data)
    assert (result.pairs, result.columns) == ([("CCO", "7"), ("CCN", "")], pa.table(own))
    assert json.loads(convert("a.parquet", data, "b.jsonl").splitlines()[0]) == {
        "smiles": "CCO", "id": "7", "n": 1, "day": "2020-01-02", "price": 1.5, "bits": [1, 2], "raw": "\\xff",
    }  # fmt: skip


def test_parquet_text_that_is_not_utf8():
    text = pa.array([b"caf\xe9"]).view(pa.string())
    result = read("a.parquet", parquet({"smiles": ["C"], "id": text, "note": text}))
    assert result.ids == result.column("note") == ["caf\\xe9"]


def test_parquet_rows_count_as_lines():
    data = parquet({"structure": ["CC(C)O", None, "", "CCN", "CCS"]}, row_group_size=2)
    assert read("-", data).faults == {2: "the SMILES is empty", 3: "the SMILES is empty"}
    assert read("a.parquet.gz", gzip.compress(data)) == read("a.parquet", data)


def test_one_large_row_group_gives_many_ranges_and_is_fetched_once():
    ids = [f"{at * 7919 % 100_003:x}{at}" for at in range(60_000)]
    file = as_file("a.parquet", parquet({"smiles": ["CCO"] * len(ids), "id": ids}, compression="none"))
    reader = formats.inspect(file, formats.ReadOptions())
    ranges = reader.plan_ranges(file, 200_000)
    assert len(ranges) > 4
    assert sum(len(reader.parse(reader.read_range(file, part))) for part in ranges) == len(ids)
    assert file.fetched < len(file.data) + 200_000


def test_parquet_refusals():
    data = parquet({"a_smiles": ["CC(C)O"], "b_smiles": ["CC(C)N"]})
    with pytest.raises(UsageError, match="--smiles-column"):
        reader_of("a.parquet", data)
    for seekable in True, False:
        with pytest.raises(MolbagError, match=r"a\.parquet: the Parquet data is cut short"):
            read_file(as_file("a.parquet", data[:-20], seekable))


def test_the_times_that_spark_writes():
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 2, 3, 4, 5, 678901)]
    data = parquet({"smiles": ["C", "N"], "until": times}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read("a.parquet", data).column("until") == times

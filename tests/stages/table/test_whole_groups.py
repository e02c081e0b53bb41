"""`describe`, the totals of `group_by` that need whole groups, and `dedupe`'s `collect`, against pandas."""

import statistics
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit.Chem import Descriptors
from support import rdkit_molecules, run, write
from support.records import any_memory, dropped_records, results, write_json  # noqa: F401

from molbag.errors import UsageError


@pytest.fixture
def frame(folder):
    """One group is most of the rows, one has no numbers, and values repeat."""
    random = Random(2)
    keys = [random.choice(["big"] * 12 + list("abcdefg")) for _ in range(700)]
    numbers = [None if key == "g" or random.random() < 0.1 else round(random.gauss(0, 50), 1) for key in keys]
    frame = pd.DataFrame({"k": keys, "x": numbers, "name": [f"n{random.randrange(90)}" for _ in keys]})
    frame.to_parquet("in.parquet")
    return frame


def plain(value):
    return None if pd.isna(value) else value


@pytest.mark.parametrize("split_size", [900, "1MB"])
def test_the_totals_are_those_of_pandas(frame, folder, any_memory, split_size):  # noqa: F811
    totals = {"keys": "k", "median": "x", "distinct": "name,x", "first": "name,x", "list": "name", "max": "x"}
    assert results(folder, "in.parquet", {"group_by": totals}, split_size=split_size) == [
        {
            "k": key,
            "count": len(rows),
            "max_x": plain(rows.x.max()),
            "median_x": plain(rows.x.median()) if rows.x.count() else None,
            "distinct_name": rows.name.nunique(),
            "distinct_x": rows.x.nunique(),
            "first_name": rows.name.iloc[0],
            "first_x": plain(rows.x.iloc[0]),
            "list_name": list(rows.name),
        }
        for key, rows in frame.groupby("k")
    ]


def test_with_no_keys_there_is_one_row(frame, folder, any_memory):  # noqa: F811
    totals = {"median": "x", "distinct": "name", "first": "name", "list": "k"}
    (row,) = results(folder, "in.parquet", {"group_by": totals}, split_size=900)
    assert list(row.values()) == [700, frame.x.median(), frame.name.nunique(), frame.name[0], list(frame.k)]
    (row,) = results(folder, "in.parquet", {"filter": "k == 'none'"}, {"group_by": totals}, split_size=900)
    assert list(row.values()) == [0, None, 0, None, []]


def test_first_follows_a_sort(frame, folder):
    best = frame.dropna().sort_values("x", kind="stable").groupby("k").name.first()
    stages = {"filter": "x is not None"}, {"sort": "x"}, {"group_by": {"keys": "k", "first": "name"}}
    assert {row["k"]: row["first_name"] for row in results(folder, "in.parquet", *stages)} == best.to_dict()


@pytest.mark.parametrize("split_size", [10, "1MB"])
def test_a_list_has_one_type_whatever_the_splits(folder, split_size):
    write_json("in.jsonl", [{"k": 1, "v": 1}, {"k": 2}, {"k": 1, "v": 2.5}, {"k": 2, "v": "n/a"}])
    rows = results(folder, "in.jsonl", {"group_by": {"keys": "k", "list": "v"}}, split_size=split_size)
    assert [row["list_v"] for row in rows] == [["1", "2.5"], [None, "n/a"]]


@pytest.mark.parametrize("split_size", [900, "1MB"])
def test_describe_is_that_of_pandas(frame, folder, any_memory, split_size):  # noqa: F811
    rows = results(folder, "in.parquet", {"describe": ["x", "x * x + 1e9 as far"]}, split_size=split_size)
    for row, (name, values) in zip(rows, {"x": frame.x, "far": frame.x * frame.x + 1e9}.items(), strict=True):
        quartiles = values.quantile([0, 0.25, 0.5, 0.75, 1]).tolist()
        exact = [statistics.mean(values.dropna()), statistics.stdev(values.dropna())]
        assert list(row.values())[:3] == [name, values.count(), values.isna().sum()]
        assert list(row.values())[3:] == pytest.approx([*quartiles, *exact], rel=4e-16)


def test_describe_takes_descriptors(nci, folder):
    weights = [Descriptors.MolWt(mol) for _, mol in rdkit_molecules(nci)]
    (row,) = results(folder, "nci.smi", {"describe": "mw"}, split_size=9000)
    assert (row["count"], row["median"], row["max"]) == (len(weights), statistics.median(weights), max(weights))


def test_describe_with_few_values_or_bad_ones(folder):
    write("in.csv", "a,b,c", "1,,x", "2,,5", "1e200,,5")
    ran, rejects = dropped_records(folder, "in.csv", {"describe": "a,b,c"})
    assert ran.rows == [["a", "1", "0", *["2"] * 6, ""], ["b", "0", "1", *[""] * 7], ["c", "1", "0", *["5"] * 6, ""]]
    assert rejects == [(2, "`c` is not a number: 'x'"), (4, "`a` is too large to be squared")]


@pytest.mark.parametrize("split_size", [900, "1MB"])
@pytest.mark.parametrize("settings", [{}, {"filtered": "filtered.jsonl"}])
def test_dedupe_collects_the_values_of_all_copies(frame, folder, any_memory, split_size, settings):  # noqa: F811
    stage = {"dedupe": {"key": "x", "collect": ["name", "source_line"]}}
    rows = results(folder, "in.parquet", stage, split_size=split_size, **settings)
    groups = (frame[frame.x == x] if x == x else frame.loc[[row]] for row, x in frame.x.items())
    firsts = [group for row, group in enumerate(groups) if group.index[0] == row]
    assert [(row["copies"], row["all_name"], row["all_source_line"]) for row in rows] == [
        (len(group), list(group.name), list(group.index + 1)) for group in firsts
    ]


def test_dedupe_keeps_every_vendors_id_and_file(folder):
    write("a.smi", "CCO a1", "CCN a2", "OCC a3")
    run(write("b.smi", "NCC b1", "C b2"), output="b.sdf")
    run(["a.smi", "b.sdf"], {"dedupe": {"collect": "id,source_file"}}, output="out.parquet")
    table = pq.read_table("out.parquet")
    assert table["all_id"].type == pa.large_list(pa.large_string())
    assert table["all_id"].to_pylist() == [["a1", "a3"], ["a2", "b1"], ["b2"]]
    assert table["all_source_file"].to_pylist() == [["a.smi", "a.smi"], ["a.smi", "b.sdf"], ["b.sdf"]]


@pytest.mark.parametrize(
    "stage", [{"describe": "y"}, {"group_by": {"median": "y"}}, {"dedupe": {"key": "x", "collect": "y"}}]
)
def test_an_unknown_column_is_refused(frame, stage):
    with pytest.raises(UsageError, match="names the column `y`"):
        run("in.parquet", stage)


@pytest.mark.parametrize("through", [None, "lists.parquet", "lists.jsonl", "lists.sdf", "lists.csv"])
@pytest.mark.parametrize(
    ("test", "kept"), [("len(all_id) > 1", "17"), ('"7" in all_id', "7"), ('"7" not in all_id', "17")]
)
def test_an_expression_takes_a_list_for_its_items(folder, through, test, kept):
    source, collect = write("in.csv", "smiles,id", "CCO,17", "OCC,170", "CCN,7"), {"dedupe": {"collect": "id"}}
    if through:
        run(source, collect, output=through)
    stages = [{"filter": test}] if through else [collect, {"filter": test}]
    assert [row["id"] for row in results(folder, through or source, *stages)] == [kept]


@pytest.mark.parametrize("totals", [{"keys": "dose"}, {"keys": "id", "first": "dose"}])
def test_a_group_keeps_the_decimal_mark_of_its_column(folder, totals):
    write("in.csv", "id;dose", "a;-1,5", "b;2,250", "c;1.200")
    name = "first_dose" if "first" in totals else "dose"
    rows = results(folder, "in.csv", {"group_by": totals}, {"compute": f"{name} * 2 as twice"}, max_rejects=1)
    assert [row["twice"] for row in rows] == [-3, 4.5]


@pytest.mark.parametrize("split_size", [16, "1MB"])
def test_a_list_is_one_beside_any_other_value(folder, split_size):
    values = [["77", "A"], "[Na+].[2H]", [7, 1.5], "x7"]
    source = write_json(folder / "in.jsonl", [{"v": value} for value in values])
    formulas = ["len(v) as n", '"7" in v as seven', '"a" in lower(v) as a']
    rows = results(folder, source, {"compute": formulas}, split_size=split_size)
    assert [(row["n"], row["seven"], row["a"]) for row in rows] == [
        (2, False, True),
        (10, False, True),
        (2, True, False),
        (2, True, False),
    ]

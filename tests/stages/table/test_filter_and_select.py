import random

import pyarrow as pa
import pytest
from pyarrow import parquet
from pydantic import ValidationError
from rdkit import Chem
from rdkit.Chem import Descriptors
from support import nci_lines, rdkit_molecules, run, write
from support.records import dropped_records, results, write_json

from molbag.errors import UsageError
from molbag.stages.table.filter import FilterByExpression


def seeded_records():
    rng = random.Random(1)
    return [
        {"n": n, "a": rng.randint(-5, 5), "b": rng.choice([0.5, 2, -3.25, 7]), "s": rng.choice(["x", "Yy", "zxz"])}
        for n in range(60)
    ]


@pytest.mark.parametrize(
    "expression",
    [
        "-2 <= a < b",
        "a * 2 + 1 > b ** 2 - 4 or not s == 'x'",
        "a != 0 and b / a > 0.5 and a // 2 != -1",
        "a % 3 == 1 or abs(-b) >= 3.25",
        "a in [1, -2, 3.0] and s not in ('x', 'zxz')",
        "'x' in s and len(s) > 1 or s in 'aYyb'",
        "lower(s) == 'yy' or s > 'y' or a == b",
        "(a > 0) == (b > 1)",
        "'a' < 'b' and len('abc') == a",
    ],
)
def test_filter_agrees_with_python_on_typed_and_on_text_columns(tmp_path, expression):
    records = seeded_records()
    wanted = [str(each["n"]) for each in records if eval(expression, {"lower": str.lower}, each)]
    assert 0 < len(wanted) < len(records)
    table = write(tmp_path / "in.csv", "n,a,b,s", *(",".join(map(str, each.values())) for each in records))
    for path, size in (write_json(tmp_path / "in.jsonl", records), 700), (table, None):
        assert [row[0] for row in run(path, {"filter": expression}, split_size=size).rows] == wanted


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("open('x')", "not allowed"),
        ("a.real > 1", "not allowed"),
        ("[x for x in a]", "not allowed"),
        ("a << 2 > 1", "not allowed"),
        ("'x' * 9 == s", "is text, where a number is needed"),
        ("a + 1", "where a condition is needed"),
        ("a = 1", "write =="),
        ("a > 1 && b > 1", "write and, or, not"),
        ("Mol Weight > 1", "backticks"),
        ("a in [1, 'x']", "either numbers or quoted text"),
        ("s in [x]", "`x` is neither"),
        ("a is 1", "only with None"),
        ("a < None", "is None"),
        ("a < 1e999", "too large"),
        pytest.param("-" * 5000 + "a > 1", "too deeply", id="deep"),
        pytest.param("a > 1 or " * 20_000 + "a", "at most", id="long"),
    ],
)
def test_a_bad_expression_is_refused_with_the_cause(expression, message):
    with pytest.raises(UsageError, match=message):
        FilterByExpression(expression=expression)


def test_a_cell_that_is_no_number_is_rejected_unless_the_expression_guards_it(tmp_path):
    path = write(tmp_path / "in.csv", "name,IC50 (nM)", "a,5", "b,", "c,~10", "d,0", "e, 2e1 ", "f,nan")
    ran, rejects = dropped_records(tmp_path, path, {"filter": "100 / `IC50 (nM)` > 10"})
    assert [row[0] for row in ran.rows] == ["a"]
    assert rejects == [
        (3, "`IC50 (nM)` has no value"),
        (4, "`IC50 (nM)` is not a number: '~10'"),
        (5, "`100 / IC50 (nM)` divides by zero"),
        (7, "`IC50 (nM)` is not a number: 'nan'"),
    ]
    guarded = run(path, {"filter": "`IC50 (nM)` is None or name not in ['c', 'f'] and `IC50 (nM)` > 10"})
    assert ([row[0] for row in guarded.rows], guarded.records["rejected"]) == (["b", "e"], 0)


def test_a_huge_power_costs_only_its_record(tmp_path):
    path = write_json(tmp_path / "in.jsonl", [{"a": 1}, {"a": 9}])
    assert dropped_records(tmp_path, path, {"filter": "a ** 9 ** 9 > 0"})[1] == [
        (2, "`a ** 9 ** 9` is not a finite number")
    ]


def test_large_integers_compare_exactly(tmp_path):
    big = 2**60
    path = write(tmp_path / "in.csv", "n", big, big + 1, 0.5)
    for expression in f"n == {big + 1}", f"n > {big}", f"n in [{big + 1}]":
        assert run(path, {"filter": expression}).rows == [[str(big + 1)]]


def test_the_cause_names_the_condition_the_value_and_the_gap(tmp_path):
    path = write(tmp_path / "in.csv", "w,s,ok", "512.5,x,true", "90,x,true", "200,y,true", "200,x,false", "200,x,1")
    _, dropped = dropped_records(tmp_path, path, {"filter": "100 <= w <= 500 and s == 'x' and ok"}, kind="filtered")
    assert dropped == [
        (2, "fails w <= 500: w is 512.5, 12.5 over"),
        (3, "fails 100 <= w: w is 90, 10 under"),
        (4, "fails s == 'x': s is 'y'"),
        (5, "fails ok: ok is 'false'"),
    ]


def test_times_compare_with_text(tmp_path):
    days = pa.array([0, 86400, 2 * 86400], pa.timestamp("s", "UTC"))
    parquet.write_table(pa.table({"n": [1, 2, 3], "time": days}), path := str(tmp_path / "in.parquet"))
    ran = run(path, {"filter": "'1970-01-01 00:01' < time <= '1970-01-02T01:00+01:00'"}, {"select": "n"})
    assert ran.rows == [["2"]]
    with pytest.raises(UsageError, match="compares a time with 'May'"):
        run(path, {"filter": "time > 'May'"})


@pytest.mark.parametrize(
    "stage", [{"filter": "prise > 1"}, {"select": "prise"}, {"top": "prise"}, {"group_by": "prise"}]
)
def test_an_unknown_column_is_refused_with_the_nearest(tmp_path, stage):
    with pytest.raises(UsageError, match="did you mean `Price`"):
        run(write(tmp_path / "in.csv", "name,Price", "a,1"), stage)


def test_a_named_descriptor_is_computed(tmp_path):
    path = write(tmp_path / "in.smi", *nci_lines()[:60])
    wanted = [line.split("\t")[1] for line, mol in rdkit_molecules(nci_lines()[:60]) if Descriptors.MolWt(mol) < 200]
    assert [row[1] for row in run(path, {"filter": "mw < 200"}).rows] == wanted


def test_select_orders_and_renames(tmp_path):
    path = write_json(tmp_path / "in.jsonl", [{"a": 1, "b": "x", "c as d": 2.5}])
    stages = [{"select": ["b as a", "a as b", "`c as d`"]}, {"filter": "b == 1"}]
    assert [list(each.items()) for each in results(tmp_path, path, *stages)] == [
        [("a", "x"), ("b", 1), ("c as d", 2.5)]
    ]
    with pytest.raises(UsageError, match="names the column `b`"):
        run(path, {"select": "a"}, {"top": "b"})
    with pytest.raises(ValidationError, match="two columns would be called `a`"):
        run(path, {"select": "a, b as a"})


def test_selected_molecules_stay_molecules(tmp_path):
    table = write(tmp_path / "in.csv", "smiles,id,code,price", "CCO,1,E1,5", "c1ccccc1,2,B2,7")
    run(table, output=(whole := str(tmp_path / "whole.sdf")))
    for number, path in enumerate((table, whole)):
        stages = [{"select": "smiles, code as id, price as cost"}, {"search": "[OH]"}, {"limit": 5}]
        run(path, *stages, output=(sd := str(tmp_path / f"{number}.sdf")))
        (mol,) = Chem.SDMolSupplier(sd)
        assert (Chem.MolToSmiles(mol), mol.GetProp("_Name"), mol.GetPropsAsDict()) == ("CCO", "E1", {"cost": 5})
        run(path, {"select": "smiles"}, output=str(smi := tmp_path / f"{number}.smi"))
        assert smi.read_text() == "CCO\nc1ccccc1\n"


@pytest.mark.parametrize("stage", [{"filter": "lvel == 'error'"}, {"select": "lvel"}, {"group_by": "lvel"}])
def test_a_column_that_no_record_has_is_named(tmp_path, stage):
    records = [{"level": "error"}] * 3000
    absent = run(write_json(tmp_path / "in.jsonl", records), stage, {"limit": 9000})
    assert absent.report["warnings"] == ["a stage names the column `lvel`, which no record has"]
    late = run(write_json(tmp_path / "in.jsonl", [*records, {"lvel": "error"}]), stage, split_size=20_000)
    assert late.report["warnings"] == []

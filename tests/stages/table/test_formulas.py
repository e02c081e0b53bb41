"""`EXPRESSION as NAME` in the stages that take columns."""

import pytest
from rdkit import Chem
from rdkit.Chem import Descriptors
from support import molbag, run, write
from support.records import results, write_json

from molbag.errors import UsageError


@pytest.fixture
def table(folder):
    return write("in.csv", "id,a,b,a-b,x as y", "p,6,2,one,3", "q,1,4,two,2", "r,9,4,three,1")


def test_select_works_each_column_out_from_the_input(table, folder):
    rows = results(folder, table, {"select": "a / b as a, a as b, b in [1, 2] as is_low"})
    assert rows == [{"a": a / b, "b": str(a), "is_low": b <= 2} for a, b in ((6, 2), (1, 4), (9, 4))]


def test_a_column_whose_name_reads_as_a_formula_is_that_column(table):
    assert run(table, {"select": "a-b as name, a - b as difference"}).rows == [
        ["one", "4"],
        ["two", "-3"],
        ["three", "5"],
    ]
    assert [row[0] for row in run(table, {"sort": "x as y"}).rows] == ["r", "q", "p"]


def test_so_is_a_tag_that_only_late_records_have(folder):
    write_json("in.jsonl", [{"id": n} for n in range(9000)] + [{"cas-no": "64-17-5"}])
    assert run("in.jsonl", {"select": "cas-no as cas"}).rows[-1] == ["64-17-5"]


def test_group_by_hides_no_column(table, folder):
    rows = results(folder, table, {"group_by": {"keys": "a // 5 as a", "sum": ["a", "a * b as product"]}})
    assert rows == [
        {"a": 0, "count": 1, "sum_a": 1, "sum_product": 4},
        {"a": 1, "count": 2, "sum_a": 15, "sum_product": 48},
    ]


def test_top_adds_the_column(folder):
    write("in.csv", "smiles,id,score", "CCCCCC,a,-6", "CC,b,-4", "CCO,c,-9")
    rows = results(folder, "in.csv", {"top": {"by": "-score / mw as efficiency", "count": 2}})
    expected = [
        ("c", 9 / Descriptors.MolWt(Chem.MolFromSmiles("CCO"))),
        ("b", 4 / Descriptors.MolWt(Chem.MolFromSmiles("CC"))),
    ]
    assert [(row["id"], row["efficiency"]) for row in rows] == expected
    assert list(rows[0]) == ["smiles", "id", "score", "mw", "efficiency"]


def test_sort_takes_them_for_its_groups_too(table):
    done = molbag("sort", "0 - a as down", table, "--per", "b > 2 as is_high", "--then", "select: id, down, is_high")
    assert done.stdout == "p\t-6\tfalse\nr\t-9\ttrue\nq\t-1\ttrue\n"


@pytest.mark.parametrize("stage", ["select", "group_by", "top", "sort", "describe"])
def test_an_unknown_column_is_refused(table, stage):
    with pytest.raises(UsageError, match="names the column `c`"):
        run(table, {stage: "a + c as d"})

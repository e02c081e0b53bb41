"""Decimal commas, and numbers that are only bounds."""

import random

import pytest
from support import run, write
from support.records import dropped_records, results


def outcome(tmp_path, path, *stages):
    ran, rejects = dropped_records(tmp_path, path, *stages)
    return [row[1] for row in ran.rows], [reason for _, reason in rejects]


def saved(tmp_path, separator, *cells, other="x"):
    rows = (separator.join(["CCO", f"m{at}", f'"{cell}"', other]) for at, cell in enumerate(cells))
    return write(tmp_path / "in.csv", separator.join(["smiles", "id", "v", "other"]), *rows)


@pytest.mark.parametrize("separator", ";\t|")
def test_decimal_commas(tmp_path, separator):
    path = saved(tmp_path, separator, "-1,5", "0,25", "\N{MINUS SIGN}2", "151,165", "1,5E-3", "<-0,5")
    assert outcome(tmp_path, path, {"filter": "v < 0"}) == (["m0", "m2", "m5"], [])
    assert outcome(tmp_path, path, "dedupe", {"filter": "v == -1.5"}) == (["m0"], [])
    assert outcome(tmp_path, path, {"sort": "v"}) == (
        ["m2", "m0", "m4", "m1", "m3"],
        ["`v` is not a number: '<-0,5'; it is only a bound"],
    )
    typed = results(tmp_path, {"path": path, "columns": {"v": "number"}})
    assert [each["v"] for each in typed] == [-1.5, 0.25, -2, 151.165, 0.0015]


@pytest.mark.parametrize(
    ("separator", "cells", "other", "cause"),
    [
        ("\t", ["7", "1,200"], "1,2", "its comma could mark decimals or thousands"),
        (";", ["7.5", "1,200"], "x", "its comma could mark decimals or thousands"),
        (";", ["7,5", "1.200"], "x", "its point could mark decimals or thousands"),
        (",", ["7", "1,5"], "x", "a file that is separated by commas needs decimal points"),
    ],
)
def test_an_ambiguous_mark_is_rejected(tmp_path, separator, cells, other, cause):
    kept, rejects = outcome(tmp_path, saved(tmp_path, separator, *cells, other=other), {"filter": "v > 0"})
    assert (kept, rejects) == (["m0"], [f"`v` is not a number: {cells[1]!r}; {cause}"])


def test_thousands_that_can_be_read_in_one_way(tmp_path):
    path = saved(tmp_path, "\t", "1,234.5", "1.234,5", "1\xa0234,5", "1'234.5", "-1,234,567", "12 34", "1,23.4")
    assert [each["v"] for each in results(tmp_path, {"path": path, "columns": {"v": "number"}})] == [
        *[1234.5] * 4,
        -1234567,
    ]


def test_with_semicolons_one_column_shows_the_mark_of_all(tmp_path):
    assert outcome(tmp_path, saved(tmp_path, ";", "1,200", other="0,5"), {"filter": "v < 2"}) == (["m0"], [])


@pytest.mark.parametrize(
    ("cell", "expression", "answer"),
    [
        ("<0.5", "v < 100", True),
        ("<0.5", "v < 0.5", True),
        ("<=0.5", "v < 0.5", None),
        ("≤ 0.5", "0.5 >= v", True),
        ("<0.5", "v < 0.1", None),
        ("> 10000", "v < 100", False),
        (">10000", "not v <= 10000", True),
        (">=10", "v == 10", None),
        (">10", "v != 10", True),
        (">10000", "v / 1000 > 5", True),
        ("<-3", "abs(v) > 2", True),
        ("<3", "abs(v) > 2", None),
        (">10", "-v < -5", True),
        (">10", "1 / v < 0.2", True),
        ("<10", "1 / v > 0.05", None),
        (">10", "v % 3 < 1", None),
        (">10", "v in [1, 2]", False),
        (">10", "v in [1, 20]", None),
    ],
)
def test_a_bound_answers_where_it_can(tmp_path, cell, expression, answer):
    path = saved(tmp_path, ",", cell, "7")
    kept, rejects = outcome(tmp_path, path, {"filter": expression})
    assert ("m0" in kept, len(rejects)) == (bool(answer), answer is None)
    assert all("a bound leaves" in reason and cell in reason for reason in rejects)


@pytest.mark.slow
def test_an_answer_from_a_bound_holds_for_every_value_within_it(tmp_path):
    rng = random.Random(3)
    bounds = [(relation, limit) for relation in ("<", "<=", ">", ">=") for limit in (-4, 0, 2, 5)]
    path = saved(tmp_path, ",", "1", *(f"{relation}{limit}" for relation, limit in bounds))
    decided = 0
    for _ in range(40):
        term = rng.choice(["v", "-v", "abs(v)", "v * -2", "3 - v", "v * v", "7 / (abs(v) + 1)", "v // 2", "v ** 2"])
        expression = f"{term} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {rng.randint(-5, 6)}"
        for row in run(path, {"filter": {"expression": expression, "annotate": "why"}}).rows[1:]:
            relation, limit = bounds[int(row[1][1:]) - 1]
            within = [v / 2 for v in range(-60, 60) if eval(f"{v / 2} {relation} {limit}")]
            assert {eval(expression, {"v": v}) for v in within} == {not row[2]}, (expression, relation, limit)
            decided += 1
    assert decided > 100


def test_a_tag_with_a_descriptors_name_may_have_a_decimal_comma(tmp_path):
    run(write(tmp_path / "in.tsv", "smiles\tid\tmw", "CCO\ta\t81,5", "CCO\tb\t"), output=str(tmp_path / "in.sdf"))
    assert outcome(tmp_path, str(tmp_path / "in.sdf"), {"filter": "mw == 81.5"}) == (["a"], [])


def test_such_a_tag_may_be_a_bound(tmp_path):
    rows = "CCO\ta\t<0.5", "CCO\tb\t", "CCO\tc\t30"
    run(write(tmp_path / "in.tsv", "smiles\tid\tclogp", *rows), output=str(tmp_path / "in.sdf"))
    assert outcome(tmp_path, str(tmp_path / "in.sdf"), {"filter": "clogp < 20"}) == (["a", "b"], [])


@pytest.mark.parametrize("separator", ";\t")
def test_a_renamed_column_is_not_misread(tmp_path, separator):
    path = saved(tmp_path, separator, "0,5", "1.200")
    kept, rejects = outcome(tmp_path, path, {"select": "smiles, id, v as x"}, {"filter": "x < 2"})
    assert (kept, len(rejects)) == (["m0"], 1)


def test_locants_show_no_decimal_mark(tmp_path):
    assert outcome(tmp_path, saved(tmp_path, ";", "180.159", other="2,4"), {"filter": "v < 200"}) == (["m0"], [])

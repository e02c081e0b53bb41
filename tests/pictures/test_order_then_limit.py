"""The rows that a `limit` never asks for are its own drops, and not those of the stage before it."""

from pathlib import Path

import pytest
from support import run, write


@pytest.mark.parametrize("order", [{"sort": "id"}, {"similar": {"smiles": "C", "threshold": 0}}])
def test_the_page_blames_the_limit(folder, order):
    run(write("in.smi", "CCO 3", "CCN 1", "CCC 2"), order, {"limit": 1}, report="report.html")
    assert "past the limit" in Path("report.html").read_text()


@pytest.mark.parametrize("split_size", [100, 100_000])
@pytest.mark.parametrize(("stage", "left"), [({"dedupe": "k"}, 70), ({"group_by": "k"}, 70), ({"sort": "k"}, 200)])
def test_the_rows_past_a_limit_are_not_charged_to_the_stage_before(folder, stage, left, split_size):
    write("in.csv", "k,v", *(f"{number % 70},{number}" for number in range(200)))
    stages = run("in.csv", stage, {"limit": 50}, split_size=split_size).report["stages"]
    assert [(each["in"], each["out"]) for each in stages] == [(200, left), (left, 50)]

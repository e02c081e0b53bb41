"""A stage that keeps all records has no objection of its own to those that a later `limit` never asks for."""

from pathlib import Path

import pytest
from support import run, write


@pytest.mark.parametrize("order", [{"sort": "id"}, {"similar": {"smiles": "C", "threshold": 0}}])
def test_the_page_blames_the_limit(folder, order):
    run(write("in.smi", "CCO 3", "CCN 1", "CCC 2"), order, {"limit": 1}, report="report.html")
    assert "past a later limit" in Path("report.html").read_text()

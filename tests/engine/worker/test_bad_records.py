"""One bad record costs one record, and too many stop the run."""

from pathlib import Path

import pytest
from support import json_lines, run, write

from molbag.errors import MolbagError

CHILDREN = {"cluster": {"workers": 1}, "rejects": "bad.jsonl"}


def rejects():
    return [(each["line"], each["id"], each["stage"], each["reason"]) for each in json_lines("bad.jsonl")]


@pytest.mark.slow
def test_a_molecule_that_crashes_rdkit(folder):
    write("canonical.py", "from rdkit import Chem", "def works(record): return Chem.MolToSmiles(record.mol)")
    write("in.smi", "CCO a", f"{'C' * 20000} chain", "CCN b")
    ran = run("in.smi", {"keep": "canonical.py:works"}, **CHILDREN)
    assert [row[1] for row in ran.rows] == ["a", "b"]
    ((*place, reason),) = rejects()
    assert place == [2, "chain", "keep"]
    assert "crashed" in reason or "memory" in reason


def test_a_match_that_hangs_rdkit(folder):
    write("in.smi", "CCO a", f"{'C' * 60}.[U] slow", f"{'C' * 9}[Xe] b")
    ran = run("in.smi", {"search": "C.C.C.C.C.C.C.C.[Xe]"}, record_timeout=1, kernel="never", **CHILDREN)
    assert [row[1] for row in ran.rows] == ["b"]
    assert rejects() == [(2, "slow", "search", "took longer than the record timeout (1 s)")]
    assert ran.report["rejects"]["over_time_or_memory"] == 1


def test_a_molecule_that_exhausts_memory(folder):
    write("in.smi", "CCO a", f"C1{'C' * 14000}1 ring", "CCN b")
    write("hog.py", "import time", "def hog(record): return record['id'] != 'ring' or (b'1' * 10**9, time.sleep(1000))")
    ran = run("in.smi", {"keep": "hog.py:hog"}, kernel="never", max_memory="1GB", **CHILDREN)
    assert [row[1] for row in ran.rows] == ["a", "b"]
    assert [(line, reason) for line, *_, reason in rejects()] == [(2, "took more memory than the worker has (1 GB)")]


def test_a_child_that_is_killed_from_outside_costs_no_record(folder):
    code = "import os, pathlib\ndef once(record, mark):\n  if not os.path.exists(mark):\n    pathlib.Path(mark).touch()"
    write("kill.py", code, "    os.kill(os.getpid(), 9)", "  return True")
    ran = run(write("in.smi", "CCO a"), {"keep": {"function": "kill.py:once", "args": {"mark": "died"}}}, **CHILDREN)
    assert Path("died").exists()
    assert ran.rows == [["CCO", "a"]]


@pytest.mark.parametrize(("limit", "stops"), [(2, True), (3, False), ("0.2%", True), ("0.3%", False)])
def test_max_rejects(nci, limit, stops):
    if stops:
        with pytest.raises(MolbagError, match=r"max_rejects is .* nci\.smi, line 1: "):
            run("nci.smi", "count", max_rejects=limit)
    else:
        assert run("nci.smi", "count", max_rejects=limit).printed == "1200\n"


@pytest.mark.parametrize("split_size", ["2KB", "1MB"])
def test_a_run_that_rejects_nearly_everything_stops_early(folder, split_size):
    write("in.smi", *["CCO good"] * 20, *["CC(C)(C)(C)C bad"] * 3000)
    with pytest.raises(MolbagError, match=r"980 of the first 1,000 .* line 21: Explicit valence"):
        run("in.smi", output="out.csv", split_size=split_size)
    assert not Path("out.csv").exists()
    assert run("in.smi", "count", max_rejects="100%").printed == "20\n"


def test_a_run_that_rejects_everything_fails(folder):
    with pytest.raises(MolbagError, match="every record was rejected"):
        run(write("in.smi", "CC(C)(C)(C)C a", "c1cccc1 b"), "count", rejects="bad.jsonl")
    assert len(rejects()) == 2

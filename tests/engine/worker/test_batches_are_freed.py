"""A batch's columns go when it is done. In a cycle they would wait for a full collection, which comes rarely."""

import gc

import pyarrow as pa
import pytest
from support import run, write

from molbag.engine.worker.runner import Runner


def holds_arrays(each):
    return any(isinstance(held, pa.Array | pa.ChunkedArray | pa.Table) for held in gc.get_referents(each))


@pytest.mark.parametrize(
    "stage",
    [
        {"filter": "a < 1 or not (a in [3, 4] and name == 'x') or mw > 50"},
        {"search": "CN"},
        {"descriptors": "mw"},
        {"dedupe": {"key": "name"}},
        {"top": {"by": "a", "count": 2}},
        {"group_by": "name"},
        {"tokenize": "name"},
        {"map": "mine.py:same"},
        "standardize",
    ],
    ids=lambda stage: stage if isinstance(stage, str) else next(iter(stage)),
)
@pytest.mark.usefixtures("in_process")
def test_no_columns_are_left_in_cycles(folder, monkeypatch, stage):
    write("mine.py", "def same(record): return record")
    write("in.csv", "smiles,a,name", "CCO,0,x", "CCN.Cl,3,x", "CCC,many,y", "C(C,1,z")
    left, work = [], Runner.run

    def watched(*arguments):
        gc.collect()
        gc.set_debug(gc.DEBUG_SAVEALL)
        try:
            result = work(*arguments)
            gc.collect()
            left.append([type(each).__name__ for each in gc.garbage if holds_arrays(each)])
        finally:
            gc.set_debug(0)
            gc.garbage.clear()
        return result

    monkeypatch.setattr(Runner, "run", watched)
    run("in.csv", stage, output="out.csv", filtered="filtered.jsonl", max_rejects="100%")
    assert left
    assert not any(left)

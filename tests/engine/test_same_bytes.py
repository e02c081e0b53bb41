"""The stages that take several passes give the same bytes after a resume, on a cluster, and as a Dask bag."""

import pytest
from support import files_in, nci_lines, run, write
from support.records import results, shrink_memory

import molbag
from molbag.engine.resume.checkpoint import Checkpoint
from molbag.errors import ResumableError
from molbag.stages.lookup import choice

STAGES = {
    "join": {"join": {"with": "scores.csv", "key": "id", "how": "left"}},
    "shuffled join": {"join": {"with": "scores.csv", "key": "id"}},
    "not_in": {"not_in": "stock.smi"},
    "shuffled only_in": {"only_in": "stock.smi"},
    "collect": {"dedupe": {"key": "formula", "collect": ["id", "source_line"]}},
    "MaxMin": {"diverse": 20},
    "leaders": {"diverse": {"threshold": 0.3, "label": "cluster"}},
    "split": {"split": {"by": "scaffold"}},
    "median": {"group_by": {"keys": "rings", "median": "mw", "list": "id"}},
    "describe": {"describe": ["mw", "tpsa"]},
    "stereoisomers": {"stereoisomers": 4},
}


@pytest.fixture(params=STAGES)
def stage(request, folder, monkeypatch):
    lines = nci_lines()[:150]
    write("in.smi", *lines)
    write("stock.smi", *lines[::3])
    write("scores.csv", "id,score", *(f"{line.split()[1]},{at}" for at, line in enumerate(lines[::2])))
    shrink_memory(monkeypatch)
    if request.param.startswith("shuffled"):
        monkeypatch.setattr(choice, "LARGEST_BROADCAST", -1)
    return STAGES[request.param]


def parts_in(folder):
    return [data for name, data in sorted(files_in(folder).items()) if name.endswith(".csv")]


def arranged(name):
    return {"path": f"{name}.csv/", "records_per_file": 40}


@pytest.mark.parametrize("share_done", [0.3, 1])
def test_after_a_resume(stage, monkeypatch, share_done):
    save, saved, most = Checkpoint.save, [], [float("inf")]

    def save_until_the_disk_is_full(checkpoint, result, ends_stream):
        saved.append(result.key)
        if len(saved) >= most[0]:
            raise ResumableError("the disk is full")
        save(checkpoint, result, ends_stream)

    with monkeypatch.context() as faulty:
        faulty.setattr(Checkpoint, "save", save_until_the_disk_is_full)
        whole = run("in.smi", stage, output=arranged("whole"), split_size=700)
        most[0] = len(saved) + max(2, int(share_done * len(saved)))
        with pytest.raises(ResumableError):
            run("in.smi", stage, output=arranged("resumed"), split_size=700)
    resumed = run("in.smi", stage, output=arranged("resumed"), split_size=700, resume=True)
    assert resumed.report["splits"]["resumed"] > 0
    assert resumed.report["records"] == whole.report["records"]
    assert parts_in("resumed.csv") == parts_in("whole.csv") != []


def test_on_a_cluster(stage, cluster):
    run("in.smi", stage, output=arranged("here"))
    run("in.smi", stage, output=arranged("there"), split_size=1500, cluster={"scheduler": cluster.address})
    assert parts_in("there.csv") == parts_in("here.csv") != []


@pytest.mark.filterwarnings("ignore:`stereoisomers` gave only")
def test_as_a_bag(stage, folder, monkeypatch):
    monkeypatch.setattr("molbag.engine.collections.children._IDLE_SECONDS", 0)
    records = molbag.read("in.smi").then(stage).to_bag().compute(scheduler="sync")
    assert records == results(folder, "in.smi", stage)

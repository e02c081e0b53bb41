"""What the tests of the general stages share."""

import json

import pytest

from molbag.engine.client import collectors
from molbag.engine.plan import sinks
from molbag.engine.shuffle import ranges, workers
from molbag.stages.whole_input import stored

from .files import json_lines, write
from .running import CLUSTER, run


def write_json(path, records):
    return write(path, *map(json.dumps, records))


def results(tmp_path, input, *stages, **settings):
    """The job's records, by way of a JSON lines file."""
    run(input, *stages, output=str(output := tmp_path / "results.jsonl"), overwrite=True, **settings)
    return json_lines(output)


def dropped_records(tmp_path, input, *stages, kind="rejects", **settings):
    """The run, and `(line, reason)` of each rejected or filtered record."""
    ran = run(input, *stages, **{kind: str(path := tmp_path / f"{kind}.jsonl")}, **settings)
    return ran, [(each["line"], each["reason"]) for each in json_lines(path)]


@pytest.fixture(params=["in memory", "through buckets"])
def any_memory(request, monkeypatch):
    """Makes a few hundred records as hard to hold as many millions."""
    if request.param == "through buckets":
        shrink_memory(monkeypatch)


def shrink_memory(monkeypatch):
    monkeypatch.setitem(CLUSTER, "workers", 0)  # a child would not see these limits
    monkeypatch.setattr(ranges, "BUCKET_BYTES", 2000)
    monkeypatch.setattr(ranges, "MOST_RANGES", 4)
    monkeypatch.setattr(stored, "CHUNK_BYTES", 700)
    monkeypatch.setattr(sinks, "LARGEST_FOLDED", 600)
    monkeypatch.setattr(collectors, "MOST_UNSTORED", 1000)
    monkeypatch.setattr(workers, "MOST_ROWS", 70)

"""The way in which splits are shared out among tasks changes neither a result nor the memory that it needs."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest
from support import run, write

from molbag.engine.clusters import dispatch, local
from molbag.engine.shuffle import ranges
from molbag.engine.worker import task
from molbag.formats import blocks

LARGE = 2**53
KEYS = [LARGE, LARGE + 1] * 100 + [0.5] * 200 + ["text"] * 200


@pytest.fixture
def mixed_keys(folder):
    """Lines of one length, so that each split of 4,000 bytes has keys of one type."""
    return write("in.jsonl", *(json.dumps({"k": key, "n": 1}).ljust(39) for key in KEYS))


@pytest.mark.parametrize("folded", [2, 3, 4, 6])
def test_large_integers_stay_apart_whatever_is_folded_together(mixed_keys, monkeypatch, folded):
    monkeypatch.setattr(dispatch, "_pace_for", lambda *_, **__: dispatch._Pace(6, 6, folded))
    ran = run(mixed_keys, {"group_by": "k"}, split_size=4000)
    assert {key: int(count) for key, count in ran.rows[-4:]} == Counter(map(str, KEYS))


def test_large_integers_stay_apart_whatever_is_shuffled_together(mixed_keys, monkeypatch):
    monkeypatch.setattr(ranges, "_MOST_IN_A_GROUP", 4)
    ran = run(mixed_keys, {"top": {"by": "n", "per": "k", "count": 1}}, split_size=4000)
    assert ran.records["kept"] == len(set(KEYS))


def test_a_task_does_not_hold_the_partial_tables_of_a_whole_gzip(folder, monkeypatch):
    keys = [f"key{number % 700:04}" for number in range(2000)]
    for number in range(6):
        Path(f"{number}.csv.gz").write_bytes(gzip.compress("\n".join(["k,n", *(f"{k},1" for k in keys)]).encode()))
    held, call = [], task.PassFunction.__call__

    def watched(function, argument):
        entries = call(function, argument)
        held.append(len(entries[0].value.values) if function.summaries else 0)
        return entries

    monkeypatch.setattr(task.PassFunction, "__call__", watched)
    monkeypatch.setattr(task, "MOST_RETURNED", 1)
    run("*.csv.gz", {"group_by": "k"}, split_size="4KB", output="out.csv")
    assert Path("out.csv").read_text().split()[1:] == [f"{k},{6 * n}" for k, n in sorted(Counter(keys).items())]
    assert max(held) == 1


def test_limit_on_a_cluster_does_not_fail_for_damage_past_its_last_record(folder, monkeypatch, in_process):
    monkeypatch.setattr(local.InProcess, "is_local", False)
    monkeypatch.setattr(blocks, "RECORD_LIMIT", 100_000)
    write("in.csv", "k,n", *(f'"key {number}",1' for number in range(20_000)), "x" * 300_000)
    assert run("in.csv", {"limit": 2}, split_size="4KB").records["kept"] == 2

"""A result does not depend on which records share a partition or a split."""

import json
import math

import dask.bag
import pytest
from support import write

import molbag

KEYS = ["a", math.nan, math.nan, 1, 1.0, "1", 2.5, True, math.nan, "true"]
RECORDS = [{"row": row, "key": key} for row, key in enumerate(KEYS)]
DISTINCT = [0, 1, 2, 3, 6, 7, 8]  # a missing key duplicates nothing
COUNTS = {"1": 3, "2.5": 1, "a": 1, "true": 2, None: 3}


def assert_keys_are_told_apart(start, **settings):
    distinct = start.then(molbag.Dedupe(key="key")).run(workers=0, **settings).to_arrow()
    assert distinct["row"].to_pylist() == DISTINCT
    groups = start.then(molbag.GroupBy(keys="key")).run(workers=0, **settings).to_arrow()
    assert {group["key"]: group["count"] for group in groups.to_pylist()} == COUNTS


@pytest.mark.parametrize("size", [1, 2, 10])
def test_keys_of_mixed_types_in_a_bag(folder, size):
    assert_keys_are_told_apart(molbag.from_bag(dask.bag.from_sequence(RECORDS, partition_size=size)))


@pytest.mark.parametrize("split_size", [20, 70, 1000])
def test_keys_of_mixed_types_in_json_lines(folder, split_size):
    assert_keys_are_told_apart(molbag.read(write("a.jsonl", *map(json.dumps, RECORDS))), split_size=split_size)


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ("dedupe", ["CCO", "N"]),
        ("uuid", ["CCO", "OCC", "N"]),
        ({"sort": "mw"}, ["N", "CCO", "OCC"]),
        ({"limit": 2}, ["CCO", "OCC"]),
    ],
)
def test_a_bag_with_empty_partitions(folder, stage, expected):
    bag = dask.bag.from_sequence(["", "CCO", "", "OCC", "N", ""], partition_size=1).filter(None)
    assert molbag.from_bag(bag).then(stage).run(workers=0).to_arrow()["smiles"].to_pylist() == expected


@pytest.mark.parametrize("partitions", [1, 2, 4])
def test_whole_numbers_in_lists_are_one_key(partitions):
    records = dask.bag.from_sequence([{"k": [1]}, {"k": [1.5]}, {"k": [1]}, {"k": [1.0]}], npartitions=partitions)
    assert len(molbag.from_bag(records).then({"dedupe": "k"}).to_bag().compute(scheduler="sync")) == 2

"""Texts are hashed and sorted as Python's own dict and sort would have it."""

import random

import numpy as np
import pyarrow as pa
import pytest

from molbag.stages.columns.text_keys import hashes_of, sorted_rows
from molbag.stages.columns.values import groups_of


def texts(count, start, seed=1):
    """Of many lengths, with zero bytes, and often the start of another."""
    chance = random.Random(seed)
    return [start + "".join(chance.choices("\0abé", k=chance.choice([0, 1, 7, 8, 9, 16, 30]))) for _ in range(count)]


@pytest.mark.parametrize("start", ["", "ZINC000", "x" * 100])
@pytest.mark.parametrize("direction", ["ascending", "descending"])
def test_the_sort_is_stable_and_by_bytes(start, direction):
    keys = texts(3000, start)
    table = pa.table({"key": pa.array(["before", *keys], pa.large_string())})[1:]
    expected = sorted(range(len(keys)), key=lambda row: keys[row].encode(), reverse=direction == "descending")
    assert sorted_rows(table, [("key", direction)]).tolist() == expected


def test_later_columns_settle_ties():
    keys = texts(3000, "")
    table = pa.table({"key": pa.array(keys, pa.large_string()), "row": range(len(keys))})
    expected = sorted(range(len(keys)), key=lambda row: (keys[row].encode(), -row))
    assert sorted_rows(table, [("key", "ascending"), ("row", "descending")]).tolist() == expected


def test_a_hash_depends_on_its_text_alone_and_spreads_like_texts():
    keys = [*texts(10_000, ""), *(f"CHEMBL{number}" for number in range(10_000))]
    hashes = hashes_of(pa.array(keys, pa.large_string()))
    assert hashes_of(pa.array(keys[::-1], pa.large_string())[1:]).tolist() == hashes[-2::-1].tolist()
    assert len(set(hashes.tolist())) == len(set(keys))
    assert np.bincount((hashes[10_000:] % 16).astype(int)).min() > 500


def test_the_few_repeats_among_many_texts_are_found():
    keys = [f"molecule number {number}" for number in range(40_000)]
    keys += random.Random(1).choices(keys, k=500)
    groups, firsts = groups_of([pa.array(keys, pa.large_string())], len(keys))
    first_of = {key: row for row, key in reversed(list(enumerate(keys)))}
    assert firsts[groups].tolist() == [first_of[key] for key in keys]

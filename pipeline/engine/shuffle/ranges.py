"""Sorts rows into ranges of keys, in bounded memory, through files that the workers write and read.

Samples of the keys give the splitters between the buckets, or else a hash of each key names its bucket. A task takes a
group of tables that fits in memory, cuts it at up to 63 splitters, and stores the slices in one file. The slices of
each range are then grouped and cut again, until every range is one bucket. So the number of slices grows with the data,
and not with its square.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from ...records.tables import from_bytes, only_chunk, to_bytes
from ...records.unify import unify_schemas
from ...stages.columns.text_keys import hashes_of, sorted_rows
from ...stages.columns.values import key_types, united
from ...stages.whole_input.interface import Order, ShuffleInput
from ...stages.whole_input.stored import StoredTable, load, store
from ...storage.location import Location

T = TypeVar("T")
Sized = TypeVar("Sized", ShuffleInput, StoredTable)
Shrink = Callable[[pa.Table], pa.Table]
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
Load = Callable[[], list[pa.Table]]

BUCKET = "bucket:"
BUCKET_BYTES = 16 * 1024**2
MOST_RANGES = 64
"""How many one task cuts its rows into."""
_BUCKETS_IN_A_GROUP = 2
_MOST_IN_A_GROUP = 256
_SAMPLES_A_BUCKET = 32
_FEW = 4
"""So few tables, each already shrunk, seldom have enough in common to repay shrinking them together."""


@dataclass
class _Range:
    buckets: range
    tables: list[StoredTable] = field(default_factory=list)
    unstored: Sequence[Load] = ()
    """Groups of the inputs themselves."""

    def groups(self) -> Sequence[Load]:
        return self.unstored or [partial(load, group) for group in _in_groups(self.tables)]


class _Sampled(NamedTuple):
    shrunk: list[StoredTable]
    schema: bytes
    keys: bytes


@dataclass(frozen=True)
class Shuffle:
    map: Map
    folder: Location
    order: Order
    shrink: Shrink | None = None

    def reduced(self, inputs: Sequence[ShuffleInput], reduce: Callable[[pa.Table], T]) -> list[T]:
        groups = _in_groups(inputs)
        shrink = self.shrink if len(inputs) > _FEW * len(groups) else None
        sample = partial(_sample, self.folder, self.order, shrink, BUCKET_BYTES / _SAMPLES_A_BUCKET)
        sampled: list[_Sampled] = [*chain.from_iterable(self.map(sample, groups))]
        schema = unify_schemas(from_bytes(each).schema for each in dict.fromkeys(each.schema for each in sampled))
        splitters = self._splitters(sampled, schema)
        whole = _Range(range(len(splitters) + 1), [table for each in sampled for table in each.shrunk])
        whole.unstored = [] if shrink else [partial(_load_inputs, group) for group in groups]
        return self._reduce_all(self._cut_all([whole], splitters, schema), reduce, schema)

    def hashed(self, inputs: Sequence[ShuffleInput], key: str, reduce: Callable[[pa.Table], T]) -> list[T]:
        """The order must be by `BUCKET`."""
        count = max(1, math.ceil(sum(each.size for each in inputs) / BUCKET_BYTES))
        groups = [partial(_with_buckets, key, count, group) for group in _in_groups(inputs)]
        splitters = pa.table({BUCKET: np.arange(1, count, dtype=np.int32)})
        buckets = self._cut_all([_Range(range(count), unstored=groups)], splitters, None)
        return self._reduce_all(list(filter(None, buckets)), partial(_without_buckets, reduce), None)

    def _reduce_all(
        self, buckets: list[list[StoredTable]], reduce: Callable[[pa.Table], T], schema: pa.Schema | None
    ) -> list[T]:
        results = list(self.map(partial(_reduce, reduce, schema), buckets))
        _remove({table.stretch.file for bucket in buckets for table in bucket})
        return results

    def _splitters(self, sampled: list[_Sampled], schema: pa.Schema) -> pa.Table:
        keys = united([from_bytes(each.keys) for each in sampled], pa.schema(schema.field(n) for n, _ in self.order))
        every = np.arange(_SAMPLES_A_BUCKET, len(keys) - _SAMPLES_A_BUCKET // 2, _SAMPLES_A_BUCKET)
        return keys.sort_by(self.order).take(every)

    def cut(
        self, tables: Sequence[StoredTable], splitters: pa.Table, schema: pa.Schema | None
    ) -> list[list[StoredTable]]:
        """The tables of each bucket. A row whose key equals a splitter goes to the bucket after it."""
        return self._cut_all([_Range(range(len(splitters) + 1), list(tables))], splitters, schema)

    def _cut_all(self, ranges: list[_Range], splitters: pa.Table, schema: pa.Schema | None) -> list[list[StoredTable]]:
        while not all(map(_is_bucket, ranges)):
            files = _files_of(ranges)
            ranges = self._cut_once(ranges, splitters, schema)
            _remove(files - _files_of(ranges))
        return [each.tables for each in ranges]

    def _cut_once(self, ranges: list[_Range], splitters: pa.Table, schema: pa.Schema | None) -> list[_Range]:
        finer, groups, takers = [], [], []
        for each in ranges:
            if _is_bucket(each):
                finer.append(each)
                continue
            finer += (parts := [_Range(buckets) for buckets in _divided(each.buckets)])
            between = [part.buckets.start - 1 for part in parts[1:]]
            keys = to_bytes(splitters.take(between)) if between else None
            for group in each.groups():
                groups.append((group, keys))
                takers.append(parts)
        cut = partial(_cut, self.folder, self.order, self.shrink, schema)
        for parts, slices in zip(takers, self.map(cut, groups), strict=True):
            for part, table in zip(parts, slices, strict=True):
                part.tables += [table] if len(table) else []
        return finer


def _is_bucket(each: _Range) -> bool:
    """One key range, and so few tables that a task can fetch them, or such large ones that none can be joined."""
    count = len(each.tables)
    return len(each.buckets) == 1 and not each.unstored and (count <= _MOST_IN_A_GROUP or len(each.groups()) == count)


def _divided(buckets: range) -> list[range]:
    """Into as few parts as the fewest rounds of cutting allow."""
    rounds = max(1, math.ceil(math.log(len(buckets), MOST_RANGES)))
    parts = min(len(buckets), math.ceil(len(buckets) ** (1 / rounds)))
    return [buckets[len(buckets) * part // parts : len(buckets) * (part + 1) // parts] for part in range(parts)]


def _in_groups(items: Sequence[Sized]) -> list[list[Sized]]:
    """Neighbours that fit in memory together."""
    groups: list[list[Sized]] = []
    room = 0
    for item in items:
        if not groups or item.size > room or len(groups[-1]) == _MOST_IN_A_GROUP:
            groups.append([])
            room = _BUCKETS_IN_A_GROUP * BUCKET_BYTES
        groups[-1].append(item)
        room -= item.size
    return groups


def _files_of(ranges: list[_Range]) -> set[Location]:
    return {table.stretch.file for each in ranges for table in each.tables}


def _remove(files: set[Location]) -> None:
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(Location.remove, files))


def _load_inputs(group: list[ShuffleInput]) -> list[pa.Table]:
    return [each.load() for each in group]


def _sample(
    folder: Location, order: Order, shrink: Shrink | None, stride: float, group: list[ShuffleInput]
) -> list[_Sampled]:
    """Takes a key for each `stride` bytes. With `shrink`, neighbours with like keys are first stored as one table."""
    names, sampled = [name for name, _ in order], []
    for _, alike in groupby(_load_inputs(group), lambda table: key_types(table, names)):
        tables = list(alike)
        tables = [shrink(united(tables))] if shrink else tables
        keys = united([table.select(names) for table in tables])
        count = min(len(keys), int(sum(table.nbytes for table in tables) / stride + random.random()))
        keys = keys.take(pa.array(random.sample(range(len(keys)), count), pa.int64()))
        empty = unify_schemas(table.schema for table in tables).empty_table()
        sampled.append(_Sampled(store(folder, tables) if shrink else [], to_bytes(empty), to_bytes(keys)))
    return sampled


def _with_buckets(key: str, count: int, group: list[ShuffleInput]) -> list[pa.Table]:
    return [
        table.append_column(BUCKET, pa.array((hashes_of(only_chunk(table[key])) % np.uint64(count)).astype(np.int32)))
        for table in _load_inputs(group)
    ]


def _without_buckets(reduce: Callable[[pa.Table], T], bucket: pa.Table) -> T:
    return reduce(bucket.drop_columns(BUCKET))


def _cut(
    folder: Location,
    order: Order,
    shrink: Shrink | None,
    schema: pa.Schema | None,
    group: tuple[Load, bytes | None],
) -> list[StoredTable]:
    load_tables, encoded_splitters = group
    table = united(load_tables(), schema)  # numbers that become text have another order
    if encoded_splitters is None:
        return store(folder, [shrink(table) if shrink else table])
    splitters = from_bytes(encoded_splitters)
    # The sort is stable, so each splitter lands just before the rows that equal it.
    ranked = sorted_rows(united([splitters, table.select(splitters.column_names)]), order)
    is_row = ranked >= len(splitters)
    cuts = np.flatnonzero(~is_row) - np.arange(len(splitters))
    table = table.take(ranked[is_row] - len(splitters))
    return store(folder, [table[start:end] for start, end in pairwise([0, *cuts.tolist(), len(table)])])


def _reduce(reduce: Callable[[pa.Table], T], schema: pa.Schema | None, bucket: list[StoredTable]) -> T:
    return reduce(united(load(bucket), schema))

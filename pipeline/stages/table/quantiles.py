"""Exact quantiles and counts of distinct values, for groups of any size.

A table of values has the keys, the number of a `measure`, a value as a `number` or a `text`, and its `count`. These are
sorted into buckets, so that a group may go on from one bucket to the next. Once each bucket knows how many values of
its first and last group lie in others, it can tell which of its own have the wanted ranks. It gives them as a partial
table of `totals`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy, literal, to_mask, to_numpy
from ...records.batch import Rows
from ...records.tables import only_chunk, to_bytes
from ...storage.location import Location
from ..columns.numbers import Numbers
from ..columns.text_keys import sorted_rows
from ..columns.values import as_key, groups_of, texts_of, united
from ..whole_input.interface import ShuffleInput, Workers, ascending
from ..whole_input.stored import Stretch, new_file

QUARTERS = {"q1": 1, "median": 2, "q3": 3}
_MEASURE, _NUMBER, _TEXT, _COUNT = "measure", "number", "text", "count"


class _End(NamedTuple):
    """A bucket's first group or its last."""

    group: list[pa.ChunkedArray]
    values: int


class _Bucket(NamedTuple):
    stretch: Stretch
    first: _End
    last: _End


@dataclass(frozen=True)
class Quantiles:
    keys: tuple[str, ...]
    """The names of the key columns."""
    ranked: tuple[str, ...]
    """The columns whose quartiles are wanted."""
    distinct: tuple[str, ...]
    """Those whose distinct values are counted. They are the measures after the others."""

    def values(self, keys: list[pa.Array], numbers: Sequence[Numbers], others: Sequence[pa.Array]) -> pa.Table:
        texts = [texts_of(as_key(values)) for values in others]
        measures = [(each.present, each.values + 0.0, None) for each in numbers]
        measures += [(to_mask(pc.not_equal(each, literal(""))), np.zeros(len(each)), each) for each in texts]
        tables = [
            pa.table(
                {
                    **dict(zip(self.keys, keys, strict=True)),
                    _MEASURE: from_numpy(np.full(len(present), measure)),
                    _NUMBER: from_numpy(floats),
                    _TEXT: pa.repeat(literal(""), len(present)) if words is None else words,
                    _COUNT: from_numpy(np.ones(len(present), np.int64)),
                }
            ).filter(from_numpy(present))
            for measure, (present, floats, words) in enumerate(measures)
        ]
        return self.merged(united(tables))

    def merged(self, values: pa.Table) -> pa.Table:
        groups, firsts = groups_of([only_chunk(values[name]) for name in self._order()], len(values))
        counts = np.zeros(len(firsts), np.int64)
        np.add.at(counts, groups, to_numpy(only_chunk(values[_COUNT])))
        return values.drop_columns(_COUNT).take(from_numpy(firsts)).append_column(_COUNT, from_numpy(counts))

    def _order(self) -> list[str]:
        return [*self.keys, _MEASURE, _NUMBER, _TEXT]

    def partials(self, values: list[Stretch], workers: Workers) -> list[Stretch]:
        inputs = [ShuffleInput(stretch.table, stretch.size) for stretch in values]
        sort = partial(self._sorted, workers.folder)
        buckets = list(filter(None, workers.shuffle(inputs, ascending(self._order()), sort, self.merged)))
        before = _values_elsewhere([(each.first, each.last) for each in buckets])
        after = reversed(list(_values_elsewhere([(each.last, each.first) for each in reversed(buckets)])))
        return list(workers.map(partial(self._ranked, workers.folder), zip(buckets, before, after, strict=True)))

    def _groups(self, ordered: pa.Table) -> tuple[Rows, Rows]:
        """The first row of each, and how many values it has here."""
        _, firsts = groups_of([only_chunk(ordered[name]) for name in (*self.keys, _MEASURE)], len(ordered))
        return firsts, np.add.reduceat(to_numpy(only_chunk(ordered[_COUNT])), firsts)

    def _sorted(self, folder: Location, bucket: pa.Table) -> _Bucket | None:
        if not len(bucket):
            return None
        table = self.merged(bucket)
        table = table.take(from_numpy(sorted_rows(table, ascending(self._order())))).drop_columns(_TEXT)
        firsts, sizes = self._groups(table)
        first, last = (
            _End([table[name].take([firsts[at]]) for name in (*self.keys, _MEASURE)], int(sizes[at])) for at in (0, -1)
        )
        return _Bucket(new_file(folder, [to_bytes(table)])[0], first, last)

    def _ranked(self, folder: Location, placed: tuple[_Bucket, int, int]) -> Stretch:
        bucket, before, after = placed
        table = bucket.stretch.table()
        firsts, sizes = self._groups(table)
        ends, numbers = np.cumsum(to_numpy(only_chunk(table[_COUNT]))), only_chunk(table[_NUMBER])
        starts, totals = np.cumsum(sizes) - sizes, sizes.copy()  # a start is the place of the group's rank 0
        starts[0] -= before
        totals[0] += before
        totals[-1] += after
        measures = to_numpy(only_chunk(table[_MEASURE]))[firsts]
        columns = {name: table[name].take(from_numpy(firsts)) for name in self.keys}
        columns[_COUNT] = from_numpy(np.zeros(len(firsts), np.int64))
        for measure, name in enumerate(self.ranked):
            columns[f"ranked:{name}"] = from_numpy(sizes, measures == measure)
            for part, ranks in _wanted_ranks(totals):
                is_here = (measures == measure) & (starts + ranks >= 0) & (starts + ranks < ends[-1])
                rows = np.searchsorted(ends, np.where(is_here, starts + ranks, 0), "right")
                columns[f"max {part}:{name}"] = numbers.take(from_numpy(rows, is_here))
        for measure, name in enumerate(self.distinct, len(self.ranked)):
            columns[f"distinct:{name}"] = from_numpy(np.diff(firsts, append=len(table)), measures == measure)
        return new_file(folder, [to_bytes(pa.table(columns))])[0]


def _wanted_ranks(totals: Rows) -> Iterator[tuple[str, Rows]]:
    """From 0: the two that each quartile lies between."""
    for name, quarters in QUARTERS.items():
        yield f"below {name}", (totals - 1) * quarters // 4
        yield f"above {name}", -(-(totals - 1) * quarters // 4)


def _values_elsewhere(ends: list[tuple[_End, _End]]) -> Iterator[int]:
    """For each bucket, how many values of the group at its near end the buckets before it have."""
    open_end = _End([], 0)
    for near, far in ends:
        earlier = open_end.values if open_end.group == near.group else 0
        yield earlier
        open_end = _End(far.group, far.values + (earlier if near.group == far.group else 0))


def quantile(function: str, name: str, merged: pa.Table) -> pa.Array:
    """Between the two nearest values in proportion, as pandas and DuckDB have it, and rounded once."""
    if f"ranked:{name}" not in merged.column_names:
        return pa.nulls(len(merged), pa.float64())
    counts = merged[f"ranked:{name}"].fill_null(0).to_numpy()
    below, above = (merged[f"max {side} {function}:{name}"].fill_null(0).to_numpy() for side in ("below", "above"))
    if function == "median":
        return from_numpy(np.where(below == above, below, below / 2 + above / 2), counts > 0)
    shares = ((counts - 1) * QUARTERS[function] % 4).tolist()
    between = zip(map(Fraction, below.tolist()), map(Fraction, above.tolist()), shares, strict=True)
    return from_numpy(np.array([float(low + (high - low) * share / 4) for low, high, share in between]), counts > 0)

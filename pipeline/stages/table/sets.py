"""Gives each group of records a set, so that the sets come as near to their shares as the groups allow.

A group is known by a hash of its key and the seed. The few large groups are placed first, one by one. The others follow
in the order of their hashes, which is a random one, and fill one set after another. So a few hashes say it all.

A part has the distinct hashes of its split with their counts, and then its rows, each with its hash.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy, literal, text_array, to_mask, to_numpy
from ...records.batch import Batch, Rows, scrambled
from ...records.tables import only_chunk, to_bytes
from ...storage.location import Location
from ..columns.computed import compute
from ..columns.numbers import Floats, as_numbers
from ..columns.text_keys import hashes_of
from ..context.context import StageContext
from ..whole_input.carried import carried_split, carried_table, joined, with_added, with_rows
from ..whole_input.interface import NextPass, Packed, Part, ShuffleInput, Workers, ascending
from ..whole_input.stored import Stretch, new_file

_HASH, _COUNT = "hash", "count"
_LOWEST_HASH = -(2**63)
_LARGE_GROUPS = 2000
"""A group is large if it has more than this part of the records."""


class _Bucket(NamedTuple):
    small: Stretch
    small_records: int
    large: dict[int, int]
    """The size of each such group, by its hash."""


@dataclass(frozen=True)
class _Assignment:
    large: Mapping[int, int]
    """The number of each such group's set."""
    ends: Rows
    """For each set but the last, the first hash that is past it."""

    def sets_of(self, hashes: Rows) -> Rows:
        sets = np.searchsorted(self.ends, hashes, "right")
        if self.large:
            known, own = np.array(sorted(self.large.items())).T
            places = np.searchsorted(known, hashes).clip(max=len(known) - 1)
            sets = np.where(known[places] == hashes, own[places], sets)
        return np.asarray(sets)


@dataclass(frozen=True)
class Division:
    shares: Mapping[str, float]
    seed: int
    into: str
    has_keys: bool
    """If not, each row is a group, and its key is its number."""

    def share(self, batch: Batch, keys: pa.Array | None, context: StageContext) -> pa.Table:
        carried = carried_table(batch, context)
        if keys is None:
            return carried
        return carried.append_column(_HASH, from_numpy(self._seeded(hashes_of(keys).view(np.int64))))

    def _seeded(self, numbers: Rows) -> Rows:
        return scrambled(numbers, self.seed) >> 1  # so that there is a number past them all

    def pack(self, shares: list[pa.Table]) -> Packed:
        tables = joined(shares)
        hashes = np.concatenate(
            [np.arange(0), *(to_numpy(only_chunk(each[_HASH])) for each in tables if self.has_keys)]
        )
        counts = _counted(hashes, np.ones(len(hashes), np.int64))
        return Packed([to_bytes(counts), to_bytes(*tables)], sum(map(len, tables)))

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        *starts, total = accumulate((part.rows for part in parts), initial=0)
        placed = list(zip(parts, starts, strict=True))
        inputs = [
            ShuffleInput(partial(self._groups, part, start), part.sections[0].size if self.has_keys else 16 * part.rows)
            for part, start in placed
        ]
        sort = partial(_sorted, workers.folder, max(1, total // _LARGE_GROUPS))
        buckets = workers.shuffle(inputs, ascending([_HASH]), sort, _merged if self.has_keys else None)
        named = partial(self._named, self._assignment(buckets, total, workers))
        return NextPass([carried_split(partial(named, part, start), part.places) for part, start in placed])

    def _groups(self, part: Part, start: int) -> pa.Table:
        if self.has_keys:
            return part.sections[0].table()
        return _counted(self._seeded(np.arange(start, start + part.rows)), np.ones(part.rows, np.int64))

    def _assignment(self, buckets: list[_Bucket], total: int, workers: Workers) -> _Assignment:
        wanted = np.array(list(self.shares.values())) * total / sum(self.shares.values())
        large, room = _large_groups_placed({key: size for each in buckets for key, size in each.large.items()}, wanted)
        small, room = np.cumsum([each.small_records for each in buckets]), room.clip(min=0)
        ends = (np.cumsum(room) * small[-1] / max(room.sum(), 1e-9))[:-1].round().astype(np.int64)
        which = np.searchsorted(small, ends).tolist()
        within = ends - (small - [each.small_records for each in buckets])[which]
        found = workers.map(_hash_past, zip((buckets[at].small for at in which), within.tolist(), strict=True))
        return _Assignment(large, np.array(list(found), np.int64))

    def _named(self, assignment: _Assignment, part: Part, start: int) -> list[pa.Table]:
        tables, names = [], text_array(list(self.shares))
        for table, rows in with_rows(part.sections[1].tables()):
            if self.has_keys:
                table, hashes = table.drop_columns(_HASH), to_numpy(only_chunk(table[_HASH]))
            else:
                hashes = self._seeded(np.arange(start + rows.start, start + rows.stop))
            tables.append(with_added(table, {self.into: names.take(from_numpy(assignment.sets_of(hashes)))}))
        return tables


def _counted(hashes: Rows, counts: Rows) -> pa.Table:
    """In the order of the hashes."""
    distinct, which = np.unique(hashes, return_inverse=True)
    sums = np.bincount(which, counts, len(distinct)).astype(np.int64)
    return pa.table({_HASH: from_numpy(distinct), _COUNT: from_numpy(sums)})


def _columns(groups: pa.Table) -> tuple[Rows, Rows]:
    return to_numpy(only_chunk(groups[_HASH])), to_numpy(only_chunk(groups[_COUNT]))


def _merged(groups: pa.Table) -> pa.Table:
    return _counted(*_columns(groups))


def _sorted(folder: Location, largest_small: int, bucket: pa.Table) -> _Bucket:
    hashes, counts = _columns(groups := _merged(bucket))
    is_large = counts > largest_small
    (small,) = new_file(folder, [to_bytes(groups.filter(from_numpy(~is_large)))])
    large = dict(zip(hashes[is_large].tolist(), counts[is_large].tolist(), strict=True))
    return _Bucket(small, int(counts[~is_large].sum()), large)


def _hash_past(groups_and_records: tuple[Stretch, int]) -> int:
    """The first that comes after the groups which together are nearest to so many records."""
    stretch, records = groups_and_records
    hashes, counts = _columns(stretch.table())
    taken = int(np.count_nonzero(np.cumsum(counts) - counts / 2 <= records))
    return int(hashes[taken - 1]) + 1 if taken else int(hashes[0]) if records else _LOWEST_HASH


def _large_groups_placed(sizes: Mapping[int, int], wanted: Floats) -> tuple[dict[int, int], Floats]:
    """The set of each, and how many records the sets still want.

    From the largest on, a group draws its set among those that it fits, with odds by their room. Where it can, it keeps
    out of a set that it would make up more than half of.
    """
    sets, room = {}, wanted.copy()
    for key, size in sorted(sizes.items(), key=lambda item: (-item[1], item[0])):
        choices = ((room >= size) & (wanted >= 2 * size), room >= size, room == room.max())
        odds = np.cumsum(next(each for each in choices if each.any()) * np.maximum(room, 1e-9))
        sets[key] = chosen = int(np.searchsorted(odds, odds[-1] * (key % 2**32) / 2**32, "right"))
        room[chosen] -= size
    return sets, room


def note_distributions(
    into: str, sets: Sequence[str], names: Sequence[str], batch: Batch, context: StageContext
) -> Batch:
    """Of the columns that hold numbers. A descriptor is computed if the records have no column of its name."""
    assert context.on_measure is not None
    columns = batch.table_columns()
    lacking = [name for name in names if name not in columns] if batch.records.notation else []
    survivors, computed = compute(lacking, batch, context)
    left = np.isin(batch.rows, survivors.rows)
    columns = {name: columns[name].filter(left) for name in (into, *names) if name in columns} | computed
    in_sets = {name: to_mask(pc.equal(columns[into], literal(name))) for name in sets}
    for name in (name for name in names if name in columns):
        numbers = as_numbers(columns[name], context.dialect.decimal_mark(name))
        for group, is_in_set in in_sets.items():
            context.on_measure(f"split: {name}", group, numbers.values[is_in_set & numbers.present])
    return survivors

"""A lookup in a table that no worker can hold. The records wait where they were stored, and their matches come to them.

A part has the distinct keys of its split, and then its rows, each with the number of its key. These entries are
numbered through all parts, and shuffled together with the other input. Each bucket gives a row for each match of an
entry, and those go back to the parts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...kernel.operations import Operation
from ...records.arrays import from_numpy, to_numpy
from ...records.batch import Batch, stretches
from ...records.tables import only_chunk, to_bytes
from ...storage.location import Location
from ..base import RowStage, WholeInput
from ..columns.values import groups_of
from ..context.context import StageContext
from ..whole_input.carried import ADDED, carried_split, carried_table, joined, showing, with_rows
from ..whole_input.interface import NextPass, Packed, Part, ShuffleInput, Workers
from ..whole_input.stored import StoredTable, load, store
from .index import MOST_PAIRS, NOT_FOUND, KeyIndex, too_many_pairs
from .matches import Lookup, Matched
from .other_side import COUNT, KEY, OtherSide, keys_of, own_columns, rows_in
from .steps import LookupStep

_ENTRY = "entry"
_SIZES, _PAIRS = "\0sizes", "\0pairs"
"""The columns in which a row's matches travel to the next pass."""
_ROW = "\0row"
"""Keeps the pairs from being empty where a join adds no column."""


class _Share(NamedTuple):
    carried: pa.Table
    keys: pa.Array
    columns: list[str]


class Shuffled(LookupStep, WholeInput):
    could_be_by_row = True

    other: OtherSide

    @classmethod
    def of(cls, lookup: Lookup, other: OtherSide) -> Shuffled:
        return cls.model_construct(lookup=lookup, other=other)

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, _Share]:
        batch, keys = keys_of(self.name, self.lookup.key, self.lookup.without_clashes(batch, context), context)
        columns = list(batch.shown or batch.table_columns()) if self.lookup.awaits_columns and len(batch) else []
        return batch, _Share(carried_table(batch, context), keys, columns)

    def pack(self, shares: list[_Share]) -> Packed:
        keys = pa.concat_arrays([share.keys for share in shares])
        entries, firsts = groups_of([keys], len(keys))
        distinct = keys if len(firsts) == len(keys) else keys.take(from_numpy(firsts))
        tables = with_rows(joined(share.carried for share in shares))
        numbered = [table.append_column(_ENTRY, from_numpy(entries[rows])) for table, rows in tables]
        note = {"columns": list(dict.fromkeys(name for share in shares for name in share.columns))}
        return Packed([to_bytes(pa.table({KEY: distinct})), to_bytes(*numbered)], len(distinct), note)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        other, starts = self.other, list(accumulate((part.rows for part in parts), initial=0))[:-1]
        inputs = [ShuffleInput(partial(rows_in, other.schema, part), other.size_of(part)) for part in other.parts]
        for part, start in zip(parts, starts, strict=True):
            inputs.append(ShuffleInput(partial(_entries, part, start), part.sections[0].size + 8 * part.rows))
        found = workers.group(inputs, KEY, partial(_matches_in, workers.folder, other.schema))
        by_part = workers.deal(list(chain.from_iterable(tables for tables, _ in found)), _ENTRY, starts)
        own = list(dict.fromkeys(name for part in parts for name in part.note["columns"]))
        names = self.lookup.names_beside(own)
        matched = [
            _MatchedPart(other.schema, own, list(names.values()), *each)
            for each in zip(parts, starts, by_part, strict=True)
        ]
        return NextPass(
            [carried_split(each.tables, each.part.places) for each in matched],
            matches=self.lookup.matches(sum((each for _, each in found), Matched()), any(part.rows for part in parts)),
        )

    def last_step(self) -> RowStage:
        return _Applying.model_construct(lookup=self.lookup)


def _entries(part: Part, start: int) -> pa.Table:
    table = part.sections[0].table().append_column(_ENTRY, from_numpy(np.arange(start, start + part.rows)))
    return table.drop_null() if table[KEY].null_count else table


def _matches_in(folder: Location, schema: pa.Schema, bucket: pa.Table) -> tuple[list[StoredTable], Matched]:
    if not {_ENTRY, *schema.names} <= set(bucket.column_names):
        return [], Matched()
    is_entry = bucket[_ENTRY].is_valid()
    entries, others = (
        bucket.select([KEY, _ENTRY]).filter(is_entry),
        bucket.select(schema.names).filter(pc.invert(is_entry)),
    )
    index = KeyIndex.of(only_chunk(others[KEY]))
    found = index.find(only_chunk(entries[KEY]))
    numbers, found = to_numpy(only_chunk(entries[_ENTRY]))[found != NOT_FOUND], found[found != NOT_FOUND]
    if COUNT in schema.names:
        matches = pa.table({_ENTRY: from_numpy(numbers)})
    else:
        pairs, rows = own_columns(others), from_numpy(index.rows_of(found))
        columns = {name: pairs[name].take(rows) for name in pairs.column_names}
        matches = pa.table({_ENTRY: from_numpy(numbers.repeat(index.sizes(found))), **columns})
    matched = Matched.of(index, others, np.bincount(found, minlength=len(index)) > 0)
    return store(folder, [matches]) if len(matches) else [], matched


@dataclass(frozen=True)
class _MatchedPart:
    schema: pa.Schema
    own: list[str]
    """If the lookup awaits the columns, all that any record has. They go first, whatever the splits."""
    names: list[str]
    """Those that the other input's columns get."""
    part: Part
    start: int
    matches: list[StoredTable]

    def tables(self) -> Iterator[pa.Table]:
        none = own_columns(self.schema.empty_table()).add_column(0, _ENTRY, from_numpy(np.arange(0)))
        matches = pa.concat_tables(load(self.matches) or [none]).combine_chunks()
        entries = to_numpy(only_chunk(matches[_ENTRY])) - self.start
        order, counts = np.argsort(entries, kind="stable"), np.bincount(entries, minlength=self.part.rows)
        firsts, pairs = np.cumsum(counts) - counts, own_columns(matches)
        for table in self.part.sections[1].tables():
            own = to_numpy(only_chunk(table[_ENTRY]))
            table, sizes = showing(table.drop_columns(_ENTRY), self.own), counts[own]
            table = table.append_column(ADDED + _SIZES, from_numpy(sizes))
            if COUNT not in self.schema.names:
                if sizes.sum() > MOST_PAIRS:
                    raise too_many_pairs(int(sizes.max()))
                rows = from_numpy(order[stretches(firsts[own], sizes)])
                columns = [rows, *(only_chunk(column).take(rows) for column in pairs.columns)]
                values = pa.StructArray.from_arrays(columns, [_ROW, *self.names])
                edges = from_numpy(np.append(0, np.cumsum(sizes)))
                table = table.append_column(ADDED + _PAIRS, pa.LargeListArray.from_arrays(edges, values))
            yield table


class _Applying(LookupStep, RowStage):
    def named_columns(self) -> tuple[str, ...]:
        return ()

    def operations(self) -> list[Operation[Any]]:
        return []

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        added = dict(batch.added)
        sizes, lists = to_numpy(added.pop(_SIZES)), added.pop(_PAIRS, None)
        pairs = None if lists is None else pa.Table.from_struct_array(lists.flatten()).drop_columns(_ROW)
        names = dict(zip(self.lookup.names, () if pairs is None else pairs.column_names, strict=True))
        return replace(self.lookup, names=names).applied(replace(batch, added=added), sizes, pairs, context)

"""Keeps or drops records by their keys, in input order. The records wait where they were stored, and only keys move.

A part has the distinct keys of its split, and then its rows. If keys repeat among those, each has the row that first
has its key. Rows are numbered through all parts. The keys are shuffled, each bucket names the rows to drop, and those
go back to their parts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ...records.arrays import joined as concatenation
from ...records.arrays import to_mask
from ...records.batch import TEXT, Batch, Mask, Rows
from ...records.tables import only_chunk, to_bytes
from ...storage.location import Location
from ..columns.values import groups_of
from ..context.context import StageContext
from .carried import carried_records, carried_split, carried_table, filtered_records, joined, placed, with_rows
from .copies import collected, packed_values, with_copies
from .interface import NextPass, Packed, Part, Places, ShuffleInput, Workers
from .stored import StoredTable, load, store


@dataclass(frozen=True)
class Share:
    carried: pa.Table
    keys: pa.Array
    saves_filtered: bool
    collected: pa.Table | None

    @classmethod
    def of(cls, batch: Batch, keys: pa.Array, collected: pa.Table | None, context: StageContext) -> Share:
        keys = keys.cast(pa.large_binary())
        return cls(carried_table(batch, context), keys, context.ledger.saves_filtered, collected)


@dataclass(frozen=True)
class KeyFilter:
    """Which records of each key are kept."""

    keep: Callable[[pa.Table], ArrayLike] | None = None
    """Says which keys of a bucket are kept, with all their records. Without it, the first record of every key is."""
    objection: str = ""

    def pack(self, shares: list[Share]) -> Packed:
        keys = pa.concat_arrays([share.keys for share in shares])
        firsts = _first_with_key(keys)
        is_first = firsts == np.arange(len(keys))
        # Filtered records are listed later and all in one place, so that the list does not depend on the splits.
        keeps_copies = self.keep is not None or shares[0].saves_filtered
        stays = is_first | keeps_copies
        new_rows = np.cumsum(stays) - 1
        counts = {"count": np.bincount(firsts, minlength=len(keys))} if self.keep else {}
        distinct = _only(pa.table({"key": keys, "row": new_rows, **counts}), is_first & to_mask(keys.is_valid()))
        tables = [
            table.append_column("first", pa.array(firsts[rows])) if keeps_copies else _only(table, is_first[rows])
            for table, rows in with_rows(joined(share.carried for share in shares))
        ]
        sections = [to_bytes(distinct), to_bytes(*tables)]
        if shares[0].collected is None:
            return Packed(sections, int(stays.sum()))
        values, schemas = packed_values([share.collected for share in shares], keys, new_rows[firsts])
        return Packed([*sections, values], int(stays.sum()), {"collected": schemas})

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        starts = list(accumulate((part.rows for part in parts), initial=0))[:-1]
        names_firsts = workers.saves_filtered and not self.keep
        inputs = [
            ShuffleInput(partial(_keys, part, start, names_firsts), part.sections[0].size * (3 if names_firsts else 1))
            for part, start in zip(parts, starts, strict=True)
        ]
        dropped = workers.group(inputs, "key", partial(self._dropped, workers.folder))
        by_part = workers.deal(list(chain.from_iterable(dropped)), "row", starts)
        judged = [_JudgedPart(self, *each) for each in zip(parts, starts, by_part, strict=True)]
        if workers.saves_filtered:
            workers.save_filtered(chain.from_iterable(workers.map(_JudgedPart.filtered, judged)))
        if "collected" not in parts[0].note:
            return NextPass([carried_split(each.survivors, each.part.places) for each in judged])
        items, lists = collected(parts, starts, workers)
        pairs = zip(judged, lists, strict=True)
        return NextPass([carried_split(partial(each.with_copies, items, own), each.part.places) for each, own in pairs])

    def _dropped(self, folder: Location, bucket: pa.Table) -> list[StoredTable]:
        """The rows of a bucket that do not pass."""
        groups, firsts = groups_of([only_chunk(bucket["key"])], len(bucket))
        if self.keep:
            counts = np.bincount(groups, bucket["count"].to_numpy(), len(firsts)).astype(np.int64)
            fails = ~np.asarray(self.keep(pa.table({"key": bucket["key"].take(firsts), "count": counts})), bool)[groups]
        else:
            fails = firsts[groups] != np.arange(len(bucket))
        causes = {"cause": bucket["cause"].take(firsts[groups[fails]])} if "cause" in bucket.column_names else {}
        return store(folder, [pa.table({"row": bucket["row"].filter(fails), **causes})]) if fails.any() else []


def _only(table: pa.Table, wanted: Mask) -> pa.Table:
    return table if wanted.all() else table.filter(wanted)


def _first_with_key(keys: pa.Array) -> Rows:
    groups, firsts = groups_of([keys], len(keys))
    return np.where(to_mask(keys.is_valid()), firsts[groups], np.arange(len(keys)))


def _keys(part: Part, start: int, names_firsts: bool) -> pa.Table:
    keys = part.sections[0].table()
    if names_firsts:
        keys = keys.append_column("cause", _as_duplicated(part.sections[1].tables(), part.places).take(keys["row"]))
    return keys.set_column(1, "row", pc.add(keys["row"], start))


def _as_duplicated(tables: list[pa.Table], places: Places) -> pa.Array:
    """For each row, what to say of a record that duplicates it."""
    causes = []
    for table in (placed(table, places) for table in tables):
        ids = carried_records(table).ids(np.arange(len(table)))
        place = concatenation(only_chunk(table["file"]), ", line ", only_chunk(table["line"]).cast(TEXT))
        named = pc.if_else(pc.equal(ids, ""), place, concatenation(ids, " (", place, ")"))
        causes.append(concatenation("duplicate of ", named))
    return pa.concat_arrays(causes)


@dataclass(frozen=True)
class _JudgedPart:
    key_filter: KeyFilter
    part: Part
    start: int
    dropped: list[StoredTable]

    def survivors(self) -> list[pa.Table]:
        tables = self.part.sections[1].tables()
        passes = self._passes(tables, load(self.dropped))
        return [_only(table, passes[rows]) for table, rows in with_rows(tables)]

    def with_copies(self, items: pa.Schema, lists: list[StoredTable]) -> list[pa.Table]:
        return with_copies(self.survivors(), items, lists)

    def filtered(self) -> list[pa.Table]:
        tables, dropped = self.part.sections[1].tables(), load(self.dropped)
        passes, causes = self._passes(tables, dropped), self._causes(tables, dropped)
        return [
            filtered_records(placed(table, self.part.places), passes[rows], causes[rows].__getitem__)
            for table, rows in with_rows(tables)
        ]

    def _passes(self, tables: list[pa.Table], dropped: list[pa.Table]) -> Mask:
        firsts, passes = _firsts(tables), np.ones(self.part.rows, np.bool_)
        for table in dropped:
            passes[table["row"].to_numpy() - self.start] = False
        return passes[firsts] if self.key_filter.keep else passes & (firsts == np.arange(len(firsts)))

    def _causes(self, tables: list[pa.Table], dropped: list[pa.Table]) -> list[str]:
        if self.key_filter.keep:
            return [self.key_filter.objection] * self.part.rows
        causes = _as_duplicated(tables, self.part.places).to_numpy(zero_copy_only=False)
        for table in dropped:
            causes[table["row"].to_numpy() - self.start] = table["cause"].to_pylist()
        return list(causes[_firsts(tables)])


def _firsts(tables: list[pa.Table]) -> Rows:
    if "first" not in tables[0].column_names:
        return np.arange(sum(map(len, tables)))
    return np.concatenate([table["first"].to_numpy() for table in tables])

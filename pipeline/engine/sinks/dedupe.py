"""Keeps the first record with each key. The records wait where they were stored, and only their keys are shuffled."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import joined as concatenation
from ...records.arrays import to_mask
from ...records.batch import TEXT, Batch, Mask, Rows
from ...records.tables import only_chunk, tables_in, to_bytes
from ...stages.base import Deduplicating
from ...stages.columns.values import groups_of
from ...stages.context.context import StageContext
from ...storage.location import Location
from ..worker.results import PassResult, Payload
from .base import Account, Collector, Places, Sink, sink_for
from .carried import carried_reads, carried_records, carried_table, joined, placed, save_filtered
from .shuffle import Shuffle, ascending, in_key_order

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass

_BY_KEY, _BY_ROW = ascending(["key"]), ascending(["row"])


@dataclass(frozen=True)
class _Share:
    carried: pa.Table
    keys: pa.Array
    keeps_duplicates: bool
    """They are listed later and all in one place, so that the list does not depend on the splits."""


class DedupeSink(Sink):
    """A payload is the split's distinct keys in order, then its records, each with the row that first has its key."""

    stage: Deduplicating

    def __init__(self, stage: Deduplicating, then: Pass) -> None:
        self.stage = stage
        self.then = then

    def sends_records(self, has_work_folder: bool) -> bool:
        return not has_work_folder

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, _Share]:
        batch, keys = self.stage.keys(batch, context)
        return batch, _Share(carried_table(batch, context), keys.cast(pa.large_binary()), context.ledger.saves_filtered)

    def pack(self, shares: list[_Share]) -> Payload:
        keys = pa.concat_arrays([share.keys for share in shares])
        firsts = _first_with_key(keys)
        is_first = firsts == np.arange(len(keys))
        stays = is_first | shares[0].keeps_duplicates
        new_rows = np.cumsum(stays) - 1
        distinct = pa.table({"key": keys, "row": new_rows}).filter(is_first & to_mask(keys.is_valid()))
        tables = [
            table.append_column("first", pa.array(new_rows[firsts[rows]])).filter(stays[rows])
            for table, rows in _with_rows(joined(share.carried for share in shares))
        ]
        return Payload(b"".join(map(to_bytes, [in_key_order(distinct, _BY_KEY), *tables])), storable=True)

    def collector(self, session: Session) -> Collector:
        return _DedupeCollector(self, session)


sink_for.register(Deduplicating, DedupeSink)


def _first_with_key(keys: pa.Array) -> Rows:
    groups, firsts = groups_of([keys], len(keys))
    return np.where(to_mask(keys.is_valid()), firsts[groups], np.arange(len(keys)))


def _with_rows(tables: list[pa.Table]) -> Iterator[tuple[pa.Table, slice]]:
    """Each table, and which of the split's rows it has."""
    start = 0
    for table in tables:
        yield table, slice(start, start + len(table))
        start += len(table)


def _duplicates(bucket: pa.Table) -> pa.Table:
    """The rows whose key an earlier one has, with that one's cause. Equal keys are in input order."""
    firsts = _first_with_key(only_chunk(bucket["key"]))
    later = np.flatnonzero(firsts != np.arange(len(bucket)))
    causes = {"cause": bucket["cause"].take(firsts[later])} if "cause" in bucket.column_names else {}
    return in_key_order(pa.table({"row": bucket["row"].take(later), **causes}), _BY_ROW)


def _causes(tables: list[pa.Table], places: Places) -> pa.Array:
    """For each row, what to say of a record that duplicates it."""
    causes = []
    for table in (placed(table, places) for table in tables):
        ids = carried_records(table).ids(np.arange(len(table)))
        place = concatenation(only_chunk(table["file"]), ", line ", only_chunk(table["line"]).cast(TEXT))
        named = pc.if_else(pc.equal(ids, ""), place, concatenation(ids, " (", place, ")"))
        causes.append(concatenation("duplicate of ", named))
    return pa.concat_arrays(causes)


@dataclass(frozen=True)
class _Held:
    location: Location
    places: Places
    rows: range
    """Among all that are held."""

    def tables(self) -> list[pa.Table]:
        return list(tables_in(self.location.read()))[1:]


class _DedupeCollector(Collector):
    def __init__(self, sink: DedupeSink, session: Session) -> None:
        self._sink, self._session = sink, session
        self._explains = session.plan.job.filtered is not None
        self._keys = Shuffle(session, _BY_KEY)
        self._splits: list[_Held] = []

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        location = self._session.hold(key, pass_result)
        keys, *tables = tables_in(pass_result.payload.data or location.read())
        start = self._splits[-1].rows.stop if self._splits else 0
        self._splits.append(_Held(location, places, range(start, start + sum(map(len, tables)))))
        causes = {"cause": _causes(tables, places).take(keys["row"])} if self._explains else {}
        # Copied, so that the records that share the keys' buffer can be freed.
        self._keys.add(pa.table({"key": keys["key"].combine_chunks(), "row": pc.add(keys["row"], start), **causes}))
        return pass_result

    def finish(self) -> Account:
        then = self._sink.then
        if not self._splits:
            return self._session.run_pass(then, [])
        duplicates = Shuffle(self._session, _BY_ROW)
        for found in self._keys.reduced(_duplicates):
            duplicates.add(found)
        in_order = duplicates.reduced(partial(in_key_order, order=_BY_ROW))
        splits = ((self._survivors(split, found), split.places) for split, found in self._by_split(in_order))
        if self._explains:  # all of this stage's filtered records come before those of the next
            spooled = [(self._session.spool(b"".join(map(to_bytes, tables))), places) for tables, places in splits]
            splits = ((list(tables_in(location.read())), places) for location, places in spooled)
        return self._session.run_pass(then, carried_reads(then, splits))

    def _by_split(self, duplicates: Iterator[pa.Table]) -> Iterator[tuple[_Held, pa.Table]]:
        waiting = next(duplicates)
        for split in self._splits:
            while not len(waiting) or waiting["row"][-1].as_py() < split.rows.stop:
                if (more := next(duplicates, None)) is None:
                    break
                waiting = pa.concat_tables([waiting, more])
            count = int(np.searchsorted(waiting["row"].to_numpy(), split.rows.stop))
            yield split, waiting[:count]
            waiting = waiting[count:]

    def _survivors(self, split: _Held, duplicates: pa.Table) -> list[pa.Table]:
        tables = split.tables()
        firsts = np.concatenate([table["first"].to_numpy() for table in tables])
        seen_before = np.zeros(len(firsts), np.bool_)
        seen_before[duplicates["row"].to_numpy() - split.rows.start] = True
        passes = (firsts == np.arange(len(firsts))) & ~seen_before
        if self._explains:
            earlier = only_chunk(duplicates["cause"])
            causes = pc.replace_with_mask(_causes(tables, split.places), pa.array(seen_before), earlier).take(firsts)
            for table, rows in _with_rows(tables):
                self._save_filtered(placed(table, split.places), passes[rows], causes[rows].to_pylist())
        return [table if passes[rows].all() else table.filter(passes[rows]) for table, rows in _with_rows(tables)]

    def _save_filtered(self, table: pa.Table, passes: Mask, causes: list[str]) -> None:
        save_filtered(self._session, self._sink.name, self._sink.then, table, passes, causes.__getitem__)

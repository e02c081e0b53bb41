"""Puts records in order. Each batch and split gives up only its best, and what memory cannot hold is shuffled."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import formats
from ...records.batch import Batch, Mask, Rows
from ...records.tables import from_bytes, only_chunk, tables_in, to_bytes
from ...records.tally import Tally
from ...stages.base import Ranking
from ...stages.columns.values import groups_of, united
from ...stages.context.context import StageContext
from ...storage.location import Location
from ..worker.results import PassResult, Payload
from . import shuffle
from .base import Account, Collector, Places, Sink, payload_of, rows_a_split, sink_for
from .carried import carried_reads, carried_table, is_carried_raw, joined, kind_of, of_kind, placed, save_filtered
from .shuffle import Order, Shuffle, ascending, in_key_order, in_slices
from .text_store import TextStore, full_sizes

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass

_GROUP, _RANK = "group:", "rank:"


class RankingSink(Sink):
    stage: Ranking

    def __init__(self, stage: Ranking, then: Pass) -> None:
        self.stage = stage
        self.then = then

    def sends_records(self, has_work_folder: bool) -> bool:
        return not has_work_folder

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, tuple[pa.Table, bool]]:
        batch, groups, ranks = self.stage.ranks(batch, context)
        if self.stage.repeats_records() and not self.then.stages and self.then.sink and self.then.sink.spells_smiles:
            # Once for each record, while its rows are still together.
            before, batch = batch, context.in_notation(batch, "smiles")
            left = np.isin(before.rows, batch.rows)
            groups, ranks = ([column.filter(left) for column in columns] for columns in (groups, ranks))
        keys = pa.table([*groups, *ranks], _names(_GROUP, groups) + _names(_RANK, ranks))
        # The filtered records are listed in one place, so that their order does not depend on the splits.
        prunes = not context.ledger.saves_filtered
        best = self.best(keys) if prunes else np.ones(len(batch), np.bool_)
        if batch.records.columns_vary and not is_carried_raw(batch.records):
            carried = carried_table(batch, context).filter(best)  # all rows have a say in the columns, not a chance few
        else:
            carried = carried_table(batch.keep(best), context)
        for name in keys.column_names:
            carried = carried.append_column(name, keys[name].filter(best))
        return batch, (carried, prunes)

    def pack(self, shares: list[tuple[pa.Table, bool]]) -> Payload:
        tables, prunes = joined(table for table, _ in shares), shares[0][1]
        data = b"".join(to_bytes(table.filter(self.best(table)) if prunes else table) for table in tables)
        return Payload(data, storable=True)

    def collector(self, session: Session) -> Collector:
        return _RankingCollector(self, session)

    def order(self, table: pa.Table) -> Order:
        order = ascending(_named(_GROUP, table))
        order += [(name, "descending" if self.stage.descends() else "ascending") for name in _named(_RANK, table)]
        return order

    def best(self, table: pa.Table) -> Mask:
        """The rows that have a place. Of those that tie, the first do."""
        places = self.stage.places()
        if places is None or places >= len(table):
            return np.ones(len(table), np.bool_)
        keys = table.select([name for name, _ in self.order(table)])
        rows = self._contenders(keys, places)
        rows = rows[pc.sort_indices(keys.take(rows), self.order(table)).to_numpy()]
        best = np.zeros(len(table), np.bool_)
        best[rows[_places_in_groups(keys.take(rows)) < places]] = True
        return best

    def _contenders(self, keys: pa.Table, places: int) -> Rows:
        """Spares the sort most rows, where one number leads the order."""
        if _named(_GROUP, keys) or not pa.types.is_floating(keys[0].type):
            return np.arange(len(keys))
        values = keys[0].to_numpy() * (-1 if self.stage.descends() else 1)
        return np.flatnonzero(values <= np.partition(values, places)[places])


sink_for.register(Ranking, RankingSink)


def _names(prefix: str, columns: list[pa.Array]) -> list[str]:
    return [f"{prefix}{number}" for number in range(len(columns))]


def _named(prefix: str, table: pa.Table) -> list[str]:
    return [name for name in table.column_names if name.startswith(prefix)]


def _places_in_groups(ordered: pa.Table) -> Rows:
    groups, firsts = groups_of([only_chunk(ordered[name]) for name in _named(_GROUP, ordered)], len(ordered))
    return np.arange(len(ordered)) - firsts[groups]


class _RankingCollector(Collector):
    def __init__(self, sink: RankingSink, session: Session) -> None:
        self._sink, self._session = sink, session
        self._kinds: dict[bytes, pa.Schema] = {}
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        self._shuffle: Shuffle | None = None
        self._all: list[Location] = []
        """Every record that arrived, if the filtered ones are saved."""
        self._texts = TextStore(session.scratch / uuid.uuid4().hex)
        self._records = self._rows = 0

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        first_origin = self._records
        for table in tables_in(payload_of(self._session, key, pass_result)):
            origins = table["origin"].to_numpy() + first_origin
            self._records = max(self._records, int(origins.max(initial=-1)) + 1)
            self._take(placed(table, places).drop_columns("origin").append_column("origin", pa.array(origins)))
        if self._waiting_bytes > 2 * shuffle.BUCKET_BYTES:
            self._prune(shuffle_over=shuffle.BUCKET_BYTES)
        return pass_result

    def _take(self, table: pa.Table) -> None:
        kind = kind_of(table)
        self._kinds[kind] = formats.unify_schemas([self._kinds.get(kind, table.schema), table.schema])
        if self._session.plan.job.filtered and self._sink.stage.places():
            self._all.append(self._session.spool(to_bytes(table)))
        table = self._texts.detached(table)
        table = table.append_column("kind", pa.array(np.full(len(table), list(self._kinds).index(kind), np.int32)))
        self._waiting.append(table.append_column("row", pa.array(np.arange(len(table)) + self._rows)))
        self._waiting_bytes += table.get_total_buffer_size()
        self._rows += len(table)

    def _order(self, table: pa.Table) -> Order:
        return [*self._sink.order(table), ("row", "ascending")]

    def _prune(self, shuffle_over: int) -> None:
        table = united(self._waiting)
        table = table.filter(self._sink.best(table))
        self._shuffle = self._shuffle or Shuffle(self._session, self._order(table))
        if table.nbytes >= shuffle_over:
            self._shuffle.add(in_key_order(table, self._order(table)))
            table = table.schema.empty_table()
        self._waiting, self._waiting_bytes = [table], table.nbytes

    def finish(self) -> Account:
        then = self._sink.then
        if not self._waiting:
            return self._session.run_pass(then, [])
        self._prune(shuffle_over=0)
        assert self._shuffle is not None
        ordered = self._shuffle.reduced(partial(in_key_order, order=self._order(self._waiting[0])))
        winners = _Winners(self._records)
        for table in self._placed_rows(ordered):
            winners.add(table, self._session.spool(to_bytes(table)))
        for table in (from_bytes(location.read()) for location in self._all):
            passes = winners.have(table["origin"].to_numpy())
            save_filtered(self._session, self._sink.name, then, table, passes, lambda _: self._sink.stage.objection())
        slices = map(self._texts.attached, in_slices(winners.tables(), rows_a_split(then, winners.row_bytes())))
        later = self._session.run_pass(then, carried_reads(then, ((self._by_kind(table), []) for table in slices)))
        return replace(later, tally=_counted_once(later.tally, winners.count()))

    def _placed_rows(self, ordered: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """A group may go on from one table to the next."""
        places = self._sink.stage.places()
        last_group, taken = None, 0
        for table in ordered:
            if places is not None and len(table):
                numbers, groups = _places_in_groups(table), [table[name] for name in _named(_GROUP, table)]
                if [column[0] for column in groups] == last_group:
                    numbers[numbers == np.arange(len(table))] += taken
                last_group, taken = [column[-1] for column in groups], int(numbers[-1]) + 1
                table = table.filter(numbers < places)
            yield table

    def _by_kind(self, table: pa.Table) -> Iterator[pa.Table]:
        """An empty table of every kind comes first, so that the output's columns do not depend on the order."""
        kinds = list(self._kinds.items())
        yield from (of_kind(schema.empty_table(), kind) for kind, schema in kinds)
        numbers = table["kind"].to_numpy()
        for start, end in pairwise([*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(table)]):
            kind, schema = kinds[numbers[start]]
            yield of_kind(table[start:end].select(schema.names), kind)


class _Winners:
    """The rows that go on, on the client's disk, and a bit for each input record that they came of."""

    def __init__(self, records: int) -> None:
        self._bits = np.zeros(records // 8 + 1, np.uint8)
        self._spooled: list[Location] = []
        self._rows = self._bytes = 0

    def add(self, table: pa.Table, spooled: Location) -> None:
        origins = table["origin"].to_numpy()
        np.bitwise_or.at(self._bits, origins >> 3, (1 << (origins & 7)).astype(np.uint8))
        self._spooled.append(spooled)
        self._rows, self._bytes = self._rows + len(table), self._bytes + int(full_sizes(table).sum())

    def have(self, origins: Rows) -> Mask:
        return np.asarray(self._bits[origins >> 3] >> (origins & 7) & 1, np.bool_)

    def count(self) -> int:
        return int(np.bitwise_count(self._bits).sum())

    def row_bytes(self) -> int:
        """A power of two, so that padding has no say in it."""
        return 1 << (self._bytes // max(self._rows, 1)).bit_length()

    def tables(self) -> Iterator[pa.Table]:
        return (from_bytes(location.read()) for location in self._spooled)


def _counted_once(later: Tally, records: int) -> Tally:
    """Ordering can scatter the rows of one input record over several splits, each of which counts it."""
    if later.read <= records:
        return later
    rejected = min(later.rejected, records)
    kept = min(later.kept, records - rejected)
    return replace(later, read=records, kept=kept, rejected=rejected, filtered=records - rejected - kept)

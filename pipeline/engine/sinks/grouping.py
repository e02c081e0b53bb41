"""Ends a pass in a summary by key. Small partial tables go through `foldby`, and large ones through buckets."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from ...records.tables import from_bytes, to_bytes
from ...stages.base import Grouping
from ..worker.results import PassResult, Payload
from . import shuffle
from .base import Account, Collector, Places, payload_of, rows_a_split, sink_for
from .shuffle import Shuffle, ascending, in_key_order, in_slices
from .summary import SummarySink, result_reads

if TYPE_CHECKING:
    from ..client.session import Session

LARGEST_FOLDED = 2 * 1024**2
_REPETITIVE = 4
_BUCKETS_HELD = 4


class GroupingSink(SummarySink):
    stage: Grouping

    def sends_records(self, has_work_folder: bool) -> bool:
        return not has_work_folder

    def pack(self, shares: list[pa.Table]) -> Payload:
        merged = self.stage.merge(shares)
        # Keys that repeat within a split tend to recur in the others, and then folding shrinks them further.
        repeats = pc.sum(merged["count"], min_count=0).as_py() >= _REPETITIVE * len(merged)
        if merged.nbytes <= LARGEST_FOLDED * (_REPETITIVE if repeats else 1):
            return Payload(to_bytes(merged))
        return Payload(to_bytes(in_key_order(merged, ascending(self.stage.key_columns()))), storable=True)

    def collector(self, session: Session) -> Collector:
        return _GroupingCollector(self, session)


sink_for.register(Grouping, GroupingSink)


def _result_of(stage: Grouping, bucket: pa.Table) -> pa.Table:
    return stage.finish(stage.merge([bucket]))


class _GroupingCollector(Collector):
    def __init__(self, sink: GroupingSink, session: Session) -> None:
        self._stage, self._then, self._session = sink.stage, sink.then, session
        self._order = ascending(sink.stage.key_columns())
        self._shuffle = Shuffle(session, self._order)
        self._folded: list[pa.Table] = []
        self._folded_bytes = 0

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        if pass_result.payload.storable:
            self._shuffle.add(from_bytes(payload_of(self._session, key, pass_result)))
        return pass_result

    def add_folded(self, partial: pa.Table) -> None:
        """Many small tables can still add up to too many keys."""
        self._folded.append(partial)
        self._folded_bytes += partial.get_total_buffer_size()
        if self._folded_bytes > 2 * (held := _BUCKETS_HELD * shuffle.BUCKET_BYTES):
            self._merge_folded(shuffle_over=held)

    def _merge_folded(self, shuffle_over: int) -> None:
        merged = self._stage.merge(self._folded)
        self._folded, self._folded_bytes = [merged], merged.nbytes
        if merged.nbytes >= shuffle_over:
            self._shuffle.add(in_key_order(merged, self._order))
            self._folded, self._folded_bytes = [], 0

    def _results(self) -> Iterable[pa.Table]:
        if not self._shuffle.schema.names:
            return [self._stage.finish(self._stage.merge(self._folded) if self._folded else None)]
        if self._folded:
            self._merge_folded(shuffle_over=0)
        return self._shuffle.reduced(partial(_result_of, self._stage))

    def finish(self) -> Account:
        # Buckets depend on what was folded together. The splits of the next pass must not.
        slices = in_slices(self._results(), rows_a_split(self._then))
        return self._session.run_pass(self._then, result_reads(self._stage, self._then, slices))

"""An index on disk that stays open, with its child processes, so that a query costs only its own work.

The children take the records that a query needs along one pass, under the same guard as in a job.
"""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..chem.fingerprints import Scores
from ..index.queries import IndexQuery, Neighbours, kernel_if_ready
from ..index.records import records_of
from ..index.shard import Selection, Shard, joined_blocks
from ..records.arrays import from_numpy
from ..records.batch import Batch
from ..records.column_order import table_of
from ..records.tables import tables_in
from ..records.tally import READ, WRITE, StageTally, Tally
from ..secrecy import masking
from ..stages.base import RowStage
from .clusters.local import usable_cores
from .collections.accounts import Account, added_up, places_of, rejects_of
from .outputs.sinks import ArrowSink, PrintSink
from .plan.input_plan import Plan
from .plan.passes import Pass
from .plan.shards import MOST_KEPT_OPEN, ShardRead, ShardRows, reads_of, split_of
from .results import SplitResult
from .worker.child import NO_USER_CODE, USES_KERNEL
from .worker.child_pool import Assignment, ChildPool
from .worker.runner import Setup

_FEWEST_ROWS, _MOST_ROWS = 2000, 200_000  # of a split


class _Counting(PrintSink):
    def gather(self, batch: Batch, context: object) -> tuple[Batch, bytes]:
        return batch, b""


@dataclass
class Answer:
    tally: Tally
    tables: list[pa.Table]
    rejects: list[dict[str, Any]] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    stopped_by_machine: int = 0
    warnings: list[str] = field(default_factory=list)
    splits: int = 0


class _Neighbours(NamedTuple):
    selected: list[ShardRows]
    blocks: list[pa.Table]
    scores: Scores


class OpenShards:
    """The plan has one source, which is an index on disk."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._workers = plan, plan.job.cluster.workers or usable_cores()
        self._uses_kernel = plan.job.kernel != "never"
        self._reads = list(reads_of(plan.sources[0], plan.split_size))
        self._bare_reads = [replace(read, reading=replace(read.reading, is_accounted=False)) for read in self._reads]
        self._shards = [Shard(read.stored) for read in self._reads[:MOST_KEPT_OPEN]]
        self._threads = ThreadPoolExecutor(self._workers, "molbag-index")
        self._one_at_a_time = threading.RLock()
        self._pool = self._new_pool()

    def _new_pool(self) -> ChildPool:
        pool = ChildPool(self._workers)
        pool.start_early(self._workers, [NO_USER_CODE, *[USES_KERNEL] * self._uses_kernel])
        return pool

    def close(self) -> None:
        self._pool.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def has_changed(self) -> bool:
        return any(
            file.has_changed() for file in (self._plan.sources[0].file, *(read.stored.file for read in self._reads))
        )

    def _shard(self, number: int) -> Shard:
        return self._shards[number] if number < len(self._shards) else Shard(self._reads[number].stored)

    @cached_property
    def stored(self) -> Answer:
        """The index's rejects, which every query has, and a table with no rows for each kind of record."""
        selected = (
            ShardRows(read, Selection(range(read.stored.entry.records + 1), np.arange(0))) for read in self._reads
        )
        answer = self._answer(Pass(0, (), ArrowSink(), reads_input=True), selected)
        return replace(answer, tables=list({table.schema: table for table in answer.tables}.values()))

    def search(self, stage: RowStage, query: IndexQuery, limit: int | None, only_counts: bool) -> Answer:
        """With a limit it accounts for all records up to where it stops, and otherwise only for the candidates."""
        pass_ = Pass(0, (stage,), _Counting() if only_counts else ArrowSink(), reads_input=True)
        return self._answer(pass_, self._candidates(query.prepared(self._uses_kernel), limit is not None), limit)

    def _candidates(self, query: IndexQuery, stops_early: bool) -> Iterator[ShardRows]:
        for number, read in enumerate(self._reads if stops_early else self._bare_reads):
            rows = replace(read, query=query).rows_in(shard := self._shard(number))
            count = shard.rows if rows is None else len(rows)
            share = 0 if stops_early else count * len(self._reads) // (2 * self._workers)
            if count or stops_early or not number:
                yield from (
                    ShardRows(read, each) for each in shard.selections(rows, min(max(share, _FEWEST_ROWS), _MOST_ROWS))
                )

    def similar(self, stage: RowStage, query: Neighbours, column: str) -> Answer:
        """The hits of each shard in input order, with their scores in the column. The stage runs only if RDKit must."""
        with self._turn():
            found = list(self._threads.map(partial(self._neighbours, query), self._bare_reads))
        records = list(map(records_of, joined_blocks(block for each in found for block in each.blocks)))
        if any(each.notation != "smiles" or each.dialect.has_inchi for each in records):
            selected = (rows for each in found for rows in each.selected)
            return self._answer(Pass(0, (stage,), ArrowSink(), reads_input=True), selected)
        count = len(scores := np.concatenate([each.scores for each in found]))
        by_block = zip(records, np.split(scores, np.cumsum(list(map(len, records)))[:-1]), strict=True)
        batches = (each.batch(np.arange(len(own))).with_column(column, from_numpy(own)) for each, own in by_block)
        stages = tuple(StageTally(name, count, count, records=count) for name in (READ, stage.name, WRITE))
        return Answer(Tally(stages, read=count, kept=count), list(map(table_of, batches)))

    def _neighbours(self, query: Neighbours, read: ShardRead) -> _Neighbours:
        (fingerprint,), shard = query.fingerprints, self._shard(read.number)
        rows, scores = query.likeness.hits(shard.columns, fingerprint, kernel_if_ready(self._uses_kernel))
        order = np.argsort(rows)
        selections = shard.selections(rows[order], _MOST_ROWS) if len(rows) or not read.number else []
        blocks = [block for each in selections for block in shard.blocks(each, read.reading)]
        return _Neighbours([ShardRows(read, each) for each in selections], blocks, scores[order])

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A query that fails or is interrupted must not leave work running."""
        with self._one_at_a_time:
            try:
                yield
            except BaseException:
                self._pool.stop()
                self._pool = self._new_pool()
                raise
            finally:
                self._pool.news.clear()

    def _answer(self, pass_: Pass, selected: Iterable[ShardRows], limit: int | None = None) -> Answer:
        results: list[SplitResult] = []
        with self._turn(), closing(self._results(pass_, selected)) as coming:
            for result in coming:
                results.append(result)
                if limit is not None and (limit := limit - result.pass_result.tally.kept) <= 0:
                    break
        accounts = [Account(results, 0, 0)]
        totals, dropped = added_up(self._plan, pass_, accounts)
        rejects = rejects_of([each.pass_result.dropped for each in results], places_of(self._plan, accounts)[0])
        tables = [table for each in results for table in tables_in(each.pass_result.payload.data)]
        warnings = list(dict.fromkeys(text for each in results for text in each.all_warnings()))
        return Answer(
            totals.tally, tables, rejects, dropped.reasons, dropped.stopped_by_machine, warnings, len(results)
        )

    def _results(self, pass_: Pass, selected: Iterable[ShardRows]) -> Generator[SplitResult, None, None]:
        """In order. The next shards are screened while the children work."""
        job, setup = self._plan.job, Setup(pass_, self._plan.job.kernel, saves_filtered=False)
        assignment = Assignment(masking.pickled(setup), setup.step_names(), job.record_timeout, job.max_memory)
        running: deque[Future[SplitResult]] = deque()
        try:
            for some in _bundles(selected):
                running.append(self._threads.submit(self._pool.run, assignment, split_of(some)))
                while running and (running[0].done() or len(running) > 2 * self._workers):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


def _bundles(selected: Iterable[ShardRows]) -> Iterator[list[ShardRows]]:
    bundle: list[ShardRows] = []
    for rows in selected:
        bundle.append(rows)
        if sum(each.selection.row_count for each in bundle) >= _FEWEST_ROWS:
            yield bundle
            bundle = []
    if bundle:
        yield bundle

"""An index on disk that stays open, with its child processes, so that a query costs only its own work.

The children take the records that a query needs along one pass, under the same guard as in a job.
"""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import tee
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..chem.fingerprints import Scores
from ..index.queries import IndexQuery, Neighbours, kernel_if_ready
from ..index.records import records_of
from ..index.shard import Selection, Shard, joined_blocks
from ..index.similarity import Hits, bits_in
from ..records.arrays import from_numpy
from ..records.batch import Batch, Rows
from ..records.column_order import table_of
from ..records.tables import tables_in
from ..records.tally import READ, WRITE, StageTally, Tally
from ..secrecy import masking
from ..stages.base import RowStage
from ..stages.context.context import StageContext
from .clusters.local import usable_cores
from .collections.accounts import Account, added_up, places_of, rejects_of
from .outputs.sinks import ArrowSink, PrintSink
from .plan.input_plan import Plan
from .plan.passes import Pass
from .plan.shards import MOST_KEPT_OPEN, ShardRead, ShardRows, reads_of, split_of
from .plan.sinks import Sink
from .plan.splits import Split
from .results import Payload, SplitResult
from .worker.child import NO_USER_CODE, USES_KERNEL
from .worker.child_pool import Assignment, ChildPool
from .worker.runner import Setup

_FEWEST_ROWS, _MOST_ROWS = 2000, 200_000  # of a split
_TICK_SECONDS = 0.1

_T = TypeVar("_T")


class _Counting(PrintSink):
    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, bytes]:
        return batch, b""


class _Numbering(Sink):
    """Gives the place of each row's record in its split."""

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Rows]:
        return batch, context.first_origin + batch.origins()

    def pack(self, shares: list[Rows]) -> Payload:
        return Payload(np.concatenate(shares).tobytes())


@dataclass
class Answer:
    tally: Tally
    tables: list[pa.Table]
    rejects: list[dict[str, Any]] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    stopped_by_machine: int = 0
    warnings: list[str] = field(default_factory=list)
    splits: int = 0


class _Start(NamedTuple):
    """So many of a split's records."""

    split: Split
    records: int = sys.maxsize


class OpenShards:
    """The plan has one source, which is an index on disk. It takes one query at a time."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._workers = plan, plan.job.cluster.workers or usable_cores()
        self._uses_kernel = plan.job.kernel != "never"
        self._reads = list(reads_of(plan.sources[0], plan.split_size))
        self._bare_reads = [replace(read, reading=replace(read.reading, is_accounted=False)) for read in self._reads]
        self._shards = [Shard(read.stored) for read in self._reads[:MOST_KEPT_OPEN]]
        self._threads = ThreadPoolExecutor(self._workers, "molbag-index")
        self._pool = self._new_pool()

    def _new_pool(self) -> ChildPool:
        pool = ChildPool(self._workers)
        pool.start_early(self._workers, [NO_USER_CODE, *[USES_KERNEL] * self._uses_kernel])
        return pool

    def close(self) -> None:
        self._pool.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _shard(self, number: int) -> Shard:
        return self._shards[number] if number < len(self._shards) else Shard(self._reads[number].stored)

    @cached_property
    def stored(self) -> Answer:
        """The index's rejects, which every query has, and a table with no rows for each kind of record."""
        selected = (
            ShardRows(read, Selection(range(read.stored.entry.records + 1), np.arange(0))) for read in self._reads
        )
        answer = self._answer((), ArrowSink(), _splits(selected))
        return replace(answer, tables=list({table.schema: table for table in answer.tables}.values()))

    def search(self, stage: RowStage, query: IndexQuery, only_counts: bool) -> Answer:
        """It accounts only for the records that may match."""
        splits = _splits(self._candidates(query.prepared(self._uses_kernel), stops_early=False))
        return self._answer((stage,), _Counting() if only_counts else ArrowSink(), splits)

    def first_hits(self, stage: RowStage, query: IndexQuery, limit: int) -> Answer:
        """It finds where the last of them is, and then accounts for all records up to there."""
        tried, splits = tee(_splits(self._candidates(query.prepared(self._uses_kernel), stops_early=True)))
        needed: list[_Start] = []
        with closing(self._results(Pass(0, (stage,), _Numbering(), reads_input=True), tried)) as results:
            for result, (split, _) in zip(results, splits, strict=True):
                ends = np.append(0, np.frombuffer(result.pass_result.payload.data, np.int64) + 1)
                needed.append(_Start(split, int(ends[limit])) if limit < len(ends) else _Start(split))
                if (limit := limit - result.pass_result.tally.kept) <= 0:
                    break
        return self._answer((stage,), ArrowSink(), needed)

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
        """The hits in input order, with their scores in the column. The stage runs only where RDKit must."""
        selected, blocks, found = list[ShardRows](), list[pa.Table](), list[Scores]()
        with self._attempt():
            for read, (rows, own) in zip(self._bare_reads, self._neighbours(query), strict=True):
                found.append(own)
                for each in self._selected(read, rows):
                    selected.append(each)
                    blocks += self._shard(read.number).blocks(each.selection, read.reading)
        scores, records = np.concatenate(found), list(map(records_of, joined_blocks(blocks)))
        if np.isnan(scores).any() or any(each.notation != "smiles" or each.dialect.has_inchi for each in records):
            return self._answer((stage,), ArrowSink(), _splits(selected))
        by_block = zip(records, _cut_like(scores, records), strict=True)
        batches = (each.batch(np.arange(len(each))).with_column(column, from_numpy(own)) for each, own in by_block)
        count = len(scores)
        stages = tuple(StageTally(name, count, count, records=count) for name in (READ, stage.name, WRITE))
        return Answer(Tally(stages, read=count, kept=count), list(map(table_of, batches)))

    def _neighbours(self, query: Neighbours) -> Iterator[Hits]:
        """Shard by shard. The threads run little but the kernel, since only one at a time can run Python."""
        (fingerprint,), likeness, kernel = query.fingerprints, query.likeness, kernel_if_ready(self._uses_kernel)
        bits, shards = bits_in(fingerprint), map(self._shard, range(len(self._reads)))
        found = self._in_threads(likeness.search(shard.columns, bits, kernel) for shard in shards)
        return found if likeness.top is None else _best(list(found), likeness.top)

    def _selected(self, read: ShardRead, rows: Rows) -> list[ShardRows]:
        """The first shard is read in any case, so that a result has the stage's columns."""
        selections = self._shard(read.number).selections(rows, _MOST_ROWS) if len(rows) or not read.number else []
        return [ShardRows(read, each) for each in selections]

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """A query that fails or is interrupted must not leave work running."""
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException:
            self._pool.stop()
            self._pool = self._new_pool()
            raise
        finally:
            self._pool.news.clear()

    def _answer(self, stages: tuple[RowStage, ...], sink: Sink, splits: Iterable[_Start]) -> Answer:
        pass_ = Pass(0, stages, sink, reads_input=True)
        accounts = [Account(results := list(self._results(pass_, splits)), 0, 0)]
        totals, dropped = added_up(self._plan, pass_, accounts)
        return Answer(
            totals.tally,
            [table for each in results for table in tables_in(each.pass_result.payload.data)],
            rejects_of([each.pass_result.dropped for each in results], places_of(self._plan, accounts)[0]),
            dropped.reasons,
            dropped.stopped_by_machine,
            list(dict.fromkeys(text for each in results for text in each.all_warnings())),
            len(results),
        )

    def _results(self, pass_: Pass, splits: Iterable[_Start]) -> Generator[SplitResult, None, None]:
        """The next shards are screened while the children work."""
        assignment = cache(partial(self._assignment, pass_))
        with self._attempt():
            yield from self._in_threads(partial(self._pool.run, assignment(count), split) for split, count in splits)

    def _in_threads(self, calls: Iterable[Callable[[], _T]]) -> Iterator[_T]:
        """Their results in order. Only a few are made ready ahead."""
        running = deque[Future[_T]]()
        try:
            for call in calls:
                running.append(self._threads.submit(call))
                while running and (running[0].done() or len(running) > 2 * self._workers):
                    yield _awaited(running.popleft())
            while running:
                yield _awaited(running.popleft())
        finally:
            for future in running:
                future.cancel()

    def _assignment(self, pass_: Pass, records: int) -> Assignment:
        job = self._plan.job
        setup = Setup(pass_, job.kernel, saves_filtered=False, first_records=records)
        return Assignment(masking.pickled(setup), setup.step_names(), job.record_timeout, job.max_memory)


def _awaited(future: Future[_T]) -> _T:
    """In short waits: once RDKit has put back Python's handler of Ctrl-C, that no longer ends a long one."""
    while not future.done():
        wait([future], _TICK_SECONDS)
    return future.result()


def _splits(selected: Iterable[ShardRows]) -> Iterator[_Start]:
    """The few rows of several shards go together."""
    bundle: list[ShardRows] = []
    for rows in selected:
        bundle.append(rows)
        if sum(each.selection.row_count for each in bundle) >= _FEWEST_ROWS:
            yield _Start(split_of(bundle))
            bundle = []
    if bundle:
        yield _Start(split_of(bundle))


def _best(found: list[Hits], top: int) -> Iterator[Hits]:
    """Of all shards. The first win a tie, and one that is not known yet may be among them."""
    scores = np.concatenate([own for _, own in found])
    has_place = np.isnan(scores)
    has_place[np.argsort(-scores, kind="stable")[:top]] = True
    for (rows, own), kept in zip(found, _cut_like(has_place, [rows for rows, _ in found]), strict=True):
        yield rows[kept], own[kept]


def _cut_like(values: NDArray[Any], parts: Sequence[Sized]) -> list[NDArray[Any]]:
    return np.split(values, np.cumsum(list(map(len, parts)))[:-1])

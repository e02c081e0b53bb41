"""Brings rows with like keys together in bounded memory, with no disk but the client's.

Sorted runs are spooled and sampled. The samples divide the keys into ranges, each run is cut at those, and each range
is a bucket that one worker can hold. Ranges rather than hashes, so that the buckets' results come out sorted.
"""

from __future__ import annotations

import random
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import formats
from ...records.batch import Rows
from ...records.tables import from_bytes, tables_in, to_bytes
from ...stages.columns.values import united
from ...storage.location import Location
from ..client.graph import in_order
from ..worker.task import Done

if TYPE_CHECKING:
    from ..client.session import Session

Order = list[tuple[str, Literal["ascending", "descending"]]]
Reducer = Callable[[pa.Table], pa.Table]

BUCKET_BYTES = 8 * 1024**2
_SAMPLES_A_BUCKET = 32
_BUCKETS_IN_MEMORY = 8


def ascending(names: Iterable[str]) -> Order:
    return [(name, "ascending") for name in names]


def in_key_order(table: pa.Table, order: Order) -> pa.Table:
    """Stable, with nulls last."""
    return table.combine_chunks().sort_by(order) if order else table


def in_slices(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The rows of one or more tables, in tables of a fixed length. There is at least one, if only for its columns."""
    waiting: list[pa.Table] = []
    given = False
    for table in tables:
        waiting.append(table)
        while sum(map(len, waiting)) >= rows:
            whole = pa.concat_tables(waiting)
            yield whole.slice(0, rows).combine_chunks()
            waiting, given = [whole.slice(rows)], True
    if not given or any(map(len, waiting)):
        yield pa.concat_tables(waiting).combine_chunks()


class Shuffle:
    def __init__(self, session: Session, order: Order) -> None:
        self.schema = pa.schema([])
        self._session = session
        self._order = order
        self._keys = [name for name, _ in order]
        self._held: list[pa.Table] = []
        self._held_bytes = 0
        self._spooled: list[Location] = []
        self._samples: list[pa.Table] = []
        self._random = random.Random(0)

    def widen(self, schema: pa.Schema) -> None:
        self.schema = formats.unify_schemas([self.schema, schema])

    def add(self, run: pa.Table) -> None:
        """The run must be in key order. Rows with equal keys share a bucket, so it should have few of any one key."""
        self.widen(run.schema)
        if not len(run):
            return
        stride = max(1.0, len(run) * BUCKET_BYTES / _SAMPLES_A_BUCKET / max(run.nbytes, 1))
        sampled = np.arange(self._random.random() * stride, len(run), stride).astype(np.int64)
        self._samples.append(run.select(self._keys).take(np.minimum(sampled, len(run) - 1)))
        self._held.append(run)
        self._held_bytes += run.nbytes
        if self._held_bytes > BUCKET_BYTES:
            self._spool_held()

    def _spool_held(self) -> None:
        self._spooled.append(self._session.spool(b"".join(map(to_bytes, self._held))))
        self._held, self._held_bytes = [], 0

    def reduced(self, reduce: Reducer) -> Iterator[pa.Table]:
        """What `reduce` makes of each bucket, in key order. A bucket has its runs' rows in the order of the runs."""
        if not self._spooled:
            yield reduce(united(self._held, self.schema))
            return
        self._spool_held()
        calls = (_Reduction(reduce, self.schema, _taken_from(bucket)) for bucket in self._fill_buckets())
        for results, _ in in_order(self._session.cluster, calls, True, self._session.tick):
            yield from map(from_bytes, results)

    def _fill_buckets(self) -> list[Location]:
        samples = united(self._samples, pa.schema(map(self.schema.field, self._keys)))
        every = np.arange(_SAMPLES_A_BUCKET, len(samples), _SAMPLES_A_BUCKET)
        splitters = in_key_order(samples, self._order).take(every)
        name = uuid.uuid4().hex
        buckets = [Location(str(self._session.scratch / f"{name}-{number}")) for number in range(len(splitters) + 1)]
        for runs in self._runs_in_groups():
            self._session.tick()
            edges = [list(pairwise([0, *self._cuts(run, splitters).tolist(), len(run)])) for run in runs]
            for bucket, spans in zip(buckets, zip(*edges, strict=True), strict=True):
                slices = [run[start:end] for run, (start, end) in zip(runs, spans, strict=True) if start < end]
                _append(bucket, to_bytes(pa.concat_tables(slices).combine_chunks()) if slices else b"")
        return buckets

    def _runs_in_groups(self) -> Iterator[list[pa.Table]]:
        """As many at a time as memory allows, so that each bucket gets a few large writes."""
        runs: list[pa.Table] = []
        size = 0
        for location in self._spooled:
            runs += map(self._conformed, tables_in(data := _taken_from(location)))
            size += len(data)
            if runs and (size > _BUCKETS_IN_MEMORY * BUCKET_BYTES or location is self._spooled[-1]):
                yield runs
                runs, size = [], 0

    def _conformed(self, run: pa.Table) -> pa.Table:
        """Numbers that become text have another order."""
        conformed = united([run], self.schema)
        is_same = all(run[key].type == conformed[key].type for key in self._keys)
        return conformed if is_same else in_key_order(conformed, self._order)

    def _cuts(self, run: pa.Table, splitters: pa.Table) -> Rows:
        """How many rows come before each splitter: binary searches in step, compared by the sort itself."""
        keys, count = run.select(self._keys), len(splitters)
        low, high = np.zeros(count, np.int64), np.full(count, len(run))
        while (searching := low < high).any():
            middle = (low + high) // 2
            probes = keys.take(np.minimum(middle, len(run) - 1))
            ranks = np.argsort(pc.sort_indices(pa.concat_tables([splitters, probes]), self._order).to_numpy())
            is_before = ranks[count:] < ranks[:count]
            low, high = np.where(searching & is_before, middle + 1, low), np.where(is_before, high, middle)
        return low


def _append(location: Location, data: bytes) -> None:
    def write() -> None:
        with Path(location.url).open("ab") as file:
            file.write(data)

    location.attempt("write", write)


def _taken_from(location: Location) -> bytes:
    data = location.read()
    location.remove()
    return data


@dataclass(frozen=True)
class _Reduction:
    reduce: Reducer
    schema: pa.Schema
    bucket: bytes

    def run(self) -> Done:
        return Done(to_bytes(self.reduce(united(list(tables_in(self.bucket)), self.schema))))

    def held_bytes(self) -> int:
        return len(self.bucket)

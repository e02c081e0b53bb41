"""Pharmacophore hits by molecule. Workers sum up each batch, and the client joins the molecules that cross batches.

A molecule's result is its first conformer that hits, for each query. As with a count, the conformers that hit are kept.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import text_array
from ...records.batch import Batch, Rows
from ...records.tables import tables_in, to_bytes
from ...stages.columns.rewriting import as_drawn
from ...stages.context.context import StageContext
from ...stages.pharmacophore.conformer_runs import Label, labels
from ...stages.pharmacophore.hits import NO_QUERY, as_rows, search
from ...stages.pharmacophore.search import CONFORMERS, HITS, PerMolecule
from ...storage.location import Location
from ..plan.splits import Block, SentRead, Split, split_key
from ..worker.results import PassResult, Payload
from .base import Account, Collector, Places, Sink, sink_for
from .carried import ADDED, CarriedRows, carried_table, placed

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass

_RUN, _QUERY, _ENDS = "run", "query", b"ends"


class PerMoleculeSink(Sink):
    stage: PerMolecule
    keeps_records = False

    def __init__(self, stage: PerMolecule, then: Pass) -> None:
        self.stage = stage
        self.then = then

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        stage = self.stage.search
        batch, hits = search(stage, as_drawn(batch, context), context)
        named = labels(batch, context)
        starts_run = [not label.follows(previous) for previous, label in pairwise(named)]
        runs = np.cumsum([0, *starts_run])[: len(batch)]
        rows, sizes = as_rows(stage, batch, hits), np.bincount(runs)
        share = self._share(rows.batch, runs[rows.positions], rows.queries, sizes, context)
        ends = [named[0], named[-1], sizes[0].item(), sizes[-1].item(), len(sizes)] if named else None
        if stage.annotate is None:
            batch = context.drop(batch, np.array([bool(each) for each in hits], bool), lambda _: stage.objection())
        return batch, share.replace_schema_metadata({**share.schema.metadata, _ENDS: json.dumps(ends)})

    def _share(self, batch: Batch, runs: Rows, queries: Rows, sizes: Rows, context: StageContext) -> pa.Table:
        """The first row of each run and query, with its counts. With `annotate`, a run without hits has a row too."""
        stage, is_hit = self.stage.search, queries != NO_QUERY
        keys = runs * (len(stage.queries) + 1) + queries
        _, firsts, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        wanted = is_hit if stage.annotate is None else is_hit | ~np.isin(runs, runs[is_hit])
        wanted = wanted & (firsts[which] == np.arange(len(batch)))
        batch = batch.with_column(CONFORMERS, pa.array(sizes[runs], pa.int64()))
        batch = batch.with_column(HITS, pa.array(counts[which] * is_hit, pa.int64())).keep(wanted)
        if stage.annotate is not None:
            objections = text_array(["" if hit else stage.objection() for hit in is_hit[wanted]])
            batch = batch.with_column(stage.annotate, objections)
        table = carried_table(batch, context)
        return table.append_column(_RUN, pa.array(runs[wanted])).append_column(_QUERY, pa.array(queries[wanted]))

    def pack(self, shares: list[pa.Table]) -> Payload:
        return Payload(b"".join(map(to_bytes, shares)))

    def collector(self, session: Session) -> Collector:
        return _Joiner(self.then, session)


sink_for.register(PerMolecule, PerMoleculeSink)


@dataclass
class _OpenMolecule:
    """One that the next batch may go on with."""

    last: Label
    conformers: int = 0
    rows: dict[int, pa.Table] = field(default_factory=dict)
    hits: dict[int, int] = field(default_factory=dict)

    def add(self, rows: pa.Table, conformers: int) -> None:
        self.conformers += conformers
        for at, query in enumerate(rows[_QUERY].to_pylist()):
            self.rows.setdefault(query, rows.take([at]))
            self.hits[query] = self.hits.get(query, 0) + rows[ADDED + HITS][at].as_py()

    def results(self) -> Iterator[pa.Table]:
        for query, row in self.rows.items():
            if query != NO_QUERY or len(self.rows) == 1:
                yield _with_count(_with_count(row, CONFORMERS, self.conformers), HITS, self.hits[query])


def _with_count(row: pa.Table, name: str, count: int) -> pa.Table:
    return row.set_column(row.column_names.index(ADDED + name), ADDED + name, pa.array([count], pa.int64()))


@dataclass
class _Joiner(Collector):
    then: Pass
    session: Session
    spooled: list[Location] = field(default_factory=list)
    molecule: _OpenMolecule | None = None

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        shares = [placed(share, places) for share in tables_in(pass_result.payload.data)]
        columns = [] if self.spooled else [shares[0].slice(0, 0)]  # for the output, even if nothing hits
        self._spool(columns + [table for share in shares for table in self._finished_by(share) if len(table)])
        return pass_result

    def _finished_by(self, share: pa.Table) -> Iterator[pa.Table]:
        if (ends := json.loads(share.schema.metadata[_ENDS])) is None:
            return
        first_size, last_size, runs = ends[2:]
        first, last, run = Label(*ends[0]), Label(*ends[1]), pc.field(_RUN)
        if self.molecule is None or not first.follows(self.molecule.last):
            yield from self._close()
            self.molecule = _OpenMolecule(first)
        self.molecule.add(share.filter(run == 0), first_size)
        if runs > 1:
            yield from self._close()
            yield share.filter((run > 0) & (run < runs - 1))
            self.molecule = _OpenMolecule(last)
            self.molecule.add(share.filter(run == runs - 1), last_size)
        self.molecule.last = last

    def _close(self) -> list[pa.Table]:
        return [] if self.molecule is None else list(self.molecule.results())

    def _spool(self, tables: list[pa.Table]) -> None:
        if tables:
            self.spooled.append(self.session.spool(b"".join(map(to_bytes, tables))))

    def finish(self) -> Account:
        self._spool(self._close())
        splits = (
            Split(
                split_key(self.then.number, 0, number),
                [Block("", CarriedRows([]), to_bytes(table), line=0) for table in tables_in(location.read())],
            )
            for number, location in enumerate(self.spooled)
        )
        return self.session.run_pass(self.then, map(SentRead, splits))

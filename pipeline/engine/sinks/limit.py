"""Takes the first records. The run counts its input up to the last of them, wherever the splits happen to end."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.batch import Batch
from ...records.ledger import Trail
from ...records.tables import from_bytes, tables_in, to_bytes
from ...stages.context.context import StageContext
from ...stages.context.screening import DEFERRAL_REASONS
from ...stages.table.limit import Limit
from ...storage.location import Location
from ..worker.results import PassResult, Payload
from .base import Account, Collector, Places, Sink, sink_for
from .carried import carried_reads, carried_table, joined

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass


class LimitSink(Sink):
    stage: Limit
    needs_trail = True

    def __init__(self, stage: Limit, then: Pass) -> None:
        self.stage = stage
        self.then = then

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        return batch, carried_table(batch.keep(np.arange(len(batch)) < self.stage.records), context)

    def pack(self, shares: list[pa.Table]) -> Payload:
        tables = joined(_first_rows(shares, self.stage.records))
        return Payload(b"".join(map(to_bytes, tables)), rows=sum(map(len, tables)))

    def collector(self, session: Session) -> Collector:
        return _LimitCollector(self.then, session, self.stage.records)


def _first_rows(tables: list[pa.Table], wanted: int) -> list[pa.Table]:
    """The first table stays even if it is empty, for the sake of its columns."""
    taken: list[pa.Table] = []
    for table in tables:
        if not taken or (wanted and len(table)):
            taken.append(table.slice(0, wanted))
            wanted -= len(taken[-1])
    return taken


sink_for.register(Limit, LimitSink)


@dataclass
class _LimitCollector(Collector):
    then: Pass
    session: Session
    wanted: int
    splits: list[tuple[Location, Places]] = field(default_factory=list)

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        if self.satisfied:
            return _cut(pass_result, 0)
        tables = _first_rows(list(tables_in(pass_result.payload.data)), self.wanted)
        if pass_result.payload.rows or not self.splits:
            self.splits.append((self.session.spool(b"".join(map(to_bytes, tables))), places))
        self.wanted -= sum(map(len, tables))
        if self.wanted:
            return pass_result
        self.satisfied = True
        return _cut(pass_result, pc.max(tables[-1]["origin"]).as_py() + 1 if len(tables[-1]) else 0)

    def finish(self) -> Account:
        splits = ((tables_in(spooled.read()), places) for spooled, places in self.splits)
        return self.session.run_pass(self.then, carried_reads(self.then, splits))


def _cut(pass_result: PassResult, records: int) -> PassResult:
    """As if the split had ended after this many input records."""
    trail = Trail.from_table(from_bytes(pass_result.trail).slice(0, records))
    steps = pass_result.tally.stages
    tally = trail.tally([step.name for step in steps], [step.seconds for step in steps], DEFERRAL_REASONS)
    dropped = pass_result.dropped and to_bytes(from_bytes(pass_result.dropped).filter(pc.field("origin") < records))
    return replace(
        pass_result,
        tally=replace(tally, seconds=pass_result.tally.seconds, sightings=pass_result.tally.sightings),
        dropped=dropped,
    )

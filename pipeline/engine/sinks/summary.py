"""Ends a pass in a summary, whose rows then take the next pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from ... import formats
from ...records.batch import Batch, Records
from ...records.tables import TableRecords, from_bytes, to_bytes
from ...stages.base import Summary
from ...stages.context.context import StageContext
from ..plan.splits import Block, SentRead, Split, split_key
from ..worker.results import PassResult, Payload
from .base import Account, Collector, Places, Sink, sink_for

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass


class SummarySink(Sink):
    stage: Summary
    keeps_records = False

    def __init__(self, stage: Summary, then: Pass) -> None:
        self.stage = stage
        self.then = then

    def sends_records(self, has_work_folder: bool) -> bool:
        return False

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        return self.stage.partial(batch, context)

    def pack(self, shares: list[pa.Table]) -> Payload:
        return Payload(to_bytes(self.stage.merge(shares)))

    def collector(self, session: Session) -> Collector:
        return _SummaryCollector(self, session)


sink_for.register(Summary, SummarySink)


@dataclass
class _SummaryCollector(Collector):
    sink: SummarySink
    session: Session
    merged: pa.Table | None = None

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        return pass_result

    def add_folded(self, partial: pa.Table) -> None:
        self.merged = partial if self.merged is None else self.sink.stage.merge([self.merged, partial])

    def finish(self) -> Account:
        stage, then = self.sink.stage, self.sink.then
        return self.session.run_pass(then, result_reads(stage, then, [stage.finish(self.merged)]))


def result_reads(stage: Summary, then: Pass, tables: Iterable[pa.Table]) -> Iterator[SentRead]:
    """A row's line is its number in the whole result."""
    line = 1
    for number, table in enumerate(tables):
        block = Block(f"the result of {stage.name}", _ResultRows(), to_bytes(table), line=line)
        yield SentRead(Split(split_key(then.number, 0, number), [block]))
        line += len(table)


class _ResultRows:
    first_line = 1

    def parse(self, block: formats.BlockData) -> Records:
        return TableRecords(from_bytes(block))

"""What the client keeps of each split where a pass ends: a line to print, or the place of a part."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pyarrow.compute as pc

from ...records.ledger import Trail
from ...records.tables import from_bytes, to_bytes
from ...stages.base import Summary, WholeInput
from ...stages.context.screening import DEFERRAL_REASONS
from ...stages.whole_input.interface import NextPass, Part, Places, Workers
from ...stages.whole_input.stored import Stretch, new_file, stretches_of
from ...stages.whole_input.summaries import result_of
from ...storage.location import Location
from ..outputs.destination import Destination
from ..outputs.printed import TablePrinter
from ..results import PassResult
from ..resume.checkpoint import Checkpoint
from ..worker.task import Folded

MOST_UNSTORED = 8 * 1024**2


@dataclass(frozen=True)
class PartStore:
    checkpoint: Checkpoint | None
    scratch: Location

    def place_of(self, key: str, result: PassResult) -> Stretch:
        """Where a storable payload can be read later: where its worker put it, or else on the client's disk."""
        payload = result.payload
        if self.checkpoint and payload.stored:
            return Stretch(self.checkpoint.part(key, result.pass_), 0, payload.stored)
        return new_file(self.scratch, [payload.data])[0]

    def later_parts(self, result: PassResult) -> list[Stretch]:
        checkpoint, parts = self.checkpoint, result.payload.later_parts
        return [Stretch(checkpoint.part(key, result.pass_), 0, size) for key, size in parts] if checkpoint else []


class Collector:
    """This one keeps nothing, as for a pass that ends in branches."""

    is_satisfied = False
    """It needs no more input."""

    def add(self, key: str, result: PassResult, places: Places) -> PassResult:
        """Take the next split, in input order. Returns as much of its result as counts."""
        return result

    def close(self) -> None:
        """After the last split of a pass that has gone well, if no other follows."""

    def add_folded(self, folded: Folded) -> None:
        raise NotImplementedError

    def regroup(self, workers: Workers) -> NextPass:
        raise NotImplementedError


@dataclass
class Printer(Collector):
    print: Callable[[bytes], None]

    def add(self, key: str, result: PassResult, places: Places) -> PassResult:
        if result.payload.data:
            self.print(result.payload.data)
        return result


@dataclass
class TableCollector(Collector):
    printer: TablePrinter
    parts: PartStore
    show: Callable[[bytes], None]

    def add(self, key: str, result: PassResult, places: Places) -> PassResult:
        self.printer.take(result.payload, lambda: self.parts.place_of(key, result).file)
        self.printer.parts += (part.file for part in self.parts.later_parts(result))
        return result

    def close(self) -> None:
        self.printer.print(self.show)


@dataclass
class OutputCollector(Collector):
    destination: Destination
    parts: PartStore

    def add(self, key: str, result: PassResult, places: Places) -> PassResult:
        self.destination.take(result.payload, lambda: self.parts.place_of(key, result).file)
        for part in self.parts.later_parts(result):
            self.destination.add_part(part.file)
        return result


@dataclass
class SummaryCollector(Collector):
    stage: Summary
    parts: PartStore
    folder: Callable[[], Location]
    partials: list[Stretch] = field(default_factory=list)
    unstored: list[bytes] = field(default_factory=list)
    unstored_bytes: int = 0

    def add(self, key: str, result: PassResult, places: Places) -> PassResult:
        if result.payload.storable:
            self.partials.append(self.parts.place_of(key, result))
        self.partials += self.parts.later_parts(result)
        return result

    def add_folded(self, folded: Folded) -> None:
        self.partials += folded.stored
        self.unstored += folded.sent
        self.unstored_bytes += sum(map(len, folded.sent))
        if self.unstored_bytes > MOST_UNSTORED:
            self._store()

    def _store(self) -> None:
        self.partials += new_file(self.folder(), self.unstored) if self.unstored else []
        self.unstored, self.unstored_bytes = [], 0

    def regroup(self, workers: Workers) -> NextPass:
        self._store()
        return result_of(self.stage, self.partials, workers)


@dataclass
class WholeInputCollector(Collector):
    stage: WholeInput
    store: PartStore
    parts: list[Part] = field(default_factory=list)
    rows: int = 0

    def add(self, key: str, result: PassResult, places: Places) -> PassResult:
        if self.is_satisfied:
            return _cut(result, 0)
        payload, file = result.payload, self.store.place_of(key, result).file
        self.parts.append(part := Part(stretches_of(file, payload.sections), payload.rows, payload.note, places))
        records = self.stage.cutoff(part, self.rows)
        self.rows += part.rows
        self.is_satisfied = records is not None
        return result if records is None else _cut(result, records)

    def regroup(self, workers: Workers) -> NextPass:
        return self.stage.regroup(self.parts, workers)


def _cut(result: PassResult, records: int) -> PassResult:
    """As if the split had ended after this many input records."""
    whole, trail = result.tally, Trail.from_table(from_bytes(result.trail).slice(0, records))
    names, seconds = [step.name for step in whole.stages], [step.seconds for step in whole.stages]
    tally = replace(trail.tally(names, seconds, DEFERRAL_REASONS), seconds=whole.seconds, sightings=whole.sightings)
    tally = replace(tally, remarks=whole.remarks, decimal_marks=whole.decimal_marks)
    tally = tally.with_passed_over(int(trail.passed_over.sum()), are_kept=False)
    dropped = result.dropped and to_bytes(from_bytes(result.dropped).filter(pc.field("origin") < records))
    return replace(result, tally=tally, dropped=dropped)

"""Takes the blocks of a split along a pass. All of a job's chemistry happens below this, in a child process."""

from __future__ import annotations

import sys
import time
import zlib
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from ...records.arrays import from_numpy, to_numpy
from ...records.batch import Batch, Mask, Records
from ...records.dialect import Dialect
from ...records.ledger import Ledger, Trail
from ...records.tables import only_chunk, to_bytes
from ...records.tally import added
from ...settings import KernelUse
from ...stages.columns.rewriting import as_molecules
from ...stages.context.context import LIVE_MOLECULES, Molecules, StageContext
from ...stages.context.guard import Guard
from ...stages.context.screening import DEFERRAL_REASONS, Screen
from ...user_code.loading import UserCode
from ..plan.passes import STEPS_A_PASS, Pass
from ..plan.splits import Block, Split
from ..results import BlockNote, PassResult, Payload, SplitResult
from .report_sampler import ReportSampler

_LARGEST_BATCH = 65536
_ANSWERS_IN_A_BATCH = 8_000_000
_CELLS_IN_A_BATCH, _SMALLEST_BATCH = 250_000, 64


@dataclass(frozen=True)
class Setup:
    """What a child process needs to know of a pass."""

    pass_: Pass
    kernel_use: KernelUse
    saves_filtered: bool
    takes_notes: bool = False
    """For an HTML report."""
    first_records: int = sys.maxsize
    """How many of a split's records are taken; a preview wants only a few."""

    def step_names(self) -> dict[int, str]:
        """By the numbers that the guard knows them by."""
        passes = self.pass_.with_branches()
        return {n: name for each in passes for n, name in enumerate(each.step_names(), each.number * STEPS_A_PASS)}


class Runner:
    """Lives as long as the pass, so that queries are compiled once."""

    def __init__(self, setup: Setup, user_code: UserCode) -> None:
        self.setup = setup
        self._user_code = user_code
        self._screens = {
            pass_: Screen(
                [*pass_.steps()[:-1], pass_.last_stage or pass_.sink], setup.kernel_use, pass_.spells_smiles()
            )
            for pass_ in setup.pass_.with_branches()
        }
        effort = sum(each.effort() for screen in self._screens.values() for own in screen.operations for each in own)
        self._largest_batch = max(1, min(_LARGEST_BATCH, _ANSWERS_IN_A_BATCH // max(effort, 1)))
        self._batch_size = min(LIVE_MOLECULES, self._largest_batch)
        self._keeps_molecules = True

    def run(self, split: Split, guard: Guard) -> SplitResult:
        traversal = self._traversal(self.setup.pass_, guard)
        traversal.seconds = {"read": split.read_seconds}
        notes: list[BlockNote] = []
        first_origin = 0
        for index, block in enumerate(split.blocks):
            started = time.perf_counter()
            records = block.reader.parse(block.data)
            traversal.seconds = added(traversal.seconds, {"split": time.perf_counter() - started})
            traversal.start_block(block, records, index, first_origin)
            self._push_in_batches(records, traversal, min(len(records), self.setup.first_records - first_origin))
            notes.append(
                BlockNote(block.file, block.file_index, block.reader.first_line, records.line_count, block.member)
            )
            first_origin += len(records)
            if first_origin >= self.setup.first_records:
                traversal.passed_over = 0  # those come after the last that was wanted
                break
        self._user_code.flush()
        trouble = next((screen.trouble for screen in self._screens.values() if screen.trouble), None)
        return SplitResult(split.key, notes, traversal.pass_result(), split.progress, trouble)

    def try_record(self, split: Split, guard: Guard, block_index: int, origin: int) -> None:
        """Take one record along the pass, for no result."""
        traversal, block = self._traversal(self.setup.pass_, guard), split.blocks[block_index]
        records = block.reader.parse(block.data)
        traversal.start_block(block, records, block_index, 0)
        traversal.push(records.batch(np.flatnonzero(records.origins(np.arange(len(records))) == origin)), Molecules())
        self._user_code.flush()

    def _traversal(self, pass_: Pass, guard: Guard) -> _Traversal:
        branches = [self._traversal(branch, guard) for branch in pass_.branches]
        screen, sampler = self._screens[pass_], ReportSampler() if self.setup.takes_notes else None
        return _Traversal(pass_, screen, guard, self._user_code, self.setup.saves_filtered, sampler, branches)

    def _push_in_batches(self, records: Records, traversal: _Traversal, end: int) -> None:
        """Batches are as large as they can be with all their RDKit molecules alive at once.

        Where records have columns of their own, each row also takes room for those of the others in its batch.
        """
        start = 0
        while True:  # even an empty block goes through, so that sinks learn its columns
            rows = np.arange(start, min(start + self._batch_size, end))
            traversal.push(records.batch(rows), molecules := Molecules(self._keeps_molecules))
            self._keeps_molecules = molecules.are_worth_keeping() or not molecules.asked
            if len(rows) == self._batch_size:
                self._batch_size = min(self._largest_batch, 1 + len(rows) * LIVE_MOLECULES // (molecules.distinct + 1))
            if widest := max(records.widest, traversal.most_added):
                self._largest_batch = min(self._largest_batch, max(_SMALLEST_BATCH, _CELLS_IN_A_BATCH // widest))
                self._batch_size = min(self._batch_size, self._largest_batch)
            start += len(rows)
            if start == end:
                return


@dataclass
class _Traversal:
    pass_: Pass
    screen: Screen
    guard: Guard
    user_code: UserCode
    saves_filtered: bool
    sampler: ReportSampler | None
    branches: list[_Traversal]
    seconds: dict[str, float] = field(default_factory=dict)
    contexts: list[StageContext] = field(default_factory=list)
    shares: list[Any] = field(default_factory=list)
    marks: dict[int, Mask] = field(default_factory=dict)
    most_added: int = 0
    """The most columns that a function has given a batch."""
    passed_over: int = 0
    """How many records an index has left unread since the last that was read."""

    def __post_init__(self) -> None:
        self.names = self.pass_.step_names()
        self.steps = self.pass_.steps()
        self.step_seconds = [0.0] * len(self.names)
        self.screen.next_split()

    def start_block(self, block: Block, records: Records, index: int, first_origin: int) -> None:
        ledger = Ledger(records, self.names, self.saves_filtered)
        if self.pass_.reads_input and records.positions is not None:
            gaps = np.diff(records.positions, prepend=-1 - self.passed_over) - 1
            ledger.trail.passed_over[:], self.passed_over = gaps[:-1], int(gaps[-1])
        first_step = self.pass_.number * STEPS_A_PASS
        place = block.file, block.line, index, first_origin
        on_drop = self.sampler.note_drops if self.sampler else None
        self.contexts.append(
            StageContext(
                ledger,
                self.screen,
                self.guard,
                self.user_code,
                first_step,
                *place,
                on_drop,
                self.pass_.ends_in_smiles(),
                marks=self.marks,
                first_draw=self.pass_.first_draw,
                on_measure=self.sampler.note_measure if self.sampler else None,
            )
        )
        for branch in self.branches:
            branch.start_block(block, records, index, first_origin)

    def push(self, batch: Batch, molecules: Molecules, dialect: Dialect | None = None) -> None:
        context = self.contexts[-1]
        context.molecules, context.dialect = molecules, dialect or context.ledger.source.dialect
        self.screen.discard_scan()
        for step, stage in enumerate(self.steps):
            started = time.perf_counter()
            context.step = step
            context.ledger.note_arrival(step, batch.origins())
            batch = as_molecules(batch, context) if stage and stage.needs_molecules else batch
            batch = self._take_step(step, batch, context)
            self.step_seconds[step] += time.perf_counter() - started
        context.ledger.note_arrival(len(self.steps), batch.origins())
        self.most_added = max(self.most_added, len(batch.added) * batch.records.columns_vary)
        for branch in self.branches:
            branch.push(batch, molecules, context.dialect)
        context.molecules = Molecules()

    def _take_step(self, step: int, batch: Batch, context: StageContext) -> Batch:
        if step == 0:
            return context.read(batch) if self.pass_.reads_input else batch
        if step <= len(self.pass_.stages):
            return self.pass_.stages[step - 1].apply(batch, context)
        if self.pass_.sink:
            batch, share = self.pass_.sink.gather(batch, context)
            self.shares.append(share)
            if self.sampler and self.pass_.last_stage is None:
                self.sampler.note_kept(batch)
        return batch

    def pass_result(self) -> PassResult:
        sink = self.pass_.sink
        started = time.perf_counter()
        payload = sink.pack(self.shares) if sink else Payload()
        self.step_seconds[-1] += time.perf_counter() - started
        trail = Trail.joined([context.ledger.trail for context in self.contexts])
        dropped = pa.concat_tables(
            context.ledger.dropped(context.block, context.first_origin, with_structures=self.sampler is not None)
            for context in self.contexts
        )
        tally = trail.tally(self.names, self._stage_seconds(), DEFERRAL_REASONS)
        if trail.passed_over.any() or self.passed_over:
            passed_over = int(trail.passed_over[trail.flow[0] > 0].sum()) + self.passed_over
            tally = tally.with_passed_over(
                passed_over, are_kept=any(stage and stage.sums_up for stage in self.steps[:2])
            )
            before = np.cumsum(trail.passed_over, dtype=np.int64)[to_numpy(only_chunk(dropped["origin"]))]
            dropped = dropped.set_column(dropped.column_names.index("passed_over"), "passed_over", from_numpy(before))
        sightings = reduce(added, (dict(context.sightings) for context in self.contexts))
        return PassResult(
            self.pass_.number,
            replace(
                tally,
                seconds=self._activity_seconds(),
                sightings=sightings,
                remarks=reduce(added, (dict(context.remarks) for context in self.contexts)),
                marks={str(step): zlib.compress(np.packbits(marks).tobytes(), 1) for step, marks in self.marks.items()},
                decimal_marks=sorted({mark for context in self.contexts for mark in context.dialect.all_marks()}),
            ),
            to_bytes(dropped) if len(dropped) else b"",
            payload,
            to_bytes(trail.to_table()) if self.pass_.stops_early() else b"",
            [branch.pass_result() for branch in self.branches],
            self.sampler.notes(len(self.steps)) if self.sampler else None,
        )

    def _stage_seconds(self) -> list[float]:
        """The kernel answers the first stage in the very pass that parses, so that stage gets the time."""
        reading, first, *others = self.step_seconds
        return [0.0, reading + first, *others] if self.screen.operations[1] else self.step_seconds

    def _activity_seconds(self) -> dict[str, float]:
        seconds: dict[str, float] = {}
        for context in self.contexts:
            seconds = added(seconds, context.seconds)
        return added(self.seconds, {**seconds, "other": sum(self.step_seconds) - sum(seconds.values())})

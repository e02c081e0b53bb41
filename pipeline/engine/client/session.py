"""The client's side of a run's passes: it hands out splits, and takes their results in input order."""

from __future__ import annotations

import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ...job.monitor import Monitor
from ...pictures.report_data import ReportData, is_page
from ...records.batch import TEXT
from ...records.tables import from_bytes
from ...records.tally import StageTally, Tally
from ...secrecy import masking
from ...stages.base import Summary
from ...stages.user.calls import NEW_COORDINATES
from ...stages.user.functions import UserStage
from ...storage.location import Location
from ...waiting import note_progress
from ..clusters.base import Executor
from ..outputs.destination import Destination
from ..plan.input_plan import Plan
from ..plan.passes import Pass
from ..plan.preview_plan import PreviewPlan
from ..plan.splits import Read, StreamRead
from ..plan.unwritten import unwritten_coordinates
from ..resume.checkpoint import Checkpoint, Finished
from ..sinks.base import Account, Places
from ..worker.child_pool import Assignment
from ..worker.report_sampler import PassSamples
from ..worker.results import BlockNote, PassResult, SplitResult, never_closed
from ..worker.runner import Runner, Work
from ..worker.task import Call, Partial, ReadCall, ResumedCall, Task, Verification
from .dropped import DroppedRecords
from .graph import in_order

_INPUT_CHECK_SECONDS = 60


@dataclass
class Session:
    plan: Plan
    cluster: Executor
    destinations: Mapping[str | None, Destination]
    checkpoint: Checkpoint | None
    finished: Finished
    dropped: DroppedRecords
    use_kernel: bool
    scratch: Path
    show: Callable[[bytes], None]
    """Takes the results that have no output."""
    monitor: Monitor
    splits: int = 0
    resumed: int = 0
    warnings: list[str] = field(default_factory=list)
    report_data: dict[str | None, ReportData] = field(default_factory=dict)
    """By branch, if the report is a page."""
    _shown: set[str] = field(default_factory=set)
    _input_checked: float = field(default_factory=time.monotonic)

    def take_up_earlier_work(self) -> None:
        if checkpoint := self.checkpoint:
            names = (name for results in checkpoint.finished().results.values() for name in results.values())
            self.run_calls([Verification(checkpoint, name) for name in names])
            self.finished = checkpoint.finished()

    def read_input(self, pass_: Pass) -> Account:
        self.monitor.begin("Reading", self.plan.stored_bytes)
        reads = self.plan.reads(self.cluster.planned_cores(), self._sends_records(pass_), self.finished.complete)
        return self.run_pass(pass_, reads)

    def run_pass(self, pass_: Pass, reads: Iterable[Read]) -> Account:
        totals = PassTotals(pass_, self)
        lines = _LineCounter(self.plan)
        for result in self._results(pass_, reads, totals):
            read_before = totals.tally.read
            places = lines.places(result.blocks)
            dropped = totals.add(result.key, result.pass_result, places)
            if dropped:
                self.dropped.add(pa.concat_tables(dropped), places, read_before if pass_.validates else None)
                self.dropped.judge_functions(totals.steps(UserStage), is_final=False)
            self._note(result, pass_)
            if totals.collector and totals.collector.satisfied:
                break
        self.dropped.judge_functions(totals.steps(UserStage), is_final=True)
        for name in totals.absent_columns():
            self.warn(f"a stage names the column `{name}`, which no record has")
        for branch in totals.makers_of_coordinates():
            for warning in unwritten_coordinates(self.plan.job, self.destinations, branch):
                self.warn(warning)
        if pass_.validates:  # before a count is printed
            self.plan.require_unchanged()
            self.dropped.judge_whole(totals.tally.read, totals.is_all_rejected())
        self.dropped.judge_steps(totals.steps(object))
        return totals.finish()

    def _results(self, pass_: Pass, reads: Iterable[Read], totals: PassTotals) -> Iterator[SplitResult]:
        task = self._task(pass_)
        calls = (self._call(task, read) for read in reads)
        group: list[SplitResult] = []
        for wave, partials in in_order(self.cluster, calls, self._sends_records(pass_), self.tick):
            totals.add_folded(partials)
            for results, ends_group in wave:
                group += results
                if ends_group:
                    yield from sorted(group, key=lambda result: result.key)
                    group = []

    def _task(self, pass_: Pass) -> Task:
        job = self.plan.job
        first_records = (
            self.plan.first_records if isinstance(self.plan, PreviewPlan) and pass_.validates else sys.maxsize
        )
        work = Work(pass_, self.use_kernel, job.filtered is not None, is_page(job.report), first_records)
        last_stages = {each.number: each.steps()[-1] for each in pass_.with_branches()}
        code, limits = self.cluster.user_code, (job.record_timeout, job.max_memory)
        return Task(
            self.cluster.run,
            Runner(work, code) if code else Assignment(masking.pickled(work), work.step_names(), *limits),
            self.checkpoint,
            {number: stage for number, stage in last_stages.items() if isinstance(stage, Summary)},
        )

    def _call(self, task: Task, read: Read) -> Call:
        if isinstance(read, StreamRead):
            results = self.finished.under(read.prefix())
            is_complete = read.prefix() in self.finished.complete
            return ResumedCall(task, list(results.values())) if is_complete else ReadCall(task, read, results)
        result = self.finished.result(read.key())
        return ResumedCall(task, [result]) if result else ReadCall(task, read, {})

    def _sends_records(self, pass_: Pass) -> bool:
        sinks = [each.sink for each in pass_.with_branches() if each.sink]
        return self.plan.job.filtered is not None or any(sink.sends_records(bool(self.checkpoint)) for sink in sinks)

    def _show_progress(self, results: Iterable[SplitResult]) -> None:
        for result in results:
            if result.key not in self._shown and result.pass_result.pass_ == 0:
                self._shown.add(result.key)
                note_progress()
                self.monitor.advance(result.progress, result.pass_result.tally.read)

    def _note(self, result: SplitResult, pass_: Pass) -> None:
        self._show_progress([result])
        if pass_.validates:
            self.splits += 1
            self.resumed += result.resumed
        if result.resumed:
            for name in result.unflushed_classes:
                self.warn(never_closed(name))
        for warning in result.warnings:
            self.warn(warning)
        if result.kernel_trouble:
            self.warn(f"the kernel is off, so RDKit does all the work: {result.kernel_trouble}")

    def tick(self) -> None:
        self._show_progress(self.cluster.news())
        self.monitor.tick()
        self.cluster.tend()
        for destination in self.destinations.values():
            destination.workspace.lease.require_held()
        if time.monotonic() - self._input_checked > _INPUT_CHECK_SECONDS:
            self.plan.require_unchanged(only_local=True)  # a server is asked again only at the end
            self._input_checked = time.monotonic()

    def run_calls(self, calls: Sequence[Call]) -> None:
        """Run calls for their effect alone."""
        for _ in in_order(self.cluster, calls, False, self.tick):
            pass

    def warn(self, text: str) -> None:
        if (text := masking.masked(text)) not in self.warnings:
            self.warnings.append(text)
            self.monitor.warn(text)

    def spool(self, data: bytes) -> Location:
        """Put data on the client's disk until the run ends."""
        location = Location(str(self.scratch / uuid.uuid4().hex))
        location.write(data)
        return location

    def hold(self, key: str, pass_result: PassResult) -> Location:
        """Where a storable payload can be read later."""
        if self.checkpoint and pass_result.payload.stored:
            return self.checkpoint.part(key, pass_result.pass_)
        return self.spool(pass_result.payload.data)


class PassTotals:
    """Adds up what happens on one pass."""

    def __init__(self, pass_: Pass, session: Session) -> None:
        self.pass_ = pass_
        self.tally = Tally(tuple(map(StageTally, pass_.step_names())))
        self.collector = pass_.sink.collector(session) if pass_.sink else None
        self.samples = None
        if is_page(session.plan.job.report):
            self.samples = PassSamples(pass_, session.report_data.setdefault(pass_.branch, ReportData()))
        self.branches = [PassTotals(branch, session) for branch in pass_.branches]

    def add(self, key: str, pass_result: PassResult, places: Places) -> list[pa.Table]:
        """Returns the losses that count."""
        counted = self.collector.add(key, pass_result, places) if self.collector else pass_result
        self.tally += counted.tally
        if self.samples:
            self.samples.add(pass_result, counted.tally.read)
        dropped = [self._labelled(from_bytes(counted.dropped))] if counted.dropped else []
        for branch, branch_result in zip(self.branches, pass_result.branches, strict=True):
            dropped += branch.add(key, branch_result, places)
        return dropped

    def _labelled(self, dropped: pa.Table) -> pa.Table:
        if self.pass_.branch is None:
            return dropped
        stages = pc.binary_join_element_wise(pa.scalar(self.pass_.branch, TEXT), dropped["stage"], pa.scalar("/", TEXT))
        return dropped.set_column(dropped.column_names.index("stage"), "stage", stages)

    def add_folded(self, partials: list[Partial]) -> None:
        for partial in partials:
            if self.collector and partial.pass_ == self.pass_.number:
                self.collector.add_folded(partial.table)
        for branch in self.branches:
            branch.add_folded(partials)

    def steps(self, kind: type) -> Iterator[tuple[str, StageTally]]:
        """By the label that their rejects have."""
        for stage, tally in zip(self.pass_.steps(), self.tally.stages, strict=True):
            if isinstance(stage, kind):
                yield "/".join(filter(None, (self.pass_.branch, tally.name))), tally
        for branch in self.branches:
            yield from branch.steps(kind)

    def absent_columns(self) -> Iterator[str]:
        yield from (name for name, batches in self.tally.sightings.items() if not batches)
        for branch in self.branches:
            yield from branch.absent_columns()

    def makers_of_coordinates(self) -> Iterator[str | None]:
        """The branches in which a user's function has made some."""
        if NEW_COORDINATES in self.tally.sightings:
            yield self.pass_.branch
        for branch in self.branches:
            yield from branch.makers_of_coordinates()

    def is_all_rejected(self) -> bool:
        return 0 < self.tally.rejected == self.tally.read or any(branch.is_all_rejected() for branch in self.branches)

    def finish(self) -> Account:
        if self.collector is None or self.pass_.sink is None:
            return Account(self.tally, {str(branch.pass_.branch): branch.finish().tally for branch in self.branches})
        later = self.collector.finish()
        if later is None:
            return Account(self.tally)
        return Account(self.tally.followed_by(later.tally, self.pass_.sink.keeps_records), later.branches)


class _LineCounter:
    def __init__(self, plan: Plan) -> None:
        self._sources = plan.sources
        self._file: tuple[int, str] | None = None
        self._next_line = 0

    def places(self, blocks: list[BlockNote]) -> Places:
        places = []
        for block in blocks:
            if (block.file_index, block.member) != self._file:
                self._file, self._next_line = (block.file_index, block.member), block.first_line
            # A result may be from a run in another folder, which had another name for the file.
            file = block.file if block.file_index < 0 else self._sources[block.file_index].file.name + block.member
            places.append((file, self._next_line))
            self._next_line += block.lines
        return places

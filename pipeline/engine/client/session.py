"""The client's side of a run's passes: it hands out splits, and takes their receipts in input order."""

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
from ...pictures.report_data import Sights, is_page
from ...records.batch import TEXT
from ...records.tables import from_bytes
from ...records.tally import StageTally, Tally
from ...secrecy import masking
from ...stages.base import Summary
from ...stages.user.calls import NEW_COORDINATES
from ...stages.user.functions import UserStage
from ...storage.location import Location
from ...waiting import note_progress
from ..clusters.base import Cluster
from ..outputs.destination import Destination
from ..plan.input_plan import Plan
from ..plan.passes import Route
from ..plan.preview_plan import Opening
from ..plan.splits import Split, StreamSplit
from ..plan.unwritten import unwritten_coordinates
from ..resume.checkpoint import Checkpoint, Finished
from ..sinks.base import Account, Places
from ..worker.child_pool import Assignment
from ..worker.report_sampler import RouteSurvey
from ..worker.results import BlockNote, Outcome, Receipt, never_closed
from ..worker.runner import Runner, Work
from ..worker.task import Call, Partial, ResumedCall, SplitCall, Task, Verification
from .dropped import Losses
from .graph import in_order

_INPUT_CHECK_SECONDS = 60


@dataclass
class Session:
    plan: Plan
    cluster: Cluster
    destinations: Mapping[str | None, Destination]
    checkpoint: Checkpoint | None
    finished: Finished
    losses: Losses
    use_kernel: bool
    scratch: Path
    show: Callable[[bytes], None]
    """Takes the results that have no output."""
    monitor: Monitor
    pieces: int = 0
    resumed: int = 0
    warnings: list[str] = field(default_factory=list)
    sights: dict[str | None, Sights] = field(default_factory=dict)
    """By branch, if the report is a page."""
    _shown: set[str] = field(default_factory=set)
    _input_checked: float = field(default_factory=time.monotonic)

    def take_up_earlier_work(self) -> None:
        if checkpoint := self.checkpoint:
            names = (name for receipts in checkpoint.finished().receipts.values() for name in receipts.values())
            self.run_calls([Verification(checkpoint, name) for name in names])
            self.finished = checkpoint.finished()

    def read_input(self, route: Route) -> Account:
        self.monitor.begin("Reading", self.plan.stored_bytes)
        splits = self.plan.splits(self.cluster.planned_cores(), self._sends_records(route), self.finished.complete)
        return self.run_pass(route, splits)

    def run_pass(self, route: Route, splits: Iterable[Split]) -> Account:
        course = _Course(route, self)
        lines = _LineCounter(self.plan)
        for receipt in self._receipts(route, splits, course):
            read_before = course.tally.read
            places = lines.places(receipt.blocks)
            losses = course.add(receipt.key, receipt.outcome, places)
            if losses:
                self.losses.add(pa.concat_tables(losses), places, read_before if route.validates else None)
                self.losses.judge_functions(course.steps(UserStage), is_final=False)
            self._note(receipt, route)
            if course.collector and course.collector.satisfied:
                break
        self.losses.judge_functions(course.steps(UserStage), is_final=True)
        for name in course.absent_columns():
            self.warn(f"a stage names the column `{name}`, which no record has")
        for branch in course.makers_of_coordinates():
            for warning in unwritten_coordinates(self.plan.job, self.destinations, branch):
                self.warn(warning)
        if route.validates:  # before a count is printed
            self.plan.require_unchanged()
            self.losses.judge_whole(course.tally.read, course.is_all_rejected())
        self.losses.judge_steps(course.steps(object))
        return course.finish()

    def _receipts(self, route: Route, splits: Iterable[Split], course: _Course) -> Iterator[Receipt]:
        task = self._task(route)
        calls = (self._call(task, split) for split in splits)
        group: list[Receipt] = []
        for results, partials in in_order(self.cluster, calls, self._sends_records(route), self.tick):
            course.add_folded(partials)
            for receipts, ends_group in results:
                group += receipts
                if ends_group:
                    yield from sorted(group, key=lambda receipt: receipt.key)
                    group = []

    def _task(self, route: Route) -> Task:
        job = self.plan.job
        first_records = self.plan.first_records if isinstance(self.plan, Opening) and route.validates else sys.maxsize
        work = Work(route, self.use_kernel, job.filtered is not None, is_page(job.report), first_records)
        last_stages = {each.number: each.steps()[-1] for each in route.with_branches()}
        code, limits = self.cluster.user_code, (job.record_timeout, job.max_memory)
        return Task(
            self.cluster.run,
            Runner(work, code) if code else Assignment(masking.pickled(work), work.step_names(), *limits),
            self.checkpoint,
            {number: stage for number, stage in last_stages.items() if isinstance(stage, Summary)},
        )

    def _call(self, task: Task, split: Split) -> Call:
        if isinstance(split, StreamSplit):
            receipts = self.finished.under(split.prefix())
            is_complete = split.prefix() in self.finished.complete
            return ResumedCall(task, list(receipts.values())) if is_complete else SplitCall(task, split, receipts)
        receipt = self.finished.receipt(split.key())
        return ResumedCall(task, [receipt]) if receipt else SplitCall(task, split, {})

    def _sends_records(self, route: Route) -> bool:
        sinks = [each.sink for each in route.with_branches() if each.sink]
        return self.plan.job.filtered is not None or any(sink.sends_records(bool(self.checkpoint)) for sink in sinks)

    def _show_progress(self, receipts: Iterable[Receipt]) -> None:
        for receipt in receipts:
            if receipt.key not in self._shown and receipt.outcome.route == 0:
                self._shown.add(receipt.key)
                note_progress()
                self.monitor.advance(receipt.progress, receipt.outcome.tally.read)

    def _note(self, receipt: Receipt, route: Route) -> None:
        self._show_progress([receipt])
        if route.validates:
            self.pieces += 1
            self.resumed += receipt.resumed
        if receipt.resumed:
            for name in receipt.unflushed_classes:
                self.warn(never_closed(name))
        for warning in receipt.warnings:
            self.warn(warning)
        if receipt.kernel_trouble:
            self.warn(f"the kernel is off, so RDKit does all the work: {receipt.kernel_trouble}")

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

    def hold(self, key: str, outcome: Outcome) -> Location:
        """Where a storable payload can be read later."""
        if self.checkpoint and outcome.payload.stored:
            return self.checkpoint.part(key, outcome.route)
        return self.spool(outcome.payload.data)


class _Course:
    """Adds up what happens on one route."""

    def __init__(self, route: Route, session: Session) -> None:
        self.route = route
        self.tally = Tally(tuple(map(StageTally, route.step_names())))
        self.collector = route.sink.collector(session) if route.sink else None
        self.survey = None
        if is_page(session.plan.job.report):
            self.survey = RouteSurvey(route, session.sights.setdefault(route.branch, Sights()))
        self.branches = [_Course(branch, session) for branch in route.branches]

    def add(self, key: str, outcome: Outcome, places: Places) -> list[pa.Table]:
        """Returns the losses that count."""
        counted = self.collector.add(key, outcome, places) if self.collector else outcome
        self.tally += counted.tally
        if self.survey:
            self.survey.add(outcome, counted.tally.read)
        losses = [self._labelled(from_bytes(counted.losses))] if counted.losses else []
        for branch, branch_outcome in zip(self.branches, outcome.branches, strict=True):
            losses += branch.add(key, branch_outcome, places)
        return losses

    def _labelled(self, losses: pa.Table) -> pa.Table:
        if self.route.branch is None:
            return losses
        stages = pc.binary_join_element_wise(pa.scalar(self.route.branch, TEXT), losses["stage"], pa.scalar("/", TEXT))
        return losses.set_column(losses.column_names.index("stage"), "stage", stages)

    def add_folded(self, partials: list[Partial]) -> None:
        for partial in partials:
            if self.collector and partial.route == self.route.number:
                self.collector.add_folded(partial.table)
        for branch in self.branches:
            branch.add_folded(partials)

    def steps(self, kind: type) -> Iterator[tuple[str, StageTally]]:
        """By the label that their rejects have."""
        for stage, tally in zip(self.route.steps(), self.tally.stages, strict=True):
            if isinstance(stage, kind):
                yield "/".join(filter(None, (self.route.branch, tally.name))), tally
        for branch in self.branches:
            yield from branch.steps(kind)

    def absent_columns(self) -> Iterator[str]:
        yield from (name for name, batches in self.tally.sightings.items() if not batches)
        for branch in self.branches:
            yield from branch.absent_columns()

    def makers_of_coordinates(self) -> Iterator[str | None]:
        """The branches in which a user's function has made some."""
        if NEW_COORDINATES in self.tally.sightings:
            yield self.route.branch
        for branch in self.branches:
            yield from branch.makers_of_coordinates()

    def is_all_rejected(self) -> bool:
        return 0 < self.tally.rejected == self.tally.read or any(branch.is_all_rejected() for branch in self.branches)

    def finish(self) -> Account:
        if self.collector is None or self.route.sink is None:
            return Account(self.tally, {str(branch.route.branch): branch.finish().tally for branch in self.branches})
        later = self.collector.finish()
        if later is None:
            return Account(self.tally)
        return Account(self.tally.followed_by(later.tally, self.route.sink.keeps_records), later.branches)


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
            # A receipt may be from a run in another folder, which had another name for the file.
            file = block.file if block.file_index < 0 else self._sources[block.file_index].file.name + block.member
            places.append((file, self._next_line))
            self._next_line += block.lines
        return places

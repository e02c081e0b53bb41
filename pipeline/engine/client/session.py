"""The client's side of a run's passes: it hands out tasks, and takes the results of their splits in input order."""

from __future__ import annotations

import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ...job.model import Job
from ...job.monitor import Monitor
from ...job.report import OtherInputTally
from ...pictures.report_data import ReportData, is_page
from ...records.dialect import mark_for_all
from ...secrecy import masking
from ...settings import KernelUse
from ...stages.base import Summary, WholeInput
from ...stages.other_input import WithOtherInput
from ...stages.whole_input.interface import Matches, NextSplit, Part
from ...storage.location import Location
from ...waiting import note_progress
from ..clusters.base import Executor
from ..clusters.dispatch import Dispatcher, Work, splits_a_task
from ..clusters.local import Threads, usable_cores
from ..outputs.destination import Destination
from ..outputs.dropped import DroppedRecords
from ..outputs.printed import PrintedRecords, PrintedTable, TablePrinter
from ..outputs.sinks import PrintSink
from ..outputs.unwritten import unwritten_coordinates
from ..plan.input_plan import Plan
from ..plan.passes import Pass, passes_for
from ..plan.preview_plan import PreviewPlan
from ..plan.sinks import Sink, WholeInputSink
from ..plan.splits import Read, StoredRead, listed_blocks, split_key
from ..results import SplitResult
from ..resume.checkpoint import Checkpoint, Finished
from ..shuffle.workers import StageWorkers
from ..worker.child_pool import Assignment
from ..worker.runner import Runner, Setup
from ..worker.task import AfterFold, Folded, PassFunction
from .collectors import (
    Collector,
    OutputCollector,
    PartStore,
    Printer,
    SummaryCollector,
    TableCollector,
    WholeInputCollector,
)
from .sharing import tasks_for
from .totals import LineCounter, PassTotals, Tallies

_INPUT_CHECK_SECONDS = 60
_PAUSE_SECONDS = 1


@dataclass
class Session:
    plan: Plan
    executor: Executor
    destinations: Mapping[str | None, Destination]
    checkpoint: Checkpoint | None
    dropped: DroppedRecords
    scratch: Location
    show: Callable[[bytes], None]
    """Takes the results that have no output."""
    monitor: Monitor
    is_resumed: bool = False
    side: str | None = None
    """The name of the stage whose other input the plan reads."""
    other_inputs: list[OtherInputTally] = field(default_factory=list)
    splits: int = 0
    resumed: int = 0
    warnings: list[str] = field(default_factory=list)
    report_data: dict[str | None, ReportData] = field(default_factory=dict)
    """By branch, if the report is a page."""
    _own_others: list[OtherInputTally] = field(default_factory=list)
    _finished: Finished = field(default_factory=Finished)
    _folders: dict[Pass, Location] = field(default_factory=dict)
    _shown: set[str] = field(default_factory=set)
    _input_checked: float = field(default_factory=time.monotonic)

    @cached_property
    def dispatcher(self) -> Dispatcher:
        return Dispatcher(self.executor, self.scratch, self.tick)

    @cached_property
    def kernel_use(self) -> KernelUse:
        return self.plan.kernel_use()

    def run(self, sinks: Mapping[str | None, Sink]) -> Tallies:
        return self._run(self.plan.job, sinks)

    def _run(self, job: Job, sinks: Mapping[str | None, Sink]) -> Tallies:
        job = job.with_others_replaced(lambda number, stage: stage.given(number, self._other_parts(number, stage)))
        self._take_up_earlier_work()
        return self._read_input(passes_for(job, sinks, self.side))

    def _other_parts(self, number: int, stage: WithOtherInput) -> list[Part]:
        """The other input is a job of its own, which shares this one's workers and its dropped records."""
        plan = self.plan.others[number]
        *stages, last = plan.job.stages
        assert isinstance(last, WholeInput), "it is the stage's other side"
        other = Session(
            plan,
            self.executor,
            {},
            self.checkpoint and self.checkpoint.of_other_input(number),
            self.dropped,
            self.scratch,
            self.show,
            self.monitor,
            self.is_resumed,
            "/".join(filter(None, (self.side, stage.name))),
            self.other_inputs,
            warnings=self.warnings,
        )
        tallies = other._run(plan.job.model_copy(update={"stages": tuple(stages)}), {None: WholeInputSink(last)})
        assert isinstance(tallies.collector, WholeInputCollector) and other.side
        self._own_others.append(OtherInputTally(other.side, plan.input_name(), tallies.tally))
        self.other_inputs.append(self._own_others[-1])
        self.splits, self.resumed = self.splits + other.splits, self.resumed + other.resumed
        return tallies.collector.parts

    def _take_up_earlier_work(self) -> None:
        if self.is_resumed and (checkpoint := self.checkpoint):
            checkpoint.remove_shuffles()
            names = [name for results in checkpoint.finished().results.values() for name in results.values()]
            self.dispatcher.run_all("verify", checkpoint.discard_if_damaged, names)
            self._finished = checkpoint.finished()

    def _read_input(self, first: Pass) -> Tallies:
        plan, executor, complete = self.plan, self.executor, self._finished.complete
        self.dropped.start_input()
        self.monitor.begin("Reading", plan.stored_bytes)
        is_listed = not (executor.is_local or first.stops_early())  # listing takes a read through the whole file
        sources = plan.sources_to_list(executor.planned_cores(), complete) if is_listed else []
        found = self.dispatcher.map("list", partial(listed_blocks, plan.split_size, plan.numbers_lines), sources)
        listed = {source.index: blocks for source, blocks in zip(sources, found, strict=True)}
        reads = plan.reads(first.steps()[1], executor.planned_cores(), executor.is_local, complete, listed)
        return self._run_pass(first, reads, plan.estimated_splits())

    def _run_pass(self, pass_: Pass, reads: Iterable[Read], splits: int) -> Tallies:
        totals = PassTotals(pass_, self._collector, self.report_data if is_page(self.plan.job.report) else None)
        work, lines = self._work(pass_), LineCounter(self.plan.sources)
        is_slow = any(stage.rdkit_seconds() for stage in pass_.all_stages())
        together = 1 if is_slow or work.has_large_results else splits_a_task(self.executor.planned_cores(), splits)
        with closing(self.dispatcher.in_order(work, tasks_for(reads, self._finished, together))) as results:
            for result in results:
                if isinstance(result, Folded):
                    (taker,) = (each for each in totals.with_branches() if each.pass_.number == result.pass_)
                    taker.collector.add_folded(result)
                else:
                    self._add(result, totals, lines)
                if totals.collector.is_satisfied:
                    break
        self._judge(totals)
        return self._finish(totals)

    def _work(self, pass_: Pass) -> Work:
        job, passes = self.plan.job, list(pass_.with_branches())
        wanted = self.plan.first_records if isinstance(self.plan, PreviewPlan) and pass_.reads_input else sys.maxsize
        setup = Setup(pass_, self.kernel_use, job.filtered is not None, is_page(job.report), wanted)
        code, limits = self.executor.user_code, (job.record_timeout, job.max_memory)
        work = Runner(setup, code) if code else Assignment(masking.pickled(setup), setup.step_names(), *limits)
        summaries = {each.number: each.last_stage for each in passes if isinstance(each.last_stage, Summary)}
        sends_records = any(each.sink and each.sink.sends_records(bool(self.checkpoint)) for each in passes)
        is_large = sends_records or job.filtered is not None or pass_.stops_early()
        pause = 0 if pass_.stops_early() else _PAUSE_SECONDS if is_large else None
        needs_each_split = setup.takes_notes or any(each.sink and each.sink.needs_each_split for each in passes)
        joins_results = not (self.executor.is_local or needs_each_split)
        function = PassFunction(self.executor.run, work, self.checkpoint, summaries, pause, joins_results)
        folder = self._folder(pass_) if summaries and self._remote_checkpoint else None
        return Work("split", function, AfterFold(summaries, folder) if summaries else None, is_large)

    def _collector(self, pass_: Pass) -> Collector:
        parts, stage = PartStore(self.checkpoint, self.scratch), pass_.last_stage
        if isinstance(stage, Summary):
            return SummaryCollector(stage, parts, partial(self._folder, pass_))
        if isinstance(stage, WholeInput):
            return WholeInputCollector(stage, parts)
        if isinstance(pass_.sink, PrintSink):
            return Printer(pass_.sink.printer(self.show))
        if isinstance(pass_.sink, PrintedRecords):
            return Printer(self.show)
        if isinstance(pass_.sink, PrintedTable):
            return TableCollector(TablePrinter(pass_.sink.form, pass_.sink.last_columns), parts, self.show)
        return OutputCollector(self.destinations[pass_.branch], parts) if pass_.sink else Collector()

    def _add(self, result: SplitResult, totals: PassTotals, lines: LineCounter) -> None:
        totals.add(result, lines.places(result.blocks), self.dropped)
        self._show_progress([result])
        if totals.pass_.reads_input:
            self.splits += result.splits
            self.resumed += result.splits * result.resumed
        for warning in result.all_warnings():
            self.warn(warning)

    def _judge(self, totals: PassTotals) -> None:
        """Warn or fail for what shows only at the end of a pass, before a count is printed."""
        for warning in totals.warnings():
            self.warn(warning)
        for branch in totals.makers_of_coordinates():
            for warning in unwritten_coordinates(self.plan.job, self.destinations, branch):
                self.warn(warning)
        if totals.pass_.reads_input:
            self.plan.require_unchanged()
        totals.judge(self.dropped)
        for matches in totals.matches():
            self._note(matches)

    def _note(self, matches: Matches) -> None:
        self._own_others[matches.number].matched = matches.rows
        for warning in matches.warnings:
            self.warn(warning)

    def _finish(self, totals: PassTotals) -> Tallies:
        """Run whatever passes follow."""
        pass_, stage, own = totals.pass_, totals.pass_.last_stage, replace(totals.tally, marks={})
        if pass_.then is None:
            totals.collector.close()
            branches = {str(each.pass_.branch): self._finish(each).tally for each in totals.branches}
            return Tallies(own, branches, totals.collector)
        saves_filtered, folder = self.plan.job.filtered is not None, self._folder(pass_)
        needs_only_smiles = pass_.ends_in_smiles() and not is_page(self.plan.job.report)
        with self._shuffler() as dispatcher:
            uses_kernel, mark = self.kernel_use != "never", mark_for_all(own.decimal_marks)
            workers = StageWorkers(
                dispatcher, folder, saves_filtered, uses_kernel, needs_only_smiles, mark, self.dropped, pass_
            )
            following = totals.collector.regroup(workers)
            may_leave_rows = pass_.then.stops_early() and not pass_.then.finishes_stage
            rows = sum(workers.map(NextSplit.count_rows, following.splits)) if may_leave_rows else None
        if following.matches:
            self._note(following.matches)
        totals.note_measures(following.measures)
        reads = (StoredRead(split_key(pass_.then.number, 0, n), each) for n, each in enumerate(following.splits))
        later = self._run_pass(
            pass_.then, (read if self._shares_files() else read.sent() for read in reads), len(following.splits)
        )
        folder.remove(recursive=True)
        tally = later.tally.without_first_stage() if pass_.then.finishes_stage else later.tally
        tally = tally if following.records is None else tally.of_at_most(following.records)
        tally = tally if rows is None else tally.with_unread(rows, len(pass_.then.stages) + 1)
        return replace(later, tally=own.followed_by(tally, isinstance(stage, WholeInput) and stage.keeps_records))

    @property
    def _remote_checkpoint(self) -> Checkpoint | None:
        """Workers that cannot see the client's disk share their files through its folder."""
        return None if self.executor.is_local else self.checkpoint

    def _shares_files(self) -> bool:
        return self.executor.is_local or self._remote_checkpoint is not None

    @contextmanager
    def _shuffler(self) -> Iterator[Dispatcher]:
        """With no folder that the workers can see, the parts are on the client's disk, and it does that work itself."""
        if self._shares_files():
            yield self.dispatcher
            return
        with closing(Threads(usable_cores())) as threads:
            yield replace(self.dispatcher, executor=threads)

    def _folder(self, pass_: Pass) -> Location:
        """For the files of the stage that ends the pass."""
        if pass_ not in self._folders:
            remote = self._remote_checkpoint
            self._folders[pass_] = remote.new_shuffle() if remote else self.scratch / uuid.uuid4().hex
            self._folders[pass_].make_folder()
        return self._folders[pass_]

    def _show_progress(self, results: Iterable[SplitResult]) -> None:
        for result in results:
            if result.key not in self._shown and result.pass_result.pass_ == 0:
                self._shown.add(result.key)
                note_progress()
                self.monitor.advance(result.progress, result.pass_result.tally.read)

    def tick(self) -> None:
        self._show_progress(self.executor.news())
        self.monitor.tick()
        self.executor.tend()
        for destination in self.destinations.values():
            destination.workspace.lease.require_held()
        if time.monotonic() - self._input_checked > _INPUT_CHECK_SECONDS:
            self.plan.require_unchanged(only_local=True)  # a server is asked again only at the end
            self._input_checked = time.monotonic()

    def warn(self, text: str) -> None:
        if (text := masking.masked(text)) not in self.warnings:
            self.warnings.append(text)
            self.monitor.warn(text)

"""What a Dask thread does in a pass: read splits, have a child work each through, and store what comes of it."""

from __future__ import annotations

import operator
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...errors import MolbagError
from ...records.tables import from_bytes, to_bytes
from ...records.tally import added
from ...stages.base import Summary
from ...stages.context.guard import Guard
from ...stages.whole_input.stored import Stretch, store
from ...storage.location import Location
from ...waiting import waiting_for
from ..plan.splits import Read, Split
from ..results import SplitResult
from ..resume.checkpoint import Checkpoint
from ..tasks import Entry, Task, TaskResult, Value
from .child_pool import Assignment, pool_of
from .runner import Runner

MOST_RETURNED = 16 * 1024**2
_LARGEST_FOLD_RETURNED = 16 * 1024
_RESULTS = "results"


class Reads(NamedTuple):
    """The argument of a pass's task."""

    reads: Sequence[Read]
    finished: Mapping[str, str]
    """The results that an earlier run has left for their splits, by key."""


def task_for(reads: Sequence[Read], finished: Mapping[str, str], worker: str | None = None) -> Task:
    splits, sent_bytes = sum(read.usual_splits() for read in reads), sum(read.sent_bytes() for read in reads)
    return Task(reads[0].key(), Reads(reads, finished), splits, sent_bytes, worker)


@dataclass(frozen=True)
class PassFunction:
    """What all tasks of a pass have in common. It travels to a worker once."""

    run: str
    work: Assignment | Runner
    """For child processes, or the runner itself to do without them."""
    checkpoint: Checkpoint | None
    summaries: Mapping[int, Summary]
    """By the number of the pass or branch that each ends."""
    pause_seconds: float | None
    """If the client wants results early, a long read returns those that it has after this time."""
    joins_results: bool
    """One client serves all cores, so on a cluster the workers add up what they can."""

    def __call__(self, task: Task) -> list[Any]:
        done, finished = TaskResult(), task.argument.finished
        with nullcontext() if isinstance(self.work, Runner) else pool_of(self.run).task():
            for read in task.argument.reads:
                done += self._work_through(read, finished)
        results = (value for _, value, _ in done.values if isinstance(value, SplitResult))
        entries = [entry for result in results for entry in self._entries(result)]
        done.values = list(map(_weighed, _joined(done.values) if self.joins_results else done.values))
        return [Entry(_RESULTS, done, operator.add), *entries] if self.summaries else [done]

    def _work_through(self, read: Read, finished: Mapping[str, str]) -> TaskResult:
        pool, started, values, size = pool_of(self.run), time.monotonic(), list[Value](), 0
        start = read.splits if isinstance(self.work, Runner) else read.splits_to_hand_on
        splits, rest = pool.open_reads.pop(read.key(), None) or start(), None
        try:
            for split in splits:
                result = self._result_for(split, finished)
                values.append(Value(split.key, result, result.size()))
                size, rest = size + values[-1].size, read.after(split)
                if rest and self._pauses(time.monotonic() - started, size):
                    pool.open_reads[rest.key()] = splits
                    later = {key: name for key, name in finished.items() if key > split.key}
                    return TaskResult(values, [task_for([rest], later, pool.worker)])
        except MolbagError as error:
            values.append(Value((rest or read).key(), error))
        return TaskResult(values)

    def _pauses(self, seconds: float, size: int) -> bool:
        return size >= MOST_RETURNED or (self.pause_seconds is not None and seconds >= self.pause_seconds)

    def _result_for(self, split: Split, finished: Mapping[str, str]) -> SplitResult:
        if self.checkpoint and split.key in finished:
            return self.checkpoint.load(finished[split.key])
        if isinstance(self.work, Runner):
            with waiting_for(f"the work on a split of {split.source()}, in this process"):
                result = self.work.run(split, Guard())
        else:
            result = pool_of(self.run).run(self.work, split)
        started = time.perf_counter()
        if self.checkpoint:
            self.checkpoint.save(result, split.ends_stream)
        spent, tally = {"write": time.perf_counter() - started}, result.pass_result.tally
        result.pass_result.tally = replace(tally, seconds=added(spent, tally.seconds))
        return result

    def _entries(self, result: SplitResult) -> Iterator[Entry]:
        """Takes the partial tables that are to be folded out of the result."""
        for each in result.pass_result.with_branches():
            if (stage := self.summaries.get(each.pass_)) and not each.payload.storable:
                partial, each.payload.data = from_bytes(each.payload.data), b""
                yield from (Entry((each.pass_, key), value, stage.add) for key, value in stage.keyed(partial))


def _joined(values: list[Value]) -> list[Value]:
    joined = values[:1]
    for value in values[1:]:
        last, result = joined[-1].value, value.value
        if isinstance(last, SplitResult) and isinstance(result, SplitResult) and last.can_join(result):
            last.join(result)
        else:
            joined.append(value)
    return joined


def _weighed(value: Value) -> Value:
    """With the size that it has now."""
    return value._replace(size=value.value.size()) if isinstance(value.value, SplitResult) else value


@dataclass
class Folded:
    """The partial tables that `foldby` has made of some splits."""

    pass_: int
    sent: list[bytes] = field(default_factory=list)
    stored: list[Stretch] = field(default_factory=list)


@dataclass(frozen=True)
class AfterFold:
    """Makes one result of all that `foldby` gives. Large tables stay off the client, if there is a folder for them."""

    summaries: Mapping[int, Summary]
    folder: Location | None

    def __call__(self, folded: Sequence[tuple[Any, Entry]]) -> list[TaskResult]:
        values = {key: entry.value for key, entry in folded}
        done: TaskResult = values.pop(_RESULTS)
        by_pass: defaultdict[int, dict[Any, Any]] = defaultdict(dict)
        for (number, key), value in values.items():
            by_pass[number][key] = value
        first = min((value.key for value in done.values), default="")
        return [done + TaskResult([self._value(first, number, own) for number, own in by_pass.items()])]

    def _value(self, key: str, number: int, values: Mapping[Any, Any]) -> Value:
        tables = self.summaries[number].unkeyed(values)
        size = sum(table.nbytes for table in tables)
        if self.folder is None or size <= _LARGEST_FOLD_RETURNED:
            return Value(key, Folded(number, sent=[to_bytes(table) for table in tables]), size)
        try:
            return Value(key, Folded(number, stored=[each.stretch for each in store(self.folder, tables)]))
        except MolbagError as error:
            return Value(key, error)

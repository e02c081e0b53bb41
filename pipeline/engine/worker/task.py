"""What a Dask thread does with a split: read it, have a child work it through, and store what comes of it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import pyarrow as pa

from ...records.tables import from_bytes
from ...records.tally import added
from ...stages.base import Summary
from ...stages.context.guard import Guard
from ...waiting import waiting_for
from ..plan.splits import Read, Split
from ..resume.checkpoint import Checkpoint
from .child_pool import Assignment, pool_of
from .results import SplitResult
from .runner import Runner


@dataclass(frozen=True)
class Partial:
    """A summary of some of the input, for `foldby` to add to others of its pass."""

    pass_: int
    stage: Summary
    table: pa.Table

    def __add__(self, other: Partial) -> Partial:
        return replace(self, table=self.stage.merge([self.table, other.table]))


@dataclass(frozen=True)
class Done:
    result: Any
    partials: list[Partial] = field(default_factory=list)


class Call(Protocol):
    """One element of the bag."""

    def run(self) -> Done: ...

    def held_bytes(self) -> int:
        """How much input travels with it."""


@dataclass(frozen=True)
class Task:
    """What all splits of a pass have in common."""

    run: str
    work: Assignment | Runner
    """For child processes, or the runner itself to do without them."""
    checkpoint: Checkpoint | None
    summaries: Mapping[int, Summary]

    def finish(self, split: Split) -> SplitResult:
        if isinstance(self.work, Runner):
            with waiting_for(f"the work on a split of {split.source()}, in this process"):
                result = self.work.run(split, Guard())
        else:
            result = pool_of(self.run).run(self.work, split)
        started = time.perf_counter()
        if self.checkpoint:
            self.checkpoint.save(result, split.ends_stream)
        spent = {"read": split.read_seconds, "write": time.perf_counter() - started}
        result.pass_result.tally = replace(
            result.pass_result.tally, seconds=added(spent, result.pass_result.tally.seconds)
        )
        return result

    def done(self, results: list[SplitResult], ends_group: bool) -> Done:
        partials = []
        for pass_result in (pass_result for result in results for pass_result in result.pass_result.with_branches()):
            if pass_result.pass_ in self.summaries and not pass_result.payload.storable:
                partials.append(
                    Partial(pass_result.pass_, self.summaries[pass_result.pass_], from_bytes(pass_result.payload.data))
                )
                pass_result.payload.data = b""
        return Done((results, ends_group), partials)


@dataclass(frozen=True)
class ReadCall:
    task: Task
    read: Read
    finished: Mapping[str, str]
    """The results that an earlier run has left for its splits, by key."""

    def run(self) -> Done:
        task = self.task
        with nullcontext() if isinstance(task.work, Runner) else pool_of(task.run).task():
            results = [
                task.checkpoint.load(self.finished[split.key])
                if task.checkpoint and split.key in self.finished
                else task.finish(split)
                for split in self.read.splits()
            ]
        return task.done(results, self.read.ends_group)

    def held_bytes(self) -> int:
        return self.read.held_bytes()


@dataclass(frozen=True)
class ResumedCall:
    """Stands in for a split that an earlier run has finished."""

    task: Task
    result_names: list[str]

    def run(self) -> Done:
        assert self.task.checkpoint is not None, "receipts come from a checkpoint"
        return self.task.done([self.task.checkpoint.load(name) for name in self.result_names], ends_group=True)

    def held_bytes(self) -> int:
        return 0


@dataclass(frozen=True)
class Verification:
    checkpoint: Checkpoint
    result_name: str

    def run(self) -> Done:
        self.checkpoint.discard_if_damaged(self.result_name)
        return Done(None)

    def held_bytes(self) -> int:
        return 0

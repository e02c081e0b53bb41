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
from ..plan.splits import Piece, Split
from ..resume.checkpoint import Checkpoint
from .child_pool import Assignment, crew_of
from .results import Receipt
from .runner import Runner


@dataclass(frozen=True)
class Partial:
    """A summary of some of the input, for `foldby` to add to others of its route."""

    route: int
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

    def finish(self, piece: Piece) -> Receipt:
        if isinstance(self.work, Runner):
            with waiting_for(f"the work on a split of {piece.source()}, in this process"):
                receipt = self.work.run(piece, Guard())
        else:
            receipt = crew_of(self.run).run(self.work, piece)
        started = time.perf_counter()
        if self.checkpoint:
            self.checkpoint.save(receipt, piece.ends_stream)
        spent = {"read": piece.read_seconds, "write": time.perf_counter() - started}
        receipt.outcome.tally = replace(receipt.outcome.tally, seconds=added(spent, receipt.outcome.tally.seconds))
        return receipt

    def done(self, receipts: list[Receipt], ends_group: bool) -> Done:
        partials = []
        for outcome in (outcome for receipt in receipts for outcome in receipt.outcome.with_branches()):
            if outcome.route in self.summaries and not outcome.payload.storable:
                partials.append(Partial(outcome.route, self.summaries[outcome.route], from_bytes(outcome.payload.data)))
                outcome.payload.data = b""
        return Done((receipts, ends_group), partials)


@dataclass(frozen=True)
class SplitCall:
    task: Task
    split: Split
    finished: Mapping[str, str]
    """The receipts that an earlier run has left for its pieces, by key."""

    def run(self) -> Done:
        task = self.task
        with nullcontext() if isinstance(task.work, Runner) else crew_of(task.run).task():
            receipts = [
                task.checkpoint.load(self.finished[piece.key])
                if task.checkpoint and piece.key in self.finished
                else task.finish(piece)
                for piece in self.split.pieces()
            ]
        return task.done(receipts, self.split.ends_group)

    def held_bytes(self) -> int:
        return self.split.held_bytes()


@dataclass(frozen=True)
class ResumedCall:
    """Stands in for a split that an earlier run has finished."""

    task: Task
    receipt_names: list[str]

    def run(self) -> Done:
        assert self.task.checkpoint is not None, "receipts come from a checkpoint"
        return self.task.done([self.task.checkpoint.load(name) for name in self.receipt_names], ends_group=True)

    def held_bytes(self) -> int:
        return 0


@dataclass(frozen=True)
class Verification:
    checkpoint: Checkpoint
    receipt_name: str

    def run(self) -> Done:
        self.checkpoint.discard_if_damaged(self.receipt_name)
        return Done(None)

    def held_bytes(self) -> int:
        return 0

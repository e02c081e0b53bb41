"""A job's stages, cut into passes over the data. Each has stages that work row by row, and then a sink."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

from ...records.tally import BRANCH, READ, WRITE
from ...stages.base import RowStage, Stage, Summary, WholeInput, expanded
from .sinks import Sink, SummarySink, WholeInputSink

if TYPE_CHECKING:  # it imports every stage, and a child process needs only its job's
    from ...job.model import Branch, Job

STEPS_A_PASS = 1000


@dataclass(frozen=True, eq=False)
class Pass:
    number: int
    stages: tuple[RowStage, ...]
    sink: Sink | None
    then: Pass | None = None
    """The next pass, unless the sink is an output."""
    branches: tuple[Pass, ...] = ()
    """In place of a sink. They run on the same splits, in the same tasks."""
    branch: str | None = None
    """The name of the job's branch that this belongs to."""
    reads_input: bool = False
    finishes_stage: bool = False
    """Its first stage is the last step of the one that ended the pass before."""
    first_draw: int = 0
    """For random numbers, which must not show whether a lookup in another input has needed a pass of its own."""
    side: str | None = None
    """The name of the stage whose other input this reads."""

    @property
    def last_stage(self) -> Stage | None:
        return self.sink.stage if self.sink else None

    def step_names(self) -> list[str]:
        last = self.last_stage.name if self.last_stage else WRITE if self.sink else BRANCH
        return [READ, *(stage.name for stage in self.stages), last]

    def steps(self) -> list[Stage | None]:
        return [None, *self.stages, self.last_stage]

    def label(self, step_name: str) -> str:
        """As the rejects file names the step."""
        return "/".join(name for name in (self.side, self.branch, step_name) if name is not None)

    def with_branches(self) -> Iterator[Pass]:
        yield self
        for branch in self.branches:
            yield from branch.with_branches()

    def all_stages(self) -> list[Stage]:
        return [stage for each in self.with_branches() for stage in each.steps() if stage]

    def stops_early(self) -> bool:
        return self.last_stage is not None and self.last_stage.stops_early

    def spells_smiles(self) -> bool:
        return self.sink is not None and self.sink.spells_smiles

    def ends_in_smiles(self) -> bool:
        return self.then is not None and not self.then.stages and self.then.spells_smiles()


def passes_for(job: Job, outputs: Mapping[str | None, Sink], side: str | None = None) -> Pass:
    """The first pass. `outputs` has the last sink of each branch, or of the job under None."""
    numbers, draws = count(), count(0, STEPS_A_PASS)

    def build(
        stages: Sequence[Stage], branch: str | None, branches: Mapping[str, Branch], first_draw: int | None = None
    ) -> Pass:
        first_draw = next(draws) if first_draw is None else first_draw
        start = Pass(next(numbers), (), None, branch=branch, first_draw=first_draw, side=side)
        for at, stage in enumerate(stages):
            if isinstance(stage, Summary):
                return replace(start, sink=SummarySink(stage), then=build(stages[at + 1 :], branch, branches))
            if isinstance(stage, WholeInput):
                last_step, next_draw = stage.last_step(), first_draw + at if stage.could_be_by_row else None
                then = build([*filter(None, [last_step]), *stages[at + 1 :]], branch, branches, next_draw)
                return replace(start, sink=WholeInputSink(stage), then=replace(then, finishes_stage=bool(last_step)))
            assert isinstance(stage, RowStage), "there are three kinds of stage"
            start = replace(start, stages=(*start.stages, stage))
        if branches:
            return replace(
                start, branches=tuple(build(expanded(end.stages), name, {}) for name, end in branches.items())
            )
        return replace(start, sink=outputs[branch])

    return replace(build(expanded(job.stages), None, job.branches), reads_input=True)

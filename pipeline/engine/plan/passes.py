"""A job's stages, cut into passes. Each pass is a pass: stages that work record by record, then a sink."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...records.tally import BRANCH, READ
from ...stages.base import RowStage, Stage
from ..sinks.base import Sink


@dataclass(frozen=True, eq=False)
class Pass:
    number: int
    stages: tuple[RowStage, ...]
    sink: Sink | None
    branches: tuple[Pass, ...] = ()
    """In place of a sink."""
    branch: str | None = None
    """The name of the job's branch that this belongs to."""
    validates: bool = False
    """Its records come straight from a file."""

    def step_names(self) -> list[str]:
        return [READ, *(stage.name for stage in self.stages), self.sink.name if self.sink else BRANCH]

    def steps(self) -> list[Stage | None]:
        return [None, *self.stages, self.sink.stage if self.sink else None]

    def with_branches(self) -> Iterator[Pass]:
        """The passes of this pass."""
        yield self
        for branch in self.branches:
            yield from branch.with_branches()

    def pass_stages(self) -> list[Stage]:
        return [stage for pass_ in self.with_branches() for stage in pass_.steps() if stage]

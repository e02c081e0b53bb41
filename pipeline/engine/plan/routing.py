"""Decides where one pass ends and the next begins."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile

from ...job.model import Branch, Job
from ...stages.base import RowStage, Stage, expanded
from .. import sinks
from ..sinks.base import Sink, sink_for
from .passes import Pass

for _module in pkgutil.iter_modules(sinks.__path__):  # each registers its sink with `sink_for`
    importlib.import_module(f"{sinks.__name__}.{_module.name}")


def passes_for(job: Job, outputs: Mapping[str | None, Sink]) -> Pass:
    """`outputs` has the last sink of each branch, or of the job under None."""
    numbers = count()

    def build(stages: Sequence[Stage], branch: str | None, branches: Mapping[str, Branch]) -> Pass:
        number = next(numbers)
        row_stages = tuple(stage for stage in takewhile(_works_by_record, stages) if isinstance(stage, RowStage))
        if rest := stages[len(row_stages) :]:
            return Pass(number, row_stages, sink_for(rest[0], build(rest[1:], branch, branches)), branch=branch)
        if branches:
            return Pass(
                number, row_stages, None, tuple(build(expanded(end.stages), name, {}) for name, end in branches.items())
            )
        return Pass(number, row_stages, outputs[branch], branch=branch)

    return replace(build(expanded(job.stages), None, job.branches), validates=True)


def _works_by_record(stage: Stage) -> bool:
    return isinstance(stage, RowStage)

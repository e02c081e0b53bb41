"""What a job computes and its output cannot hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...errors import UsageError
from ...formats.base import Writer
from ...job.model import Job
from ...pictures.report_data import is_picture
from ...stages.base import Stage, expanded
from ...stages.schema import Schema
from .destination import Destination
from .printed import NAME, printed_format

_IDENTITY = ("smiles", "id")


class _Target(NamedTuple):
    """Where a result goes. It has no name if it is printed plainly."""

    name: str | None
    writer: Writer | None
    partition_by: tuple[str, ...] = ()

    @classmethod
    def of(cls, destination: Destination | None, job: Job) -> _Target:
        if destination is None:
            return cls(NAME, printed_format(job.to).writer) if job.to else cls(None, None)
        return cls(destination.name, destination.writer, destination.partition_by)

    def holds_coordinates(self) -> bool:
        return self.writer is not None and self.writer.holds_coordinates

    def coordinates_lost(self, maker: str) -> str:
        name = self.name or "the result"
        return f"{name} cannot hold the coordinates that {maker} makes; write an .sdf file to keep them"


def unwritten_results(
    job: Job, stages: Sequence[Stage], has_molecules: bool, destination: Destination | None
) -> Iterator[str]:
    """Warnings. Refuses a job whose conformers would go nowhere. With no destination, the result is printed."""
    target = _Target.of(destination, job)
    maker = next((at for at, stage in reversed(list(enumerate(stages))) if stage.makes_coordinates), None)
    if maker is not None and _keeps_records(stages[maker:]) and not target.holds_coordinates():
        is_used = any(step.uses_coordinates for step in expanded(stages[maker:]))
        loss = target.coordinates_lost(f"`{stages[maker].name}`")
        if target.name and not is_used and not is_picture(target.name):
            raise UsageError(loss)
        if target.name or not is_used:
            yield loss
    lost = _columns_lost(_computed(stages, has_molecules), target.writer) if target.name else []
    if listed := ", ".join(f"`{name}`" for name in lost if name not in target.partition_by):
        yield f"{target.name} cannot hold {listed}; write .csv, .tsv, .parquet or .sdf to keep every column"


def unwritten_coordinates(
    job: Job, destinations: Mapping[str | None, Destination], branch: str | None
) -> Iterator[str]:
    """Warnings, once a function in this branch, or before all branches, is known to have made coordinates."""
    ends = {name: end.stages for name, end in job.branches.items() if branch in (None, name)}
    for name, stages in ends.items() or [(None, ())]:
        target = _Target.of(destinations.get(name), job)
        if _keeps_records((*job.stages, *stages)) and not target.holds_coordinates():
            yield target.coordinates_lost("your function")


def _keeps_records(stages: Sequence[Stage]) -> bool:
    return not any(step.sums_up for step in expanded(stages))


def _computed(stages: Sequence[Stage], has_molecules: bool) -> Schema:
    """The result without the input's own columns."""
    schema = Schema("", has_molecules, (), is_open=True)
    for step in expanded(stages):
        schema = step.shape_after(schema)
    return schema


def _columns_lost(result: Schema, writer: Writer | None) -> list[str]:
    held = writer.only_columns if writer else None
    are_chosen = result.is_rewritten or not result.is_open  # by a function or `select`
    if held is None or (writer and writer.holds_chosen_columns and are_chosen):
        return []
    return [name for name in result.columns if name not in (*_IDENTITY, *held, *result.implied)]

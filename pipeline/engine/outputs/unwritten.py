"""What a job computes and its output cannot hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...errors import UsageError
from ...formats.base import Writer
from ...job.model import Job
from ...pictures.report_data import is_picture
from ...stages.base import Stage, expanded
from ...stages.schema import Schema
from .destination import Destination, FileDestination, FolderDestination

_IDENTITY = ("smiles", "id")


def unwritten_results(stages: Sequence[Stage], has_molecules: bool, destination: Destination | None) -> Iterator[str]:
    """Warnings. Refuses a job whose conformers would go nowhere. With no destination, the result is printed."""
    maker = next((at for at, stage in reversed(list(enumerate(stages))) if stage.makes_coordinates), None)
    if maker is not None and _keeps_records(stages[maker:]) and not _holds_coordinates(destination):
        is_used = any(step.uses_coordinates for step in expanded(stages[maker:]))
        loss = _coordinates_lost(destination, f"`{stages[maker].name}`")
        if destination and not is_used and not is_picture(destination.name):
            raise UsageError(loss)
        if destination or not is_used:
            yield loss
    if destination and (names := _columns_lost(_computed(stages, has_molecules), _writer(destination))):
        listed = ", ".join(f"`{name}`" for name in names)
        yield f"{destination.name} cannot hold {listed}; write .csv, .tsv, .parquet or .sdf to keep every column"


def unwritten_coordinates(
    job: Job, destinations: Mapping[str | None, Destination], branch: str | None
) -> Iterator[str]:
    """Warnings, once a function in this branch, or before all branches, is known to have made coordinates."""
    ends = {name: end.stages for name, end in job.branches.items() if branch in (None, name)}
    for name, stages in ends.items() or [(None, ())]:
        if _keeps_records((*job.stages, *stages)) and not _holds_coordinates(destinations.get(name)):
            yield _coordinates_lost(destinations.get(name), "your function")


def _keeps_records(stages: Sequence[Stage]) -> bool:
    return not any(step.sums_up for step in expanded(stages))


def _computed(stages: Sequence[Stage], has_molecules: bool) -> Schema:
    """The result without the input's own columns."""
    schema = Schema("", has_molecules, (), is_open=True)
    for step in expanded(stages):
        schema = step.shape_after(schema)
    return schema


def _writer(destination: Destination | None) -> Writer | None:
    return destination.form.writer if isinstance(destination, FileDestination | FolderDestination) else None


def _holds_coordinates(destination: Destination | None) -> bool:
    writer = _writer(destination)
    return writer is not None and writer.holds_coordinates


def _coordinates_lost(destination: Destination | None, maker: str) -> str:
    name = destination.name if destination else "the result"
    return f"{name} cannot hold the coordinates that {maker} makes; write an .sdf file to keep them"


def _columns_lost(result: Schema, writer: Writer | None) -> list[str]:
    held = writer.only_columns if writer else None
    are_chosen = result.is_rewritten or not result.is_open  # by a function or `select`
    if held is None or (writer and writer.holds_chosen_columns and are_chosen):
        return []
    return [name for name in result.columns if name not in (*_IDENTITY, *held, *result.implied)]

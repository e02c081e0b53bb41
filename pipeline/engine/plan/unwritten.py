"""What a job computes and its output cannot hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...errors import UsageError
from ...formats.fps import FINGERPRINT, FpsWriter
from ...formats.sdf import SdWriter
from ...formats.smi import SmilesWriter
from ...formats.svmlight import LABEL, VECTOR, SvmlightWriter
from ...job.model import Job
from ...pictures.report_data import is_picture
from ...stages.base import Schema, Stage, Summary, expanded
from ...stages.pharmacophore.search import PerMolecule, Pharmacophore
from ...stages.user.functions import Aggregate, UserStage
from ..outputs.destination import Destination, FileDestination, FolderDestination

_IDENTITY = ("smiles", "id")
_ONLY_COLUMNS = {SmilesWriter: (), FpsWriter: (FINGERPRINT,), SvmlightWriter: (FINGERPRINT, VECTOR, LABEL)}


def unwritten_results(stages: Sequence[Stage], has_molecules: bool, destination: Destination | None) -> Iterator[str]:
    """Warnings. Refuses a job whose conformers would go nowhere. With no destination, the result is printed."""
    maker = next((at for at, stage in reversed(list(enumerate(stages))) if stage.makes_coordinates), None)
    if maker is not None and _keeps_records(stages[maker:]) and not _holds_coordinates(destination):
        is_used = any(isinstance(step, Pharmacophore | PerMolecule | UserStage) for step in expanded(stages[maker:]))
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
    return not any(isinstance(step, Summary | Aggregate) for step in expanded(stages))


def _computed(stages: Sequence[Stage], has_molecules: bool) -> Schema:
    """The result without the input's own columns."""
    schema = Schema("", has_molecules, (), is_open=True)
    for step in expanded(stages):
        schema = step.shape_after(schema)
    return schema


def _writer(destination: Destination | None) -> object:
    return destination.form.writer if isinstance(destination, FileDestination | FolderDestination) else None


def _holds_coordinates(destination: Destination | None) -> bool:
    return isinstance(_writer(destination), SdWriter)


def _coordinates_lost(destination: Destination | None, maker: str) -> str:
    name = destination.name if destination else "the result"
    return f"{name} cannot hold the coordinates that {maker} makes; write an .sdf file to keep them"


def _columns_lost(result: Schema, writer: object) -> list[str]:
    held = next((names for kind, names in _ONLY_COLUMNS.items() if isinstance(writer, kind)), None)
    are_chosen = result.is_rewritten or not result.is_open  # by a function or `select`; a .smi file then has them all
    if held is None or (isinstance(writer, SmilesWriter) and are_chosen):
        return []
    return [name for name in result.columns if name not in (*_IDENTITY, *held, *result.implied)]

"""All that is settled before a run starts. `molbag check` stops here."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ... import formats
from ...errors import UsageError
from ...job.model import Branch, Job, Output
from ...pictures.report_data import is_page
from ...records.column_order import putting_last
from ...secrecy.masking import digested, each_text
from ...stages.base import Stage
from ...stages.schema import Schema
from ...storage.listing import STANDARD_INPUT, UNFINISHED
from ...storage.location import Location
from ..outputs.choice import destination_for
from ..outputs.destination import OWN_NAMES, Destination
from ..outputs.printed import PrintedRecords, PrintedTable, printed_format
from ..outputs.side_files import SideFiles
from ..outputs.sinks import LatePrintSink, PrintSink, RaggedPrintSink
from ..outputs.unwritten import unwritten_results
from ..plan.input_plan import Plan, make_plan
from ..plan.passes import Pass, passes_for
from ..plan.sinks import Sink
from ..resume.workspace import Workspace
from ..versions import versions
from .job_files import files_read_by, identities_of


@dataclass(frozen=True)
class Preparation:
    plan: Plan
    sinks: Mapping[str | None, Sink]
    destinations: dict[str | None, Destination]
    """These two are by branch."""
    side_files: SideFiles
    earlier_work: Workspace | None = None
    """The work folder of a run that had other outputs."""

    @cached_property
    def pass_(self) -> Pass:
        """The first, as far as it is known before any other input has been read."""
        return passes_for(self.plan.job, self.sinks)

    def can_read_again(self) -> bool:
        return _can_read_again(self.plan)

    def workspaces(self) -> list[Workspace]:
        return list(filter(None, (self.earlier_work, *(each.workspace for each in self.destinations.values()))))

    def part_holder(self) -> Workspace | None:
        """One work folder takes the parts of all outputs."""
        own = (each.workspace for each in self.destinations.values() if each.takes_parts)
        return self.earlier_work or next(own, None)

    def require_free(self) -> None:
        """Refuse outputs that exist."""
        for destination in self.destinations.values():
            destination.require_free(self.plan.job)
        self.side_files.require_free()

    @cached_property
    def resume_key(self) -> dict[str, Any]:
        """All that the results depend on, and no credentials."""
        job, plans = self.plan.job, list(self.plan.with_others())
        facts = {
            "the input": {
                source.file.location.identity: {"size": source.file.size, "time or tag": source.file.version}
                for plan in plans
                for source in plan.sources
            },
            "the setting": {
                **_reading_settings(self.plan),
                **{f"branch {n} ({name})": _stage_settings(end.stages) for n, (name, end) in enumerate(_ends(job), 1)},
                **{f"other input {n}": _reading_settings(plan) for n, plan in enumerate(plans[1:], 1)},
                "outputs": [each.kind() for each in self.destinations.values()],
                "record_timeout": job.record_timeout,
                "filtered": job.filtered is not None,
                "report as HTML": is_page(job.report),
            },
            "the version of": versions(),
        }
        return dict(each_text(facts, digested))


def _reading_settings(plan: Plan) -> dict[str, Any]:
    order = json.dumps([source.file.location.identity for source in plan.sources])
    return {
        "order of the input": hashlib.sha256(order.encode()).hexdigest()[:12],
        **{f"input {n}": entry.model_dump(exclude={"path"}) for n, entry in enumerate(plan.job.input, 1)},
        **_stage_settings(plan.job.stages),
        "split_size": plan.split_size,
    }


def _can_read_again(plan: Plan) -> bool:
    return all(source.file.version is not None for each in plan.with_others() for source in each.sources)


def prepare(job: Job, unsent: Sink | None = None) -> Preparation:
    """`unsent` takes a result that has no output; by default it is printed."""
    if sum(path == STANDARD_INPUT for each in job.with_other_jobs() for entry in each.input for path in entry.path) > 1:
        raise UsageError("standard input is named twice, but can be read only once")
    return prepare_outputs(_planned(job), unsent)


def _planned(job: Job) -> Plan:
    """With the plans of its other inputs, and with all stages ready to run."""
    plan, others = make_plan(job), tuple(_planned(other) for _, other in job.other_jobs())
    plan.warnings.extend(warning for other in others for warning in other.warnings)
    job = job.with_others_replaced(lambda n, stage: stage.knowing(schemas(others[n], others[n].job.stages)[-1]))
    return _with_stages_bound(replace(plan, job=job, others=others))


def prepare_outputs(plan: Plan, unsent: Sink | None = None) -> Preparation:
    """For a plan whose stages are ready to run."""
    job = plan.job
    ends = dict(_ends(job)) or {None: Branch(output=job.output)}
    results = {branch: schemas(plan, (*job.stages, *end.stages))[-1] for branch, end in ends.items()}
    destinations = {
        branch: _destination(plan, end.output, (*job.stages, *end.stages), results[branch])
        for branch, end in ends.items()
        if end.output and end.output.path != "-"
    }
    sinks = {
        branch: destinations[branch].sink() if branch in destinations else unsent or _printer(job, results[branch])
        for branch in ends
    }
    has_molecules = plan.notation() is not None
    for branch, end in ends.items():
        plan.warnings.extend(
            unwritten_results(job, (*job.stages, *end.stages), has_molecules, destinations.get(branch))
        )
    for branch, destination in destinations.items():
        destination.widen(putting_last(_added_since_a_function(results[branch])))
    if job.resumes() and not (destinations and _can_read_again(plan)):
        raise UsageError("--resume needs an output (-o), and an input that can be read again")
    side_files, earlier_work = SideFiles.of(job, destinations.values()), _earlier_work(job, destinations.values())
    preparation = Preparation(plan, sinks, destinations, side_files, earlier_work)
    _require_distinct(preparation)
    return preparation


def _earlier_work(job: Job, destinations: Collection[Destination]) -> Workspace | None:
    if job.resume_from is None:
        return None
    folder = Location.of(job.resume_from, job.storage_options or next(iter(destinations)).location.options)
    is_own = any(folder.identity == each.workspace.folder.identity for each in destinations)
    return None if is_own else Workspace(folder, f"from {folder.name}")


def _ends(job: Job) -> list[tuple[str | None, Branch]]:
    return list(job.branches.items())


def _stage_settings(stages: tuple[Stage, ...]) -> dict[str, Any]:
    return {f"stage {number} ({stage.name})": stage.resume_key() for number, stage in enumerate(stages, 1)}


def schemas(plan: Plan, stages: Iterable[Stage]) -> list[Schema]:
    """The records before the first stage and after each. Refuses a stage that cannot take them."""
    readers = plan.readers()
    columns = tuple(dict.fromkeys(name for reader in readers for name in reader.columns))
    is_open = len(readers) < len(plan.sources) or any(reader.columns_vary for reader in readers)
    aliases = tuple(name for reader in readers for name in reader.dialect.aliases)
    found = [Schema(plan.sources[0].file.name, plan.notation() is not None, columns, is_open, aliases=aliases)]
    for stage in stages:
        schema = found[-1]
        for step in stage.steps():
            if step.needs_molecules and not _may_be_molecules(schema):
                raise UsageError(f"`{stage.name}` needs molecules, and {schema.source} has none")
            schema = replace(step.shape_after(schema), is_summed_up=schema.is_summed_up or step.sums_up)
        found.append(schema)
    return found


def _may_be_molecules(schema: Schema) -> bool:
    """Other records become molecules where a step needs that, if they have a `smiles` column."""
    return schema.has_molecules or "smiles" in schema.columns or (schema.is_open and not schema.columns)


def _with_stages_bound(plan: Plan) -> Plan:
    def bound(before: tuple[Stage, ...], stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        entering = schemas(plan, (*before, *stages))[len(before) :]
        pairs = zip(stages, entering, strict=False)
        return tuple(stage.for_run(schema) for stage, schema in pairs)

    job = plan.job
    branches = {name: end.model_copy(update={"stages": bound(job.stages, end.stages)}) for name, end in _ends(job)}
    return replace(plan, job=job.model_copy(update={"stages": bound((), job.stages), "branches": branches}))


def _added_since_a_function(result: Schema) -> list[str]:
    return [name for name in result.columns if name not in result.implied] if result.is_rewritten else []


def _printer(job: Job, result: Schema) -> Sink:
    if job.to:
        _require_writable((form := printed_format(job.to)).writer, result)
        if isinstance(form.writer, formats.RecordWriter):
            return PrintedRecords(form.writer, form.compression)
        return PrintedTable(form, putting_last(_added_since_a_function(result)))
    prints_own_columns = not result.has_molecules or result.columns[:2] != ("smiles", "id")
    if result.is_open and prints_own_columns:
        return RaggedPrintSink(bool(_added_since_a_function(result)))
    return LatePrintSink() if result.repeats_text else PrintSink()


def _destination(plan: Plan, output: Output, stages: tuple[Stage, ...], result: Schema) -> Destination:
    # A folder's parts are in the input's format, if that can hold the result.
    suffix = ".sdf" if any(stage.makes_coordinates for stage in stages) else f".{plan.readers()[0].format}"
    result = result.naming("partition_by", output.partition_by)
    in_parts = [name for name in result.columns if name not in output.partition_by]
    holds_all = suffix != ".smi" or in_parts == ["smiles", "id"]
    holds_result = suffix in formats.WRITE_SUFFIXES and holds_all and (result.has_molecules or suffix != ".sdf")
    destination = destination_for(output, plan, stages, result, suffix if holds_result else ".tsv")
    if destination.writer:
        _require_writable(destination.writer, result)
    destination.columns_vary = result.is_open
    if not result.is_open:
        destination.require_room_for(result.columns)
    return destination


def _require_writable(writer: formats.Writer, result: Schema) -> None:
    if isinstance(writer, formats.TableWriter):
        writer.check(result.columns, is_complete=not result.is_rewritten)
    elif not _may_be_molecules(result):
        advice = "write it as .tsv, .csv, .jsonl or .parquet, or name its SMILES with --smiles-column"
        raise UsageError(f"{result.source} has no molecules; {advice}")


def _own_names_in(folder: Location) -> tuple[str, ...]:
    return tuple(f"{folder.identity}/{name}" for name in (*OWN_NAMES, UNFINISHED))


def _require_distinct(preparation: Preparation) -> None:
    """An output is never an input, nor another output."""
    job, plans = preparation.plan.job, list(preparation.plan.with_others())
    paths = (path for plan in plans for entry in plan.job.input for path in entry.path)
    named = [Location.of("/dev/stdin" if path == STANDARD_INPUT else path).identity for path in paths]
    data = {*named, *identities_of(source.file.location for plan in plans for source in plan.sources)}
    inputs = data | files_read_by(job)
    folders = [each.location for each in preparation.destinations.values() if each.is_folder]
    written: list[Location] = [each.location for each in preparation.destinations.values()]
    written += [location for location in preparation.side_files.locations() if not location.is_stream]
    written += {file.identity: file for each in preparation.destinations.values() for file in each.files()}.values()
    for number, location in enumerate(written):
        if location.identity in inputs:
            raise UsageError(f"{location.name} is an input, so it cannot be an output")
        if any(location.identity == earlier.identity for earlier in written[:number]):
            raise UsageError(f"{location.name} is named for two different outputs")
    for folder in folders:
        if clash := next((each for each in written if each.identity.startswith(_own_names_in(folder))), None):
            raise UsageError(f"{clash.name} is a name that the folder of parts needs for itself")
        if any(identity.startswith(f"{folder.identity}/") for identity in data) or any(
            identity.startswith(_own_names_in(folder)) for identity in inputs
        ):
            raise UsageError(f"{folder.name} holds an input, so it cannot be the output")
        if any(folder.identity.startswith(f"{identity}/") for identity in named):
            raise UsageError(f"{folder.name} is inside an input folder, so the job would read its own parts")

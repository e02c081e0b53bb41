"""All that is settled before a run starts. `molbag check` stops here."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from ..job import Branch, Job
from ..stages.base import Stage, Summary
from ..storage.location import Location
from .destination import Destination, FolderDestination, destination_for
from .plan import Plan, make_plan
from .route import Route
from .routing import route_for
from .side_files import SideFiles
from .sinks.outputs import PrintSink, RecordSink
from .versions import versions


@dataclass(frozen=True)
class Preparation:
    plan: Plan
    route: Route
    destinations: dict[str | None, Destination]
    """By branch."""
    side_files: SideFiles

    def require_free(self) -> None:
        """Refuse outputs that exist."""
        for destination in self.destinations.values():
            destination.require_free(self.plan.job)
        self.side_files.require_free(self.plan.job.overwrite)

    def fingerprint(self) -> dict[str, Any]:
        """All that the results depend on, and no credentials."""
        job = self.plan.job
        order = json.dumps([source.file.location.identity for source in self.plan.sources])
        return {
            "the input": {
                source.file.location.identity: {"size": source.file.size, "time or tag": source.file.version}
                for source in self.plan.sources
            },
            "the setting": {
                "order of the input": hashlib.sha256(order.encode()).hexdigest()[:12],
                **{f"input {n}": entry.model_dump(exclude={"path"}) for n, entry in enumerate(job.input, 1)},
                **_stage_settings(job.stages),
                **{f"branch {n} ({name})": _stage_settings(end.stages) for n, (name, end) in enumerate(_ends(job), 1)},
                "outputs": [[each.location.identity, each.form.suffix] for each in self.destinations.values()],
                "split_size": self.plan.split_size,
                "record_timeout": job.record_timeout,
                "filtered": job.filtered is not None,
            },
            "the version of": versions(),
        }


def prepare(job: Job) -> Preparation:
    plan = make_plan(job)
    ends = dict(_ends(job)) or {None: Branch(output=job.output)}
    destinations = {
        branch: destination_for(end.output, job, _usual_suffix(plan, (*job.stages, *end.stages)))
        for branch, end in ends.items()
        if end.output and end.output.path != "-"
    }
    sinks = {branch: destinations[branch].sink(branch) if branch in destinations else PrintSink() for branch in ends}
    for branch, end in ends.items():
        _require_molecules_where_needed(plan, (*job.stages, *end.stages), isinstance(sinks[branch], RecordSink))
    if job.resume and (not destinations or any(source.file.version is None for source in plan.sources)):
        raise UsageError("--resume needs an output (-o), and an input that can be read again")
    preparation = Preparation(plan, route_for(job, sinks), destinations, SideFiles.of(job, destinations.values()))
    _require_distinct(preparation)
    return preparation


def _ends(job: Job) -> list[tuple[str | None, Branch]]:
    return list(job.branches.items())


def _stage_settings(stages: tuple[Stage, ...]) -> dict[str, Any]:
    return {f"stage {number} ({stage.name})": stage.fingerprint() for number, stage in enumerate(stages, 1)}


def _usual_suffix(plan: Plan, stages: tuple[Stage, ...]) -> str:
    """A folder's parts are in the input's format, if that can hold the result."""
    if any(isinstance(stage, Summary) for stage in stages):
        return ".tsv"
    return f".{plan.layouts()[0].format}"


def _require_molecules_where_needed(plan: Plan, stages: tuple[Stage, ...], output_needs_them: bool) -> None:
    source = None if plan.notation() else plan.sources[0].file.name
    for stage in stages:
        if source and stage.needs_molecules:
            raise UsageError(f"`{stage.name}` needs molecules, and {source} has none")
        if isinstance(stage, Summary):
            source = f"the result of `{stage.name}`"
    if source and output_needs_them:
        raise UsageError(f"{source} has no molecules; write it as .tsv, .csv, .jsonl or .parquet")


def _require_distinct(preparation: Preparation) -> None:
    """An output is never an input, nor another output."""
    inputs = {source.file.location.identity for source in preparation.plan.sources}
    folders = [each.location for each in preparation.destinations.values() if isinstance(each, FolderDestination)]
    written: list[Location] = [each.location for each in preparation.destinations.values()]
    written += [location for location in preparation.side_files.locations() if not location.is_stream]
    for number, location in enumerate(written):
        if location.identity in inputs:
            raise UsageError(f"{location.name} is an input, so it cannot be an output")
        if any(location.identity == earlier.identity for earlier in written[:number]):
            raise UsageError(f"{location.name} is named for two different outputs")
    for folder in folders:
        if any(identity.startswith(f"{folder.identity}/") for identity in inputs):
            raise UsageError(f"{folder.name} holds an input, so it cannot be the output")

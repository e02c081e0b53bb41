"""A job's result as Dask collections, which the user's own scheduler computes."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...errors import UsageError
from ...job.model import Job
from ...storage.listing import STANDARD_INPUT
from ...storage.location import Location
from ..client.preparation import prepare, schemas
from ..outputs.sinks import ArrowSink
from ..plan.input_plan import Plan
from .bags import bag_of, bag_of_records, item_of
from .column_types import result_schema
from .direct import over_collection, over_reads, reads_by_workers
from .in_tasks import warn
from .inputs import HeldInput, OwnPlan, prepare_for_collection
from .staged import through_files

if TYPE_CHECKING:
    from dask.bag import Bag, Item
    from dask.dataframe import DataFrame


def why_not_lazy(job: Job) -> str | None:
    paths = [path for each in job.with_other_jobs() for entry in each.input for path in entry.path]
    if job.output or job.branches or job.report or job.rejects or job.filtered:
        return "has outputs or branches"
    if job.cluster.scheduler or job.cluster.scheduler_file or job.cluster.slurm or job.cluster.dashboard:
        return "names its own cluster"
    if any(path == STANDARD_INPUT or Location.of(path).is_stream for path in paths):
        return "reads a pipe"
    return None


class Lazy:
    """The records, the report and the rejects of a job that has not run. Computed together, they share their tasks."""

    def __init__(self, job: Job, collection: Any = None, work_folder: Location | None = None) -> None:
        """With a `collection`, the job's input only stands in for that bag or DataFrame."""
        if obstacle := why_not_lazy(job):
            raise UsageError(f"a job that {obstacle} cannot be lazy; call `run()`, and go on from its result")
        preparation = prepare(job, ArrowSink()) if collection is None else prepare_for_collection(job)
        self._plan = plan = _for_any_worker(preparation.plan)
        preparation, is_one_pass = replace(preparation, plan=plan), preparation.pass_.then is None
        for warning in plan.warnings:
            warn(warning)
        self._has_one_schema = False
        if is_one_pass and collection is not None:
            self._result = over_collection(preparation, collection)
        elif is_one_pass and (reads := reads_by_workers(preparation)):
            self._result = over_reads(preparation, reads)
        else:
            self._result, self._has_one_schema = through_files(plan, collection, work_folder), True

    def __repr__(self) -> str:
        return f"Lazy(npartitions={len(self._result.tables)})"

    def to_bag(self) -> Bag:
        """A bag of dicts."""
        plan = self._plan
        is_open = schemas(plan, plan.job.stages)[-1].is_open or len({each.columns for each in plan.readers()}) > 1
        return bag_of_records(self._result.tables, columns_vary=is_open and not self._has_one_schema)

    def to_dask_dataframe(self, meta: Any = None) -> DataFrame:
        """`meta` has every column and its type, in any form that Dask takes, for where only the records can tell."""
        from .frames import frame_of, given_meta, meta_of

        return frame_of(self._result.tables, meta_of(result_schema(self._plan)) if meta is None else given_meta(meta))

    @property
    def report(self) -> Item:
        """Computes to a `Report`."""
        return item_of(self._result.report)

    @cached_property
    def rejects(self) -> Bag:
        """A bag of dicts, each with `file`, `line`, `id`, `stage`, `reason` and `record`."""
        return bag_of(self._result.rejects, list)


def _for_any_worker(plan: Plan) -> Plan:
    """A worker has another current folder, and cannot see this process's memory."""
    others = tuple(map(_for_any_worker, plan.others))
    if all(source.file.location.protocol == "memory" for source in plan.sources):
        held = [replace(each, file=HeldInput.of(each.file.name, each.file.location.read())) for each in plan.sources]
        return OwnPlan(plan.job, held, plan.split_size, plan.warnings, others=others)
    inputs = [entry.model_copy(update={"path": tuple(map(_absolute, entry.path))}) for entry in plan.job.input]
    return replace(plan, job=plan.job.model_copy(update={"input": tuple(inputs)}), others=others)


def _absolute(path: str) -> str:
    return Location.of(path).url

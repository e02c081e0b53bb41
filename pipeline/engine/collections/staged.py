"""A job that one task a partition cannot do. Its records go through Parquet files that the workers write and read."""

from __future__ import annotations

import json
import math
import pickle
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import dask.base
import pyarrow as pa
from dask.task_spec import TaskRef

from ...errors import MolbagError
from ...job.model import Cluster, Job, Output
from ...job.monitor import Monitor
from ...job.report import Report
from ...secrecy import masking
from ...stages.base import Summary
from ...storage.listing import find_files
from ...storage.location import Location
from ..client.preparation import Preparation, prepare_outputs
from ..client.run import public_settings, run_prepared
from ..client.stalls import explaining_stalls
from ..outputs.sinks import ArrowSink
from ..plan.input_plan import Plan, default_split_size
from ..plan.splits import Source
from .finished import parts_in, read_part, schema_of
from .graph import GraphBuilder, LazyResult
from .in_tasks import WarningMonitor, current_worker, place_of, warn_of_rejects
from .inputs import OwnPlan, PartitionReader, partitions_of, prepare_for_collection
from .work_folders import WorkFolder, new_folder, remove, require_seen, root_in

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class _OneOff(Preparation):
    def can_read_again(self) -> bool:
        """So no note is kept for a later `resume`."""
        return False


@dataclass(frozen=True)
class _Outcome:
    parts: list[Location]
    report: Report
    rejects: Location | None


def through_files(plan: Plan, collection: Any, work_folder: Location | None) -> LazyResult:
    """One task runs the job on the same cluster, and the partitions read its parts. `collection` may be None."""
    graph, root = GraphBuilder([] if collection is None else partitions_of(collection)), root_in(work_folder)
    folder = graph.add("folder", 0, _work_folder, masking.pickled(root))
    sources = [] if collection is None else _stored(graph, PartitionReader.of(collection, plan), folder)
    outcome = graph.add("run", 0, _run, masking.pickled(plan), folder, *sources)
    count = 1 if _is_one_table(plan.job) else len(sources) or plan.estimated_splits()
    tables = [graph.add("table", number, _table, outcome, number, count, folder) for number in range(count)]
    report, rejects = (
        graph.add("report", 0, _report, outcome, folder),
        graph.add("rejects", 0, _rejects, outcome, folder),
    )
    return LazyResult.of(graph, tables, report, [rejects])


def run_on_collection(
    job: Job,
    collection: Any,
    work_folder: Location | None,
    show: Callable[[bytes], None],
    monitor: Monitor,
    client: Client | None,
) -> Report:
    """Like `run_job`. Unless it is told where, the job runs where the collection is computed."""
    started, preparation = time.perf_counter(), prepare_for_collection(job)
    preparation.require_free()
    folder, graph = new_folder(root_in(work_folder)), GraphBuilder(partitions_of(collection))
    try:
        stored = graph.delayed(_stored(graph, PartitionReader.of(collection, preparation.plan), folder))
        plan = _with_sources(preparation.plan, dask.base.compute(*stored, scheduler=client))
        if client := client or (_default_client() if job.cluster == Cluster() else None):
            require_seen(folder.parent, client)
        with explaining_stalls(monitor):
            return run_prepared(_one_off(plan), show, monitor, client, started)
    except MolbagError as error:
        error.__notes__ = [note for note in getattr(error, "__notes__", ()) if "--resume" not in note]
        raise
    finally:
        remove(folder)


def _default_client() -> Client | None:
    import distributed

    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if isinstance(owner, distributed.Client) else None


def _is_one_table(job: Job) -> bool:
    """Whether the result is known to be small."""
    return any(isinstance(stage, Summary) and not stage.key_columns() for stage in job.stages)


def _work_folder(root: bytes) -> WorkFolder:
    return WorkFolder(pickle.loads(root))


def _stored(graph: GraphBuilder, reader: PartitionReader, folder: TaskRef | Location) -> list[TaskRef]:
    partitions = enumerate(TaskRef(partition.key) for partition in graph.inputs)
    return [graph.add("store", number, _store, reader, number, rows, folder) for number, rows in partitions]


def _store(reader: PartitionReader, number: int, rows: Any, folder: WorkFolder | Location) -> Source:
    location = folder.location if isinstance(folder, WorkFolder) else folder
    require_seen(location.parent)
    source, part = reader.held(number, rows), location / f"input-{uuid.uuid4().hex}.parquet"
    part.write(source.file.read_range(0, source.file.size or 0))
    (file,) = find_files(part.url, part.options, bool, [])
    return replace(source, file=replace(file, name=source.file.name))


def _with_sources(plan: Plan, sources: Sequence[Source]) -> Plan:
    split_size = plan.job.split_size or default_split_size(plan.job, list(sources))
    return OwnPlan(plan.job, list(sources), split_size, [], others=plan.others)


def _one_off(plan: Plan) -> Preparation:
    return _OneOff(**vars(prepare_outputs(plan, ArrowSink())))


def _run(pickled_plan: bytes, folder: WorkFolder, *sources: Source) -> _Outcome:
    import distributed

    started, plan = time.perf_counter(), pickle.loads(pickled_plan)
    plan = _with_sources(plan, sources) if sources else replace(plan, warnings=[])
    result = folder.location / f"result-{uuid.uuid4().hex}.parquet"
    output = Output(path=f"{result.url}/", storage_options=dict(result.options) or None)
    preparation = _one_off(replace(plan, job=plan.job.model_copy(update={"output": output})))
    with distributed.worker_client() if current_worker() else nullcontext() as client:
        require_seen(folder.location.parent, client)
        try:
            report = run_prepared(preparation, lambda _: None, WarningMonitor(), client, started)
        except MolbagError as error:
            error.__notes__ = []  # they are about files that will be gone
            raise
    if rejects := report.rejects_location:
        first = json.loads(rejects.attempt("read", lambda: _first_line(rejects)))
        among = f"{report.tally.read:,} records in all"
        warn_of_rejects(report.reject_reasons.total(), among, place_of(first), first)
    report = replace(report, outputs=[], rejects_location=None, job=public_settings(plan.job))
    return _Outcome(parts_in(result), report, rejects)


def _first_line(file: Location) -> bytes:
    with file.fs.open(file.path, "rb") as lines:
        return bytes(lines.readline())


def _table(outcome: _Outcome, number: int, count: int, folder: WorkFolder) -> pa.Table:
    """There may be fewer parts than partitions. Then the last are empty, so that `take` and `head` find rows."""
    require_seen(folder.location.parent)
    share = math.ceil(len(outcome.parts) / count)
    parts = outcome.parts[number * share : (number + 1) * share]
    return pa.concat_tables(map(read_part, parts)) if parts else schema_of(outcome.parts[0]).empty_table()


def _report(outcome: _Outcome, _: WorkFolder) -> Report:
    """It depends on the folder so that Dask never holds an outcome whose files are gone."""
    return outcome.report


def _rejects(outcome: _Outcome, _: WorkFolder) -> list[dict[str, Any]]:
    return [json.loads(line) for line in outcome.rejects.read().splitlines()] if outcome.rejects else []

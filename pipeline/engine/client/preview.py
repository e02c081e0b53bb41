"""Runs a job on its first few records, on this machine, and writes nothing."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...job.model import Branch, Cluster, Job
from ...job.monitor import Monitor
from ...job.report import Report
from ...records.batch import Batch
from ...records.column_order import table_of
from ...records.tables import tables_in, to_bytes
from ..outputs.dropped import RejectLimitError
from ..outputs.sinks import ArrowSink, joined_table
from ..plan.input_plan import Plan
from ..plan.preview_plan import PreviewPlan
from .preparation import prepare
from .run import run_prepared
from .scratch import scratch_folder
from .stalls import explaining_stalls

_BRANCH = b"branch"


@dataclass(frozen=True)
class Preview:
    results: dict[str | None, pa.Table]
    """By branch."""
    rejected: list[dict[str, Any]]
    filtered: list[dict[str, Any]]
    report: Report
    plan: Plan


def preview(job: Job, records: int, monitor: Monitor) -> Preview:
    started = time.perf_counter()
    branches: list[str | None] = [*job.branches] or [None]
    streams: list[bytes] = []
    with explaining_stalls(monitor), scratch_folder() as folder:
        rejects, filtered = Path(folder, "rejects"), Path(folder, "filtered")
        whole = prepare(_harmless(job).model_copy(update={"rejects": str(rejects), "filtered": str(filtered)}))
        plan, sinks = PreviewPlan.of(whole.plan, records), {branch: _LabelledSink(branch) for branch in branches}
        try:
            report = run_prepared(replace(whole, plan=plan, sinks=sinks), streams.append, monitor, None, started)
        except RejectLimitError as error:
            error.__notes__ = [f"It was read as: {reader.describe()}" for reader in plan.readers()[:1]]
            raise
        dropped = [[json.loads(line) for line in file.read_bytes().splitlines()] for file in (rejects, filtered)]
    tables = [table for stream in streams for table in tables_in(stream)]
    results = {branch: joined_table([table for table in tables if _branch_of(table) == branch]) for branch in branches}
    return Preview(results, dropped[0], dropped[1], report, whole.plan)


def _harmless(job: Job) -> Job:
    changes = {
        "output": None,
        "branches": {name: Branch(stages=branch.stages) for name, branch in job.branches.items()},
        "to": None,
        "report": None,
        "resume": False,
        "resume_from": None,
        "max_rejects": "100%",
        "cluster": Cluster(workers=0 if job.cluster.workers == 0 else 1),
    }
    return job.model_copy(update=changes)


@dataclass
class _LabelledSink(ArrowSink):
    branch: str | None

    def encode(self, batch: Batch) -> bytes:
        table = table_of(batch)
        return to_bytes(table.replace_schema_metadata({**table.schema.metadata, _BRANCH: json.dumps(self.branch)}))


def _branch_of(table: pa.Table) -> Any:
    return json.loads(table.schema.metadata[_BRANCH])

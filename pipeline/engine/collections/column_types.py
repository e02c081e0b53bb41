"""The columns of a job's result and their types, found by running it on no records."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ...errors import UsageError
from ...job.model import Cluster
from ...job.monitor import Monitor
from ...records.batch import Batch, Mask
from ...records.tables import tables_in
from ...stages.base import Filter, RowStage, Stage
from ...stages.context.context import StageContext
from ..client.preparation import prepare_outputs, schemas
from ..client.run import run_prepared
from ..outputs.sinks import ArrowSink, joined_table
from ..plan.input_plan import Plan
from ..plan.preview_plan import PreviewPlan, first_splits
from ..plan.splits import Read, SentRead

_FILES_SEEN = 32
_BLOCK_BYTES = 4096


class _Passing(Filter):
    """Stands in for a user's filter, whose class must not be set up just for this."""

    name = "keep"

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        return batch, np.ones(len(batch), bool), str


class _AsFloats(RowStage):
    name = "floats"

    columns: tuple[str, ...]

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        for column in self.columns:
            batch = batch.with_column(column, pa.nulls(len(batch), pa.float64()))
        return batch


@dataclass(frozen=True)
class _EmptyPlan(PreviewPlan):
    def reads(self, *how: object, **settings: object) -> Iterator[Read]:
        """The first block of each file, which has the types of its columns."""
        for source in self.sources:
            split = next(first_splits(source, _BLOCK_BYTES))
            yield SentRead(replace(split, blocks=split.blocks[:1]))

    def require_unchanged(self, only_local: bool = False) -> None:
        """No result comes of it."""


def result_schema(plan: Plan) -> pa.Schema:
    """Raises `UsageError` if only the records can tell."""
    empty = _without_records(plan)
    if schemas(empty, plan.job.stages)[-1].is_open:
        raise _needs_meta("the input's records may each have their own columns", can_select=True)
    streams: list[bytes] = []
    run_prepared(prepare_outputs(empty, ArrowSink()), streams.append, Monitor(), None, time.perf_counter())
    schema = joined_table([table for stream in streams for table in tables_in(stream)]).schema
    if unknown := [field.name for field in schema if pa.types.is_null(field.type)]:
        raise _needs_meta(f"only its values can tell the type of `{unknown[0]}`")
    return schema


def _without_records(plan: Plan) -> Plan:
    inspected = [source for source in plan.sources if source.reader][:_FILES_SEEN]
    sources = [replace(source, index=index) for index, source in enumerate(inspected)]
    stages = tuple(each for stage in plan.job.stages for each in _for_no_records(stage))
    job = plan.job.model_copy(update={"stages": stages, "cluster": Cluster(workers=0)})
    return _EmptyPlan(job, sources, plan.split_size, [], 0, others=tuple(map(_without_records, plan.others)))


def _for_no_records(stage: Stage) -> list[Stage]:
    if columns := stage.mixed_number_columns():
        return [stage, _AsFloats(columns=columns)]
    if not stage.runs_user_code:
        return [stage]
    if isinstance(stage, Filter):
        return [_Passing(annotate=stage.annotate)]
    raise _needs_meta(f"your function in `{stage.name}` chooses the columns")


def _needs_meta(cause: str, can_select: bool = False) -> UsageError:
    example = '{"smiles": "string", "id": "string", "price": "float64"}'
    other_way = ", or end the job with a `select` of `smiles`, `id` and computed columns" * can_select
    return UsageError(
        f"a Dask DataFrame needs its columns before it is computed, and {cause}. "
        f"Name them all with their types, as in meta={example}{other_way}"
    )

"""The columns that say where each record was read. A record that has its own value, from an earlier run, keeps it."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ...records.batch import Batch
from ...records.unify import widened
from ..context.context import StageContext
from ..schema import SOURCE_FILE, SOURCE_LINE
from .values import texts_of


def with_sources(names: Iterable[str], batch: Batch, context: StageContext) -> Batch:
    for name in (name for name in names if name in (SOURCE_FILE, SOURCE_LINE)):
        if (own := batch.column(name)) is None:
            batch = batch.with_column(name, _found(name, batch, context))
        elif batch.records.columns_vary:
            batch = _completed(name, texts_of(own), batch, context)
    return batch


def _found(name: str, batch: Batch, context: StageContext) -> pa.Array:
    if name == SOURCE_FILE:
        return context.ledger.source.source_files(batch.origins())
    return pa.array(context.places(batch)[1], pa.int64())


def _completed(name: str, own: pa.Array, batch: Batch, context: StageContext) -> Batch:
    """SD tags and JSON keys vary from record to record, and the column's type must not vary with them."""
    found = _found(name, batch, context)
    merged = pc.if_else(pc.equal(own, ""), widened(found, own.type), own)
    batch = batch.with_column(name, merged)
    if name == SOURCE_FILE:
        return batch
    odd = pc.indices_nonzero(pc.invert(pc.match_substring_regex(merged, r"^[0-9]{1,18}$"))).to_pylist()
    batch = context.reject(batch, {at: f"its own `{name}` is {merged[at].as_py()!r}, not a line number" for at in odd})
    return batch.with_column(name, batch.added[name].cast(pa.int64()))

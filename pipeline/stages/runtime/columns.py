"""Single columns of a batch, in forms that do not depend on which rows share the batch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...batch import TEXT, Batch, Rows
from ...formats.arrays import or_empty
from ...formats.schema import conform, unify_schemas, widened
from .workbench import Workbench


def column_of(name: str, batch: Batch, bench: Workbench) -> pa.Array:
    """Nulls if no row has the column. Call `with_computed` first."""
    values = batch.column(name)
    return pa.nulls(len(batch)) if values is None else values


def record_texts(batch: Batch, bench: Workbench) -> pa.Array:
    """Each row's input record, as the file has it."""
    distinct, which = np.unique(batch.origins(), return_inverse=True)
    return bench.ledger.source.texts(distinct).take(which)


def texts_of(values: pa.Array) -> pa.Array:
    """Values of any type as text, which is empty for a null."""
    return or_empty(widened(values, TEXT))


def as_key(values: pa.Array) -> pa.Array:
    """Values that can be grouped and sorted. NaN is null, and there is one zero."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_key(values.dictionary_decode())
    if pa.types.is_floating(kind):
        values = pc.add(values.cast(pa.float64()), 0.0)
        return pc.if_else(pc.is_nan(values), None, values)
    is_plain = pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind)
    return values if is_plain else widened(values, TEXT)


def united(tables: list[pa.Table], schema: pa.Schema | None = None) -> pa.Table:
    """One table of several whose columns and types may differ."""
    if schema is None:
        schema = unify_schemas(table.schema for table in tables)
    conformed = [table if table.schema == schema else conform(table, schema) for table in tables]
    return pa.concat_tables(conformed).combine_chunks() if tables else schema.empty_table()


def groups_of(columns: Sequence[pa.Array], rows: int) -> tuple[Rows, Rows]:
    """Number the groups of rows that agree in all columns: each row's group, and each group's first row."""
    groups, count = np.zeros(rows, np.int64), min(rows, 1)
    for column in columns:
        codes, distinct = _codes(column)
        groups, count = (codes, distinct) if count == 1 else _codes(pa.array(groups * distinct + codes))
    firsts = np.empty(count, np.int64)
    firsts[groups[::-1]] = np.arange(rows)[::-1]
    return groups, firsts


def _codes(values: pa.Array) -> tuple[Rows, int]:
    if pa.types.is_null(values.type):
        return np.zeros(len(values), np.int64), min(len(values), 1)
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    return encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)

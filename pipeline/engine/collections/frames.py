"""A result as a Dask DataFrame. Only this file needs pandas."""

from __future__ import annotations

from typing import Any

import dask
import dask.dataframe
import pandas
import pyarrow as pa
from dask.dataframe.dispatch import make_meta
from dask.delayed import Delayed
from dask.task_spec import TaskRef

from ...errors import MolbagError, UsageError
from ...records.batch import TEXT
from ...records.unify import widened
from .graph import GraphBuilder


def meta_of(schema: pa.Schema) -> pandas.DataFrame:
    return pandas.DataFrame({field.name: pandas.Series(dtype=_dtype_of(field.type)) for field in schema})


def given_meta(meta: Any) -> pandas.DataFrame:
    """From any of the forms that Dask takes."""
    try:
        frame = make_meta(meta)
    except (TypeError, ValueError) as error:
        raise UsageError(f"Dask cannot take this `meta`: {error}") from None
    if not isinstance(frame, pandas.DataFrame):
        raise UsageError("`meta` must be a DataFrame, or a dict with the type of each column")
    if categories := list(frame.select_dtypes("category")):
        raise UsageError(f"`meta` cannot make `{categories[0]}` a category; use `astype` on the DataFrame")
    return frame.reset_index(drop=True)


def frame_of(tables: list[Delayed], meta: pandas.DataFrame) -> dask.dataframe.DataFrame:
    graph = GraphBuilder(tables)
    frames = [graph.add("frame", number, _frame, TaskRef(table.key), meta) for number, table in enumerate(tables)]
    with dask.config.set({"dataframe.convert-string": False}):  # it would turn a column of lists into text
        frame: dask.dataframe.DataFrame = dask.dataframe.from_delayed(graph.delayed(frames), meta, verify_meta=False)
    return frame


def _dtype_of(kind: pa.DataType) -> Any:
    """One that can hold missing values, which any partition may have."""
    if isinstance(kind, pa.BaseExtensionType):  # such as fingerprints; pandas could not read them back from Parquet
        return _dtype_of(kind.storage_type)
    if pa.types.is_integer(kind):
        return pandas.api.types.pandas_dtype(
            f"{'UInt' if pa.types.is_unsigned_integer(kind) else 'Int'}{kind.bit_width}"
        )
    if pa.types.is_boolean(kind):
        return pandas.BooleanDtype()
    if kind in (TEXT, pa.string()):
        return pandas.StringDtype("pyarrow")
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind) or pa.types.is_null(kind):
        return pa.array([], kind).to_pandas().dtype
    return pandas.ArrowDtype(kind)


def _frame(table: pa.Table, meta: pandas.DataFrame) -> pandas.DataFrame:
    if len(table) == 0:
        return meta.copy()
    if unknown := [f"`{name}`" for name in table.column_names if name not in meta.columns]:
        advice = "name every column in `meta=`, or keep only some with `select`"
        raise MolbagError(f"the result also has {', '.join(unknown)}, which the DataFrame has no column for; {advice}")
    missing = pa.chunked_array([pa.nulls(len(table))])
    kinds = pa.Schema.from_pandas(meta, preserve_index=False)
    columns = {
        field.name: _series(table[field.name] if field.name in table.column_names else missing, field, dtype)
        for field, dtype in zip(kinds, meta.dtypes, strict=True)
    }
    return pandas.DataFrame(columns)


def _series(values: pa.ChunkedArray, field: pa.Field, dtype: Any) -> pandas.Series:
    """Arrow casts it, since pandas would cut 1.5 down to 1."""
    if pandas.api.types.is_object_dtype(dtype):
        return pandas.Series(values.to_pylist(), dtype=object)
    try:
        if field.type in (TEXT, pa.string()):
            values = pa.chunked_array([widened(chunk, TEXT) for chunk in values.chunks], TEXT)
        return values.cast(field.type).to_pandas(types_mapper=pandas.ArrowDtype).astype(_checked(dtype, values))
    except (pa.ArrowException, TypeError, ValueError) as error:
        advice = "give it another type in `meta=`"
        raise MolbagError(f"the column `{field.name}` does not fit the type {dtype} ({error}); {advice}") from None


def _checked(dtype: Any, values: pa.ChunkedArray) -> Any:
    if values.null_count and dtype.kind in "biu" and not isinstance(dtype, pandas.api.extensions.ExtensionDtype):
        raise ValueError("some values are missing, which Int64 and boolean allow")
    return dtype

"""A result as a `dask.bag`, for users to go on with."""

from __future__ import annotations

from typing import Any

import dask.bag
import pyarrow as pa
import pyarrow.parquet

from ...records.dicts import dicts_of
from ...records.tables import from_bytes, to_bytes
from ...storage.location import Location

_ROWS_A_PARTITION = 50_000


def bag_of_records(source: pa.Table | list[Location]) -> dask.bag.Bag:
    """From a table, or from Parquet files."""
    if not isinstance(source, list):
        starts = range(0, max(1, len(source)), _ROWS_A_PARTITION)
        source = [to_bytes(source.slice(start, _ROWS_A_PARTITION)) for start in starts]
    if dask.config.get("scheduler", None) is None:
        dask.config.set(scheduler="threads")  # a bag's default starts processes that run the user's script again
    bag: dask.bag.Bag = dask.bag.from_sequence(source, partition_size=1).map(_records).flatten()
    return bag


def _records(part: bytes | Location) -> list[dict[str, Any]]:
    table = from_bytes(part) if isinstance(part, bytes) else pyarrow.parquet.read_table(pa.BufferReader(part.read()))
    return list(dicts_of(table))

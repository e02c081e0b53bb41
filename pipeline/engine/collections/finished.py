"""The result of a finished run, cut into partitions."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet
from dask.delayed import Delayed

from ...records.tables import from_bytes, to_bytes
from ...storage.listing import listed_parts
from ...storage.location import Location
from .graph import GraphBuilder

_ROWS_A_PARTITION = 50_000


class Partitions(NamedTuple):
    tables: list[Delayed]
    schema: pa.Schema


def held_result(table: pa.Table) -> Partitions:
    graph, starts = GraphBuilder(), range(0, max(1, len(table)), _ROWS_A_PARTITION)
    slices = (to_bytes(table.slice(start, _ROWS_A_PARTITION)) for start in starts)
    return Partitions(
        graph.delayed([graph.add("rows", n, from_bytes, data) for n, data in enumerate(slices)]), table.schema
    )


def stored_result(folder: Location) -> Partitions:
    graph, parts = GraphBuilder(), parts_in(folder)
    tables = graph.delayed([graph.add("rows", number, read_part, part) for number, part in enumerate(parts)])
    return Partitions(tables, schema_of(parts[0]))


def parts_in(folder: Location) -> list[Location]:
    """Of a `.parquet/` output, which has at least one. If they are gone, reading the first will say so."""
    return [folder / name for name in listed_parts(folder) or ["part-00000.parquet"]]


def read_part(part: Location) -> pa.Table:
    return pyarrow.parquet.ParquetFile(pa.BufferReader(part.read())).read()


def schema_of(part: Location) -> pa.Schema:
    def read() -> pa.Schema:
        with part.fs.open(part.path, "rb") as file:
            return pyarrow.parquet.read_schema(file)

    return part.attempt("read", read)

"""Records held as an Arrow table: what a stage makes anew, and what one pass hands to the next."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from .batch import TEXT, Notation, Records, Rows, Spans, no_structures
from .repeated_text import REPEATED, compacted


def to_bytes(*tables: pa.Table) -> bytes:
    sink = io.BytesIO()  # unlike Arrow's own buffers, it becomes bytes with no copy
    for table in map(_compacted, tables):
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()


def _compacted(table: pa.Table) -> pa.Table:
    for at, field in enumerate(table.schema):
        if field.type == REPEATED:
            table = table.set_column(at, field, pa.chunked_array(map(compacted, table[at].chunks), REPEATED))
    return table


def from_bytes(data: bytes | bytearray | memoryview) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_all()


def tables_in(data: bytes) -> Iterator[pa.Table]:
    """Those that `to_bytes` was given, in one call or in several whose results were joined."""
    source = pa.BufferReader(pa.py_buffer(data))
    while source.tell() < source.size():
        yield pa.ipc.open_stream(source).read_all()


def only_chunk(column: pa.ChunkedArray) -> pa.Array:
    """Unlike `combine_chunks`, this does not copy a column that is in one piece."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


class TableRecords(Records):
    """With `structures`, the table's rows are molecules and it has the column `id`."""

    columns_vary = True
    returned: Sequence[Mapping[str, Any]] | None = None
    """The dicts that a user's function gave for the rows."""

    def __init__(
        self,
        table: pa.Table,
        origins: Rows | None = None,
        structures: Spans | None = None,
        notation: Notation | None = None,
        copies: Rows | None = None,
    ) -> None:
        self.table = table
        self.notation = notation
        self.structures = no_structures(table.num_rows) if structures is None else structures
        self.faults = {}
        self.line_count = table.num_rows
        self._origins = origins
        self._copies = copies

    def copies(self, rows: Rows) -> Rows:
        return super().copies(rows) if self._copies is None else self._copies[rows]

    def origins(self, rows: Rows) -> Rows:
        return rows if self._origins is None else self._origins[rows]

    def python_values(self, rows: Rows) -> Sequence[Mapping[str, Any]] | None:
        return None if self.returned is None else [self.returned[row] for row in rows.tolist()]

    def lines(self, rows: Rows) -> Rows:
        return rows

    def text(self, row: int) -> str:
        return json.dumps(self.table.slice(row, 1).to_pylist()[0], ensure_ascii=False, default=str)

    def ids(self, rows: Rows) -> pa.Array:
        return self._column("id", rows) if self.notation else pa.repeat(pa.scalar("", TEXT), len(rows))

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {name: self._column(name, rows) for name in self.table.column_names if name != "id" or not self.notation}

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return self._column(name, rows) if name in self.table.column_names else None

    def _column(self, name: str, rows: Rows) -> pa.Array:
        column = self.table[name]
        whole = len(rows) == len(column)  # rows ascend, so these are all of them
        return only_chunk(column if whole else column.take(rows))

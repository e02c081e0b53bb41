"""The sinks that a job ends in."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ... import formats
from ...records.arrays import from_numpy
from ...records.batch import Batch
from ...records.column_order import joined_schema, table_of
from ...records.number_lists import with_arrow_lists
from ...records.repeated_text import in_small_slices
from ...records.tables import tables_in, to_bytes
from ...records.unify import conform
from ...stages.columns.rewriting import as_molecules
from ...stages.context.context import StageContext
from ..plan.sinks import Sink
from ..results import Payload

Show = Callable[[bytes], None]
LINE = "\0line"


class PrintSink(Sink):
    """For a result that has no output."""

    spells_smiles = True

    def sends_records(self, has_work_folder: bool) -> bool:
        return True

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, bytes]:
        batch = context.in_notation(batch, "smiles")
        return batch, self.encode(batch)

    def encode(self, batch: Batch) -> bytes:
        return bytes(formats.printed_lines(batch.printed_table()))

    def pack(self, shares: list[bytes]) -> Payload:
        return Payload(b"".join(shares))

    def printer(self, show: Show) -> Show:
        """What the client does with each payload."""
        return show


class ArrowSink(PrintSink):
    """Hands the client whole tables, as Arrow streams."""

    def encode(self, batch: Batch) -> bytes:
        return to_bytes(table_of(batch))


class NumberingSink(ArrowSink):
    """Also says in the column `LINE` where each row's record was read."""

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, bytes]:
        batch = context.in_notation(batch, "smiles")
        return batch, to_bytes(table_of(batch).append_column(LINE, from_numpy(context.places(batch)[1])))


def joined_table(tables: list[pa.Table]) -> pa.Table:
    """One table of those that an `ArrowSink` has sent."""
    schema = with_arrow_lists(joined_schema(table.schema for table in tables).remove_metadata())
    return pa.concat_tables([schema.empty_table(), *(conform(table, schema) for table in tables)])


class LatePrintSink(PrintSink):
    """For rows that share long texts. The client spells them out, a few rows at a time."""

    def encode(self, batch: Batch) -> bytes:
        return to_bytes(batch.printed_table()) if len(batch) else b""

    def printer(self, show: Show) -> Show:
        places: dict[str, int] = {}

        def print_tables(data: bytes) -> None:
            for table in tables_in(data):
                for lines in self.lines(table, places):
                    show(bytes(lines))

        return print_tables

    def lines(self, table: pa.Table, places: dict[str, int]) -> Iterator[formats.BlockData]:
        return map(formats.printed_lines, in_small_slices(table, table.num_columns))


@dataclass
class RaggedPrintSink(LatePrintSink):
    """For records that differ in their columns. Only the client can give each column one place in all lines."""

    by_first_value: bool
    """Order the columns by the row that first has them, since the tables' own order depends on the splits."""

    def lines(self, table: pa.Table, places: dict[str, int]) -> Iterator[formats.BlockData]:
        names = _by_first_value(table) if self.by_first_value else table.column_names
        placed = sorted((places.setdefault(name, len(places)), name) for name in names)
        for rows in in_small_slices(table, len(places)):
            yield formats.ragged_lines(len(rows), {place: rows[name] for place, name in placed})


def _by_first_value(table: pa.Table) -> list[str]:
    firsts = {name: pc.index(table[name].is_valid(), True).as_py() for name in table.column_names}
    return sorted((name for name, row in firsts.items() if row >= 0), key=firsts.__getitem__)


@dataclass
class RecordSink(Sink):
    """For formats whose parts can simply be joined."""

    writer: formats.RecordWriter
    compression: str | None
    """Only parts that are published as they are get compressed on workers."""

    def __post_init__(self) -> None:
        self.spells_smiles = self.writer.notation == "smiles"

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, formats.BlockData]:
        batch = context.in_notation(as_molecules(batch, context), self.writer.notation)
        return batch, self.writer.encode(batch)

    def pack(self, shares: list[formats.BlockData]) -> Payload:
        data = b"".join(shares)
        if data and self.compression:
            with formats.compressing(compressed := io.BytesIO(), self.compression) as sink:
                sink.write(data)
            data = compressed.getvalue()
        return Payload(data, storable=True)


class TableSink(Sink):
    """For formats that need all columns known before the first row. Parts are Arrow until then."""

    spells_smiles = True

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        batch = context.in_notation(batch, "smiles")
        return batch, table_of(batch)

    def pack(self, shares: list[pa.Table]) -> Payload:
        schema = joined_schema(table.schema for table in shares)
        data = to_bytes(*filter(len, shares))
        return Payload(data, to_bytes(schema.empty_table()), storable=True)

"""The sinks that a job ends in."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from ... import formats
from ...records.batch import Batch
from ...records.repeated_text import in_small_slices
from ...records.tables import from_bytes, tables_in, to_bytes
from ...stages.columns.rewriting import as_molecules
from ...stages.context.context import StageContext
from ..outputs.columns import joined_schema, table_of
from ..worker.results import PassResult, Payload
from .base import Collector, Places, Sink

if TYPE_CHECKING:
    from ..client.session import Session
    from ..outputs.destination import Destination


class PrintSink(Sink):
    spells_smiles = True

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, bytes]:
        batch = context.in_notation(batch, "smiles")
        return batch, bytes(formats.printed_lines(batch.printed_table()))

    def pack(self, shares: list[bytes]) -> Payload:
        return Payload(b"".join(shares))

    def collector(self, session: Session) -> Collector:
        return _Printer(session)


class ArrowSink(PrintSink):
    """Hands the client whole tables, as Arrow streams."""

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, bytes]:
        batch = context.in_notation(batch, "smiles")
        return batch, to_bytes(table_of(batch))


def joined_table(tables: list[pa.Table]) -> pa.Table:
    """One table of those that an `ArrowSink` has sent."""
    schema = joined_schema(table.schema for table in tables).remove_metadata()
    return pa.concat_tables([schema.empty_table(), *(formats.conform(table, schema) for table in tables)])


class LatePrintSink(PrintSink):
    """For rows that share long texts. The client spells them out, a few rows at a time."""

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, bytes]:
        batch = context.in_notation(batch, "smiles")
        return batch, to_bytes(batch.printed_table()) if len(batch) else b""

    def collector(self, session: Session) -> Collector:
        return _LatePrinter(session)


@dataclass
class _LatePrinter(Collector):
    session: Session

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        for table in tables_in(pass_result.payload.data):
            self._print(table)
        return pass_result

    def _print(self, table: pa.Table) -> None:
        for rows in in_small_slices(table, table.num_columns):
            self.session.show(bytes(formats.printed_lines(rows)))

    def finish(self) -> None:
        return None


@dataclass
class RaggedPrintSink(LatePrintSink):
    """For records that differ in their columns. Only the client can give each column one place in all lines."""

    by_first_value: bool
    """Order the columns by the row that first has them, since the tables' own order depends on the splits."""

    def collector(self, session: Session) -> Collector:
        return _RaggedPrinter(session, self.by_first_value)


@dataclass
class _RaggedPrinter(_LatePrinter):
    by_first_value: bool
    places: dict[str, int] = field(default_factory=dict)

    def _print(self, table: pa.Table) -> None:
        names = _by_first_value(table) if self.by_first_value else table.column_names
        places = sorted((self.places.setdefault(name, len(self.places)), name) for name in names)
        for rows in in_small_slices(table, len(self.places)):
            self.session.show(bytes(formats.ragged_lines(len(rows), {place: rows[name] for place, name in places})))


def _by_first_value(table: pa.Table) -> list[str]:
    firsts = {name: pc.index(table[name].is_valid(), True).as_py() for name in table.column_names}
    return sorted((name for name, row in firsts.items() if row >= 0), key=firsts.__getitem__)


@dataclass
class _Printer(Collector):
    session: Session

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        if pass_result.payload.data:
            self.session.show(pass_result.payload.data)
        return pass_result

    def finish(self) -> None:
        return None


@dataclass
class _PartSink(Sink):
    branch: str | None

    def sends_records(self, has_work_folder: bool) -> bool:
        return not has_work_folder

    def collector(self, session: Session) -> Collector:
        return _Parts(session, session.destinations[self.branch])


@dataclass
class RecordSink(_PartSink):
    """For formats whose parts can simply be joined."""

    writer: formats.RecordWriter
    compression: str | None
    """Only parts that are published as they are get compressed on workers."""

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


class TableSink(_PartSink):
    """For formats that need all columns known before the first row. Parts are Arrow until then."""

    spells_smiles = True

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        batch = context.in_notation(batch, "smiles")
        return batch, table_of(batch)

    def pack(self, shares: list[pa.Table]) -> Payload:
        schema = joined_schema(table.schema for table in shares)
        data = b"".join(to_bytes(table) for table in shares if len(table))
        return Payload(data, to_bytes(schema.empty_table()), storable=True)


@dataclass
class _Parts(Collector):
    session: Session
    destination: Destination

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        payload = pass_result.payload
        if payload.schema:
            self.destination.widen(from_bytes(payload.schema).schema)
        if payload.data or payload.stored:
            self.destination.add_part(self.session.hold(key, pass_result))
        return pass_result

    def finish(self) -> None:
        return None

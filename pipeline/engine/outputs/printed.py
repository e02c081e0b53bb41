"""A result that goes to standard output in the format of a file."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, BinaryIO, cast

import pyarrow as pa

from ... import formats
from ...errors import UsageError
from ...records.column_order import joined_schema
from ...records.tables import from_bytes
from ...storage.location import Location
from ..results import Payload
from .destination import Assembly
from .sinks import RecordSink, Show, TableSink

NAME = "standard output"


def printed_format(name: str) -> formats.OutputFormat:
    if form := formats.output_format(f"result.{name.lstrip('.')}"):
        return form
    known = ", ".join(suffix.lstrip(".") for suffix in formats.WRITE_SUFFIXES)
    raise UsageError(f"--to {name} is not one of {known}")


@dataclass
class PrintedRecords(RecordSink):
    """They are printed as they come."""

    def sends_records(self, has_work_folder: bool) -> bool:
        return True

    def pack(self, shares: list[formats.BlockData]) -> Payload:
        return Payload(super().pack(shares).data)


@dataclass
class PrintedTable(TableSink):
    """It is printed once all its columns are known."""

    form: formats.OutputFormat
    last_columns: pa.Schema


@dataclass
class TablePrinter:
    form: formats.OutputFormat
    schema: pa.Schema
    parts: list[Location] = field(default_factory=list)

    def take(self, payload: Payload, part: Callable[[], Location]) -> None:
        self.schema = joined_schema([self.schema, from_bytes(payload.schema).schema])
        self.parts += [part()] if payload.data or payload.stored else []

    def print(self, show: Show) -> None:
        assert isinstance(self.form.writer, formats.TableWriter)
        self.form.writer.check_types(self.schema)
        Assembly(self.form, self.schema.remove_metadata(), self.parts).write(cast(BinaryIO, _Shown(show)))


class _Shown(io.RawIOBase):
    def __init__(self, show: Show) -> None:
        self._show, self._position = show, 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._show(data := bytes(data))
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position

"""A shard's records are in segments: runs of one kind, each an Arrow table that can be read row by row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import from_numpy, to_mask, to_numpy
from ..records.batch import TEXT, Rows
from ..records.repeated_text import spelled_out
from ..records.tables import only_chunk
from ..records.unify import conform, unify_schemas
from .checked import CheckedFile, CheckedWriter
from .parts import File, about
from .records import COPY, FILE, IS_FAULT, LINE, REASON, RECORD, SD_SIZE, Kind, cells_of
from .texts import Template

ALIGNMENT = 64
BEFORE = "before"
"""Of a reject: the row that follows it."""

_NUMBERS = (FILE, LINE, COPY, SD_SIZE)
_END_OF_STREAM = 8


@dataclass
class SegmentBuilder:
    kind: Kind
    schema: pa.Schema
    record_bytes: int = 0
    _tables: list[tuple[pa.Table, list[File]]] = field(default_factory=list)
    _template: Template | None = None

    def takes(self, table: pa.Table) -> bool:
        return about(table)[0] == self.kind and (self.kind.get("columns_vary") or table.schema == self.schema)

    def add(self, table: pa.Table) -> None:
        files, table = about(table)[1], spelled_out(table)
        sizes = table[SD_SIZE] if SD_SIZE in table.column_names else pc.binary_length(table[RECORD])
        is_accepted = only_chunk(table[REASON]).is_null()
        if self.kind.get("columns_vary") is False and not self.record_bytes and is_accepted.true_count:
            first = table.filter(is_accepted).slice(0, 1)
            self._template = Template.of(cells_of(first), first[RECORD][0].as_py())
        self.record_bytes += pc.sum(sizes.filter(is_accepted), min_count=0).as_py()
        self._tables.append((_copied(self._without_known_texts(table, is_accepted)), files))

    def _without_known_texts(self, table: pa.Table, is_accepted: pa.Array) -> pa.Table:
        if self._template is None:
            return table
        texts = only_chunk(table[RECORD])
        is_known = pc.and_(is_accepted, pc.equal(texts, self._template.texts(table)).fill_null(False))
        rest = texts.take(from_numpy(np.arange(len(texts)), ~to_mask(is_known)))
        return table.set_column(table.column_names.index(RECORD), RECORD, rest)

    def files(self) -> Iterator[File]:
        return (files[at] for table, files in self._tables for at in table[FILE].unique().to_pylist())

    def write(self, writer: CheckedWriter, numbers: dict[File, int]) -> dict[str, Any]:
        """Returns its entry in the shard's contents."""
        schema = unify_schemas(table.schema for table, _ in self._tables)
        table = pa.concat_tables(conform(_renumbered(*each, numbers), schema) for each in self._tables)
        self._tables.clear()
        columns = {name: _narrowed(name, table[name]) for name in table.column_names}
        table = pa.table({name: values for name, values in columns.items() if values is not None})
        rows = np.flatnonzero(to_mask(only_chunk(table[REASON].is_valid())))
        rejects = table.filter(table[REASON].is_valid()).append_column(BEFORE, from_numpy(rows - np.arange(len(rows))))
        accepted = _copied(table.drop_columns([REASON, IS_FAULT]), table[REASON].is_null())
        del table, columns
        pa.default_memory_pool().release_unused()
        places = {"records": _write(accepted, writer), "rejects": _write(_copied(rejects), writer)}
        return {**self.kind, "template": self._template and asdict(self._template), "rows": len(accepted), **places}


def segments_of(tables: Iterable[pa.Table]) -> list[SegmentBuilder]:
    segments: list[SegmentBuilder] = []
    for table in tables:
        if not (segments and segments[-1].takes(table)):
            segments.append(SegmentBuilder(about(table)[0], table.schema))
        segments[-1].add(table)
    return segments


def _copied(table: pa.Table, wanted: pa.ChunkedArray | None = None) -> pa.Table:
    """So that it holds on to nothing else of its part, and no stray byte is written with it."""
    columns = (each if wanted is None or pc.all(wanted).as_py() else each.filter(wanted) for each in table.columns)
    return pa.table([pa.concat_arrays([pa.nulls(0, each.type), *each.chunks]) for each in columns], table.column_names)


def _renumbered(table: pa.Table, files: list[File], numbers: dict[File, int]) -> pa.Table:
    own = np.array([numbers.get(file, -1) for file in files], np.int64)[to_numpy(only_chunk(table[FILE]))]
    return table.set_column(table.column_names.index(FILE), FILE, from_numpy(own))


def _narrowed(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """None for a column of zeros that need not be stored."""
    if name in _NUMBERS:
        low, high = (end or 0 for end in pc.min_max(values).as_py().values())
        width = next(width for width in (8, 16, 32, 64) if -(2 ** (width - 1)) <= low and high < 2 ** (width - 1))
        return values.cast(f"int{width}") if low or high or name == SD_SIZE else None
    return values.cast(pa.string()) if values.type == TEXT else values


def _write(table: pa.Table, writer: CheckedWriter) -> list[int]:
    """Where the stream starts, where the values of its one batch start, and where it ends."""
    if RECORD in table.column_names and table[RECORD].null_count == len(table):
        table = table.set_column(table.column_names.index(RECORD), RECORD, pa.nulls(len(table)))
    batch = pa.record_batch(list(map(only_chunk, table.columns)), table.column_names)
    data = pa.allocate_buffer(_streamed(batch, pa.MockOutputStream()).size())  # one that grows takes twice the room
    _streamed(batch, pa.FixedSizeBufferWriter(data))
    *_, last = pa.ipc.MessageReader.open_stream(data)
    writer.pad(ALIGNMENT)
    start = writer.size
    writer.write(data)
    return [start, writer.size - _END_OF_STREAM - last.body.size, writer.size]


def _streamed(batch: pa.RecordBatch, sink: pa.NativeFile) -> pa.NativeFile:
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink


class StoredTable:
    """Checks, and if need be fetches, only the bytes of the rows that are taken."""

    def __init__(self, file: CheckedFile, place: list[int]) -> None:
        start, values, end = place
        file.require(start, values)
        self._file, self._batch = file, pa.ipc.open_stream(pa.py_buffer(file.data[start:end])).read_next_batch()
        self._empty = pa.table([pa.nulls(0, kind) for kind in self._batch.schema.types], self._batch.schema.names)
        self._slots: list[tuple[int, int, int]] = []
        """Of each buffer that has a slot for each row: its place, the slots' size, and what is read past a slot."""
        self._texts: list[tuple[Rows, int]] = []
        """Of each column of texts: their offsets, and the place that those count from."""
        self._others: list[tuple[int, int]] = []
        """The stretches that any row needs."""
        for column in self._batch.columns if len(self) else ():
            self._map(column)

    def __len__(self) -> int:
        return len(self._batch)

    def take(self, rows: Rows | range) -> pa.Table:
        if not len(rows):
            return self._empty
        starts, ends = np.array([[rows.start], [rows.stop]]) if isinstance(rows, range) else (rows, rows + 1)
        first, size, more = np.array(self._slots).T[:, :, None]
        whole_starts, whole_ends = np.array(self._others).T
        self._file.require(
            np.append(first + size * starts, whole_starts), np.append(first + size * ends + more, whole_ends)
        )
        for edges, values in self._texts:
            self._file.require(values + edges[starts].astype(np.int64), values + edges[ends].astype(np.int64))
        taken = self._batch[rows.start : rows.stop] if isinstance(rows, range) else self._batch.take(from_numpy(rows))
        return pa.Table.from_batches([taken])

    def _map(self, column: pa.Array) -> None:
        """Note where the bytes of each row lie."""
        kind, buffers = column.type, column.buffers()
        places = [buffer.address - self._file.address if buffer else 0 for buffer in buffers]
        if pa.types.is_string(kind) or pa.types.is_large_binary(kind):
            width = 4 if pa.types.is_string(kind) else 8
            self._texts.append((np.frombuffer(buffers[1], f"<i{width}", len(column) + 1), places[2]))
            self._slots.append((places[1], width, width))
            self._others += [
                (at, at + width) for at in (places[1], places[1] + width * len(column))
            ]  # Arrow looks there
            del buffers[1:]
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
            self._slots.append((places[1], kind.byte_width, 0))
            del buffers[1:]
        self._others += [(at, at + buffer.size) for at, buffer in zip(places, buffers, strict=False) if buffer]

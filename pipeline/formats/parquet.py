"""Parquet. A block is an Arrow stream whose columns are `smiles`, `id`, then the file's others.

Records that are not molecules keep their columns as they are.
"""

from __future__ import annotations

import json
import re
import threading
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, islice, pairwise
from typing import Any, BinaryIO, Generic, TypeVar

import numpy as np
import pyarrow as pa

from ..errors import MolbagError
from ..records.arrays import concatenated, from_numpy, or_empty, text_array
from ..records.batch import TEXT, Records, Rows, no_structures
from ..records.number_lists import with_arrow_lists
from ..records.repeated_text import row_sizes
from ..records.unify import as_text, conform, conformed, widened
from .base import BlockData, Range, Reader, ReadOptions, TableWriter
from .bytes.content import Packing, seekable_content
from .bytes.readable import ReadableFile
from .bytes.sample import Sample
from .bytes.seeking import SeekableView
from .jsonl import json_objects
from .pandas_index import index_position, with_index
from .sniff.columns import Choice, choose_columns, distinct_names, holds_molecules
from .sniff.names import id_rank
from .structure_cells import notation_of, or_titles, structures_in

Value = TypeVar("Value")

MAGIC = re.compile(rb"PAR1\x15")  # the next byte opens a page header or the footer
_ROWS_SEEN = 40
_ROW_GROUP_WRITTEN, _ROW_GROUP_BYTES = 1 << 16, 1 << 27
_LARGEST_GROUP_READ_WHOLE = 256_000_000
_LARGEST_FILE_FETCHED_WHOLE = 32_000_000
_BUFFER_SIZE = 1 << 20
# Dictionary and run-length coding can shrink a row to nothing, but it still takes time and memory.
_SMALLEST_ROW = 32
_PLAIN_TYPES = (pa.string(), TEXT, pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.bool_())


def inspect_parquet(sample: Sample, options: ReadOptions) -> ParquetReader:
    file, packing = sample.file, sample.packing
    if packing or not file.seekable or file.size is None:  # the columns are at the end, out of reach for now
        return ParquetReader(packing=packing, compression=packing.compression, options=options, is_inspected=False)
    with _damage_named(file):
        parquet = _opened(SeekableView(file))
        names, cells = _first_cells(parquet, options)
        if not holds_molecules(names, cells, options):
            plain = tuple(distinct_names(names, reserved=()))
            return ParquetReader(packing=packing, options=options, notation=None, columns=plain)
        choice = _choice(file, parquet, options)
    return ParquetReader(
        packing=packing,
        options=options,
        choice=choice,
        notation=notation_of(choice.spelling),
        columns=choice.columns(),
        dialect=choice.dialect(),
        remark=choice.remark(),
    )


def _opened(source: object, metadata: object = None) -> Any:
    """Spark's INT96 times are read as microseconds, its own unit: nanoseconds would wrap around after 2262."""
    from pyarrow import parquet

    options = {"buffer_size": _BUFFER_SIZE, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
    return parquet.ParquetFile(source, metadata=metadata, **options)


def _choice(file: ReadableFile, parquet: Any, options: ReadOptions) -> Choice:
    names, cells = _first_cells(parquet, options)
    return choose_columns(file.name, names, cells, options, index_position(parquet.schema_arrow))


def _first_cells(parquet: Any, options: ReadOptions) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, and their first values unless the names settle which is which."""
    schema = parquet.schema_arrow
    names = [name.casefold() for name in schema.names]
    has_one_id = "id" in names or sum(id_rank(name) is not None for name in schema.names) < 2
    is_settled = options.smiles_column is None and "smiles" in names and has_one_id
    first = () if is_settled else islice(parquet.iter_batches(_ROWS_SEEN, use_threads=False), 1)
    table = with_index(pa.Table.from_batches(first, schema), 0)
    cells = [[text for chunk in column.chunks for text in _first_texts(chunk)] for column in table.columns]
    return table.column_names, cells


def _first_texts(values: pa.Array) -> list[str]:
    return [] if pa.types.is_nested(values.type) else [text.strip() for text in _text(values).to_pylist()]


@contextmanager
def _damage_named(file: ReadableFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise MolbagError(f"{file.name}: the Parquet data is cut short or damaged ({cause})") from None


@dataclass(frozen=True, kw_only=True)
class ParquetReader(Reader):
    format: str = "parquet"
    packing: Packing
    options: ReadOptions
    is_inspected: bool = True
    """False for a file that can only be read from its start. It is taken to hold molecules."""
    choice: Choice | None = None
    token: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False, repr=False)
    """Keeps what is cached for this reading of the file apart from any earlier one."""

    def describe(self) -> str:
        return ", ".join(["Parquet", *([self.choice.describe()] if self.choice else []), *self.packing.describe()])

    def parse(self, block: BlockData) -> ParquetRecords:
        if not len(block):
            choice = self.choice if self.is_inspected else Choice(("smiles", "id"), 0, 1)
            empty = {"smiles": text_array([]), "id": text_array([])} if self.notation else {}
            return ParquetRecords(pa.record_batch(empty or dict.fromkeys(self.columns, pa.nulls(0))), choice)
        batch = pa.ipc.open_stream(pa.py_buffer(block)).read_next_batch()
        choice = json.loads(batch.schema.metadata[b"choice"])
        return ParquetRecords(batch, choice and Choice(**choice))

    def plan_ranges(self, file: ReadableFile, split_size: int) -> Sequence[Range] | None:
        if not self.is_inspected:
            return None
        footer = self._footer(file)
        if max(footer.sizes, default=0) > _LARGEST_GROUP_READ_WHOLE:
            return None
        return [Range(start, end) for start, end in pairwise([0, *_cuts(footer, split_size)]) if start < end]

    def read_range(self, file: ReadableFile, part: Range) -> BlockData:
        footer = self._footer(file)
        groups = range(bisect_right(footer.edges, part.start) - 1, bisect_left(footer.edges, part.end))
        with _damage_named(file):
            if part == (footer.edges[groups.start], footer.edges[groups.stop]):
                table = _read_groups(file, footer, groups)
            else:  # a row group can only be decoded from its start, so its ranges share one copy
                table = _GROUPS.get((self.token, groups), lambda: _read_groups(file, footer, groups))
            rows = table.slice(part.start - footer.edges[groups.start], part.end - part.start)
            return _block(with_index(rows, part.start), self.choice)

    def stream_blocks(self, file: ReadableFile, split_size: int) -> Iterator[BlockData]:
        with seekable_content(file, self.packing, read_ahead=0) as source, _damage_named(file):
            if isinstance(source, SeekableView) and (file.size or 0) <= _LARGEST_FILE_FETCHED_WHOLE:
                source.prefetch(0, file.size or 0)
            parquet = _opened(source)
            choice, start = self.choice if self.is_inspected else _choice(file, parquet, self.options), 0
            footer = _Footer.of(parquet.metadata)
            rows = split_size * footer.edges[-1] // max(1, sum(footer.sizes))
            for batch in parquet.iter_batches(max(1, min(rows, footer.edges[-1])), use_threads=False):
                yield _block(with_index(pa.Table.from_batches([batch]), start), choice)
                start += len(batch)

    def _footer(self, file: ReadableFile) -> _Footer:
        with _damage_named(file):
            return _FOOTERS.get(self.token, lambda: _Footer.of(_opened(SeekableView(file)).metadata))


@dataclass(frozen=True)
class _Footer:
    metadata: Any
    edges: list[int]
    """The row at which each row group starts, then the number of rows."""
    sizes: list[int]

    @classmethod
    def of(cls, metadata: Any) -> _Footer:
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        sizes = [max(group.total_byte_size, group.num_rows * _SMALLEST_ROW) for group in groups]
        return cls(metadata, list(accumulate((group.num_rows for group in groups), initial=0)), sizes)


def _cuts(footer: _Footer, split_size: int) -> Iterator[int]:
    """Small row groups go together, and a large one is cut into equal parts."""
    gathered = 0
    for (start, end), size in zip(pairwise(footer.edges), footer.sizes, strict=True):
        if gathered + size > split_size:
            parts = min(end - start, -(-size // split_size))
            yield from (start + (end - start) * part // parts for part in range(parts))
            gathered = 0
        gathered += size
    yield footer.edges[-1]


def _read_groups(file: ReadableFile, footer: _Footer, groups: range) -> pa.Table:
    metadata = footer.metadata
    chunks = [metadata.row_group(group).column(at) for group in groups for at in range(metadata.num_columns)]
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    end = max(start + chunk.total_compressed_size for start, chunk in zip(starts, chunks, strict=True))
    source = SeekableView(file)
    source.prefetch(min(filter(None, starts), default=0), end)
    return _opened(source, metadata).read_row_groups(list(groups), use_threads=False)


def _block(table: pa.Table, choice: Choice | None) -> BlockData:
    """The choice travels with the rows, since for a pipe it is made only after the reader."""
    if choice is None:
        table = table.rename_columns(distinct_names(table.column_names, reserved=()))
    else:
        ids = pa.nulls(len(table)) if choice.id_at is None else table.column(choice.id_at)
        others = {name: table.column(at) for at, name in choice.others()}
        table = pa.table({"smiles": table.column(choice.structure_at), "id": ids, **others})
    table = table.replace_schema_metadata({"choice": json.dumps(choice and asdict(choice))})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return memoryview(sink.getvalue()).cast("B")


class _Recent(Generic[Value]):
    """The last few values made. Threads that want the same one wait for it to be made once."""

    def __init__(self, capacity: int):
        self._lock = threading.Lock()
        self._slot: Callable[[Hashable], tuple[threading.Lock, list[Value]]]
        self._slot = lru_cache(capacity)(lambda key: (threading.Lock(), []))

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            lock, made = self._slot(key)
        with lock:
            if not made:
                made.append(make())
            return made[0]


_FOOTERS: _Recent[_Footer] = _Recent(16)
_GROUPS: _Recent[pa.Table] = _Recent(2)


def _text(values: pa.Array) -> pa.Array:
    return or_empty(_valid_text(widened(values, TEXT)))


def _valid_text(texts: pa.Array) -> pa.Array:
    """Parquet promises UTF-8 but does not enforce it."""
    return as_text(texts.cast(pa.large_binary()))


def row_texts(names: Sequence[str], columns: Iterable[pa.Array]) -> pa.Array:
    return json_objects(names, list(map(as_text, columns)))


class ParquetRecords(Records):
    def __init__(self, batch: pa.RecordBatch, choice: Choice | None):
        self._batch = batch
        self._own = batch.schema.names[2 if choice else 0 :]
        self.line_count = len(batch)
        self.faults: Mapping[int, str] = {}
        if choice is None:
            self.notation, self.structures, self.printed = None, no_structures(len(batch)), tuple(self._own)
        else:
            self.notation, self.dialect = notation_of(choice.spelling), choice.dialect()
            self.structures, self.faults = structures_in(_text(batch["smiles"]), choice.spelling)

    def lines(self, rows: Rows) -> Rows:
        return rows

    def text(self, row: int) -> str:
        return str(self.texts(np.array([row]))[0].as_py())

    def texts(self, rows: Rows) -> pa.Array:
        cells = [_take(column, rows) for column in self._batch.columns]
        return row_texts(self._batch.schema.names, cells) if cells else text_array(["{}"] * len(rows))

    def stored_types(self) -> dict[str, str]:
        return {column.name: str(column.type) for column in self._batch.schema}

    @cached_property
    def is_as_stored(self) -> bool:
        """Whether `row_texts` of the structures, ids and own columns gives the texts, so that none need be kept."""
        types = self._batch.schema.types
        if self.declared or not types or any(kind not in _PLAIN_TYPES for kind in types):
            return False
        if self.notation is None:
            return True
        smiles, ids = self._batch["smiles"], self._batch["id"]
        if self.notation != "smiles" or self.dialect.has_inchi or self.faults or pa.types.is_floating(ids.type):
            return False
        size = int((self.structures.ends - self.structures.starts).sum())
        return not (smiles.null_count or ids.null_count) and size == len(concatenated(_text(smiles)))

    def ids(self, rows: Rows) -> pa.Array:
        ids = _text(_take(self._batch["id"], rows) if "id" in self._batch.schema.names else pa.nulls(len(rows)))
        return or_titles(ids, _text(_take(self._batch["smiles"], rows))) if self.notation == "molblock" else ids

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {name: _take(self._batch[name], rows) for name in self._own}

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return _take(self._batch[name], rows) if name in self._own else None


def _take(values: pa.Array, rows: Rows) -> pa.Array:
    """Text of every kind becomes one type, and dictionaries are decoded, as they differ from block to block."""
    if pa.types.is_string_view(values.type):
        values = values.cast(TEXT)
    if pa.types.is_binary_view(values.type):
        values = values.cast(pa.large_binary())
    values = values.take(from_numpy(rows))
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return _valid_text(values) if values.type in (pa.string(), TEXT) else values


class ParquetWriter(TableWriter):
    may_be_compressed = False  # no other program would read it

    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        from pyarrow import parquet

        with parquet.ParquetWriter(sink, stored := with_arrow_lists(schema), compression="zstd") as writer:
            for group in _row_groups(conformed(tables, schema)):
                writer.write_table(
                    (group if stored == schema else conform(group, stored)).combine_chunks(), _ROW_GROUP_WRITTEN
                )


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Each ends at a number of rows or of bytes, wherever the tables end."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        sizes = row_sizes(table, table.num_columns)
        while len(table):
            totals = size + np.cumsum(sizes[: _ROW_GROUP_WRITTEN - rows])
            count = min(len(totals), int(np.searchsorted(totals, _ROW_GROUP_BYTES)) + 1)
            waiting.append(table.slice(0, count))
            table, sizes, rows, size = table.slice(count), sizes[count:], rows + count, int(totals[count - 1])
            if rows == _ROW_GROUP_WRITTEN or size >= _ROW_GROUP_BYTES:
                yield pa.concat_tables(waiting)
                waiting, rows, size = [], 0, 0
    if waiting:
        yield pa.concat_tables(waiting)

"""Records as an index stores them: a table of one of three layouts, and the records that are made of it again."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import zstandard

from ..formats.jsonl import JsonKeys, JsonRecords
from ..formats.sdf import SdIds, SdRecords
from ..records.arrays import concatenated, from_numpy, gather, joined, text_array, to_numpy
from ..records.batch import TEXT, Batch, Records, Rows, Spans
from ..records.dialect import Dialect
from ..records.tables import TableRecords, only_chunk
from .texts import Template

Kind = dict[str, Any]
"""How the rows of a table become records. It is stored as JSON."""

FILE, LINE, COPY = "file", "line", "copy"
STRUCTURE, ID, RECORD, OWN = "structure", "id", "text", "own:"
SD, SD_SIZE = "sd", "sd_size"
REASON, IS_FAULT = "reason", "is_fault"
POSITION, MORGAN_WORDS = "position", "morgan"
"""These two are in blocks, and are not stored."""


def has_own_layout(records: Records) -> bool:
    """Such records are stored as text and read again, so that their columns owe nothing to any other record."""
    return isinstance(records, SdRecords | JsonRecords)


def as_stored(records: Records, rows: Rows, dialect: Dialect) -> tuple[Kind, dict[str, pa.Array]]:
    """Records that no stage has changed."""
    if not has_own_layout(records):
        return as_table(records.batch(rows), records.texts(rows), dialect)
    declared = {OWN + name: values.take(rows) for name, values in records.declared.items()}
    if isinstance(records, JsonRecords):
        kind = {"layout": "jsonl", "dialect": asdict(dialect), "keys": asdict(records.keys)}
        return kind, {RECORD: records.texts(rows), **declared}
    assert isinstance(records, SdRecords)
    whole, compress = records.with_delimiters(rows), zstandard.ZstdCompressor(level=1).compress
    frames = pa.array(map(compress, gather(whole, pa.large_binary()).to_pylist()), pa.large_binary())
    sizes = from_numpy(records.originals.ends[rows] - whole.starts)
    kind = {"layout": "sdf", "dialect": asdict(dialect), "ids": asdict(records.id_source)}
    return kind, {SD: frames, SD_SIZE: sizes, **declared}


def as_table(batch: Batch, texts: pa.Array, dialect: Dialect) -> tuple[Kind, dict[str, pa.Array]]:
    """What stages have added is the records' own from now on."""
    records, ids = batch.records, batch.column("id")
    kind = {"layout": "table", "dialect": asdict(dialect), "notation": records.notation}
    own = {OWN + name: values for name, values in batch.table_columns().items() if name not in ("smiles", "id")}
    identity = {STRUCTURE: batch.structures().to_arrow(), ID: text_array([""] * len(batch)) if ids is None else ids}
    return kind | {"columns_vary": records.columns_vary}, {**identity, **own, RECORD: texts}


def cells_of(table: pa.Table) -> pa.Table:
    """The columns that a record's text may be made of."""
    return table.select([name for name in table.column_names if name in (STRUCTURE, ID) or name.startswith(OWN)])


def records_of(block: pa.Table) -> Records:
    """From what `Shard.blocks` has made."""
    about = json.loads(block.schema.metadata[b"about"])
    layout = _StoredSd if about["layout"] == "sdf" else _StoredJson if about["layout"] == "jsonl" else _StoredTable
    return layout(block, about)


def _own_columns(block: pa.Table) -> dict[str, pa.Array]:
    own = {name.removeprefix(OWN): only_chunk(block[name]) for name in block.column_names if name.startswith(OWN)}
    return {name: values.cast(TEXT) if values.type == pa.string() else values for name, values in own.items()}


class _Stored(Records):
    """Knows where its records came from, and what RDKit has said of them."""

    def _adopt(self, block: pa.Table, about: Kind) -> None:
        self._block, self._files = block, about["files"]
        self.line_count, self.dialect = 0, Dialect(**about["dialect"])
        self.faults = {row: reason for row, reason, is_fault in about["rejects"] if is_fault}
        if about["is_current"]:
            self.refusals = {row: reason for row, reason, is_fault in about["rejects"] if not is_fault}
        if POSITION in block.column_names:
            self.positions = np.append(self._integers(POSITION, slice(None)), about["span"])
        if MORGAN_WORDS in block.column_names:
            words = only_chunk(block[MORGAN_WORDS])
            self.morgan = np.frombuffer(words.buffers()[1] or b"", np.uint64).reshape(-1, words.type.byte_width // 8)

    def _integers(self, name: str, rows: Rows | slice) -> Rows:
        """A column of zeros is not stored."""
        if name not in self._block.column_names:
            return np.zeros(len(self), np.int64)[rows]
        return to_numpy(only_chunk(self._block[name]))[rows].astype(np.int64)

    def _of_files(self, field: str, rows: Rows) -> pa.Array:
        return text_array([file[field] for file in self._files]).take(from_numpy(self._integers(FILE, rows)))

    def lines(self, rows: Rows) -> Rows:
        return self._integers(LINE, rows)

    def copies(self, rows: Rows) -> Rows:
        return self._integers(COPY, rows)

    def files(self, rows: Rows) -> pa.Array:
        return self._of_files("name", rows)

    def source_files(self, rows: Rows) -> pa.Array:
        return self._of_files("short_name", rows)

    def file_numbers(self, rows: Rows) -> Rows:
        return np.array([file["number"] for file in self._files], np.int64)[self._integers(FILE, rows)]


class _StoredSd(_Stored, SdRecords):
    def __init__(self, block: pa.Table, about: Kind) -> None:
        texts = list(map(zstandard.ZstdDecompressor().decompress, block[SD].to_pylist()))
        sizes = np.array(list(map(len, texts)), np.int64)
        starts = np.cumsum(sizes + 1) - sizes - 1  # each ends in a line feed more, as a file's last may lack its own
        edges = starts, starts + to_numpy(only_chunk(block[SD_SIZE])), starts + sizes
        super().__init__(np.frombuffer(b"\n".join([*texts, b""]), np.uint8), SdIds(**about["ids"]), edges)
        self._adopt(block, about)
        self.declared = _own_columns(block)


class _StoredJson(_Stored, JsonRecords):
    def __init__(self, block: pa.Table, about: Kind) -> None:
        super().__init__(concatenated(joined(only_chunk(block[RECORD]).cast(TEXT), "\n")), JsonKeys(**about["keys"]))
        self._adopt(block, about)
        self.declared = _own_columns(block)


class _StoredTable(_Stored, TableRecords):
    def __init__(self, block: pa.Table, about: Kind) -> None:
        own, structures = _own_columns(block), Spans.from_arrow(only_chunk(block[STRUCTURE]))
        super().__init__(pa.table(own) if own else block.select([]), None, structures, about["notation"])
        self._adopt(block, about)
        self.columns_vary, self._template = about["columns_vary"], about["template"] and Template(**about["template"])

    def ids(self, rows: Rows) -> pa.Array:
        return only_chunk(self._block[ID]).take(from_numpy(rows)).cast(TEXT)

    def text(self, row: int) -> str:
        return str(self.texts(np.array([row]))[0].as_py())

    def texts(self, rows: Rows) -> pa.Array:
        table = self._block.take(from_numpy(rows))
        texts = only_chunk(table[RECORD]).cast(TEXT)
        return pc.coalesce(texts, self._template.texts(table)) if self._template else texts

"""Keeps text that many rows share on the client's disk while the rows are put in order, so that it is stored once."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import concatenated
from ...records.batch import TEXT, Rows
from ...records.repeated_text import REPEATED, row_sizes
from ...records.tables import only_chunk
from ...storage.location import Location

_OFFSET, _LENGTH = "offset:", "length:"


class TextStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = 0

    def detached(self, table: pa.Table) -> pa.Table:
        """Each column of shared text becomes null, and two more say where its values are."""
        for at, field in enumerate(table.schema):
            if field.type == REPEATED:
                values = only_chunk(table[at])
                lengths = pc.binary_length(values.dictionary).to_numpy()
                offsets = self._append(values.dictionary) + np.cumsum(lengths) - lengths
                table = table.set_column(at, field.name, pa.nulls(len(table), TEXT))
                for prefix, numbers in (_OFFSET, offsets), (_LENGTH, lengths):
                    table = table.append_column(prefix + field.name, pa.array(numbers).take(values.indices))
        return table

    def _append(self, texts: pa.Array) -> int:
        def write() -> int:
            with self._path.open("ab") as file:
                return file.write(concatenated(texts))

        start = self._size
        self._size += Location(str(self._path)).attempt("write", write)
        return start

    def attached(self, table: pa.Table) -> pa.Table:
        """For a slice that is small enough to have its text spelled out."""
        for name in _detached_names(table):
            places = zip(table[_OFFSET + name].to_pylist(), table[_LENGTH + name].to_pylist(), strict=True)
            with self._path.open("rb") as file:
                texts = [None if start is None else os.pread(file.fileno(), size, start) for start, size in places]
            values = pc.coalesce(pa.array(texts, pa.large_binary()).view(TEXT), table[name].cast(TEXT))
            table = table.set_column(table.column_names.index(name), name, values)
            table = table.drop_columns([_OFFSET + name, _LENGTH + name])
        return table


def _detached_names(table: pa.Table) -> list[str]:
    return [name.removeprefix(_OFFSET) for name in table.column_names if name.startswith(_OFFSET)]


def full_sizes(table: pa.Table) -> Rows:
    """The bytes of each row, wherever its text is."""
    names = _detached_names(table)
    sizes = row_sizes(table, table.num_columns - 2 * len(names))
    return sum((table[_LENGTH + name].fill_null(0).to_numpy() for name in names), sizes)

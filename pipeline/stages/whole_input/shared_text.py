"""Keeps text that many rows share in files while the rows are put in order, so that it is stored once."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import concatenated
from ...records.batch import TEXT, Rows
from ...records.repeated_text import REPEATED, row_sizes
from ...records.tables import only_chunk
from ...storage.location import Location
from .stored import Stretch, read_all

_OFFSET, _LENGTH = "offset:", "length:"
_FILE_BYTES = 2**40
"""An offset counts through all files, as if each had this size."""
_WIDEST_GAP = 32 * 1024


@lru_cache(maxsize=4096)
def _file(folder: Location, number: int) -> Location:
    return folder / f"texts-{number}"


def detached(tables: list[pa.Table], folder: Location, number: int) -> list[pa.Table]:
    """Each column of shared text becomes null, and two more say where its values are in the file of that number."""
    content = bytearray()
    tables = [_detached(table, content, number * _FILE_BYTES) for table in tables]
    if content:
        _file(folder, number).write(bytes(content))
    return tables


def _detached(table: pa.Table, content: bytearray, start: int) -> pa.Table:
    for at, field in enumerate(table.schema):
        if field.type == REPEATED:
            values = only_chunk(table[at])
            lengths = pc.binary_length(values.dictionary).to_numpy()
            offsets = start + len(content) + np.cumsum(lengths) - lengths
            content += memoryview(concatenated(values.dictionary))
            table = table.set_column(at, field.name, pa.nulls(len(table), TEXT))
            for prefix, numbers in (_OFFSET, offsets), (_LENGTH, lengths):
                table = table.append_column(prefix + field.name, pa.array(numbers).take(values.indices))
    return table


def attached(table: pa.Table, folder: Location) -> pa.Table:
    """For a slice that is small enough to have its text spelled out."""
    for name in _detached_names(table):
        values = _texts(only_chunk(table[_OFFSET + name]), only_chunk(table[_LENGTH + name]), folder)
        table = table.set_column(table.column_names.index(name), name, pc.coalesce(values, table[name].cast(TEXT)))
        table = table.drop_columns([_OFFSET + name, _LENGTH + name])
    return table


def _texts(offsets: pa.Array, lengths: pa.Array, folder: Location) -> pa.Array:
    """Null where there is no offset. Texts that lie close together are fetched in one request."""
    starts = offsets.fill_null(-1).to_numpy()
    ends = starts + lengths.fill_null(0).to_numpy()
    rows = np.lexsort((ends, starts))[offsets.null_count :]
    gaps = 1 + np.flatnonzero(starts[rows[1:]] - ends[rows[:-1]] > _WIDEST_GAP)
    ordered = list(zip(rows.tolist(), starts[rows].tolist(), ends[rows].tolist(), strict=True))
    runs = [ordered[first:last] for first, last in pairwise([0, *gaps.tolist(), len(rows)]) if first < last]
    stretches = [
        Stretch(_file(folder, run[0][1] // _FILE_BYTES), run[0][1] % _FILE_BYTES, run[-1][2] - run[0][1])
        for run in runs
    ]
    texts: list[bytes | None] = [None] * len(offsets)
    for run, content in zip(runs, read_all(stretches), strict=True):
        for row, start, end in run:
            texts[row] = content[start - run[0][1] : end - run[0][1]]
    return pa.array(texts, pa.large_binary()).view(TEXT)


def _detached_names(table: pa.Table) -> list[str]:
    return [name.removeprefix(_OFFSET) for name in table.column_names if name.startswith(_OFFSET)]


def full_sizes(table: pa.Table) -> Rows:
    """The bytes of each row, wherever its text is.

    They size the splits of the next pass. So a file's name does not count: a run may resume where it has another.
    """
    names = _detached_names(table)
    sizes = row_sizes(table.drop_columns("file"), table.num_columns - 2 * len(names))
    return sum((table[_LENGTH + name].fill_null(0).to_numpy() for name in names), sizes)

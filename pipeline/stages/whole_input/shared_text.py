"""Keeps text that many rows share in files while the rows are put in order, so that it is stored once."""

import threading
from collections.abc import Iterable
from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import concatenated
from ...records.batch import TEXT, Rows
from ...records.repeated_text import REPEATED, row_sizes
from ...records.tables import only_chunk
from ...storage.location import Location
from .stored import Stretch, read_joined

_OFFSET, _LENGTH = "offset:", "length:"
_FILE_BYTES = 2**40
"""An offset counts through all files, as if each had this size."""
_ONE_AT_A_TIME = threading.Lock()
"""Threads that make many small reads at once spend much of their time handing each other Python's global lock."""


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


def without_places(table: pa.Table, names: Iterable[str]) -> pa.Table:
    """Without the columns that say where these texts are. Those that were not attached stay null."""
    places = {prefix + name for name in names for prefix in (_OFFSET, _LENGTH)}
    return table.drop_columns([name for name in table.column_names if name in places])


def attached(table: pa.Table, folder: Location) -> pa.Table:
    """For a slice that is small enough to have its text spelled out."""
    if not (names := _detached_names(table)):
        return table
    offsets, lengths = (
        pa.concat_arrays([only_chunk(table[prefix + name]) for name in names]) for prefix in (_OFFSET, _LENGTH)
    )
    with _ONE_AT_A_TIME if folder.is_local else nullcontext():
        texts = _texts(offsets, lengths, folder)
    for number, name in enumerate(names):
        values = texts.slice(number * len(table), len(table))
        values = pc.coalesce(values, table[name].cast(TEXT)) if values.null_count else values
        table = table.set_column(table.column_names.index(name), name, values)
    return without_places(table, names)


def _texts(offsets: pa.Array, lengths: pa.Array, folder: Location) -> pa.Array:
    """Null where there is no offset."""
    numbers, starts = np.divmod(offsets.drop_null().to_numpy(), _FILE_BYTES)
    files = {number: _file(folder, number) for number in set(numbers.tolist())}
    sizes = lengths.drop_null().to_numpy().tolist()
    data = read_joined(list(map(Stretch, map(files.__getitem__, numbers.tolist()), starts.tolist(), sizes)))
    edges = pa.py_buffer(np.append(0, np.cumsum(lengths.fill_null(0).to_numpy())))
    return pa.Array.from_buffers(TEXT, len(offsets), [offsets.is_valid().buffers()[1], edges, data])


def _detached_names(table: pa.Table) -> list[str]:
    return [name.removeprefix(_OFFSET) for name in table.column_names if name.startswith(_OFFSET)]


def full_sizes(table: pa.Table) -> Rows:
    """The bytes of each row, wherever its text is.

    They size the splits of the next pass. So a file's name does not count: a run may resume where it has another.
    """
    names = _detached_names(table)
    sizes = row_sizes(table.drop_columns("file"), table.num_columns - 2 * len(names))
    return sum((table[_LENGTH + name].fill_null(0).to_numpy() for name in names), sizes)

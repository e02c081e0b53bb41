"""Text that many rows share, held once. A document cut into its words would otherwise grow by its own square."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .batch import TEXT, Rows

REPEATED = pa.dictionary(pa.uint32(), TEXT)
"""Only a way to hold text: no result shows whether a column had this type."""

_WORTH_SHARING = 1 << 20
_SHORT = 32
_SLICE_BYTES = 1 << 24
_CELL_BYTES = 8


def taken(values: pa.Array, rows: Rows) -> pa.Array:
    """Like `take`, but long texts are not copied for each row that has them."""
    if values.type != TEXT or len(rows) <= len(values):
        return values.take(rows)
    size = int(_lengths(values)[rows].sum())
    return sharing(values, rows) if size >= max(_WORTH_SHARING, _SHORT * len(rows)) else values.take(rows)


def sharing(texts: pa.Array, rows: Rows) -> pa.Array:
    missing = texts.is_null().to_numpy(zero_copy_only=False)[rows] if texts.null_count else None
    return pa.DictionaryArray.from_arrays(pa.array(rows, pa.uint32(), mask=missing), texts.fill_null(""))


def compacted(values: pa.Array) -> pa.Array:
    """Without the texts that no row has, which a slice or a filter leaves behind."""
    used = pc.dictionary_encode(values.indices)
    return pa.DictionaryArray.from_arrays(used.indices.cast(pa.uint32()), values.dictionary.take(used.dictionary))


def spelled_out(table: pa.Table) -> pa.Table:
    """For a table that is known to be small, or is asked for whole."""
    if REPEATED not in table.schema.types:
        return table
    fields = [field.with_type(TEXT) if field.type == REPEATED else field for field in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata))


def _lengths(values: pa.Array) -> Rows:
    if values.type == REPEATED:
        lengths = pc.binary_length(values.dictionary).take(values.indices)
    else:
        lengths = pc.binary_length(values)
    # Through the buffer, since `to_numpy` would import pandas. A null has no length.
    sizes = np.frombuffer(lengths.buffers()[1] or b"", np.int64, len(lengths), 8 * lengths.offset)
    if not lengths.null_count:
        return sizes
    is_valid = np.unpackbits(np.frombuffer(lengths.buffers()[0], np.uint8), bitorder="little")
    return np.asarray(sizes * is_valid[lengths.offset : lengths.offset + len(lengths)])


def row_sizes(table: pa.Table, columns: int) -> Rows:
    """Roughly the bytes of each row with its text spelled out, in a table of so many columns."""
    sizes = np.full(len(table), _CELL_BYTES * columns)
    for column in table.columns if len(table) else ():
        chunks = [chunk.storage if isinstance(chunk, pa.ExtensionArray) else chunk for chunk in column.chunks]
        if chunks[0].type in (TEXT, REPEATED, pa.large_binary()):
            sizes += np.concatenate([_lengths(chunk) for chunk in chunks])
    return sizes


def in_small_slices(table: pa.Table, columns: int) -> Iterator[pa.Table]:
    """Slices that fit in memory once their text is spelled out and they are filled to so many columns."""
    if REPEATED not in table.schema.types and _CELL_BYTES * columns * len(table) <= _SLICE_BYTES:
        yield table
        return
    starts = np.flatnonzero(np.diff(np.cumsum(row_sizes(table, columns)) // _SLICE_BYTES, prepend=-1)).tolist()
    yield from (table[start:end] for start, end in zip(starts, [*starts[1:], len(table)], strict=False))

"""Sparse vectors: the column that holds them, and the SVMlight format, `label feature:value ... # id` a line.

Features count from 1 in the file. Readers that guess, as scikit-learn's does, can only be sure of that base.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import MolbagError, UsageError
from ..records.arrays import concatenated, from_numpy, joined, literal
from ..records.batch import TEXT, Rows
from ..records.unify import conformed
from .base import BlockData, TableWriter
from .fps import FINGERPRINT, text_or_empty, with_fingerprints
from .printing import delimited

VECTOR = "vector"
LABEL = "label_value"
_FIELDS = ["indices", "counts"]


def vector_column(edges: Rows, indices: Rows, counts: Rows) -> pa.Array:
    """Vectors from their entries, in order of index. `edges` says where each vector's start, and where the last end."""
    offsets = from_numpy(edges)
    lists = [pa.LargeListArray.from_arrays(offsets, from_numpy(part.astype(np.int32))) for part in (indices, counts)]
    return pa.StructArray.from_arrays(lists, _FIELDS)


class SvmlightWriter(TableWriter):
    only_columns = (FINGERPRINT, VECTOR, LABEL)

    def check(self, columns: Collection[str], *, is_complete: bool = True) -> None:
        if is_complete and VECTOR not in columns and FINGERPRINT not in columns:
            raise UsageError(
                f"an .svmlight file needs the column `{VECTOR}` or `{FINGERPRINT}`; "
                "add the stage `vectorize` for text, or `fingerprint` for molecules"
            )

    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        if not schema.names:  # the input was empty
            return
        self.check(schema.names)
        for batch, vectors in _with_vectors(schema, conformed(tables, schema)):
            sink.write(_lines(batch, vectors))


def _with_vectors(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
    kinds = {name: schema.field(name).type for name in (VECTOR, FINGERPRINT) if name in schema.names}
    if name := next((name for name, kind in kinds.items() if pa.types.is_struct(kind) and kind.names == _FIELDS), None):
        return ((batch, batch[name]) for table in tables for batch in table.to_batches())
    if FINGERPRINT in schema.names:
        return ((batch, _set_bits(texts)) for batch, texts in with_fingerprints(tables))
    raise UsageError(f"the column `{VECTOR}` is not as `vectorize` makes it; of the files, only Parquet keeps it so")


def _set_bits(fingerprints: pa.Array) -> pa.Array:
    packed = np.frombuffer(bytes.fromhex(str(concatenated(fingerprints), "ascii")), np.uint8)
    used = np.flatnonzero(packed)
    found = np.flatnonzero(np.unpackbits(packed[used], bitorder="little"))
    rows, bits = np.divmod(used[found // 8] * 8 + found % 8, 8 * len(packed) // len(fingerprints))
    return vector_column(np.searchsorted(rows, np.arange(len(fingerprints) + 1)), bits, np.ones_like(bits))


def _lines(batch: pa.RecordBatch, vectors: pa.Array) -> BlockData:
    indices, counts = vectors.flatten()
    entries = joined(" ", pc.add(indices.flatten(), 1).cast(TEXT), ":", counts.flatten().cast(TEXT))
    offsets = pc.subtract(indices.offsets, indices.offsets[0])
    features = pc.binary_join(pa.LargeListArray.from_arrays(offsets, entries), literal(""))
    ids = pc.replace_substring_regex(text_or_empty(batch, "id"), r"\r\n|[\x00-\x1f]", " ")
    comments = pc.if_else(pc.equal(ids, literal("")), ids, joined(" # ", ids))
    return delimited([joined(_labels(batch), features, comments)], "")


def _labels(batch: pa.RecordBatch) -> pa.Array | str:
    if LABEL not in batch.schema.names:
        return "0"
    try:
        return text_or_empty(batch, LABEL).cast(pa.float64()).cast(TEXT)
    except pa.ArrowInvalid as error:
        raise MolbagError(f"the column `{LABEL}` must hold numbers: {error}") from None

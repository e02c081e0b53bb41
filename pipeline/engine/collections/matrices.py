"""A column of a result as a NumPy array."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...errors import UsageError
from ...records.arrays import concatenated
from ...records.dialect import DecimalMark
from ...records.tables import only_chunk
from ...records.unify import as_text, is_json
from ...stages.columns.lists import is_list
from ...stages.columns.numbers import as_numbers


def array_of(table: pa.Table, name: str, width: int | None, mark: DecimalMark) -> NDArray[Any]:
    """`width` is that of the column's vectors, if a stage of the job has made it."""
    if name not in table.column_names:
        raise UsageError(f"the result has no column `{name}`; it has {', '.join(table.column_names[:50])}")
    values = only_chunk(table[name])
    if isinstance(values.type, pa.OpaqueType) and "num_bits" in values.type.type_name:
        width = int(json.loads(values.type.type_name)["num_bits"])
    values = _parsed(values, name) if is_json(values.type) else values
    if pa.types.is_struct(values.type) and values.type.names == ["indices", "counts"]:
        return _counts(_filled(values, name), width)
    if is_list(values.type):
        return _stacked(_filled(values, name), name)
    if pa.types.is_primitive(values.type):
        return np.asarray(values.to_numpy(zero_copy_only=False))
    if width or name == "fingerprint":
        return _bits(as_text(_filled(values, name)), name, width)
    numbers = as_numbers(values, mark)
    if name in ("smiles", "id") or numbers.unreadable.any():
        return np.asarray(as_text(values).to_numpy(zero_copy_only=False))
    is_whole = numbers.integers is not None and numbers.present.all()
    return np.asarray(numbers.integers if is_whole else np.where(numbers.present, numbers.values, np.nan))


def _parsed(values: pa.Array, name: str) -> pa.Array:
    try:
        return pa.array([json.loads(text or "null") for text in as_text(values).to_pylist()])
    except (pa.ArrowException, OverflowError):
        raise UsageError(f"the values of `{name}` differ in their shape, so they make no matrix") from None


def _filled(values: pa.Array, name: str) -> pa.Array:
    if values.null_count:
        raise UsageError(f"`{name}` has no value in row {pc.index(values.is_null(), True).as_py() + 1:,}")
    return values


def _bits(texts: pa.Array, name: str, width: int | None) -> NDArray[np.uint8]:
    lengths = pc.binary_length(texts).unique().to_pylist()
    if len(lengths) > 1 or pc.match_substring_regex(texts, "^(?:[0-9a-fA-F]{2})+$").false_count:
        raise UsageError(f"`{name}` must hold fingerprints in hex, all of one length")
    size = lengths[0] // 2 if lengths else -(-(width or 0) // 8)
    packed = np.frombuffer(bytes.fromhex(str(concatenated(texts), "ascii")), np.uint8).reshape(len(texts), size)
    return np.unpackbits(packed, axis=1, count=width, bitorder="little")


def _counts(vectors: pa.Array, width: int | None) -> NDArray[np.int32]:
    if width is None:
        raise UsageError("only the job that has made these counts knows the length of their vectors")
    indices, counts = vectors.flatten()
    matrix = np.zeros((len(vectors), width), np.int32)
    rows = np.arange(len(vectors)).repeat(pc.list_value_length(indices).to_numpy())
    matrix[rows, indices.flatten().to_numpy()] = counts.flatten().to_numpy()
    return matrix


def _stacked(values: pa.Array, name: str) -> NDArray[Any]:
    shape = [len(values)]
    while is_list(values.type):
        lengths = pc.list_value_length(values).unique().to_pylist()
        if len(lengths) > 1 or None in lengths:
            raise UsageError(f"the lists of `{name}` differ in length, so they make no matrix; use `to_arrow`")
        shape, values = [*shape, *(lengths or [0])], values.flatten()
    return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(shape)

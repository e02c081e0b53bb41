"""Texts of up to eight bytes as integers, which hash several times as fast. They must have no zero byte."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...formats.bytes.scan import ByteArray
from ...records.arrays import from_numpy, to_numpy
from ...records.batch import TEXT, Rows

SHORT = 8


def eight_before(data: ByteArray) -> NDArray[np.uint64]:
    """For each place in the data, and its end, the eight bytes that lead up to it."""
    padded = np.concatenate([np.zeros(SHORT, np.uint8), data])
    return np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))


def packed(windows: NDArray[np.uint64], ends: Rows, lengths: Rows) -> pa.Array:
    """A text that is too long gives 0, as NumPy does for any shift of 64 or more."""
    integers = windows[ends]
    integers >>= ((SHORT - lengths) << 3).view(np.uint64)
    return from_numpy(integers.view(np.int64))


def unpacked(integers: pa.Array) -> pa.Array:
    data = to_numpy(integers).view(np.uint8)
    edges = np.arange(0, len(data) + 1, SHORT)
    return pc.ascii_rtrim(pa.Array.from_buffers(TEXT, len(integers), [None, *map(pa.py_buffer, (edges, data))]), "\0")

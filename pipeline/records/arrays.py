"""Moves between Python, NumPy and Arrow.

`pa.array`, `pa.scalar`, `Array.to_numpy` and any Arrow call that is given a Python or NumPy value import pandas where
it is installed, which costs each process a quarter of a second. These go through buffers instead.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .batch import TEXT, Mask, Spans


def from_numpy(values: NDArray[Any], present: Mask | None = None) -> pa.Array:
    data = _bitmap(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    nulls = None if present is None else _bitmap(present)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [nulls, data])


def to_numpy(integers: pa.Array) -> NDArray[Any]:
    """View an array of signed integers that has no nulls."""
    size = integers.type.byte_width
    return np.frombuffer(integers.buffers()[1] or b"", f"i{size}", len(integers), integers.offset * size)


def _bitmap(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def to_mask(flags: pa.Array) -> Mask:
    """View an array of booleans that has no nulls."""
    bits = np.unpackbits(np.frombuffer(flags.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[flags.offset : flags.offset + len(flags)].view(np.bool_)


def text_array(texts: Sequence[str | None]) -> pa.Array:
    # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
    encoded = [text.encode(errors="replace") if text else b"" for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    present = _bitmap(np.array([text is not None for text in texts], np.bool_))
    return pa.Array.from_buffers(TEXT, len(texts), [present, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))])


@lru_cache(maxsize=4096)
def literal(text: str) -> pa.Scalar:
    return text_array([text])[0]


def spans_and_gaps(spans: Spans, kind: pa.DataType = TEXT) -> pa.Array:
    """View the spans, with no copy, as the even elements of an array."""
    edges = np.column_stack([spans.starts, spans.ends]).ravel() if len(spans) else np.zeros(1, np.int64)
    return pa.Array.from_buffers(kind, len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(spans.data)])


def gather(spans: Spans, kind: pa.DataType = TEXT) -> pa.Array:
    return spans_and_gaps(spans, kind).take(from_numpy(np.arange(0, 2 * len(spans), 2)))


def joined(*pieces: pa.Array | str) -> pa.Array:
    """Concatenate texts row by row. A null makes its row null."""
    arguments = [literal(piece) if isinstance(piece, str) else piece for piece in pieces]
    return pc.binary_join_element_wise(*arguments, literal(""))


def or_empty(texts: pa.Array) -> pa.Array:
    return pc.coalesce(texts, literal("")) if texts.null_count else texts


def concatenated(texts: pa.Array) -> memoryview:
    """The bytes of all the values of an array of large strings, with no copy."""
    if not len(texts):
        return memoryview(b"")
    _, offsets, data = texts.buffers()
    edges = np.frombuffer(offsets, np.int64)
    return memoryview(data or b"").cast("B")[edges[texts.offset] : edges[texts.offset + len(texts)]]


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    """A check of the whole array at once, many times cheaper than a regular expression on each value."""
    data = concatenated(texts).tobytes()
    return any(character in data for character in characters)


def may_start_with_any(texts: pa.Array, characters: bytes) -> bool:
    """Like `holds_any`, of the first byte of each value. An empty value counts as the next one."""
    if not (data := concatenated(texts)):
        return False
    starts = np.frombuffer(texts.buffers()[1], np.int64, len(texts), 8 * texts.offset)
    firsts = np.frombuffer(data, np.uint8).take(starts - starts[0], mode="clip").tobytes()
    return any(character in firsts for character in characters)


def completed(known: pa.Array | None, left: Mask | slice, by_rdkit: Mask, values: pa.Array) -> pa.Array:
    """The kernel's column, with RDKit's values in their rows, and without the rows that were rejected meanwhile."""
    if len(values) == len(by_rdkit[left]):
        return values
    column = pa.nulls(len(by_rdkit), values.type) if known is None else known
    column = column if isinstance(left, slice) else column.filter(left)
    pieces, start = list[pa.Array](), 0
    for number, row in enumerate(np.flatnonzero(by_rdkit[left]).tolist()):
        pieces += column[start:row], values[number : number + 1]
        start = row + 1
    return pa.concat_arrays([*pieces, column[start:]]) if pieces else column

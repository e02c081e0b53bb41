"""What tells a row from every other: its file's place in the input, its line, and which of the record's rows it is.

File names have no part in it, so a job gives the same from any folder.
"""

from __future__ import annotations

import hashlib

import numpy as np
import pyarrow as pa

from ...records.arrays import joined
from ...records.batch import TEXT, Batch, Rows, scrambled
from ..context.context import StageContext
from .numbers import Floats

_DASHES_BEFORE = [8, 12, 16, 20]


def _coordinates(batch: Batch, context: StageContext) -> tuple[Rows, Rows, Rows]:
    _, lines = context.places(batch)
    return context.ledger.source.file_numbers(batch.origins()), lines, batch.copies()


def draws(batch: Batch, context: StageContext, seed: int) -> Floats:
    """A number from [0, 1) for each row. Each stage of a job draws anew, so a sample of a sample is one."""
    bits = scrambled(np.full(len(batch), seed), context.first_draw + context.step)
    for coordinate in _coordinates(batch, context):
        bits = scrambled(bits, coordinate)
    return (bits.view(np.uint64) >> np.uint64(11)).astype(np.float64) / 2.0**53


def uuids(batch: Batch, context: StageContext) -> pa.Array:
    """Version 8 of RFC 9562, from SHA-256. The text is part of it, so tomorrow's log does not repeat today's."""
    place = [piece for numbers in _coordinates(batch, context) for piece in (pa.array(numbers).cast(TEXT), " ")]
    distinct, which = np.unique(batch.origins(), return_inverse=True)
    texts = context.ledger.source.texts(distinct).cast(pa.large_binary()).to_pylist()
    places = zip(joined(*place).cast(pa.large_binary()).to_pylist(), which.tolist(), strict=True)
    digests = b"".join([hashlib.sha256(place + texts[record]).digest() for place, record in places])
    octets = np.frombuffer(digests, np.uint8).reshape(-1, 32)[:, :16].copy()
    octets[:, 6], octets[:, 8] = octets[:, 6] & 0x0F | 0x80, octets[:, 8] & 0x3F | 0x80
    digits = np.frombuffer(octets.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    spelled = np.insert(digits, _DASHES_BEFORE, ord("-"), axis=1)
    edges = np.arange(len(batch) + 1) * spelled.shape[1]
    return pa.Array.from_buffers(TEXT, len(batch), [None, pa.py_buffer(edges), pa.py_buffer(spelled.tobytes())])

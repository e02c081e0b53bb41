"""Fingerprints as the queries that the kernel compares others with."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...chem.fingerprints import Metric, Words, bit_counts
from .layout import COSINE, DICE, TANIMOTO

_METRICS = {"tanimoto": TANIMOTO, "dice": DICE, "cosine": COSINE}
_FEWEST_INDEXED, _LARGEST_INDEX = 16, 1 << 26
_ROW_MULTIPLE = 64


def describe_queries(queries: np.void, words: Words, metric: Metric) -> dict[str, NDArray[Any]]:
    """Fill in a `Queries`. It is good for as long as the arrays that are returned live."""
    count, word_count = words.shape
    arrays: dict[str, NDArray[Any]] = {
        "words": np.ascontiguousarray(words),
        "bit_counts": bit_counts(words),
        "shared_bits": np.zeros(row_size := count + -count % _ROW_MULTIPLE, np.uint8),
        "scores": np.empty(count),
    }
    if _FEWEST_INDEXED <= count <= _LARGEST_INDEX // (64 * word_count):
        by_byte = np.pad(arrays["words"].view(np.uint8).T, [(0, 0), (0, row_size - count)]).copy()
        arrays["by_bit"] = by_byte[:, None] >> np.arange(8, dtype=np.uint8)[:, None] & 1
    for name in ("words", "bit_counts", "shared_bits", "scores", "by_bit"):
        queries[name] = arrays[name].ctypes.data if name in arrays else 0
    queries["metric"], queries["query_count"] = _METRICS[metric], count
    queries["word_count"], queries["row_size"] = word_count, row_size
    return arrays

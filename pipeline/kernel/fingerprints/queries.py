"""Fingerprints as the queries that the kernel compares others with."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...chem.fingerprints import Metric, Words, bit_counts
from .layout import COSINE, DICE, QUERIES_IN_A_BLOCK, TANIMOTO

METRICS = {"tanimoto": TANIMOTO, "dice": DICE, "cosine": COSINE}
_FEWEST_INDEXED, _LARGEST_INDEX = 16, 1 << 26


def describe_queries(queries: np.void, words: Words, metric: Metric) -> dict[str, NDArray[Any]]:
    """Fill in a new `Queries`. It is good for as long as the arrays that are returned live."""
    count, word_count = words.shape
    arrays: dict[str, NDArray[Any]] = {
        "words": np.ascontiguousarray(words),
        "bit_counts": bit_counts(words),
        "shared_bits": np.zeros(row_size := count + -count % QUERIES_IN_A_BLOCK, np.uint8),
        "scores": np.empty(count),
    }
    if _FEWEST_INDEXED <= count <= _LARGEST_INDEX // (64 * word_count):
        arrays["by_bit"], arrays["sizes"] = (
            np.zeros((64 * word_count + 1, row_size), np.uint8),
            np.zeros(row_size, np.int32),
        )
        arrays["sizes"][:count] = arrays["bit_counts"]
    for name, array in arrays.items():
        queries[name] = array.ctypes.data
    queries["metric"], queries["query_count"] = METRICS[metric], count
    queries["word_count"], queries["row_size"] = word_count, row_size
    return arrays

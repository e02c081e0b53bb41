"""For each of many stored fingerprints, the query that is most like it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...chem.fingerprints import Metric, Scores, Words, scores_of
from ...records.batch import Rows
from ..scanner import Kernel
from ..structs import allocate
from .layout import NearestSearch
from .queries import describe_queries

_QUERIES_AT_ONCE = 512  # their index stays in the processor's cache
_SCORES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Nearest:
    scores: Scores
    """The best that each fingerprint has had so far; -1 before the first query."""
    queries: Rows
    """The number of the first query that gave it."""

    @classmethod
    def of_none(cls, records: int) -> Self:
        return cls(np.full(records, -1.0), np.zeros(records, np.int64))


@dataclass(frozen=True)
class Comparer:
    metric: Metric
    kernel: Kernel | None
    """Without it, NumPy gives the same."""

    def update(self, nearest: Nearest, words: Words, queries: Words, first: int = 0, enough: float = math.inf) -> None:
        """With more queries, numbered from `first`. One that scores `enough` may be compared with no more of them."""
        words = np.ascontiguousarray(words)
        assert len(words) == len(nearest.scores) and words.shape[1] == queries.shape[1], "the kernel checks no sizes"
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            some = queries[start : start + _QUERIES_AT_ONCE]
            if self.kernel:
                self._by_kernel(self.kernel, nearest, words, some, first + start, enough)
            else:
                self._by_numpy(nearest, words, some, first + start, enough)

    def _by_kernel(
        self, kernel: Kernel, nearest: Nearest, words: Words, queries: Words, first: int, enough: float
    ) -> None:
        search = (state := allocate(NearestSearch))[0]
        kept_alive = describe_queries(search["queries"], queries, self.metric)
        search["first_query"], search["enough"], search["record_count"] = first, enough, len(words)
        for name, array in {"words": words, "scores": nearest.scores, "nearest": nearest.queries}.items():
            search[name] = array.ctypes.data
        kernel.code.find_nearest(state.ctypes.data)
        del kept_alive

    def _by_numpy(self, nearest: Nearest, words: Words, queries: Words, first: int, enough: float) -> None:
        waiting, size = np.flatnonzero(nearest.scores < enough), _SCORES_AT_ONCE // len(queries)
        for rows in (waiting[start : start + size] for start in range(0, len(waiting), size)):
            scores = scores_of(self.metric, words[rows], queries)
            best = scores.max(axis=1)
            is_nearer = best > nearest.scores[rows]
            nearest.scores[rows[is_nearer]] = best[is_nearer]
            nearest.queries[rows[is_nearer]] = first + scores.argmax(axis=1)[is_nearer]

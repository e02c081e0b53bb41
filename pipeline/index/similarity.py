"""The rows of a shard that are like a query, from the columns of the query's bits alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..chem.fingerprints import Metric, Scores, scores_from_counts
from ..kernel import Kernel
from ..kernel.fingerprints.layout import MOST_IN_A_BYTE, ColumnSearch, Hit
from ..kernel.fingerprints.queries import METRICS
from ..kernel.screen.layout import MORGAN_BIT
from ..kernel.structs import dtype_of
from ..records.batch import Rows
from .columns import Columns, bitmap_bytes
from .parts import MOST_ROWS

Hits = tuple[Rows, Scores]

_NO_ROWS = np.zeros(bitmap_bytes(MOST_ROWS), np.uint8)


@dataclass(frozen=True)
class Likeness:
    """What counts as a hit."""

    metric: Metric
    threshold: float
    top: int | None

    def search(self, columns: Columns, bits: Rows, kernel: Kernel | None) -> Callable[[], Hits]:
        """The work that is left once the columns are ready. With the kernel, another thread can do it meanwhile.

        The hits are in input order, and the same with or without the kernel. A row that has no fingerprint may be one,
        and has NaN as its score.
        """
        own, unknown = columns.find(MORGAN_BIT + bits), columns.undescribed
        wider = replace(self, top=self.top and self.top + len(unknown))  # so that those take no other's place
        if kernel and len(own) <= MOST_IN_A_BYTE:
            find = partial(_KernelSearch(wider, columns, own, len(bits)).hits, kernel)
        else:
            find = partial(self._by_numpy, columns, own, len(bits))
        return lambda: _in_order(*wider._best(*find()), unknown)

    def _best(self, rows: Rows, scores: Scores) -> Hits:
        """Of the rows that tie for a place, the first have it."""
        if self.top is None or len(rows) <= self.top:
            return rows, scores
        are_near = scores >= np.partition(scores, -self.top)[-self.top]
        best = np.flatnonzero(are_near)[np.lexsort((rows[are_near], -scores[are_near]))[: self.top]]
        return rows[best], scores[best]

    def _by_numpy(self, columns: Columns, own: Rows, query_bits: int) -> Hits:
        shared = np.bincount(columns.listed_rows(own), minlength=columns.rows).astype(np.uint16)
        for bitmap in columns.bitmaps(own):
            shared += np.unpackbits(bitmap.view(np.uint8), count=columns.rows, bitorder="little")
        scores = scores_from_counts(self.metric, shared, columns.whole("bit_counts"), query_bits)
        rows = np.flatnonzero(scores >= self.threshold)
        return rows, scores[rows]


def _in_order(rows: Rows, scores: Scores, unknown: Rows) -> Hits:
    rows, firsts = np.unique(np.concatenate([unknown, rows]), return_index=True)
    return rows, np.concatenate([np.full(len(unknown), np.nan), scores])[firsts]


def bits_in(fingerprint: bytes) -> Rows:
    return np.flatnonzero(np.unpackbits(np.frombuffer(fingerprint, np.uint8), bitorder="little"))


class _KernelSearch:
    """Holds on to all that the kernel has the address of."""

    def __init__(self, likeness: Likeness, columns: Columns, own: Rows, query_bits: int) -> None:
        self._columns, self._state = columns, np.zeros(1, dtype_of(ColumnSearch))
        top = likeness.top if likeness.top and likeness.top < columns.rows else 0
        self._heap, self._hits = np.full(top, likeness.threshold, float), np.empty(columns.rows, dtype_of(Hit))
        search, found = self._state[0], columns.addresses(own[np.argsort(columns.counts[own])])
        search["metric"], search["query_bits"] = METRICS[likeness.metric], query_bits
        search["floor"], search["top"], search["heap"] = likeness.threshold, top, self._heap.ctypes.data
        search["row_count"], search["bit_counts"] = columns.rows, columns.whole("bit_counts").ctypes.data
        search["bitmap_bytes"], search["bitmaps"] = bitmap_bytes(columns.rows), _NO_ROWS.ctypes.data
        search["bitmap_count"], search["list_count"] = len(found["bitmaps"]), len(found["lists"])
        search["hits"] = self._hits.ctypes.data
        for name, addresses in found.items():
            search[name][: len(addresses)] = addresses

    def hits(self, kernel: Kernel) -> Hits:
        kernel.code.search_columns(self._state.ctypes.data)
        hits = self._hits[: self._state[0]["hit_count"]]
        return hits["row"].copy(), hits["score"].copy()

"""The rows of a shard that are like a query, from the columns of the query's bits alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..chem.fingerprints import Metric, Scores, scores_from_counts
from ..kernel import Kernel
from ..kernel.fingerprints.layout import MOST_IN_A_BYTE, ColumnSearch, Hit
from ..kernel.fingerprints.queries import METRICS
from ..kernel.screen.layout import MORGAN_BIT
from ..kernel.structs import dtype_of
from ..records.batch import Rows
from .columns import Columns, bitmap_bytes


@dataclass(frozen=True)
class Likeness:
    """What counts as a hit."""

    metric: Metric
    threshold: float
    top: int | None

    def hits(self, columns: Columns, fingerprint: bytes, kernel: Kernel | None) -> tuple[Rows, Scores]:
        """In no order, and the same with or without the kernel. Of the rows that tie for a place, the first have it."""
        bits = np.flatnonzero(np.unpackbits(np.frombuffer(fingerprint, np.uint8), bitorder="little"))
        own = columns.find(MORGAN_BIT + bits)
        if kernel and len(own) <= MOST_IN_A_BYTE:
            rows, scores = self._by_kernel(kernel, columns, own, len(bits))
        else:
            rows, scores = self._by_numpy(columns, own, len(bits))
        if self.top is None or len(rows) <= self.top:
            return rows, scores
        are_near = scores >= np.partition(scores, -self.top)[-self.top]
        best = np.flatnonzero(are_near)[np.lexsort((rows[are_near], -scores[are_near]))[: self.top]]
        return rows[best], scores[best]

    def _by_numpy(self, columns: Columns, own: Rows, query_bits: int) -> tuple[Rows, Scores]:
        shared = np.bincount(columns.listed_rows(own), minlength=columns.rows).astype(np.uint16)
        for bitmap in columns.bitmaps(own):
            shared += np.unpackbits(bitmap.view(np.uint8), count=columns.rows, bitorder="little")
        scores = scores_from_counts(self.metric, shared, columns.whole("bit_counts"), query_bits)
        rows = np.flatnonzero(scores >= self.threshold)
        return rows, scores[rows]

    def _by_kernel(self, kernel: Kernel, columns: Columns, own: Rows, query_bits: int) -> tuple[Rows, Scores]:
        search, size = (state := np.zeros(1, dtype_of(ColumnSearch)))[0], bitmap_bytes(columns.rows)
        top = self.top if self.top and self.top < columns.rows else 0
        found = columns.addresses(own[np.argsort(columns.counts[own])])
        heap, hits = np.full(top, self.threshold, float), np.empty(columns.rows, dtype_of(Hit))
        search["metric"], search["query_bits"] = METRICS[self.metric], query_bits
        search["floor"], search["top"], search["row_count"] = self.threshold, top, columns.rows
        search["bitmap_bytes"], search["bitmap_count"], search["list_count"] = (
            size,
            len(found["bitmaps"]),
            len(found["lists"]),
        )
        for name, array in {"heap": heap, "hits": hits, "bit_counts": columns.whole("bit_counts")}.items():
            search[name] = array.ctypes.data
        search["bitmaps"] = (empty := np.zeros(size, np.uint8)).ctypes.data
        for name, addresses in found.items():
            search[name][: len(addresses)] = addresses
        kernel.code.search_columns(state.ctypes.data)
        del empty
        return hits["row"][: search["hit_count"]].copy(), hits["score"][: search["hit_count"]].copy()

"""Pairs of a record and a query with their scores: from the kernel where it is sure, and else from RDKit's bits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...chem.fingerprints import Scores, as_words, scores_of
from ...kernel.fingerprints.operations import Similarity
from ...records.batch import Batch, Mask, Rows, survived
from ..context.context import StageContext

_SCORES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Pairs:
    """Records, by their positions in a batch, each with a query's number and their score."""

    positions: Rows
    queries: Rows
    scores: Scores

    @classmethod
    def joined(cls, parts: Sequence[Pairs]) -> Pairs:
        """In the order of the records. The pairs of one record keep their order."""
        parts = [cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)), *parts]
        pairs = cls(
            np.concatenate([part.positions for part in parts]),
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )
        return pairs.take(np.argsort(pairs.positions, kind="stable"))

    def take(self, which: Rows | Mask) -> Pairs:
        return Pairs(self.positions[which], self.queries[which], self.scores[which])

    def mask(self, records: int) -> Mask:
        """Which records have a pair."""
        return np.bincount(self.positions, minlength=records) > 0

    def best(self, top: int | None) -> Pairs:
        """Of each query, and in their present order. Of those that tie, the first are taken."""
        if top is None or top >= len(self.scores):
            return self
        order = np.lexsort((-self.scores, self.queries))
        places = np.arange(len(order)) - np.searchsorted(self.queries[order], self.queries[order])
        return self.take(np.sort(order[places < top]))


def compare(batch: Batch, context: StageContext) -> tuple[Batch, Pairs, Pairs]:
    """The batch less any rejects, the pairs that may be hits, and each record with the first of its nearest queries."""
    search = context.operation(Similarity)
    undecided, entries = context.findings(batch, Similarity)
    survivors, fingerprints = context.each_molecule(batch, search.fingerprinter, only=undecided)
    left = np.arange(len(batch))[survived(batch, survivors)]
    parts = list(_from_fingerprints(search, fingerprints, np.flatnonzero(undecided[left])))
    if entries is not None:
        parts.append(_from_kernel(*entries, np.cumsum(np.bincount(left, minlength=len(batch))) - 1))
    hits, nearest = (Pairs.joined([part[which] for part in parts]) for which in (0, 1))
    return survivors, hits.best(search.top), nearest


def _from_kernel(edges: Rows, entries: NDArray[np.void], new_positions: Rows) -> tuple[Pairs, Pairs]:
    sizes = np.diff(edges)
    pairs = Pairs(new_positions.repeat(sizes), entries["query"], entries["score"])
    is_nearest = np.zeros(len(entries), bool)
    is_nearest[edges[:-1][sizes > 0]] = True
    return pairs.take(~is_nearest), pairs.take(is_nearest)


def _from_fingerprints(search: Similarity, fingerprints: list[bytes], positions: Rows) -> Iterator[tuple[Pairs, Pairs]]:
    """Some records at a time, so that memory does not grow with the number of queries."""
    size = max(1, _SCORES_AT_ONCE // len(search.queries))
    for start in range(0, len(fingerprints), size):
        words = as_words(fingerprints[start : start + size], search.fingerprinter.byte_count)
        scores = scores_of(search.metric, words, search.query_words)
        floors = np.full(len(search.queries), search.threshold)
        if search.top and search.top < len(scores):
            floors = np.maximum(floors, np.partition(scores, -search.top, axis=0)[-search.top])
        rows, queries = np.nonzero(scores >= floors)
        hits = Pairs(positions[start + rows], queries, scores[rows, queries]).best(search.top)
        yield hits, Pairs(positions[start : start + size], scores.argmax(axis=1), scores.max(axis=1))

"""Scores of many fingerprints against a query, in the very arithmetic that RDKit uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...records.batch import Mask, Rows

Scores = NDArray[np.float64]

# Numerator and denominator, from the bits in common and the bits in each.
_METRICS: dict[str, Callable[[Scores, Scores, float], tuple[Scores, Scores]]] = {
    "tanimoto": lambda both, one, other: (both, one + other - both),
    "dice": lambda both, one, other: (2 * both, one + other),
    "cosine": lambda both, one, other: (both, np.sqrt(one * other)),
}


@dataclass(frozen=True)
class Pairs:
    """Records, by their positions in a batch, each with a query's number and their score."""

    positions: Rows
    queries: Rows
    scores: Scores

    @classmethod
    def joined(cls, parts: Sequence[Pairs]) -> Pairs:
        return cls(
            np.concatenate([part.positions for part in parts]),
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def take(self, which: Rows | Mask) -> Pairs:
        return Pairs(self.positions[which], self.queries[which], self.scores[which])

    def mask(self, records: int) -> Mask:
        """Which records have a pair."""
        return np.bincount(self.positions, minlength=records) > 0


def scores_by_query(queries: Sequence[bytes], fingerprints: Sequence[bytes], metric: str) -> Iterator[Scores]:
    """One query at a time, so that memory does not grow with their number."""
    size = len(queries[0])
    words = np.ascontiguousarray(_as_words(fingerprints, size).T)
    set_bits = _counted(words)
    for query in _as_words(queries, size)[:, :, None]:
        above, below = _METRICS[metric](_counted(words & query), set_bits, _counted(query)[0])
        yield np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _as_words(fingerprints: Sequence[bytes], size: int) -> NDArray[np.uint64]:
    padded = size + -size % 8
    data = b"".join(fingerprint.ljust(padded, b"\0") for fingerprint in fingerprints)
    return np.frombuffer(data, np.uint64).reshape(len(fingerprints), padded // 8)


def _counted(words: NDArray[np.uint64]) -> Scores:
    return np.asarray(np.bitwise_count(words).sum(axis=0, dtype=np.uint32), np.float64)


def nearest(by_query: Iterable[Scores], records: int) -> Pairs:
    """Each record with its nearest query; of several, the first."""
    return hits(by_query, records, np.inf, None, False)[1]


def hits(
    by_query: Iterable[Scores], records: int, threshold: float, top: int | None, keeps_losers: bool
) -> tuple[Pairs, Pairs]:
    """The pairs that reach the threshold and are among their query's `top` best; and each record's nearest query.

    With `keeps_losers`, a record that reaches the threshold has a pair even if it is not among the best.
    """
    best = Pairs(np.arange(records), np.zeros(records, np.int64), np.zeros(records))
    found = []
    for query, scores in enumerate(by_query):
        best.queries[scores > best.scores] = query
        np.maximum(best.scores, scores, out=best.scores)
        positions = _highest(scores, threshold, top)
        found.append(Pairs(positions, np.full(len(positions), query), scores[positions]))
    pairs = Pairs.joined(found)
    if keeps_losers:
        pairs = Pairs.joined([pairs, best.take((best.scores >= threshold) & ~pairs.mask(records))])
    return pairs.take(np.argsort(pairs.positions, kind="stable")), best


def _highest(scores: Scores, threshold: float, top: int | None) -> Rows:
    if top is None or top >= len(scores):
        return np.flatnonzero(scores >= threshold)
    positions = np.flatnonzero(scores >= max(threshold, np.partition(scores, -top)[-top]))
    return positions[np.argsort(-scores[positions], kind="stable")[:top]]

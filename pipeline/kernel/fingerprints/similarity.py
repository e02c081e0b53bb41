"""Compiled: a molecule's scores against every query. Only the hits leave the kernel."""

from ..layout import Molecule
from ..structs import F64, Array
from ..toolchain.jit import (
    compiled,
    floats_at,
)
from .bits import word_count
from .columns import make_fingerprint
from .layout import (
    Comparison,
    Score,
)
from .scores import count_common_bits, score_all


@compiled
def replace_lowest(heap: Array[F64], score: float) -> float:
    """Return the new lowest."""
    place, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = score
    return heap[0]


@compiled
def _write_hits(comparison: Comparison, scores: Array[F64], found: Array[Score]) -> int:
    floors, top = floats_at(comparison.floors, len(scores)), comparison.top
    nearest, best, written = 0, 0.0, 1
    for query in range(len(scores)):
        score = scores[query]
        if score > best:
            nearest, best = query, score
        if score > floors[query]:
            found[written].query, found[written].score = query, score
            written += 1
            if top:
                floors[query] = replace_lowest(floats_at(comparison.heaps + 8 * top * query, top), score)
    found[0].query, found[0].score = nearest, best
    return written


@compiled
def write_scores(mol: Molecule, comparison: Comparison, found: Array[Score]) -> int:
    """First the nearest query. Then each for which the molecule reaches the threshold, and is among the best so far."""
    fingerprint, queries = comparison.fingerprint, comparison.queries
    make_fingerprint(mol, fingerprint)
    if mol.doubt:
        return 0
    scores = floats_at(queries.scores, queries.query_count)
    words = fingerprint.words[: word_count(fingerprint)]
    score_all(queries, words, count_common_bits(words, words), scores)
    return _write_hits(comparison, scores, found)

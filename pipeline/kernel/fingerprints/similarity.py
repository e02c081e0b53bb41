"""Compiled: a molecule's scores against every query, in RDKit's arithmetic. Only the hits leave the kernel."""

from ..layout import Molecule
from ..structs import F64, I32, Array, Words
from ..toolchain.jit import bytes_at, compiled, count_bits, floats_at, square_root, vectorised, words_at
from .bits import list_bits, word_count
from .columns import make_fingerprint
from .layout import DICE, MOST_IN_A_BYTE, TANIMOTO, Comparison, NearestSearch, Queries, Score

BITS_WORTH_A_WORD = 8  # adding this many rows of the index takes as long as counting one word's bits for each query


@vectorised
def _count_common_bits(one: Words, other: Words) -> int:
    count = 0
    for index in range(len(one)):
        count += count_bits(one[index] & other[index])
    return count


@compiled
def _count_shared_by_words(queries: Queries, own: Words, shared: Array[F64]) -> None:
    for query in range(len(shared)):
        shared[query] = _count_common_bits(own, words_at(queries.words + 8 * len(own) * query, len(own)))


@vectorised
def _count_shared_by_index(queries: Queries, bits: Array[I32], shared: Array[F64]) -> None:
    """Add up the index's rows for the molecule's bits, for many queries in each instruction."""
    totals = bytes_at(queries.shared_bits, queries.row_size)
    for bit in bits:
        row = bytes_at(queries.by_bit + bit * len(totals), len(totals))
        for query in range(len(totals)):
            totals[query] += row[query]
    for query in range(len(shared)):
        shared[query], totals[query] = totals[query], 0


@vectorised
def _turn_into_scores(queries: Queries, own: float, shared: Array[F64]) -> None:
    """A denominator is 0 only where nothing is shared, and otherwise at least 1."""
    others = floats_at(queries.bit_counts, len(shared))
    if queries.metric == TANIMOTO:
        for query in range(len(shared)):
            shared[query] /= max(own + others[query] - shared[query], 1.0)
    elif queries.metric == DICE:
        for query in range(len(shared)):
            shared[query] = 2 * shared[query] / max(own + others[query], 1.0)
    else:
        for query in range(len(shared)):
            shared[query] /= max(square_root(own * others[query]), 1.0)


@compiled
def _score(queries: Queries, words: Words, scores: Array[F64]) -> None:
    bit_count = _count_common_bits(words, words)
    if queries.by_bit and bit_count <= min(BITS_WORTH_A_WORD * len(words), MOST_IN_A_BYTE):
        _count_shared_by_index(queries, queries.listed_bits[: list_bits(words, queries.listed_bits[:])], scores)
    else:
        _count_shared_by_words(queries, words, scores)
    _turn_into_scores(queries, float(bit_count), scores)


@compiled
def _replace_lowest(heap: Array[F64], score: float) -> float:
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
                floors[query] = _replace_lowest(floats_at(comparison.heaps + 8 * top * query, top), score)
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
    _score(queries, fingerprint.words[: word_count(fingerprint)], scores)
    return _write_hits(comparison, scores, found)


@compiled
def find_nearest(search: NearestSearch) -> None:
    """An entry of its own. Of the queries that tie, the first is the nearest."""
    queries, size = search.queries, search.queries.word_count
    best, nearest = floats_at(search.scores, search.record_count), words_at(search.nearest, search.record_count)
    scores = floats_at(queries.scores, queries.query_count)
    for record in range(len(best)):
        highest = best[record]
        if highest < search.enough:
            _score(queries, words_at(search.words + 8 * size * record, size), scores)
            for query in range(len(scores)):
                if scores[query] > highest:
                    highest, nearest[record] = scores[query], search.first_query + query
            best[record] = highest

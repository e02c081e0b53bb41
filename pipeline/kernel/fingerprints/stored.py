"""Compiled: the nearest query of each of many stored fingerprints."""

from ..structs import F64, I32, Array
from ..toolchain.jit import array_at, as_int, as_int32, bytes_at, compiled, floats_at, vectorised, words_at
from .layout import DICE, QUERIES_IN_A_BLOCK, TANIMOTO, NearestSearch, Queries
from .scores import copy_shared, count_common_bits, count_shared_by_index, score_all, suits_index, turn_into_scores

_sizes_at = array_at(I32)


@vectorised
def _count_hopeful(queries: Queries, first: int, own: int, least_share: int) -> int:
    """Of a block, the queries that share at least this many 4,096ths of the bits that they and the record have."""
    shared, sizes = (
        bytes_at(queries.shared_bits + first, QUERIES_IN_A_BLOCK),
        _sizes_at(queries.sizes + 4 * first, QUERIES_IN_A_BLOCK),
    )
    count = as_int32(0)
    for query in range(QUERIES_IN_A_BLOCK):
        count = as_int32(count + (as_int32(shared[query] << 12) >= as_int32(least_share * (own + sizes[query]))))
    return count


@compiled
def _least_share(queries: Queries, score: float) -> int:
    """What a query needs in order to beat the score, rounded down. There is no such bound for the cosine."""
    share = score / (1 + score) if queries.metric == TANIMOTO else score / 2 if queries.metric == DICE else 0.0
    return as_int(4096 * share) - 1 if score > 0 else 0


@compiled
def _note_nearest(search: NearestSearch, record: int, first: int, scores: Array[F64]) -> None:
    best, nearest = floats_at(search.scores, search.record_count), words_at(search.nearest, search.record_count)
    for query in range(len(scores)):
        if scores[query] > best[record]:
            best[record], nearest[record] = scores[query], search.first_query + first + query


@compiled
def _find_nearest_by_index(search: NearestSearch, record: int, bit_count: int) -> None:
    """Scores take divisions, so they are worked out only for the blocks of queries that may have a nearer one."""
    queries, best = search.queries, floats_at(search.scores, search.record_count)
    least_share = _least_share(queries, best[record])
    for first in range(0, queries.query_count, QUERIES_IN_A_BLOCK):
        if _count_hopeful(queries, first, bit_count, least_share):
            scores = floats_at(queries.scores, min(QUERIES_IN_A_BLOCK, queries.query_count - first))
            copy_shared(queries, first, scores)
            turn_into_scores(queries, first, float(bit_count), scores)
            _note_nearest(search, record, first, scores)
            least_share = _least_share(queries, best[record])


@compiled
def find_nearest(search: NearestSearch) -> None:
    """An entry of its own. Of the queries that tie, the first is the nearest."""
    queries, size = search.queries, search.queries.word_count
    for record, best in enumerate(floats_at(search.scores, search.record_count)):
        if best >= search.enough:
            continue
        words = words_at(search.words + 8 * size * record, size)
        bit_count = count_common_bits(words, words)
        if suits_index(queries, bit_count):
            count_shared_by_index(queries, words)
            _find_nearest_by_index(search, record, bit_count)
        else:
            scores = floats_at(queries.scores, queries.query_count)
            score_all(queries, words, bit_count, scores)
            _note_nearest(search, record, 0, scores)

"""Compiled: a fingerprint's scores against many queries, in RDKit's arithmetic."""

from ..structs import F64, I32, Array, Words
from ..toolchain.jit import bytes_at, compiled, count_bits, floats_at, lowest_bit, square_root, vectorised, words_at
from .bits import list_bits
from .layout import (
    DICE,
    MOST_IN_A_BYTE,
    ROWS_AT_ONCE,
    TANIMOTO,
    Queries,
)

BITS_WORTH_A_WORD = 8  # adding this many rows of the index takes as long as counting one word's bits for each query


@vectorised
def count_common_bits(one: Words, other: Words) -> int:
    count = 0
    for index in range(len(one)):
        count += count_bits(one[index] & other[index])
    return count


@compiled
def _count_shared_by_words(queries: Queries, own: Words, shared: Array[F64]) -> None:
    for query in range(len(shared)):
        shared[query] = count_common_bits(own, words_at(queries.words + 8 * len(own) * query, len(own)))


@compiled
def _index(queries: Queries) -> None:
    rows = bytes_at(queries.by_bit, 64 * queries.word_count * queries.row_size)
    for query in range(queries.query_count):
        for place, word in enumerate(words_at(queries.words + 8 * queries.word_count * query, queries.word_count)):
            while word:
                rows[(64 * place + lowest_bit(word)) * queries.row_size + query] = 1
                word &= word - 1
    queries.is_indexed = True


@vectorised
def _add_rows(queries: Queries, bits: Array[I32]) -> None:
    """For many queries in each instruction."""
    start, size = queries.by_bit, queries.row_size
    totals = bytes_at(queries.shared_bits, size)
    for query in range(len(totals)):
        totals[query] = 0
    for at in range(0, len(bits), ROWS_AT_ONCE):
        one, two = bytes_at(start + bits[at] * size, size), bytes_at(start + bits[at + 1] * size, size)
        three, four = bytes_at(start + bits[at + 2] * size, size), bytes_at(start + bits[at + 3] * size, size)
        for query in range(len(totals)):
            totals[query] += one[query] + two[query] + three[query] + four[query]


@compiled
def count_shared_by_index(queries: Queries, words: Words) -> None:
    """Into `shared_bits`."""
    if not queries.is_indexed:
        _index(queries)
    count = list_bits(words, queries.listed_bits[:])
    while count % ROWS_AT_ONCE:
        queries.listed_bits[count] = 64 * len(words)  # the empty row
        count += 1
    _add_rows(queries, queries.listed_bits[:count])


@compiled
def suits_index(queries: Queries, bit_count: int) -> bool:
    return queries.by_bit != 0 and bit_count <= min(BITS_WORTH_A_WORD * queries.word_count, MOST_IN_A_BYTE)


@vectorised
def copy_shared(queries: Queries, first: int, shared: Array[F64]) -> None:
    totals = bytes_at(queries.shared_bits + first, len(shared))
    for query in range(len(shared)):
        shared[query] = totals[query]


@vectorised
def turn_into_scores(queries: Queries, first: int, own: float, shared: Array[F64]) -> None:
    """For the queries from the first on. A denominator is 0 only where nothing is shared, and otherwise at least 1."""
    others = floats_at(queries.bit_counts + 8 * first, len(shared))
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
def score_all(queries: Queries, words: Words, bit_count: int, scores: Array[F64]) -> None:
    if suits_index(queries, bit_count):
        count_shared_by_index(queries, words)
        copy_shared(queries, 0, scores)
    else:
        _count_shared_by_words(queries, words, scores)
    turn_into_scores(queries, 0, float(bit_count), scores)

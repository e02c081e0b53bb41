"""Hashes and sorts texts eight bytes at a time. Arrow takes several times as long where most of them differ."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...records.arrays import concatenated, from_numpy, to_numpy
from ...records.batch import TEXT, Mask, Rows
from ...records.tables import only_chunk

Words = NDArray[np.uint64]

_HASHED_AT_ONCE = 8192  # so many stay in the processor's cache
_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xFF51AFD7ED558CCD)
_LONGEST_SKIPPED = 64


def is_text_without_nulls(values: pa.Array) -> bool:
    return values.type in (TEXT, pa.large_binary()) and not values.null_count


def hashes_of(texts: pa.Array) -> Words:
    """The same in every process, and in every release, since `split` draws its sets by them. A null has any."""
    hashes = np.empty(len(texts), np.uint64)
    for start in range(0, len(texts), _HASHED_AT_ONCE):
        hashes[start : start + _HASHED_AT_ONCE] = _hashes(texts.slice(start, _HASHED_AT_ONCE))
    return hashes


def _hashes(texts: pa.Array) -> Words:
    """Each word is scrambled with its place in its text, and those of one text are added up."""
    data, starts, lengths = _bytes_of(texts)
    counts = (lengths >> 3) + 1
    ends = np.cumsum(counts)
    places = np.arange(0, 8 * ends[-1], 8) - np.repeat(8 * (ends - counts), counts)
    words = _words_in(data, "<u8")[places + np.repeat(starts, counts)]
    words[ends - 1] <<= (64 - 8 * (lengths & 7)).view(np.uint64)
    words += places.view(np.uint64) * _ODD
    for _ in range(2):
        words ^= words >> np.uint64(32)
        words *= _OTHER_ODD
    hashes: Words = np.add.reduceat(words ^ words >> np.uint64(32), ends - counts)
    return hashes + lengths.view(np.uint64) * _ODD


def may_repeat(texts: pa.Array) -> Mask:
    """Those for which this is false are unlike all the others."""
    row_bits = np.uint64(len(texts).bit_length())
    ordered = hashes_of(texts) << row_bits | np.arange(len(texts), dtype=np.uint64)
    ordered.sort()
    hashes = ordered >> row_bits
    repeats = np.zeros(len(texts), np.bool_)
    repeats[(ordered - (hashes << row_bits))[_equals_a_neighbour(hashes)]] = True
    return repeats


def sorted_rows(table: pa.Table, order: Sequence[tuple[str, str]]) -> Rows:
    """What `pc.sort_indices` gives. Where texts lead the order, it is left only those that begin alike."""
    keys = table.select([name for name, _ in order])
    if len(keys) > 1 and is_text_without_nulls(texts := only_chunk(keys[0])):
        words = _first_words_that_differ(texts)
        rows = np.argsort(words if order[0][1] == "ascending" else ~words)
        is_tied = _equals_a_neighbour(words[rows])
        if not is_tied.all():
            tied = np.sort(rows[is_tied])
            rows[is_tied] = tied[to_numpy(pc.sort_indices(keys.take(from_numpy(tied)), order))]
            return rows
    return to_numpy(pc.sort_indices(keys, order))


def _first_words_that_differ(texts: pa.Array) -> Words:
    """Eight bytes of each, from after the start that all share. Of two texts, the lower has no higher number."""
    data, starts, lengths = _bytes_of(texts)
    everywhere, skipped = _words_in(data, ">u8"), 0
    while True:
        words = everywhere[starts + np.minimum(lengths, skipped)].astype(np.uint64)
        unused = (8 * np.clip(8 + skipped - lengths, 0, 8)).view(np.uint64)
        words = words >> unused << unused
        shared = (64 - int(words.min() ^ words.max()).bit_length()) // 8
        if not shared or skipped >= _LONGEST_SKIPPED:
            return words
        skipped += shared


def _bytes_of(texts: pa.Array) -> tuple[memoryview, Rows, Rows]:
    """All of them, where each text starts, and its length."""
    edges = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, texts.offset * 8)
    return concatenated(texts), edges[:-1] - edges[0], np.diff(edges)


def _words_in(data: memoryview, kind: str) -> Words:
    """For each place in the data, and its end, the eight bytes from there on."""
    return np.ndarray(len(data) + 1, kind, b"".join([data, bytes(8)]), strides=(1,))


def _equals_a_neighbour(ordered: Words) -> Mask:
    equals = np.zeros(len(ordered), np.bool_)
    equals[1:] = ordered[1:] == ordered[:-1]
    equals[:-1] |= equals[1:]
    return equals
